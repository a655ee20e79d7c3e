#include "base/meter.h"

#include "base/arena.h"
#include "base/pool.h"
#include "support/support.h"

enum { MB = 1000 * 1000 };

TEST(the_limit_covers_all_uses_together) {
    meter *m = meter_create(3 * MB);
    void *weights = meter_alloc(m, THAW_MEMORY_WEIGHTS, 2 * MB, &test_error);
    assert_int_equal((uintptr_t)weights % METER_ALIGNMENT, 0);
    assert_ok(meter_check(m, MB, &test_error));
    assert_fails(meter_check(m, MB + 1, &test_error), THAW_ERROR_MEMORY, "limit");
    assert_fails(meter_check(m, UINT64_MAX, &test_error), THAW_ERROR_MEMORY, "limit");
    assert_null(meter_alloc(m, THAW_MEMORY_BUFFERS, 2 * MB, &test_error));
    assert_true(error_mentions("at least 4.00 MB of memory, and the limit is 3.00 MB"));
    assert_int_equal(meter_used(m, THAW_MEMORY_WEIGHTS), 2 * MB);
    assert_int_equal(meter_used(m, THAW_MEMORY_BUFFERS), 0);
    meter_free(weights);
    assert_ok(meter_check(m, 3 * MB, &test_error));
    meter_release(m);
}

TEST(an_impossible_size_is_refused_and_not_charged) {
    meter *m = meter_create(0);
    assert_null(meter_alloc(m, THAW_MEMORY_GRAPH, SIZE_MAX - 8, &test_error));
    assert_int_equal(test_error.status, THAW_ERROR_MEMORY);
    assert_int_equal(meter_used(m, THAW_MEMORY_GRAPH), 0);
    meter_release(m);
}

TEST(a_block_keeps_its_meter_alive) {
    meter *m = meter_create(0);
    void *block = meter_alloc(m, THAW_MEMORY_RESULTS, 10, &test_error);
    meter_release(m);
    assert_int_equal(meter_used(m, THAW_MEMORY_RESULTS), 10);
    meter_free(block);
}

TEST(an_arena_reports_the_limit) {
    arena a = {.meter = meter_create(MB)};
    assert_null(arena_alloc(&a, 2, MB));
    assert_fails(arena_fail(&a, &test_error), THAW_ERROR_MEMORY, "the limit is 1.00 MB");
    meter_release(a.meter);
}

static void *blocks[4000];

static void allocate(void *m, size_t index, int seat) {
    (void)seat;
    blocks[index] = meter_alloc(m, THAW_MEMORY_BUFFERS, 100, NULL);
}

TEST(threads_together_get_exactly_the_limit) {
    meter *m = meter_create(3000 * 100);
    pool_run(4, COUNT_OF(blocks), allocate, m);
    size_t granted = 0;
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        granted += blocks[i] != NULL;
        meter_free(blocks[i]);
    }
    assert_int_equal(granted, 3000);
    assert_int_equal(meter_used(m, THAW_MEMORY_BUFFERS), 0);
    meter_release(m);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_limit_covers_all_uses_together),
        cmocka_unit_test(an_impossible_size_is_refused_and_not_charged),
        cmocka_unit_test(a_block_keeps_its_meter_alive),
        cmocka_unit_test(an_arena_reports_the_limit),
        cmocka_unit_test(threads_together_get_exactly_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
