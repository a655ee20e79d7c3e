/* The gradients of element-wise ops, reductions and products. */
#include "harness.h"

/* From 0.25 to 0.75, where all but acosh are smooth. */
static value *positive(value *x) {
    return OP(add, OP(mul, x, number(0.25)), number(0.5));
}

static bool needs_positive(const op_def *op) {
    const op_def *const ops[] = {&op_sqrt,      &op_rsqrt,      &op_reciprocal, &op_log,
                                 &op_log1p,     &op_asin,       &op_acos,       &op_atanh,
                                 &op_div,       &op_div_no_nan, &op_mod,        &op_pow,
                                 &op_floor_mod, &op_xlogy,      &op_xlog1py,    &op_floor_div};
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        if (ops[i] == op)
            return true;
    return false;
}

static value *operand_for(const op_def *op, value *x) {
    if (op == &op_acosh)
        return OP(add, positive(x), number(1));
    return needs_positive(op) ? positive(x) : OP(mul, x, number(op == &op_tan ? 1 : 3));
}

#define LIST_OP(name) &op_##name,

TEST(every_element_wise_op_on_floats) {
    const op_def *const ops[] = {ELEMENTWISE_OPS(LIST_OP)};
    size_t checked = 0;
    for (size_t i = 0; i < COUNT_OF(ops); i++) {
        bench_start();
        value *x = floats(SHAPE(2, 1, 3), 1), *y = floats(SHAPE(4, 1), 0);
        value *in[] = {operand_for(ops[i], x), operand_for(ops[i], y)};
        value *z = build_op(&bench.b, ops[i], NULL, in, ops[i]->min_inputs);
        if (z->type.dtype == THAW_FLOAT32 && ops[i] != &op_lgamma) {
            ASSERT_GRADIENTS(z, x, y);
            checked++;
        }
        bench.b.status = THAW_OK; /* Some take no floats. */
        bench_end();
    }
    assert_int_equal(checked, 49);
}

TEST(a_symbol_may_turn_out_to_be_broadcast) {
    for (int64_t rows = 1; rows <= 3; rows += 2) {
        bench_start();
        value *x = floats(SHAPE(rows, 2), 1), *y = floats(SHAPE(3, 2), 0);
        ASSERT_GRADIENTS(OP(mul, x, y), x, y);
        bench_end();
    }
}

TEST(select_cast_and_checks) {
    bench_start();
    value *x = floats(SHAPE(2, 3), 1), *y = floats(SHAPE(3), 0);
    value *same = BUILD_WITH(&bench.b, &op_cast, ATTRS({.type = &x->type}), x);
    value *z = OP(select, OP(less, x, number(0)), same, y);
    ASSERT_GRADIENTS(build_checked(&bench.b, z, OP(is_finite, z), "not finite", z), x, y);
    bench_end();
}

TEST(reductions) {
    const op_def *const ops[] = {&op_reduce_sum, &op_reduce_mean, &op_reduce_prod, &op_reduce_max,
                                 &op_reduce_min};
    for (size_t i = 0; i < 2 * COUNT_OF(ops); i++) {
        bench_start();
        value *x = floats(SHAPE(2, 3, 2), 2);
        value *axes[] = {INTS(1), INTS(-1, 0), INTS(0, 1, 2),
                         build_ints(&bench.b, (int64_t[1]){0}, 0),
                         input(THAW_INT64, SHAPE(1), (int64_t[]){-2}, 0)};
        for (size_t k = 0; k < COUNT_OF(axes); k++)
            ASSERT_GRADIENTS(BUILD_WITH(&bench.b, ops[i / 2], ATTRS({.i = i % 2}), x, axes[k]), x);
        bench_end();
    }
}

TEST(products_with_zeros) {
    bench_start();
    value *x = input(THAW_FLOAT32, SHAPE(2, 3), (float[]){2, 0, 3, 0, 0, 5}, 0);
    ASSERT_GRADIENTS(OP(reduce_prod, x, INTS(1)), x);
    bench_end();
}

TEST(equal_extremes_share) {
    bench_start();
    value *x = input(THAW_FLOAT32, SHAPE(3), (float[]){2, 1, 2}, 0);
    ASSERT_GRADIENTS(OP(reduce_max, x, INTS(0)), x);
    bench_end();
}

static shape with_matrix(shape s, int64_t rows, int64_t columns, bool flipped) {
    s.dims[s.rank++] = flipped ? columns : rows;
    s.dims[s.rank++] = flipped ? rows : columns;
    return s;
}

