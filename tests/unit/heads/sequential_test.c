/* Sequential models through the public API, held to plain loops. */
#include <math.h>
#include <string.h>

#include "harness.h"

#define LAYERS(...) ((const thaw_layer *const[]){__VA_ARGS__, NULL})

static thaw_status try_build(thaw_model **out, const thaw_layer *const *list,
                             const thaw_build_options *options) {
    thaw_sequential *layers;
    thaw_status status = THAW_OK;
    assert_ok(thaw_sequential_create(&layers, &test_error));
    for (; *list && status == THAW_OK; list++)
        status = thaw_sequential_add(layers, *list, &test_error);
    if (status == THAW_OK)
        status = thaw_sequential_build(out, layers, options, &test_error);
    thaw_sequential_free(layers);
    return status;
}

static thaw_build_options for_shape(const shape *s) {
    thaw_build_options options = THAW_BUILD_OPTIONS_INIT;
    options.input_shape = s->dims;
    options.input_rank = s->rank;
    return options;
}

static thaw_model *build(const thaw_layer *const *list, shape input) {
    thaw_build_options options = for_shape(&input);
    thaw_model *m = NULL;
    assert_ok(try_build(&m, list, &options));
    return reopen(m);
}

static numbers random_numbers(size_t count) {
    uint64_t seed = count;
    numbers x = {count};
    for (size_t i = 0; i < count; i++)
        x.items[i] = random_float(&seed);
    return x;
}

static thaw_tensors *as_inputs(const numbers *x, shape s) {
    thaw_tensor *t;
    thaw_tensors *inputs;
    assert_ok(thaw_tensor_create(&t, THAW_FLOAT32, s.dims, s.rank, &test_error));
    assert_int_equal(thaw_tensor_count(t), x->count);
    memcpy(thaw_tensor_data(t), x->items, x->count * sizeof *x->items);
    assert_ok(thaw_tensors_create(&inputs, &test_error));
    assert_ok(thaw_tensors_add(inputs, "input_layer", t, &test_error));
    return inputs;
}

/* Releases the model. */
static void assert_gives(thaw_model *m, const numbers *x, shape s, const char *output,
                         const numbers *wanted) {
    thaw_session *session;
    thaw_tensors *inputs = as_inputs(x, s), *outputs;
    assert_ok(thaw_session_create(&session, m, NULL, &test_error));
    assert_ok(thaw_session_run(&outputs, session, inputs, NULL, 0, &test_error));
    assert_string_equal(thaw_tensors_name(outputs, 0), output);
    assert_int_equal(thaw_tensor_count(thaw_tensors_at(outputs, 0)), wanted->count);
    const float *got = thaw_tensor_data(thaw_tensors_at(outputs, 0));
    for (size_t i = 0; i < wanted->count; i++)
        assert_near(got[i], wanted->items[i]);
    thaw_tensors_free(inputs);
    thaw_tensors_free(outputs);
    thaw_session_free(session);
    thaw_model_free(m);
}

TEST(dense_layers_compute_and_are_named_as_in_keras) {
    thaw_model *m = build(LAYERS(THAW_LAYER(THAW_LAYER_RESCALING, .scale = 3, .offset = -1),
                                 THAW_LAYER(THAW_LAYER_FLATTEN),
                                 THAW_LAYER(THAW_LAYER_DENSE, .units = 7, .activation = "relu"),
                                 THAW_LAYER(THAW_LAYER_DROPOUT, .rate = 0.5),
                                 THAW_LAYER(THAW_LAYER_DENSE, .units = 4),
                                 THAW_LAYER(THAW_LAYER_ACTIVATION, .activation = "softmax")),
                          (shape){2, {2, 3}});
    numbers x = random_numbers(6), y = x;
    for (size_t i = 0; i < y.count; i++)
        y.items[i] = 3 * y.items[i] - 1;
    y = keras_dense(m, "dense", &y);
    apply(&y, relu);
    y = keras_dense(m, "dense_1", &y);
    softmax(&y);
    assert_gives(m, &x, (shape){3, {1, 2, 3}}, "activation", &y);
}

