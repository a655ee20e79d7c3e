/* The engine on small models of tensors, built here. Their weights are small enough for the builder
 * and the passes to fold, if they could. */
#include <math.h>
#include <string.h>

#include "checks.h"
#include "ops/build.h"
#include "train/scoring/tensor_head.h"

enum { EXAMPLES = 5, WIDTH = 3, ELEMENTS = EXAMPLES * WIDTH };

static thaw_model *model;
static builder b;
static uint64_t seed;
static float inputs[ELEMENTS], numbers[ELEMENTS];
static int32_t classes[EXAMPLES] = {2, 0, 1, 1, 0};

static const goal to_classify = {.loss = THAW_LOSS_SPARSE_CATEGORICAL_CROSSENTROPY};
static const goal to_regress = {.loss = THAW_LOSS_MEAN_SQUARED_ERROR};
static const tensor input_tensor = {THAW_FLOAT32, {2, {EXAMPLES, WIDTH}}, inputs};
static const batch of_classes = {EXAMPLES, .inputs = &input_tensor,
                                 .targets = {THAW_INT32, {1, {EXAMPLES}}, classes},
                                 .counted = EXAMPLES};
static const batch of_numbers = {EXAMPLES, .inputs = &input_tensor,
                                 .targets = {THAW_FLOAT32, {2, {EXAMPLES, WIDTH}}, numbers},
                                 .counted = EXAMPLES};

#define OP(name, ...) BUILD(&b, &op_##name, __VA_ARGS__)

/* Returns the input. */
static value *start_model(dim examples) {
    seed = 1;
    for (size_t i = 0; i < ELEMENTS; i++) {
        inputs[i] = random_float(&seed);
        numbers[i] = (random_float(&seed) + 1) / 2;
    }
    assert_ok(model_create(&model, "tiny", 0, &test_error));
    builder_start(&b, &model->graph, &model->memory, &test_error);
    value *x = build_input(&b, &(tensor_type){THAW_FLOAT32, 2, {examples, dim_of(WIDTH)}});
    model_add_port(&b, &model_signature(model)->inputs, "x", x);
    return x;
}

static void end_model(value *y) {
    model_add_port(&b, &model_signature(model)->outputs, "y", y);
    assert_ok(builder_finish(&b));
}

static engine *train_for(const goal *g) {
    engine_settings settings = settings_for(g);
    return start_engine(model, &settings);
}

static void finish(engine *e) {
    engine_free(e);
    model_release(model);
}

/* From 0.5 to 1.5, so that any can be a variance. */
static value *weight_named(const char *name, shape s) {
    float *values = arena_alloc(&model->memory, shape_count(&s), sizeof *values);
    assert_non_null(values);
    for (size_t i = 0; i < shape_count(&s); i++)
        values[i] = 1 + random_float(&seed) / 2;
    const weight *w;
    weight described = {.name = name, .dtype = THAW_FLOAT32, .shape = s, .data = values};
    assert_ok(model_add_weight(&w, model, &described, &test_error));
    return build_constant(&b, w, THAW_FLOAT32);
}

static value *matrix_named(const char *name) {
    return weight_named(name, (shape){2, {WIDTH, WIDTH}});
}

static value *vector_named(const char *name) {
    return weight_named(name, (shape){1, {WIDTH}});
}

static value *dense(value *x) {
    value *product = OP(matmul, x, matrix_named("dense/kernel"));
    return OP(add, product, vector_named("dense/bias"));
}

static size_t parameter_count(const engine *e) {
    size_t count;
    engine_parameters(e, &count);
    return count;
}

static void reference_dense(double y[WIDTH], const engine *e, size_t row) {
    const float *kernel = find_parameter(e, "dense/kernel")->values;
    for (size_t column = 0; column < WIDTH; column++) {
        y[column] = find_parameter(e, "dense/bias")->values[column];
        for (size_t k = 0; k < WIDTH; k++)
            y[column] += (double)inputs[row * WIDTH + k] * kernel[k * WIDTH + column];
    }
}