TEST(matrix_products) {
    const shape batches[][2] = {{{0}, {0}},
                                {SHAPE(2, 2), {0}},
                                {{0}, SHAPE(2)},
                                {SHAPE(2), SHAPE(2)},
                                {SHAPE(2, 1), SHAPE(3)}};
    for (size_t i = 0; i < 4 * COUNT_OF(batches); i++) {
        bool flip_a = i & 1, flip_b = i & 2;
        bench_start();
        value *a = floats(with_matrix(batches[i / 4][0], 2, 3, flip_a), 1);
        value *b = floats(with_matrix(batches[i / 4][1], 3, 4, flip_b), 0);
        ASSERT_GRADIENTS(
            BUILD_WITH(&bench.b, &op_matmul, ATTRS({.i = flip_a}, {.i = flip_b}), a, b), a, b);
        bench_end();
    }
}

TEST(linear_with_all_that_fuses_into_it) {
    for (int i = 0; i < 4 * ACTIVATION_COUNT; i++) {
        bool transposed = i & 1;
        bench_start();
        value *x = floats(SHAPE(2, 2, 3), 2), *residual = floats(SHAPE(2, 2, 4), 2);
        value *w = random_weight(with_matrix((shape){0}, 3, 4, transposed));
        value *bias = random_weight(SHAPE(4));
        value *y = BUILD_WITH(&bench.b, &op_linear, ATTRS({.i = transposed}, {.i = i / 4}), x, w,
                              bias, i & 2 ? residual : NULL);
        ASSERT_GRADIENTS(y, x, w, bias, residual);
        bench_end();
    }
}

TEST(einsums) {
    const struct {
        const char *equation;
        shape first, second;
    } cases[] = {{"abc,cd->abd", SHAPE(2, 2, 3), SHAPE(3, 2)},
                 {"...A,AB->...B", SHAPE(2, 2, 3), SHAPE(3, 2)},
                 {"a...b,...bc->c...a", SHAPE(2, 1, 3), SHAPE(2, 4, 3, 2)},
                 {"ab,cd->da", SHAPE(2, 3), SHAPE(2, 2)},
                 {"aab,b->a", SHAPE(2, 2, 3), SHAPE(3)},
                 {"a,a->", SHAPE(3), SHAPE(3)},
                 {"a...b->b...", SHAPE(2, 2, 3)},
                 {"aa->", SHAPE(3, 3)},
                 {"a->aa", SHAPE(3)}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        bench_start();
        value *in[] = {floats(cases[i].first, 1), floats(cases[i].second, 0)};
        size_t count = cases[i].second.rank > 0 ? 2 : 1;
        assert_gradients(build_einsum(&bench.b, cases[i].equation, in, count), in, count);
        bench_end();
    }
}

TEST(running_sums) {
    for (int i = 0; i < 4; i++) {
        bench_start();
        value *x = floats(SHAPE(2, 4), 1);
        ASSERT_GRADIENTS(BUILD_WITH(&bench.b, &op_scan,
                                    ATTRS({.i = FOLD_ADD}, {.i = i & 1}, {.i = i / 2}), x, INTS(1)),
                         x);
        bench_end();
    }
}

TEST(tensors_that_threads_share) {
    bench_start();
    value *x = floats(SHAPE(301, 500), 1), *scale = floats(SHAPE(500), 0),
          *rows = floats(SHAPE(301, 1), 1);
    value *y = OP(select, OP(less, x, rows), OP(mul, x, scale), OP(sub, x, rows));
    bench_compile(y, false);
    const float *got = bench_run(bench.inputs).data, *xs = bench.inputs[0].data;
    const float *scales = bench.inputs[1].data, *bounds = bench.inputs[2].data;
    for (size_t i = 0; i < tensor_count(&bench.inputs[0]); i++)
        assert_true(got[i] ==
                    (xs[i] < bounds[i / 500] ? xs[i] * scales[i % 500] : xs[i] - bounds[i / 500]));
    assert_linear_gradient(y, scale);
    bench_end();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_element_wise_op_on_floats),
        cmocka_unit_test(a_symbol_may_turn_out_to_be_broadcast),
        cmocka_unit_test(select_cast_and_checks),
        cmocka_unit_test(reductions),
        cmocka_unit_test(products_with_zeros),
        cmocka_unit_test(equal_extremes_share),
        cmocka_unit_test(matrix_products),
        cmocka_unit_test(linear_with_all_that_fuses_into_it),
        cmocka_unit_test(einsums),
        cmocka_unit_test(running_sums),
        cmocka_unit_test(tensors_that_threads_share),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