TEST(a_convolution_slides_its_window_by_its_strides) {
    enum { HEIGHT = 5, WIDTH = 6, IN = 2, OUT = 3 };
    thaw_model *m = build(LAYERS(THAW_LAYER(THAW_LAYER_CONV_2D, .units = OUT, .window = {2, 3},
                                            .strides = {2, 1}, .no_bias = true)),
                          (shape){3, {HEIGHT, WIDTH, IN}});
    numbers x = random_numbers((size_t)HEIGHT * WIDTH * IN), y = {(size_t)2 * 4 * OUT};
    numbers kernel = read_weight(m, "conv2d/kernel");
    assert_null(find_weight(m, "conv2d/bias"));
    for (size_t i = 0; i < y.count; i++) {
        size_t row = i / OUT / 4 * 2, column = i / OUT % 4;
        for (size_t k = 0; k < kernel.count / OUT; k++)
            y.items[i] += kernel.items[k * OUT + i % OUT] *
                          x.items[((row + k / IN / 3) * WIDTH + column + k / IN % 3) * IN + k % IN];
    }
    assert_gives(m, &x, (shape){4, {1, HEIGHT, WIDTH, IN}}, "conv2d", &y);
}

TEST(pools_and_norms_have_the_defaults_of_keras) {
    const numbers x = {4, {1, 5, 2, 4}};
    const shape steps = {2, {4, 1}}, image = {3, {2, 2, 1}}, vector = {1, {4}};
    const float spread = sqrtf(2.5f + 1e-3f), unit = sqrtf(1 + 1e-3f);
    const struct {
        const thaw_layer *layer;
        shape input;
        const char *name;
        size_t count;
        float wanted[4];
    } cases[] = {
        {THAW_LAYER(THAW_LAYER_MAX_POOLING_1D), steps, "max_pooling1d", 2, {5, 4}},
        {THAW_LAYER(THAW_LAYER_MAX_POOLING_1D, .strides = {1}, .name = "p"),
         steps,
         "p",
         3,
         {5, 5, 4}},
        {THAW_LAYER(THAW_LAYER_AVERAGE_POOLING_1D, .window = {3}, .same_padding = true),
         steps,
         "average_pooling1d",
         2,
         {3, 3}},
        {THAW_LAYER(THAW_LAYER_MAX_POOLING_2D, .window = {2, 1}),
         image,
         "max_pooling2d",
         2,
         {2, 5}},
        {THAW_LAYER(THAW_LAYER_AVERAGE_POOLING_2D), image, "average_pooling2d", 1, {3}},
        {THAW_LAYER(THAW_LAYER_GLOBAL_MAX_POOLING_1D), steps, "global_max_pooling1d", 1, {5}},
        {THAW_LAYER(THAW_LAYER_GLOBAL_MAX_POOLING_2D), image, "global_max_pooling2d", 1, {5}},
        {THAW_LAYER(THAW_LAYER_GLOBAL_AVERAGE_POOLING_2D),
         image,
         "global_average_pooling2d",
         1,
         {3}},
        {THAW_LAYER(THAW_LAYER_LAYER_NORMALIZATION),
         vector,
         "layer_normalization",
         4,
         {-2 / spread, 2 / spread, -1 / spread, 1 / spread}},
        {THAW_LAYER(THAW_LAYER_BATCH_NORMALIZATION),
         vector,
         "batch_normalization",
         4,
         {1 / unit, 5 / unit, 2 / unit, 4 / unit}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const shape *one = &cases[i].input;
        shape batch = {one->rank + 1, {1, one->dims[0], one->dims[1], one->dims[2]}};
        numbers wanted = {cases[i].count};
        memcpy(wanted.items, cases[i].wanted, sizeof cases[i].wanted);
        assert_gives(build(LAYERS(cases[i].layer), *one), &x, batch, cases[i].name, &wanted);
    }
}

TEST(an_embedding_takes_rows_of_any_length) {
    thaw_model *m = build(LAYERS(THAW_LAYER(THAW_LAYER_EMBEDDING, .vocabulary = 9, .units = 2),
                                 THAW_LAYER(THAW_LAYER_CONV_1D, .units = 1, .window = {1}),
                                 THAW_LAYER(THAW_LAYER_GLOBAL_AVERAGE_POOLING_1D)),
                          (shape){1, {-1}});
    const numbers ids = {3, {8, 0, 3}}, table = read_weight(m, "embedding/embeddings");
    numbers mean = {2};
    for (size_t i = 0; i < 2 * ids.count; i++)
        mean.items[i % 2] += table.items[2 * (size_t)ids.items[i / 2] + i % 2] / 3;
    numbers y = keras_dense(m, "conv1d", &mean);
    assert_gives(m, &ids, (shape){2, {1, 3}}, "global_average_pooling1d", &y);
}

static void assert_uniform(const thaw_model *m, const char *name, double limit) {
    numbers w = read_weight(m, name);
    double most = 0, squares = 0;
    for (size_t i = 0; i < w.count; i++) {
        most = fmax(most, fabsf(w.items[i]));
        squares += (double)w.items[i] * w.items[i];
    }
    assert_true(most <= limit && most > 0.98 * limit);
    assert_true(fabs(3 * squares / (double)w.count / (limit * limit) - 1) < 0.1);
}

TEST(weights_start_as_in_keras) {
    thaw_model *m = build(LAYERS(THAW_LAYER(THAW_LAYER_EMBEDDING, .vocabulary = 100, .units = 20),
                                 THAW_LAYER(THAW_LAYER_CONV_1D, .units = 30, .window = {3}),
                                 THAW_LAYER(THAW_LAYER_DENSE, .units = 60)),
                          (shape){1, {5}});
    assert_uniform(m, "embedding/embeddings", 0.05);
    assert_uniform(m, "conv1d/kernel", sqrt(6.0 / (3 * 20 + 3 * 30)));
    assert_uniform(m, "dense/kernel", sqrt(6.0 / (30 + 60)));
    assert_true(read_weight(m, "dense/bias").items[59] == 0);
    thaw_model_free(m);
}

static thaw_examples *make_examples(const numbers *x, shape s, const float *classes) {
    thaw_tensors *inputs = as_inputs(x, s);
    thaw_tensor *targets;
    thaw_examples *examples;
    assert_ok(thaw_tensor_create(&targets, THAW_FLOAT32, s.dims, 1, &test_error));
    memcpy(thaw_tensor_data(targets), classes, (size_t)s.dims[0] * sizeof *classes);
    assert_ok(thaw_examples_create(&examples, &test_error));
    assert_ok(thaw_examples_add_tensors(examples, inputs, targets, &test_error));
    thaw_tensors_free(inputs);
    thaw_tensor_free(targets);
    return examples;
}

TEST(the_examples_give_the_shape_and_the_seed_the_weights) {
    numbers x = random_numbers(24);
    thaw_examples *examples = make_examples(&x, (shape){3, {2, 3, 4}}, (const float[]){0, 1});
    thaw_build_options options = THAW_BUILD_OPTIONS_INIT;
    options.examples = examples;
    float first[3];
    for (size_t i = 0; i < COUNT_OF(first); i++) {
        thaw_model *m = NULL;
        options.seed = i / 2;
        assert_ok(try_build(
            &m, LAYERS(THAW_LAYER(THAW_LAYER_FLATTEN), THAW_LAYER(THAW_LAYER_DENSE, .units = 5)),
            &options));
        assert_true(shape_equal(&find_weight(m, "dense/kernel")->shape, &(shape){2, {12, 5}}));
        first[i] = read_weight(m, "dense/kernel").items[0];
        thaw_model_free(m);
    }
    assert_true(first[0] == first[1] && first[1] != first[2]);
    thaw_examples_free(examples);
}

/* `pooling` is what the layers between the encoder and the dense one come to. */
static void assert_regresses_on(const char *source, thaw_pooling pooling,
                                const thaw_layer *const *list) {
    thaw_model *m = NULL, *reference = open_fixture(source, pooling);
    assert_ok(try_build(&m, list, NULL));
    m = reopen(m);
    thaw_predictions *vectors = predict_text(reference, "Anna"), *found = predict_text(m, "Anna");
    numbers x = vector_of(thaw_predictions_at(vectors, 0, 0));
    assert_int_equal(thaw_predictions_task(found), THAW_TASK_REGRESS);
    assert_near(thaw_predictions_at(found, 0, 0)->score, keras_dense(m, "dense", &x).items[0]);
    thaw_predictions_free(vectors);
    thaw_predictions_free(found);
    thaw_model_free(reference);
    thaw_model_free(m);
}

TEST(an_encoder_may_be_the_first_layer) {
    static const char *const sources[] = {"hf/classifier", "frozen/tagger.pb"};
    const thaw_layer *dense = THAW_LAYER(THAW_LAYER_DENSE, .units = 1);
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        thaw_model *m = open_fixture(sources[i], THAW_POOLING_AUTO), *unmade;
        const thaw_layer *tokens = THAW_LAYER(THAW_LAYER_ENCODER, .encoder = m, .per_token = true);
        assert_regresses_on(sources[i], THAW_POOLING_CLS,
                            LAYERS(THAW_LAYER(THAW_LAYER_ENCODER, .encoder = m), dense));
        assert_regresses_on(
            sources[i], THAW_POOLING_MEAN,
            LAYERS(tokens, THAW_LAYER(THAW_LAYER_GLOBAL_AVERAGE_POOLING_1D), dense));
        assert_regresses_on(sources[i], THAW_POOLING_MAX,
                            LAYERS(tokens, THAW_LAYER(THAW_LAYER_GLOBAL_MAX_POOLING_1D), dense));
        assert_fails(try_build(&unmade, LAYERS(tokens, THAW_LAYER(THAW_LAYER_FLATTEN)), NULL),
                     THAW_ERROR_UNSUPPORTED, "padding");
        assert_fails(try_build(&unmade, LAYERS(dense, tokens), NULL), THAW_ERROR_ARGUMENT,
                     "only be the first");
        thaw_model_free(m);
    }
}

