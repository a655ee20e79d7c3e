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

static value *random_step(value *x, value *earlier) {
    static const int64_t orders[][3] = {{0, 2, 1}, {1, 0, 2}, {2, 0, 1}};
    value *flat = OP(reshape, x, INTS(-1, 4));
    switch (random_below(&bench.seed, 10)) {
    case 0:
        return OP(transpose, x, build_ints(&bench.b, orders[random_below(&bench.seed, 3)], 3));
    case 1:
        return OP(reshape, OP(matmul, flat, random_weight(SHAPE(4, 4))), OP(shape, x));
    case 2:
        return OP(add, x, random_weight(random_below(&bench.seed, 2) ? SHAPE(4) : SHAPE(4, 1)));
    case 3:
        return OP(add, x, earlier);
    case 4:
        return OP(reshape, OP(softmax, OP(reshape, x, INTS(-1, 8))), OP(shape, x));
    case 5:
        return OP(reshape, OP(tanh, flat), OP(shape, earlier));
    case 6:
        return OP(mul, x,
                  build_full_like(&bench.b, x, THAW_FLOAT32, (double)random_below(&bench.seed, 3)));
    case 7:
        return OP(broadcast, build_take(&bench.b, x, (int64_t)random_below(&bench.seed, 3), 1),
                  OP(shape, x));
    case 8:
        return OP(tanh, OP(matmul, x, earlier));
    default:
        return OP(sub, OP(tile, OP(slice, x, INTS(0, 0, 0), INTS(-1, 1, -1)), INTS(1, 4, 1)),
                  earlier);
    }
}

TEST(random_graphs_keep_their_answers) {
    for (uint64_t seed = 0; seed < 300; seed++) {
        bench_start();
        bench.seed = seed;
        value *values[9] = {input(THAW_FLOAT32, SHAPE(4, 4, 4), NULL, (int)(seed % 3))};
        for (size_t i = 1; i < COUNT_OF(values); i++)
            values[i] = random_step(values[i - 1], values[random_below(&bench.seed, i)]);
        assert_same_after_passes(values[COUNT_OF(values) - 1]);
        bench_end();
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dropout_that_keeps_everything_vanishes),
        cmocka_unit_test(nothing_is_computed_only_to_be_measured),
        cmocka_unit_test(random_graphs_keep_their_answers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
