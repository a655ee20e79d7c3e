#include "workbench.h"

TEST(dropout_that_keeps_everything_vanishes) {
    bench_start();
    value *x = input(THAW_FLOAT32, SHAPE(3, 4), NULL, 2), *u = OP(random_uniform, OP(shape, x));
    value *old = OP(mul, OP(div, x, number(1)), OP(floor, OP(add, number(1), u)));
    assert_same_after_passes(OP(select, OP(greater_equal, u, number(0)), old, number(0)));
    assert_int_equal(bench.passed.nodes.count, 1);

    bench_compile(OP(mul, x, OP(floor, OP(add, number(0.9), u))), true);
    assert_int_equal(count_of(&op_random_uniform), 1);
    bench_end();
}

TEST(nothing_is_computed_only_to_be_measured) {
    bench_start();
    value *x = input(THAW_FLOAT32, SHAPE(3, 4, 5), NULL, 2);
    value *sizes = OP(shape, OP(exp, x));
    value *rows = OP(mul, build_take(&bench.b, sizes, 0, 0), build_take(&bench.b, sizes, 0, 1));
    value *flat = OP(reshape, x, OP(concat, OP(expand_dims, rows, INTS(0)), INTS(-1), INTS(0)));
    assert_same_after_passes(OP(reshape, OP(tanh, flat), sizes));
    assert_int_equal(bench.passed.nodes.count, 2);
    bench_end();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dropout_that_keeps_everything_vanishes),
        cmocka_unit_test(nothing_is_computed_only_to_be_measured),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