TEST(layers_take_no_name_that_their_encoder_uses) {
    const thaw_layer *dense = THAW_LAYER(THAW_LAYER_DENSE, .units = 2);
    thaw_model *encoder = open_fixture("hf/masked", THAW_POOLING_AUTO), *first = NULL,
               *second = NULL;
    assert_ok(
        try_build(&first, LAYERS(THAW_LAYER(THAW_LAYER_ENCODER, .encoder = encoder), dense), NULL));
    assert_ok(
        try_build(&second, LAYERS(THAW_LAYER(THAW_LAYER_ENCODER, .encoder = first), dense), NULL));
    assert_non_null(find_weight(second, "dense_1/kernel"));
    thaw_model_free(encoder);
    thaw_model_free(first);
    thaw_model_free(second);
}

TEST(a_fault_names_its_layer) {
    const thaw_layer *flatten = THAW_LAYER(THAW_LAYER_FLATTEN);
    const struct {
        const thaw_layer *const *list;
        shape input;
        const char *words;
    } cases[] = {
        {LAYERS(THAW_LAYER(THAW_LAYER_DENSE)), {1, {3}}, "layer \"dense\": it needs its `units`"},
        {LAYERS(THAW_LAYER(THAW_LAYER_DENSE, .units = -1)), {1, {3}}, "must be 1 or more"},
        {LAYERS(THAW_LAYER(THAW_LAYER_DENSE, .units = 1, .activation = "rleu")),
         {1, {3}},
         "one of Keras's"},
        {LAYERS(THAW_LAYER(THAW_LAYER_FLATTEN, .rate = 0.5)), {1, {3}}, "has no `rate`"},
        {LAYERS(THAW_LAYER(THAW_LAYER_DROPOUT, .rate = 1)), {1, {3}}, "below 1"},
        {LAYERS(THAW_LAYER(THAW_LAYER_DROPOUT, .rate = NAN)), {1, {3}}, "below 1"},
        {LAYERS(THAW_LAYER((thaw_layer_kind)0)), {1, {3}}, "no kind of layer"},
        {LAYERS(THAW_LAYER((thaw_layer_kind)99)), {1, {3}}, "no kind of layer"},
        {LAYERS(flatten, THAW_LAYER(THAW_LAYER_FLATTEN, .name = "flatten")), {1, {3}}, "taken"},
        {LAYERS(flatten), {2, {-1, 3}}, "on an input of shape [?, ?, 3]"},
        {LAYERS(flatten), {1, {0}}, "a size of the input"},
        {LAYERS(flatten), {0}, "rank"},
        {LAYERS(THAW_LAYER(THAW_LAYER_DENSE, .units = 1)), {1, {-1}}, "last axis"},
        {LAYERS(THAW_LAYER(THAW_LAYER_MAX_POOLING_2D)), {2, {4, 4}}, "height, width, channels"},
        {LAYERS(THAW_LAYER(THAW_LAYER_MAX_POOLING_1D, .window = {2, 2})), {2, {4, 4}}, "one size"},
        {LAYERS(THAW_LAYER(THAW_LAYER_CONV_1D, .units = 1, .window = {5})),
         {2, {4, 1}},
         "\"conv1d\""},
        {LAYERS(THAW_LAYER(THAW_LAYER_CONV_2D, .units = INT32_MAX, .window = {INT32_MAX})),
         {3, {4, 4, 4}},
         "too large"},
        {(const thaw_layer *const[]){NULL}, {1, {3}}, "no layers"},
    };
    thaw_model *m;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        thaw_build_options options = for_shape(&cases[i].input);
        assert_fails(try_build(&m, cases[i].list, &options), THAW_ERROR_ARGUMENT, cases[i].words);
    }
    assert_fails(try_build(&m, LAYERS(flatten), NULL), THAW_ERROR_ARGUMENT, "shape, or examples");
}

