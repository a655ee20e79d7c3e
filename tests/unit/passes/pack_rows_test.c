/* A one-layer encoder on three padded rows, against the same on packed ones. */
#include "workbench.h"

enum { ROWS = 3, LENGTH = 5, WIDTH = 4, TOKENS = 10 };

static const int32_t padded_ids[] = {3, 1, 4, 1, 5, 2, 6, 0, 0, 0, 5, 3, 5, 0, 0};
static const int32_t padded_mask[] = {1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 1, 1, 1, 0, 0};
static const int32_t packed[PACKED_INPUTS][TOKENS] = {
    [PACKED_IDS] = {3, 1, 4, 1, 5, 2, 6, 5, 3, 5},
    [PACKED_POSITIONS] = {0, 1, 2, 3, 4, 0, 1, 0, 1, 2},
    [PACKED_OFFSETS] = {0, 5, 7, 10},
    [PACKED_PICKS] = {0, 5, 7},
    [PACKED_PICK_OFFSETS] = {0, 1, 2, 3}};
static const int64_t packed_counts[PACKED_INPUTS] = {TOKENS,   TOKENS, TOKENS,
                                                     ROWS + 1, ROWS,   ROWS + 1};

static value *ids, *mask;

static void start(int open) {
    bench_start();
    ids = input(THAW_INT32, SHAPE(ROWS, LENGTH), padded_ids, open);
    mask = build_cast(&bench.b, input(THAW_INT32, SHAPE(ROWS, LENGTH), padded_mask, open),
                      THAW_FLOAT32);
}

static value *dense(value *x) {
    return OP(matmul, x, random_weight(SHAPE(WIDTH, WIDTH)));
}

static value *encoder(value *visible, double mask_value) {
    value *length = OP(slice, OP(shape, ids), INTS(1), INTS(1));
    value *positions = OP(slice, random_weight(SHAPE(9, WIDTH)), INTS(0, 0),
                          OP(concat, length, INTS(-1), INTS(0)));
    value *x = OP(add, OP(gather, random_weight(SHAPE(7, WIDTH)), ids, INTS(0)), positions);
    value *mixed =
        BUILD_WITH(&bench.b, &op_attention, ATTRS({.i = 2}, {.f = 0.5}, {.f = mask_value}),
                   dense(x), dense(x), dense(x), visible);
    return OP(tanh, OP(add, x, dense(mixed)));
}

static bool packs(value *output, wanted_rows wanted) {
    bench_compile(output, true);
    value **inputs = bench.passed.inputs.items;
    bool done;
    packing how = {.ids = inputs[0], .mask = inputs[1], .wanted = wanted};
    assert_ok(passes_pack_rows(&done, &bench.passed, &how, &bench.memory, &test_error));
    return done;
}

static void expect_packed_answer(value *output, wanted_rows wanted) {
    bench_compile(output, false);
    const float *padded = bench_run(bench.inputs).data;
    assert_true(packs(output, wanted));
    tensor inputs[PACKED_INPUTS];
    for (size_t i = 0; i < PACKED_INPUTS; i++)
        inputs[i] = (tensor){THAW_INT32, {1, {packed_counts[i]}}, (void *)packed[i]};
    tensor got = bench_run(inputs);
    size_t width = (size_t)got.shape.dims[1], row = 0;
    for (size_t i = 0; i < (wanted == WANT_SEQUENCES ? ROWS : ROWS * LENGTH); i++)
        if (wanted == WANT_SEQUENCES ||
            (wanted == WANT_ALL_TOKENS ? padded_mask[i] : i % LENGTH == 0))
            assert_close((const float *)got.data + row++ * width, padded + i * width, width);
    assert_int_equal(got.shape.dims[0], row);
}

TEST(real_tokens_get_the_answers_that_they_got_padded) {
    for (int open = 0; open <= 2; open++) {
        start(open);
        value *states = encoder(mask, -10000);
        value *from_ids = OP(not_equal, ids, build_scalar(&bench.b, THAW_INT32, 0));
        expect_packed_answer(OP(softmax, dense(states)), WANT_ALL_TOKENS);
        expect_packed_answer(OP(softmax, dense(states)), WANT_PICKED_TOKENS);
        expect_packed_answer(dense(build_take(&bench.b, states, 1, 0)), WANT_SEQUENCES);
        expect_packed_answer(OP(pool, states, mask), WANT_SEQUENCES);
        value *grown = OP(tile, random_weight(SHAPE(WIDTH, 2)), INTS(1, 2)); /* It is not folded. */
        expect_packed_answer(OP(matmul, states, grown), WANT_ALL_TOKENS);
        expect_packed_answer(encoder(build_cast(&bench.b, from_ids, THAW_FLOAT32), -1e9),
                             WANT_ALL_TOKENS);
        bench_end();
    }
}

TEST(a_graph_that_reads_its_padding_or_other_rows_is_not_packed) {
    start(0);
    value *states = encoder(mask, -10000), *flat = OP(reshape, states, INTS(ROWS, LENGTH * WIDTH));
    assert_false(packs(encoder(NULL, 0), WANT_ALL_TOKENS));
    assert_false(packs(encoder(mask, -5), WANT_ALL_TOKENS));
    assert_false(packs(encoder(OP(sub, number(1), mask), -10000), WANT_ALL_TOKENS));
    assert_false(packs(OP(pool, states), WANT_SEQUENCES));
    value *rows = OP(reshape, states, INTS(-1, WIDTH));
    assert_false(
        packs(BUILD_WITH(&bench.b, &op_matmul, ATTRS({.i = false}, {.i = true}), rows, rows),
              WANT_ALL_TOKENS));
    assert_false(packs(OP(reduce_mean, states, INTS(1)), WANT_SEQUENCES));
    assert_false(packs(build_take(&bench.b, states, 1, LENGTH - 1), WANT_SEQUENCES));
    assert_false(packs(OP(matmul, flat, random_weight(SHAPE(LENGTH * WIDTH, 2))), WANT_SEQUENCES));
    assert_false(packs(OP(sub, states, OP(reduce_mean, states, INTS(0))), WANT_ALL_TOKENS));
    assert_false(packs(OP(add, states, random_weight(SHAPE(ROWS, 1, WIDTH))), WANT_ALL_TOKENS));
    bench_end();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(real_tokens_get_the_answers_that_they_got_padded),
        cmocka_unit_test(a_graph_that_reads_its_padding_or_other_rows_is_not_packed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
