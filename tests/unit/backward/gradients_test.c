/* The gradients of the fused ops, against central differences. */
#include <math.h>

#include <thaw/evaluation.h>

#include "ops/training.h"
#include "passes/gradient.h"
#include "unit/gradients/harness.h"

static value *seed_literal(void) {
    return build_int(&bench.b, 2024);
}

static value *dense(bool transposed, activation f, value *x, value *w, value *bias,
                    value *residual) {
    return BUILD_WITH(&bench.b, &op_dense, ATTRS({.i = transposed}, {.i = f}), x, w, bias,
                      residual);
}

static value *layer_norm(value *x, value *gamma, value *beta) {
    return BUILD_WITH(&bench.b, &op_layer_norm, ATTRS({.f = 1e-3}), x, gamma, beta);
}

TEST(dense_has_all_four_gradients) {
    for (activation f = ACTIVATION_NONE; f < ACTIVATION_COUNT; f++) {
        bool transposed = f % 2;
        bench_start();
        value *x = floats(SHAPE(2, 2, 3), 2), *bias = floats(SHAPE(4), 0);
        value *w = floats(transposed ? SHAPE(4, 3) : SHAPE(3, 4), 0);
        value *residual = floats(SHAPE(2, 2, 4), 2);
        ASSERT_GRADIENTS(dense(transposed, f, x, w, bias, residual), x, w, bias, residual);
        ASSERT_GRADIENTS(dense(transposed, f, x, w, NULL, NULL), x, w);
        bench_end();
    }
}

TEST(products_of_one_input_sum_its_gradient_as_they_write) {
    bench_start();
    value *x = floats(SHAPE(2, 3), 1), *y = x, *gradient;
    for (int i = 0; i < 3; i++)
        y = OP(mul, y, dense(i % 2, ACTIVATION_NONE, x, floats(SHAPE(3, 3), 0), NULL, NULL));
    y = dense(false, ACTIVATION_NONE, y, floats(SHAPE(3, 3), 0), NULL, x);
    ASSERT_GRADIENTS(y, x);
    passes_differentiate(&gradient, &bench.b, y, &x, 1);
    bench_compile(gradient, false);
    assert_int_equal(count_of(&op_add), 1); /* For the first factor, which is `x` itself. */
    bench_end();
}

TEST(dense_is_linear_with_any_weight) {
    for (int transposed = 0; transposed <= 1; transposed++) {
        bench_start();
        value *x = floats(SHAPE(7, 19), 1), *bias = random_weight(SHAPE(35));
        value *w = random_weight(transposed ? SHAPE(35, 19) : SHAPE(19, 35));
        value *residual = floats(SHAPE(7, 35), 1);
        value *plain =
            BUILD_WITH(&bench.b, &op_matmul, ATTRS({.i = false}, {.i = transposed}), x, w);
        bench_compile(OP(add, OP(tanh, OP(add, plain, bias)), residual), false);
        tensor wanted = bench_run(bench.inputs);
        bench_compile(dense(transposed, ACTIVATION_TANH, x, w, bias, residual), false);
        assert_close(bench_run(bench.inputs).data, wanted.data, tensor_count(&wanted));
        bench_end();
    }
}

TEST(dense_remakes_a_cheap_input) {
    const op_def *const cheap[] = {&op_gelu, &op_gelu_tanh, &op_tanh, &op_sigmoid, &op_layer_norm};
    for (size_t i = 0; i < COUNT_OF(cheap); i++) {
        bench_start();
        value *x = floats(SHAPE(3, 4), 1), *w = floats(SHAPE(4, 2), 0), *dw;
        value *hidden = BUILD(&bench.b, cheap[i], x);
        value *y = dense(false, ACTIVATION_NONE, hidden, w, NULL, NULL);
        ASSERT_GRADIENTS(y, x, w);
        passes_differentiate(&dw, &bench.b, y, &w, 1);
        assert_true(value_is(value_input(dw, 0), cheap[i]) && value_input(dw, 0) != hidden);
        bench_end();
    }
}

/* Evaluates a product of two inputs, and returns its largest error against a plain loop. Element k
 * of a row of the left one is `left_step` from the last, and its rows are `left_row` apart. */