static thaw_model *train(thaw_model *m, const thaw_examples *examples, int epochs) {
    thaw_compile_options recipe = THAW_COMPILE_OPTIONS_INIT;
    thaw_fit_options options = THAW_FIT_OPTIONS_INIT;
    recipe.learning_rate = 0.02;
    recipe.threads = 1;
    options.epochs = epochs;
    thaw_trainer *trainer;
    assert_ok(thaw_model_compile(&trainer, m, &recipe, &test_error));
    assert_ok(thaw_trainer_fit(trainer, examples, &options, &test_error));
    thaw_model_free(m);
    assert_ok(thaw_trainer_model(&m, trainer, &test_error));
    thaw_trainer_free(trainer);
    return reopen(m);
}

/* Releases the model and the examples. */
static void assert_learns(thaw_model *m, thaw_examples *examples, const char *weight_name) {
    float before = read_weight(m, weight_name).items[0];
    m = train(m, examples, 150);
    assert_true(read_weight(m, weight_name).items[0] != before);
    thaw_session *session;
    thaw_evaluation *evaluation;
    assert_ok(thaw_session_create(&session, m, NULL, &test_error));
    assert_ok(thaw_session_evaluate(&evaluation, session, examples, NULL, &test_error));
    assert_true(thaw_evaluation_scores(evaluation)->accuracy >= 0.9);
    thaw_evaluation_free(evaluation);
    thaw_session_free(session);
    thaw_examples_free(examples);
    thaw_model_free(m);
}