static void check_softmax_regression(dim examples, bool ends_in_softmax) {
    value *y = dense(start_model(examples));
    end_model(ends_in_softmax ? OP(softmax, y) : y);
    engine *e = train_for(&to_classify);
    const parameter *kernel = find_parameter(e, "dense/kernel");
    double wanted_loss = 0, wanted[WIDTH * WIDTH], loss, scores[WIDTH];
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        wanted[i] = kernel->values[i];
    for (size_t row = 0; row < EXAMPLES; row++) {
        reference_dense(scores, e, row);
        double sum = exp(scores[0]) + exp(scores[1]) + exp(scores[2]);
        wanted_loss += (log(sum) - scores[classes[row]]) / EXAMPLES;
        for (size_t i = 0; i < COUNT_OF(wanted); i++)
            wanted[i] -= 0.5 / EXAMPLES * inputs[row * WIDTH + i / WIDTH] *
                         (exp(scores[i % WIDTH]) / sum - (i % WIDTH == (size_t)classes[row]));
    }
    assert_ok(engine_add_batch(&loss, e, &of_classes, EXAMPLES, 0, &test_error));
    assert_near(loss, wanted_loss, 1e-6);
    engine_update(e, 0.5, 1);
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        assert_near(kernel->values[i], wanted[i], 1e-6);
    finish(e);
}

TEST(a_step_is_that_of_a_plain_loop) {
    check_softmax_regression(dim_unknown(), false);
    check_softmax_regression(dim_unknown(), true);
}

TEST(a_model_of_a_fixed_batch_takes_any) {
    check_softmax_regression(dim_of(1), true);
    check_softmax_regression(dim_of(3), true);
    check_softmax_regression(dim_of(8), false);
}

TEST(a_last_sigmoid_gives_way_to_logits) {
    end_model(OP(sigmoid, dense(start_model(dim_unknown()))));
    engine *e = train_for(&(goal){.loss = THAW_LOSS_BINARY_CROSSENTROPY});
    find_parameter(e, "dense/bias")->values[0] = 40; /* Its probability rounds to 1. */
    double wanted = 0, scores[WIDTH];
    for (size_t i = 0; i < ELEMENTS; i++) {
        reference_dense(scores, e, i / WIDTH);
        wanted += (log1p(exp(scores[i % WIDTH])) - scores[i % WIDTH] * numbers[i]) / ELEMENTS;
    }
    assert_near(loss_of(e, &of_numbers, 0), wanted, 1e-5);
    finish(e);
}

TEST(weights_that_are_tied_moved_or_joined_still_train) {
    value *x = start_model(dim_unknown()), *tied = matrix_named("tied");
    x = OP(tanh, OP(matmul, x, tied));
    x = OP(matmul, x, OP(transpose, tied, BUILD_INTS(&b, 1, 0)));
    value *table = weight_named("table", (shape){1, {7}});
    x = OP(add, x, OP(slice, table, BUILD_INTS(&b, 2), BUILD_INTS(&b, WIDTH)));
    value *left = weight_named("left", (shape){2, {WIDTH, 1}});
    value *right = OP(reshape, weight_named("right", (shape){1, {6}}), BUILD_INTS(&b, WIDTH, 2));
    end_model(OP(matmul, x, OP(concat, left, right, build_int(&b, 1))));
    engine *e = train_for(&to_classify);
    assert_int_equal(parameter_count(e), 4);
    assert_gradients_match_differences(e, &of_classes);
    finish(e);
}

TEST(the_constants_of_a_formula_do_not_train) {
    value *x = OP(mul, start_model(dim_unknown()), vector_named("scale/mul/y"));
    x = OP(mul, x, OP(rsqrt, OP(add, vector_named("spread"), vector_named("tiny"))));
    x = OP(mul, OP(mul, x, vector_named("column_mask")), vector_named("prelu/alpha:0"));
    x = OP(matmul, x, matrix_named("Const_1"));
    end_model(OP(add, x, vector_named("Const_2")));
    engine *e = train_for(&to_classify);
    assert_int_equal(parameter_count(e), 3);
    assert_true(find_parameter(e, "prelu/alpha:0") && find_parameter(e, "Const_1") &&
                find_parameter(e, "Const_2"));
    finish(e);
}