static double product_error(value *product, thaw_precision precision, size_t depth, size_t left_row,
                            size_t left_step) {
    tensor out = {THAW_FLOAT32};
    assert_true(type_to_shape(&out.shape, &product->type));
    out.data = arena_alloc(&bench.memory, tensor_count(&out), sizeof(float));
    op_workspace workspace = {.precision = precision};
    const tensor *in[OP_PADDED_INPUTS] = {&bench.inputs[0], &bench.inputs[1]};
    const node *n = product->producer;
    op_call call = {n, n->attrs, in, &out, {NULL, 3}, NULL, &workspace, &test_error};
    assert_ok(kernels_choose(&call.on.kernels, &test_error));
    assert_ok(n->op->eval(&call));
    op_workspace_free(&workspace);

    const float *left = in[0]->data, *right = in[1]->data;
    size_t columns = (size_t)out.shape.dims[1];
    double worst = 0;
    for (size_t i = 0; i < tensor_count(&out); i++) {
        double error = ((const float *)out.data)[i];
        for (size_t k = 0; k < depth; k++)
            error -= (double)left[i / columns * left_row + k * left_step] *
                     right[k * columns + i % columns];
        assert_true(!isnan(error));
        worst = fmax(worst, fabs(error));
    }
    return worst;
}

TEST(products_are_rounded_as_the_workspace_says) {
    enum { ROWS = 70, DEPTH = 101, COLUMNS = 83 };
    for (int outer = 0; outer <= 1; outer++) {
        bench_start();
        value *left = floats(outer ? SHAPE(DEPTH, ROWS) : SHAPE(ROWS, DEPTH), 0);
        value *right = floats(SHAPE(DEPTH, COLUMNS), 0);
        value *product = outer ? OP(outer_sum, left, right) : OP(dense, left, right);
        size_t row = outer ? 1 : DEPTH, stride = outer ? ROWS : 1;
        assert_true(product_error(product, THAW_PRECISION_FP32, DEPTH, row, stride) < 2e-5);
        double coarse = product_error(product, THAW_PRECISION_BF16, DEPTH, row, stride);
        assert_true(coarse > 1e-3 && coarse < 5e-2);
        bench_end();
    }
}

TEST(drop_passes_back_what_it_kept) {
    bench_start();
    value *x = floats(SHAPE(3, 7), 1), *residual = floats(SHAPE(3, 7), 1);
    const attr *attrs = ATTRS({.f = 0.4}, {.i = 3});
    ASSERT_GRADIENTS(BUILD_WITH(&bench.b, &op_drop, attrs, x, seed_literal(), residual), x,
                     residual);
    ASSERT_GRADIENTS(BUILD_WITH(&bench.b, &op_drop, attrs, x, seed_literal()), x);
    bench_end();
}

TEST(layer_norm_may_lack_gamma_and_beta) {
    bench_start();
    value *x = floats(SHAPE(2, 2, 5), 2), *gamma = floats(SHAPE(5), 0), *beta = floats(SHAPE(5), 0);
    ASSERT_GRADIENTS(layer_norm(x, gamma, beta), x, gamma, beta);
    ASSERT_GRADIENTS(layer_norm(x, NULL, beta), x, beta);
    ASSERT_GRADIENTS(layer_norm(x, NULL, NULL), x);
    bench_end();
}

TEST(softmax_and_its_logarithm) {
    bench_start();
    value *x = floats(SHAPE(2, 2, 5), 1);
    ASSERT_GRADIENTS(OP(softmax, x), x);
    ASSERT_GRADIENTS(OP(log_softmax, x), x);
    bench_end();
}

static void check_attention(value *q, value *k, value *v, value *mask, value *query_offsets,
                            value *key_offsets) {
    const attr *attrs = ATTRS({.i = 2}, {.f = 0.9}, {.f = -10000}, {.f = 0.3}, {.i = 5});
    ASSERT_GRADIENTS(
        BUILD_WITH(&bench.b, &op_attention, attrs, q, k, v, mask, query_offsets, key_offsets), q, k,
        v);
    ASSERT_GRADIENTS(BUILD_WITH(&bench.b, &op_drop_attention, attrs, q, k, v, mask, query_offsets,
                                key_offsets, seed_literal()),
                     q, k, v);
}

