/* GELU, layer norm and what fuses into a linear: each way of writing them, and near misses. */
#include <math.h>

#include "workbench.h"

static value *rows(void) {
    return OP(mul, input(THAW_FLOAT32, SHAPE(2, 6, 6), NULL, 1), number(3));
}

static value *erf_of(value *x, double divisor) {
    return OP(erf, OP(div, x, number(divisor)));
}

static value *tanh_of(value *x, value *cube, double factor) {
    return OP(tanh, OP(mul, number(0.7978845608), OP(add, x, OP(mul, number(factor), cube))));
}

static value *gate(value *x, value *curve) {
    return OP(mul, x, OP(mul, number(0.5), OP(add, number(1), curve)));
}

static void expect_gelus(value *y, size_t with_erf, size_t with_tanh) {
    assert_same_after_passes(y);
    assert_int_equal(count_of(&op_gelu), with_erf);
    assert_int_equal(count_of(&op_gelu_tanh), with_tanh);
}

TEST(gelu_is_found_however_it_is_grouped) {
    bench_start();
    value *x = OP(add, rows(), random_weight(SHAPE(6))), *half = OP(mul, x, number(0.5));
    value *scaled = OP(mul, x, number(M_SQRT1_2));
    expect_gelus(gate(x, OP(erf, OP(div, x, OP(sqrt, number(2))))), 1, 0);
    expect_gelus(OP(mul, half, OP(add, OP(erf, scaled), number(1))), 1, 0);
    expect_gelus(OP(add, half, OP(mul, half, erf_of(x, 1.41421))), 1, 0);
    expect_gelus(OP(mul, half, OP(erfc, OP(neg, scaled))), 1, 0);
    expect_gelus(gate(x, tanh_of(x, OP(pow, x, number(3)), 0.044715)), 0, 1);
    expect_gelus(gate(x, tanh_of(x, OP(mul, x, OP(square, x)), 0.044715)), 0, 1);
    bench_end();
}

TEST(what_is_nearly_gelu_is_left) {
    bench_start();
    value *x = rows(), *other = rows();
    expect_gelus(gate(x, erf_of(x, 1.4)), 0, 0);
    expect_gelus(gate(other, erf_of(x, M_SQRT2)), 0, 0);
    expect_gelus(gate(x, tanh_of(x, OP(pow, x, number(3)), 0.0447)), 0, 0);
    expect_gelus(gate(x, tanh_of(x, OP(pow, x, number(2)), 0.044715)), 0, 0);
    expect_gelus(OP(mul, x, OP(add, number(1), erf_of(x, M_SQRT2))), 0, 0);
    bench_end();
}

static value *mean(value *x, int64_t axis) {
    return BUILD_WITH(&bench.b, &op_reduce_mean, ATTRS({.i = true}), x, INTS(axis));
}

/* As tf.nn.moments and tf.nn.batch_normalization write it. */
static value *tensorflow_norm(value *x, value *gamma, value *beta, int64_t axis) {
    value *m = mean(x, axis), *variance = mean(OP(squared_difference, x, m), axis);
    value *scale = OP(mul, OP(rsqrt, OP(add, variance, number(0.25))), gamma);
    return OP(add, OP(mul, x, scale), OP(sub, beta, OP(mul, m, scale)));
}

static value *textbook_norm(value *x, value *spread_of) {
    value *variance = mean(OP(square, OP(sub, spread_of, mean(spread_of, -1))), -1);
    return OP(div, OP(sub, x, mean(x, -1)), OP(sqrt, OP(add, number(0.125), variance)));
}

static void expect_norms(value *y, size_t count) {
    assert_same_after_passes(y);
    assert_int_equal(count_of(&op_layer_norm), count);
    assert_true(count == 0 || count_of(&op_add) + count_of(&op_reduce_mean) == 0);
}

