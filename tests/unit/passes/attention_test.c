/* Every axis has the size 4, so that only following the axes can tell a mask from a near miss. */
#include "workbench.h"

static const int32_t holes[16] = {1, 1, 1, 1, 1, 1, 0, 0, 0, 1, 0, 1, 1, 0, 0, 0};
static const int32_t one_row_hidden[16] = {1, 1, 1, 0, 0, 0, 0, 0, 1, 1, 1, 1, 0, 1, 1, 1};

static value *q, *k, *v, *mask;

static value *heads(int open) {
    value *x = input(THAW_FLOAT32, SHAPE(4, 4, 16), NULL, open);
    value *sizes = OP(concat, OP(slice, OP(shape, x), INTS(0), INTS(2)), INTS(4, 4), INTS(0));
    return OP(transpose, OP(reshape, x, sizes), INTS(0, 2, 1, 3));
}

static void start(const int32_t *mask_elements, int open) {
    bench_start();
    q = heads(open);
    k = heads(open);
    v = heads(open);
    mask = input(THAW_INT32, SHAPE(4, 4), mask_elements, open);
}

static value *product(value *queries) {
    return BUILD_WITH(&bench.b, &op_matmul, ATTRS({.i = false}, {.i = true}), queries, k);
}

/* The mask with two axes of size 1 put in. */
static value *spread(thaw_dtype dtype, int64_t first, int64_t second) {
    value *wider = OP(expand_dims, OP(expand_dims, mask, INTS(first)), INTS(second));
    return build_cast(&bench.b, wider, dtype);
}

static value *bias_of(value *visible, double hidden) {
    return OP(mul, OP(sub, number(1), visible), number(hidden));
}

static void expect_fused(value *scores, bool fused) {
    assert_same_after_passes(OP(transpose, OP(matmul, OP(softmax, scores), v), INTS(0, 2, 1, 3)));
    assert_int_equal(count_of(&op_attention), fused);
    assert_true(!fused || count_of(&op_transpose) + count_of(&op_matmul) == 0);
}

TEST(a_mask_by_addition_is_fused) {
    for (int open = 0; open <= 2; open++) {
        start(holes, open);
        value *visible = spread(THAW_FLOAT32, 1, 1), *scores = OP(mul, product(q), number(0.5));
        value *for_each_query =
            OP(mul, build_full_like(&bench.b, scores, THAW_FLOAT32, 1), visible);
        value *hidden = build_cast(&bench.b, OP(not, spread(THAW_BOOL, 1, 1)), THAW_FLOAT32);
        expect_fused(scores, true);
        expect_fused(OP(add, scores, bias_of(for_each_query, -10000)), true);
        expect_fused(OP(add, bias_of(visible, -2), scores), true);
        expect_fused(OP(sub, product(OP(div, q, number(2))), bias_of(visible, 1e30)), true);
        expect_fused(OP(add, OP(add, scores, bias_of(visible, -1e9)), number(1e-9)), true);
        expect_fused(OP(add, scores, OP(mul, hidden, number(-1e9))), true);
        expect_fused(OP(matmul, q, OP(transpose, k, INTS(0, 1, 3, 2))), true);
        bench_end();
    }
}

TEST(a_mask_by_select_is_fused_even_with_a_row_all_hidden) {
    start(one_row_hidden, 2);
    value *visible = spread(THAW_BOOL, 1, 1);
    expect_fused(OP(select, visible, product(q), number(-10000)), true);
    expect_fused(OP(select, OP(not, visible), number(-3e38), product(q)), true);
    expect_fused(OP(select, visible, product(q), number(-2)), false);
    bench_end();
}

TEST(a_bias_that_is_no_mask_of_keys_is_left) {
    start(holes, 0);
    value *scores = product(q), *visible = spread(THAW_FLOAT32, 1, 1);
    value *flipped = OP(transpose, visible, INTS(3, 1, 2, 0));
    expect_fused(OP(add, scores, bias_of(spread(THAW_FLOAT32, 1, 3), -2)), false);
    expect_fused(OP(add, scores, bias_of(spread(THAW_FLOAT32, 0, 0), -10000)), false);
    expect_fused(OP(add, scores, bias_of(spread(THAW_FLOAT32, 0, 2), -10000)), false);
    expect_fused(OP(add, scores, OP(mul, visible, number(3))), false);
    expect_fused(OP(add, scores, random_weight(SHAPE(4, 4, 4))), false);
    expect_fused(OP(mul, scores, visible), false);
    assert_same_after_passes(OP(matmul, OP(softmax, OP(add, scores, bias_of(flipped, -2))), v));
    bench_end();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mask_by_addition_is_fused),
        cmocka_unit_test(a_mask_by_select_is_fused_even_with_a_row_all_hidden),
        cmocka_unit_test(a_bias_that_is_no_mask_of_keys_is_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