TEST(gradients_pass_through_frozen_layers) {
    value *x = OP(tanh, OP(matmul, start_model(dim_unknown()), matrix_named("below")));
    x = OP(gelu, dense(x));
    end_model(OP(matmul, x, matrix_named("above")));
    assert_true(VEC_PUSH(&model->training.frozen, "below"));
    engine_settings settings = settings_for(&to_classify);
    settings.freeze = (const char *[]){"ab*"};
    settings.freeze_count = 1;
    engine *e = start_engine(model, &settings), *none;
    assert_int_equal(parameter_count(e), 2);
    assert_gradients_match_differences(e, &of_classes);

    settings.freeze = (const char *[]){"*"};
    assert_fails(engine_create(&none, model, &settings, &test_error), THAW_ERROR_MODEL,
                 "nothing to train");
    settings.freeze = (const char *[]){"encoder.*"};
    assert_fails(engine_create(&none, model, &settings, &test_error), THAW_ERROR_ARGUMENT,
                 "\"encoder.*\" matches no weight");
    finish(e);
}

TEST(an_op_with_no_gradient_is_refused_unless_it_is_frozen) {
    value *x = OP(matmul, start_model(dim_unknown()), matrix_named("below"));
    end_model(dense(OP(lgamma, x)));
    engine_settings settings = settings_for(&to_classify);
    engine *e;
    assert_fails(engine_create(&e, model, &settings, &test_error), THAW_ERROR_UNSUPPORTED,
                 "lgamma");
    assert_true(VEC_PUSH(&model->training.frozen, "below"));
    finish(train_for(&to_classify));
}

static void build_batch_norm_model(void) {
    value *x = dense(start_model(dim_unknown()));
    value *mean = vector_named("norm/mean"), *variance = vector_named("norm/variance");
    value *gamma = vector_named("norm/gamma"), *beta = vector_named("norm/beta");
    end_model(BUILD_WITH(&b, &op_batch_norm, ATTRS({.f = 0.01}, {.f = 0.75}), x, mean, variance,
                         gamma, beta));
}

TEST(a_batch_norm_uses_the_batch_and_moves_its_averages) {
    build_batch_norm_model();
    engine *e = train_for(&to_regress);
    assert_gradients_match_differences(e, &of_numbers);
    const float *means = find_parameter(e, "norm/mean")->values;
    const float *variances = find_parameter(e, "norm/variance")->values;
    double y[EXAMPLES][WIDTH], wanted_loss = 0, wanted[2][WIDTH], loss;
    for (size_t row = 0; row < EXAMPLES; row++)
        reference_dense(y[row], e, row);
    for (size_t c = 0; c < WIDTH; c++) {
        double mean = 0, variance = 0;
        for (size_t row = 0; row < EXAMPLES; row++)
            mean += y[row][c] / EXAMPLES;
        for (size_t row = 0; row < EXAMPLES; row++)
            variance += pow(y[row][c] - mean, 2) / EXAMPLES;
        double scale = find_parameter(e, "norm/gamma")->values[c] / sqrt(variance + 0.01);
        double beta = find_parameter(e, "norm/beta")->values[c];
        for (size_t row = 0; row < EXAMPLES; row++)
            wanted_loss += pow((y[row][c] - mean) * scale + beta - numbers[row * WIDTH + c], 2);
        wanted[0][c] = mean + (means[c] - mean) * 0.75 * 0.75;
        wanted[1][c] = variance + (variances[c] - variance) * 0.75 * 0.75;
    }
    for (int i = 0; i < 2; i++)
        assert_ok(engine_add_batch(&loss, e, &of_numbers, (size_t)2 * EXAMPLES, 0, &test_error));
    assert_near(2 * loss, wanted_loss / ELEMENTS, 1e-5);
    engine_update(e, 0.1, 1);
    for (size_t c = 0; c < WIDTH; c++) {
        assert_near(means[c], wanted[0][c], 1e-6);
        assert_near(variances[c], wanted[1][c], 1e-6);
    }
    finish(e);
}