TEST(layer_norm_is_found_with_its_own_epsilon) {
    bench_start();
    value *x = rows(), *gamma = random_weight(SHAPE(6)), *beta = random_weight(SHAPE(1, 1, 6));
    expect_norms(tensorflow_norm(x, gamma, beta, 2), 1);
    expect_norms(textbook_norm(x, x), 1);
    expect_norms(OP(add, OP(mul, gamma, textbook_norm(x, x)), beta), 1);
    expect_norms(tensorflow_norm(tensorflow_norm(x, gamma, beta, -1), gamma, beta, -1), 2);
    bench_end();
}

TEST(what_is_nearly_layer_norm_is_left) {
    bench_start();
    value *x = rows(), *vector = random_weight(SHAPE(6));
    expect_norms(tensorflow_norm(x, vector, vector, 1), 0);
    expect_norms(tensorflow_norm(x, random_weight(SHAPE(6, 1)), vector, 2), 0);
    expect_norms(textbook_norm(x, rows()), 0);
    expect_norms(OP(mul, x, OP(rsqrt, mean(OP(square, x), -1))), 0);
    assert_same_after_passes(OP(mul, OP(add, textbook_norm(x, x), vector), vector));
    bench_end();
}

/* A dense layer as tensordot writes it, through a matrix. */
static value *dense(value *x) {
    value *product = OP(matmul, OP(reshape, x, INTS(-1, 6)), random_weight(SHAPE(6, 6)));
    return OP(add, OP(reshape, product, OP(shape, x)), random_weight(SHAPE(6)));
}

TEST(bias_activation_and_residual_join_their_linear) {
    bench_start();
    value *x = input(THAW_FLOAT32, SHAPE(2, 5, 6), NULL, 2), *wide = dense(x);
    assert_same_after_passes(OP(add, x, dense(gate(wide, erf_of(wide, M_SQRT2)))));
    assert_int_equal(count_of(&op_linear), 2);
    assert_int_equal(bench.passed.nodes.count, 1 + 2 + 4); /* The input, those, their weights. */
    bench_end();
}

TEST(a_shared_linear_is_computed_once_and_order_is_kept) {
    bench_start();
    value *x = input(THAW_FLOAT32, SHAPE(2, 5, 6), NULL, 2), *shared = dense(x);
    assert_same_after_passes(OP(mul, OP(tanh, shared), shared));
    assert_int_equal(count_of(&op_linear), 1);
    assert_same_after_passes(OP(relu, OP(add, dense(x), x)));
    assert_same_after_passes(OP(add, OP(tanh, dense(x)), random_weight(SHAPE(6))));
    bench_end();
}

TEST(a_bias_by_head_joins_its_linear_only_if_it_covers_the_row) {
    bench_start();
    value *x = input(THAW_FLOAT32, SHAPE(2, 3, 6), NULL, 0);
    value *heads = OP(reshape, OP(matmul, x, random_weight(SHAPE(6, 6))), INTS(2, 3, 2, 3));
    assert_same_after_passes(OP(add, heads, random_weight(SHAPE(1, 2, 3))));
    assert_int_equal(count_of(&op_add), 0);
    const shape others[] = {SHAPE(3, 2, 1), SHAPE(3), SHAPE(2, 1, 1, 3)};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        assert_same_after_passes(OP(add, heads, random_weight(others[i])));
        assert_int_equal(count_of(&op_add), 1);
    }
    bench_end();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gelu_is_found_however_it_is_grouped),
        cmocka_unit_test(what_is_nearly_gelu_is_left),
        cmocka_unit_test(layer_norm_is_found_with_its_own_epsilon),
        cmocka_unit_test(what_is_nearly_layer_norm_is_left),
        cmocka_unit_test(bias_activation_and_residual_join_their_linear),
        cmocka_unit_test(a_shared_linear_is_computed_once_and_order_is_kept),
        cmocka_unit_test(a_bias_by_head_joins_its_linear_only_if_it_covers_the_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
