/* The gradients of the ops that only move elements about. */
#include "harness.h"

#define INT(number) build_int(&bench.b, number)
#define OP_WITH(name, attrs, ...) BUILD_WITH(&bench.b, &op_##name, attrs, __VA_ARGS__)

/* Integers that only a run knows. */
#define FED_INTS(...)                                                                              \
    input(THAW_INT32, SHAPE(COUNT_OF(((int32_t[]){__VA_ARGS__}))), (int32_t[]){__VA_ARGS__}, 0)

TEST(views) {
    bench_start();
    value *x = floats(SHAPE(2, 1, 3), 1);
    ASSERT_GRADIENTS(OP(reshape, x, INTS(3, -1)), x);
    ASSERT_GRADIENTS(OP(reshape, x, FED_INTS(6)), x);
    ASSERT_GRADIENTS(OP(expand_dims, x, INT(-1)), x);
    ASSERT_GRADIENTS(OP(squeeze, x, INTS(1)), x);
    ASSERT_GRADIENTS(OP(align_leading, OP(reshape, x, INTS(-1)), x), x);
    bench_end();
}

TEST(transposes_and_repeats) {
    bench_start();
    value *x = floats(SHAPE(2, 1, 3), 2);
    ASSERT_GRADIENTS(OP(transpose, x, INTS(-1, 0, 1)), x);
    ASSERT_GRADIENTS(OP(transpose, x, FED_INTS(1, 2, 0)), x);
    ASSERT_GRADIENTS(OP(broadcast, x, INTS(2, 2, 4, 3)), x);
    ASSERT_GRADIENTS(OP(tile, x, INTS(2, 3, 2)), x);
    bench_end();
}

TEST(joins_and_splits) {
    bench_start();
    value *x = floats(SHAPE(2, 4), 1), *y = floats(SHAPE(2, 2), 2);
    ASSERT_GRADIENTS(OP(concat, x, y, x, INT(-1)), x, y);
    ASSERT_GRADIENTS(OP(concat, x, x, FED_INTS(0)), x);
    value *parts = OP_WITH(split, ATTRS({.i = 3}), x, INT(1), INTS(1, -1, 1));
    ASSERT_GRADIENTS(OP(mul, parts, build_output(&bench.b, parts, 1)), x);
    bench_end();
}

TEST(padding) {
    for (int mode = 0; mode < PAD_MODES; mode++) {
        bench_start();
        value *x = floats(SHAPE(3, 4), 1), *filler = floats(SHAPE(1), 0);
        value *amounts = OP(reshape, INTS(1, 2, 3, 0), INTS(2, 2));
        ASSERT_GRADIENTS(OP_WITH(pad, ATTRS({.i = mode}), x, amounts, filler), x, filler);
        bench_end();
    }
}

TEST(reversals) {
    bench_start();
    value *x = floats(SHAPE(2, 4), 1);
    ASSERT_GRADIENTS(OP(reverse, x, INTS(-1)), x);
    ASSERT_GRADIENTS(OP(roll, x, INTS(0, 1), INTS(1, -1)), x);
    ASSERT_GRADIENTS(OP_WITH(reverse_sequence, ATTRS({.i = 1}, {.i = 0}), x, INTS(3, 2)), x);
    bench_end();
}

TEST(slices) {
    bench_start();
    value *x = floats(SHAPE(2, 5, 3), 2);
    ASSERT_GRADIENTS(OP(slice, x, INTS(0, 1, 1), INTS(-1, 3, 2)), x);
    ASSERT_GRADIENTS(OP(strided_slice, x, INTS(1, 4), INTS(2, 0), INTS(1, -2)), x);
    const attr *first_token = ATTRS({.i = 1}, {.i = 1}, {0}, {.i = 4}, {.i = 2});
    ASSERT_GRADIENTS(
        OP_WITH(strided_slice, first_token, x, INTS(0, 0, 0), INTS(0, 1, 0), INTS(1, 1, 1)), x);
    bench_end();
}

TEST(gathers) {
    bench_start();
    value *x = floats(SHAPE(2, 4, 3), 1);
    value *indices = input(THAW_INT32, SHAPE(2, 3), (int32_t[]){1, 0, 1, 1, 1, 0}, 2);
    for (int axis = 0; axis < 3; axis++)
        for (int batch_axes = 0; batch_axes <= (axis > 0); batch_axes++)
            ASSERT_GRADIENTS(OP_WITH(gather, ATTRS({.i = batch_axes}), x, indices, INT(axis)), x);
    ASSERT_GRADIENTS(build_take(&bench.b, x, 1, 2), x);
    bench_end();
}

TEST(an_embedding_passes_over_ids_outside_its_table) {
    bench_start();
    value *table = random_weight(SHAPE(4, 3));
    ASSERT_GRADIENTS(OP_WITH(embedding, ATTRS({.i = true}), table, FED_INTS(3, -1, 0, 4, 3)),
                     table);
    bench_end();
}

TEST(a_large_table_is_zero_but_for_the_rows_read) {
    enum { ROWS = 5000, WIDTH = 128 };
    bench_start();
    value *table = floats(SHAPE(ROWS, WIDTH), 0);
    const float *d = gradient_for(OP(gather, table, FED_INTS(7, ROWS - 1, 7), INT(0)), table).data;
    for (size_t i = 0; i < (size_t)ROWS * WIDTH; i++)
        assert_true((d[i] != 0) == (i / WIDTH == 7 || i / WIDTH == ROWS - 1));
    bench_end();
}

TEST(gathers_by_coordinates) {
    bench_start();
    value *x = floats(SHAPE(2, 3, 2), 1);
    ASSERT_GRADIENTS(OP(gather_nd, x, OP(reshape, INTS(1, 2, 0, 0, 1, 2), INTS(3, 2))), x);
    bench_end();
}

TEST(blocks) {
    bench_start();
    value *x = floats(SHAPE(2, 2, 2, 4), 0), *margins = OP(reshape, INTS(1, 1), INTS(1, 2));
    ASSERT_GRADIENTS(OP_WITH(space_to_depth, ATTRS({.i = 2}), x), x);
    ASSERT_GRADIENTS(OP_WITH(depth_to_space, ATTRS({.i = 2}), x), x);
    ASSERT_GRADIENTS(OP(space_to_batch, x, INTS(2), margins), x);
    ASSERT_GRADIENTS(OP(batch_to_space, x, INTS(2), margins), x);
    bench_end();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(views),
        cmocka_unit_test(transposes_and_repeats),
        cmocka_unit_test(joins_and_splits),
        cmocka_unit_test(padding),
        cmocka_unit_test(reversals),
        cmocka_unit_test(slices),
        cmocka_unit_test(gathers),
        cmocka_unit_test(an_embedding_passes_over_ids_outside_its_table),
        cmocka_unit_test(a_large_table_is_zero_but_for_the_rows_read),
        cmocka_unit_test(gathers_by_coordinates),
        cmocka_unit_test(blocks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
