/* sequential OUT: saves the Sequential model that format1.py computes in PyTorch. */
#include <stdio.h>

#include <thaw/thaw.h>

int main(int argc, char **argv) {
    const thaw_layer *const list[] = {
        THAW_LAYER(THAW_LAYER_EMBEDDING, .vocabulary = 10, .units = 4),
        THAW_LAYER(THAW_LAYER_LAYER_NORMALIZATION),
        THAW_LAYER(THAW_LAYER_CONV_1D, .units = 5, .window = {3}, .activation = "relu"),
        THAW_LAYER(THAW_LAYER_BATCH_NORMALIZATION),
        THAW_LAYER(THAW_LAYER_MAX_POOLING_1D),
        THAW_LAYER(THAW_LAYER_FLATTEN),
        THAW_LAYER(THAW_LAYER_DROPOUT, .rate = 0.5),
        THAW_LAYER(THAW_LAYER_DENSE, .units = 3, .activation = "softmax"),
        NULL};
    thaw_build_options build = THAW_BUILD_OPTIONS_INIT;
    build.input_shape = (const int64_t[]){8};
    build.input_rank = 1;
    thaw_sequential *layers = NULL;
    thaw_model *model = NULL;
    thaw_error error = {.message = "usage: sequential OUT"};

    bool done = argc == 2 && thaw_sequential_create(&layers, &error) == THAW_OK;
    for (const thaw_layer *const *layer = list; done && *layer; layer++)
        done = thaw_sequential_add(layers, *layer, &error) == THAW_OK;
    done = done && thaw_sequential_build(&model, layers, &build, &error) == THAW_OK &&
           thaw_model_save(model, argv[1], NULL, &error) == THAW_OK;
    if (!done)
        fprintf(stderr, "%s\n", error.message);
    thaw_model_free(model);
    thaw_sequential_free(layers);
    return done ? 0 : 1;
}