enum { EXAMPLES = 32 };

TEST(convolutions_pools_and_norms_learn) {
    numbers x = random_numbers((size_t)EXAMPLES * 16);
    float is_bright[EXAMPLES];
    for (size_t i = 0; i < x.count; i++)
        x.items[i] += is_bright[i / 16] = (float)(i / 16 % 2);
    thaw_model *m = build(
        LAYERS(THAW_LAYER(THAW_LAYER_RESCALING, .scale = 0.5),
               THAW_LAYER(THAW_LAYER_CONV_2D, .units = 4, .window = {3}, .same_padding = true),
               THAW_LAYER(THAW_LAYER_BATCH_NORMALIZATION, .momentum = 0.9),
               THAW_LAYER(THAW_LAYER_ACTIVATION, .activation = "relu"),
               THAW_LAYER(THAW_LAYER_MAX_POOLING_2D), THAW_LAYER(THAW_LAYER_AVERAGE_POOLING_2D),
               THAW_LAYER(THAW_LAYER_FLATTEN), THAW_LAYER(THAW_LAYER_DROPOUT, .rate = 0.1),
               THAW_LAYER(THAW_LAYER_DENSE, .units = 2, .activation = "softmax")),
        (shape){3, {4, 4, 1}});
    assert_learns(m, make_examples(&x, (shape){4, {EXAMPLES, 4, 4, 1}}, is_bright),
                  "batch_normalization/moving_mean");
}