TEST(a_frozen_batch_norm_keeps_to_its_averages) {
    build_batch_norm_model();
    engine_settings settings = settings_for(&to_regress);
    settings.freeze = (const char *[]){"norm/*"};
    settings.freeze_count = 1;
    engine *e = start_engine(model, &settings);
    assert_int_equal(parameter_count(e), 2);
    assert_gradients_match_differences(e, &of_numbers);
    double before = loss_of(e, &of_numbers, 0);
    find_parameter(e, "dense/bias")->values[0] += 5; /* The batch's own mean would cancel this. */
    assert_true(loss_of(e, &of_numbers, 0) > before + 1);
    finish(e);
}

/* Bit c is set if column c of the bias has a gradient from just some of the examples. */
static unsigned partly_dropped_columns(engine *e, uint64_t dropout_seed) {
    double loss;
    assert_ok(engine_add_batch(&loss, e, &of_numbers, 1, dropout_seed, &test_error));
    const float *gradient = find_gradient(e, "dense/bias");
    unsigned columns = 0;
    for (size_t c = 0; c < WIDTH; c++) {
        long kept = lroundf(gradient[c] * WIDTH / 2);
        columns |= (unsigned)(kept > 0 && kept < EXAMPLES) << c;
    }
    engine_discard(e);
    return columns;
}

TEST(dropout_follows_the_seed_and_its_shared_axes) {
    for (int64_t shared = 0; shared < 2; shared++) {
        value *x = dense(start_model(dim_unknown()));
        end_model(BUILD_WITH(&b, &op_dropout, ATTRS({.f = 0.5}, {.i = shared}), x));
        for (size_t i = 0; i < ELEMENTS; i++)
            numbers[i] = -20; /* Each element that is kept then has the same gradient. */
        engine *e = train_for(&(goal){.loss = THAW_LOSS_MEAN_ABSOLUTE_ERROR});
        unsigned partly = 0, changes = 0;
        for (uint64_t i = 0; i < 8; i++) {
            assert_true(loss_of(e, &of_numbers, i) == loss_of(e, &of_numbers, i));
            changes += loss_of(e, &of_numbers, i) != loss_of(e, &of_numbers, i + 1);
            partly |= partly_dropped_columns(e, i);
        }
        assert_true(changes >= 4);
        assert_int_equal(partly, shared ? 0 : 7);
        finish(e);
    }
}

TEST(gradients_that_are_not_finite_change_nothing) {
    build_batch_norm_model();
    engine *e = train_for(&to_regress);
    float bias = find_parameter(e, "dense/bias")->values[0];
    float mean = find_parameter(e, "norm/mean")->values[0];
    double loss;
    inputs[0] = INFINITY;
    assert_ok(engine_add_batch(&loss, e, &of_numbers, EXAMPLES, 0, &test_error));
    assert_true(!isfinite(engine_update(e, 0.1, 1)));
    assert_true(find_parameter(e, "dense/bias")->values[0] == bias);
    assert_true(find_parameter(e, "norm/mean")->values[0] == mean);
    inputs[0] = 0;
    assert_ok(engine_add_batch(&loss, e, &of_numbers, EXAMPLES, 0, &test_error));
    assert_true(isfinite(engine_update(e, 0.1, 1)));
    finish(e);
}