TEST(attention_on_padded_tokens) {
    bench_start();
    value *q = floats(SHAPE(2, 4, 4), 2), *k = floats(SHAPE(2, 4, 4), 2);
    value *v = floats(SHAPE(2, 4, 4), 2);
    value *mask = input(THAW_FLOAT32, SHAPE(2, 4), (float[]){1, 0, 1, 0, 1, 1, 1, 1}, 2);
    check_attention(q, k, v, mask, NULL, NULL);
    bench_end();
}

TEST(attention_of_first_tokens_to_packed_ones) {
    bench_start();
    value *q = floats(SHAPE(2, 4), 0), *k = floats(SHAPE(7, 4), 1), *v = floats(SHAPE(7, 4), 1);
    check_attention(q, k, v, NULL, input(THAW_INT32, SHAPE(3), (int32_t[]){0, 1, 2}, 0),
                    input(THAW_INT32, SHAPE(3), (int32_t[]){0, 3, 7}, 0));
    bench_end();
}

TEST(pool_in_every_mode) {
    for (int mode = POOL_MEAN; mode <= POOL_SUM_OVER_ROOT; mode++) {
        bench_start();
        value *padded = floats(SHAPE(3, 3, 2), 2), *packed = floats(SHAPE(5, 2), 0);
        value *mask = input(THAW_FLOAT32, SHAPE(3, 3), (float[]){1, 0, 1, 0.5f, 1, 1, 0, 0, 1}, 2);
        value *offsets = input(THAW_INT32, SHAPE(3), (int32_t[]){0, 2, 5}, 0);
        const attr *attrs = ATTRS({.i = mode});
        ASSERT_GRADIENTS(BUILD_WITH(&bench.b, &op_pool, attrs, padded, mask), padded);
        ASSERT_GRADIENTS(BUILD_WITH(&bench.b, &op_pool, attrs, packed, NULL, offsets), packed);
        bench_end();
    }
}

TEST(a_mask_that_would_train_is_refused) {
    bench_start();
    value *x = floats(SHAPE(2, 3, 4), 0), *mask = floats(SHAPE(2, 3), 0), *gradient;
    passes_differentiate(&gradient, &bench.b, OP(pool, x, mask), &mask, 1);
    assert_fails(bench.b.status, THAW_ERROR_UNSUPPORTED, "its mask has no gradient");
    bench.b.status = THAW_OK;
    bench_end();
}

TEST(every_loss_from_logits_and_from_probabilities) {
    for (int kind = THAW_LOSS_AUTO + 1; kind <= THAW_LOSS_MEAN_ABSOLUTE_ERROR; kind++) {
        bench_start();
        value *x = floats(SHAPE(3, 4), 1);
        value *targets = kind == THAW_LOSS_SPARSE_CATEGORICAL_CROSSENTROPY
                             ? input(THAW_INT32, SHAPE(3), (int32_t[]){3, LOSS_NO_TARGET, 0}, 1)
                             : OP(abs, floats(SHAPE(3, 4), 1));
        ASSERT_GRADIENTS(
            BUILD_WITH(&bench.b, &op_loss, ATTRS({.i = kind}, {.i = true}), x, targets), x);
        ASSERT_GRADIENTS(BUILD_WITH(&bench.b, &op_loss, ATTRS({.i = kind}, {.i = false}),
                                    OP(sigmoid, x), targets),
                         x);
        bench_end();
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dense_has_all_four_gradients),
        cmocka_unit_test(products_of_one_input_sum_its_gradient_as_they_write),
        cmocka_unit_test(dense_is_linear_with_any_weight),
        cmocka_unit_test(dense_remakes_a_cheap_input),
        cmocka_unit_test(products_are_rounded_as_the_workspace_says),
        cmocka_unit_test(drop_passes_back_what_it_kept),
        cmocka_unit_test(layer_norm_may_lack_gamma_and_beta),
        cmocka_unit_test(softmax_and_its_logarithm),
        cmocka_unit_test(attention_on_padded_tokens),
        cmocka_unit_test(attention_of_first_tokens_to_packed_ones),
        cmocka_unit_test(pool_in_every_mode),
        cmocka_unit_test(a_mask_that_would_train_is_refused),
        cmocka_unit_test(every_loss_from_logits_and_from_probabilities),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