TEST(embeddings_learn) {
    uint64_t seed = 1;
    numbers ids = {(size_t)EXAMPLES * 4};
    float has_zero[EXAMPLES] = {0};
    for (size_t i = 0; i < ids.count; i++)
        if ((ids.items[i] = (float)random_below(&seed, 6)) == 0)
            has_zero[i / 4] = 1;
    thaw_model *m = build(LAYERS(THAW_LAYER(THAW_LAYER_EMBEDDING, .vocabulary = 6, .units = 4),
                                 THAW_LAYER(THAW_LAYER_LAYER_NORMALIZATION),
                                 THAW_LAYER(THAW_LAYER_CONV_1D, .units = 4, .window = {1}),
                                 THAW_LAYER(THAW_LAYER_GLOBAL_MAX_POOLING_1D),
                                 THAW_LAYER(THAW_LAYER_DENSE, .units = 1, .activation = "sigmoid")),
                          (shape){1, {-1}});
    assert_learns(m, make_examples(&ids, (shape){2, {EXAMPLES, 4}}, has_zero),
                  "embedding/embeddings");
}

TEST(layers_on_an_encoder_learn_and_are_kept) {
    static const char *const rows[][2] = {{"good film", "good"},
                                          {"very good play", "good"},
                                          {"bad film", "bad"},
                                          {"very bad", "bad"}};
    thaw_examples *examples;
    assert_ok(thaw_examples_create(&examples, &test_error));
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_ok(thaw_examples_add_text(examples, &(thaw_text){rows[i][0], strlen(rows[i][0])},
                                         rows[i][1], &test_error));
    thaw_model *encoder = open_fixture("hf/masked", THAW_POOLING_AUTO), *m = NULL;
    assert_ok(
        try_build(&m,
                  LAYERS(THAW_LAYER(THAW_LAYER_ENCODER, .encoder = encoder, .per_token = true),
                         THAW_LAYER(THAW_LAYER_GLOBAL_AVERAGE_POOLING_1D),
                         THAW_LAYER(THAW_LAYER_DENSE, .units = 2, .activation = "softmax")),
                  NULL));
    thaw_model_free(encoder);
    assert_learns(m, examples, "dense/kernel");
}

static void the_weights_must_fit_the_memory_limit(void **state) {
    (void)state;
    const thaw_layer *const *list = LAYERS(THAW_LAYER(THAW_LAYER_DENSE, .units = 1000));
    shape input = {1, {250}}; /* A kernel of 1 MB. */
    thaw_build_options options = for_shape(&input);
    thaw_model *m = NULL;
    options.max_memory = 900000;
    assert_int_equal(try_build(&m, list, &options), THAW_ERROR_MEMORY);
    options.max_memory = 2000000;
    assert_ok(try_build(&m, list, &options));
    thaw_model_free(m);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dense_layers_compute_and_are_named_as_in_keras),
        cmocka_unit_test(a_convolution_slides_its_window_by_its_strides),
        cmocka_unit_test(pools_and_norms_have_the_defaults_of_keras),
        cmocka_unit_test(an_embedding_takes_rows_of_any_length),
        cmocka_unit_test(weights_start_as_in_keras),
        cmocka_unit_test(the_examples_give_the_shape_and_the_seed_the_weights),
        cmocka_unit_test(an_encoder_may_be_the_first_layer),
        cmocka_unit_test(layers_take_no_name_that_their_encoder_uses),
        cmocka_unit_test(a_fault_names_its_layer),
        cmocka_unit_test(the_weights_must_fit_the_memory_limit),
        cmocka_unit_test(convolutions_pools_and_norms_learn),
        cmocka_unit_test(embeddings_learn),
        cmocka_unit_test(layers_on_an_encoder_learn_and_are_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