/* As y = h * stop(h), whose gradient is half that of h * h. */
TEST(a_stopped_value_is_a_constant_to_the_gradient) {
    float bias_gradient[2][WIDTH];
    double losses[2];
    for (int stops = 0; stops < 2; stops++) {
        value *h = dense(start_model(dim_symbol(1)));
        end_model(OP(mul, h, stops ? OP(stop_gradient, h) : h));
        engine *e = train_for(&to_regress);
        assert_ok(engine_add_batch(&losses[stops], e, &of_numbers, EXAMPLES, 0, &test_error));
        memcpy(bias_gradient[stops], find_gradient(e, "dense/bias"), sizeof *bias_gradient);
        finish(e);
    }
    assert_true(losses[0] == losses[1] && bias_gradient[0][0] != 0);
    for (size_t i = 0; i < WIDTH; i++)
        assert_near(bias_gradient[1][i], bias_gradient[0][i] / 2, 1e-6);
}

TEST(what_lies_behind_a_stop_needs_no_gradient_and_gets_none) {
    value *x = OP(mul, start_model(dim_symbol(1)), vector_named("scale"));
    end_model(dense(OP(stop_gradient, OP(lgamma, OP(exp, x)))));
    engine *e = train_for(&to_regress);
    double loss;
    assert_ok(engine_add_batch(&loss, e, &of_numbers, EXAMPLES, 0, &test_error));
    assert_null(find_gradient(e, "scale"));
    assert_non_null(find_gradient(e, "dense/kernel"));
    finish(e);
}

static value *row_sums(value *x) {
    return BUILD_WITH(&b, &op_reduce_sum, ATTRS({.i = true}), x, BUILD_INTS(&b, -1));
}

/* The loss of the model that ends in `y`, which evaluation must see the same way. */
static double loss_with_ending(value *y, head_ending wanted) {
    end_model(y);
    arena memory = {0};
    tensor_head head;
    assert_ok(tensor_head_find(&head, &memory, model, &test_error));
    assert_int_equal(head.ending, wanted);
    arena_free(&memory);
    engine *e = train_for(&to_classify);
    double loss = loss_of(e, &of_classes, 0);
    finish(e);
    return loss;
}

TEST(a_softmax_is_one_however_it_is_written) {
    double wanted = loss_with_ending(dense(start_model(dim_symbol(1))), ENDS_PLAINLY);
    value *y = OP(softmax, dense(start_model(dim_symbol(1))));
    assert_near(loss_with_ending(y, ENDS_IN_SOFTMAX), wanted, 1e-5);
    y = OP(exp, dense(start_model(dim_symbol(1))));
    assert_near(loss_with_ending(OP(div, y, row_sums(y)), ENDS_IN_SOFTMAX), wanted, 1e-5);
    y = OP(exp, OP(log_softmax, dense(start_model(dim_symbol(1)))));
    assert_near(loss_with_ending(y, ENDS_IN_SOFTMAX), wanted, 1e-5);
    loss_with_ending(OP(exp, dense(start_model(dim_symbol(1)))), ENDS_IN_EXP);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_is_that_of_a_plain_loop),
        cmocka_unit_test(a_model_of_a_fixed_batch_takes_any),
        cmocka_unit_test(a_last_sigmoid_gives_way_to_logits),
        cmocka_unit_test(weights_that_are_tied_moved_or_joined_still_train),
        cmocka_unit_test(the_constants_of_a_formula_do_not_train),
        cmocka_unit_test(gradients_pass_through_frozen_layers),
        cmocka_unit_test(an_op_with_no_gradient_is_refused_unless_it_is_frozen),
        cmocka_unit_test(a_batch_norm_uses_the_batch_and_moves_its_averages),
        cmocka_unit_test(a_frozen_batch_norm_keeps_to_its_averages),
        cmocka_unit_test(dropout_follows_the_seed_and_its_shared_axes),
        cmocka_unit_test(a_stopped_value_is_a_constant_to_the_gradient),
        cmocka_unit_test(what_lies_behind_a_stop_needs_no_gradient_and_gets_none),
        cmocka_unit_test(a_softmax_is_one_however_it_is_written),
        cmocka_unit_test(gradients_that_are_not_finite_change_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
