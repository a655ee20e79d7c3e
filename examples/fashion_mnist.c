/* Trains a small classifier on Fashion-MNIST, evaluates it and saves it.
 *
 *     apt-get install dataset-fashion-mnist zlib1g-dev
 *     cc fashion_mnist.c $(pkg-config --cflags --libs thaw zlib) -o fashion_mnist
 *     ./fashion_mnist /usr/share/datasets/fashion-mnist fashion.thaw
 */
#include <stdio.h>
#include <stdlib.h>

#include <thaw/thaw.h>
#include <zlib.h>

enum { CLASSES = 10, EPOCHS = 5 };

static thaw_error error;

static void check(thaw_status status) {
    if (status == THAW_OK)
        return;
    fprintf(stderr, "%s\n", error.message);
    exit(1);
}

/* An IDX file starts with 0, 0, a type and a rank. Big-endian sizes follow, and then the bytes. */
static thaw_tensor *read_idx(const char *folder, const char *part, const char *ending, int rank,
                             float scale) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s-%s-ubyte.gz", folder, part, ending);
    gzFile file = gzopen(path, "rb");
    unsigned char word[4];
    bool is_whole = file && gzread(file, word, 4) == 4 && word[2] == 8 && word[3] == rank;
    int64_t shape[3] = {0};
    for (int i = 0; i < rank && (is_whole = is_whole && gzread(file, word, 4) == 4); i++)
        shape[i] = (int64_t)word[0] << 24 | word[1] << 16 | word[2] << 8 | word[3];

    thaw_tensor *tensor;
    check(thaw_tensor_create(&tensor, THAW_FLOAT32, shape, rank, &error));
    float *numbers = thaw_tensor_data(tensor);
    for (size_t i = 0, count = thaw_tensor_count(tensor); is_whole && i < count; i++) {
        int byte = gzgetc(file);
        is_whole = byte >= 0;
        numbers[i] = (float)byte * scale;
    }
    if (!is_whole) {
        fprintf(stderr, "%s is missing or damaged\n", path);
        exit(1);
    }
    gzclose(file);
    return tensor;
}

static thaw_examples *read_examples(const char *folder, const char *part) {
    thaw_tensor *images = read_idx(folder, part, "images-idx3", 3, 1.0f / 255);
    thaw_tensor *classes = read_idx(folder, part, "labels-idx1", 1, 1);
    thaw_tensors *inputs;
    thaw_examples *examples;
    check(thaw_tensors_create(&inputs, &error));
    check(thaw_tensors_add(inputs, "image", images, &error));
    check(thaw_examples_create(&examples, &error));
    check(thaw_examples_add_tensors(examples, inputs, classes, &error));
    thaw_tensors_free(inputs);
    thaw_tensor_free(classes);
    return examples;
}

static thaw_model *build(const thaw_examples *examples) {
    const thaw_layer *list[] = {
        THAW_LAYER(THAW_LAYER_FLATTEN),
        THAW_LAYER(THAW_LAYER_DENSE, .units = 64, .activation = "relu"),
        THAW_LAYER(THAW_LAYER_DENSE, .units = CLASSES, .activation = "softmax"),
    };
    thaw_sequential *layers;
    check(thaw_sequential_create(&layers, &error));
    for (size_t i = 0; i < sizeof list / sizeof *list; i++)
        check(thaw_sequential_add(layers, list[i], &error));

    thaw_build_options options = THAW_BUILD_OPTIONS_INIT;
    options.examples = examples;
    thaw_model *model;
    check(thaw_sequential_build(&model, layers, &options, &error));
    thaw_sequential_free(layers);
    return model;
}

static bool show_epoch(void *user, const thaw_fit_event *event) {
    (void)user;
    if (event->ends_epoch)
        printf("epoch %d: loss %.4f\n", (int)event->epoch, event->epoch_loss);
    return true;
}

static thaw_model *train(thaw_model *model, const thaw_examples *examples) {
    thaw_compile_options recipe = THAW_COMPILE_OPTIONS_INIT;
    recipe.optimizer = THAW_OPTIMIZER_ADAM;
    recipe.loss = THAW_LOSS_SPARSE_CATEGORICAL_CROSSENTROPY;
    thaw_trainer *trainer;
    check(thaw_model_compile(&trainer, model, &recipe, &error));

    thaw_fit_options options = THAW_FIT_OPTIONS_INIT;
    options.epochs = EPOCHS;
    options.callback = show_epoch;
    check(thaw_trainer_fit(trainer, examples, &options, &error));

    thaw_model *trained;
    check(thaw_trainer_model(&trained, trainer, &error));
    thaw_trainer_free(trainer);
    return trained;
}

static void evaluate(thaw_model *model, const thaw_examples *examples) {
    thaw_session *session;
    thaw_evaluation *evaluation;
    check(thaw_session_create(&session, model, NULL, &error));
    check(thaw_session_evaluate(&evaluation, session, examples, NULL, &error));
    printf("test accuracy %.4f\n", thaw_evaluation_scores(evaluation)->accuracy);
    thaw_evaluation_free(evaluation);
    thaw_session_free(session);
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: fashion_mnist FOLDER OUT.thaw\n");
        return 2;
    }
    thaw_examples *training = read_examples(argv[1], "train"),
                  *test = read_examples(argv[1], "t10k");
    thaw_model *model = build(training), *trained = train(model, training);
    evaluate(trained, test);
    check(thaw_model_save(trained, argv[2], NULL, &error));

    thaw_model_free(trained);
    thaw_model_free(model);
    thaw_examples_free(test);
    thaw_examples_free(training);
    return 0;
}
