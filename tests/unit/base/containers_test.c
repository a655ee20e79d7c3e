/* Arenas, buffers, arrays and name tables. */
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/name_table.h"
#include "base/vec.h"
#include "support/support.h"

TEST(arena_blocks_are_zeroed_aligned_and_apart) {
    arena a = {0};
    uint8_t *blocks[200];
    size_t sizes[COUNT_OF(blocks)];
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        sizes[i] = random_below(&seed, 6000);
        blocks[i] = arena_alloc(&a, sizes[i], 1);
        assert_int_equal((uintptr_t)blocks[i] % alignof(max_align_t), 0);
        for (size_t at = 0; at < sizes[i]; at++)
            blocks[i][at] += (uint8_t)i;
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        for (size_t at = 0; at < sizes[i]; at++)
            assert_int_equal(blocks[i][at], i);
    assert_null(arena_alloc(&a, SIZE_MAX / 2 + 2, 2));
    arena_free(&a);
}

TEST(a_buffer_remembers_a_failure) {
    buffer b = {0};
    char *text;
    buffer_printf(&b, "%d", 12);
    buffer_puts(&b, "ab");
    assert_ok(buffer_finish(&text, &b, &test_error));
    assert_string_equal(text, "12ab");
    free(text);

    buffer_puts(&b, "a");
    assert_null(buffer_extend(&b, SIZE_MAX));
    buffer_puts(&b, "b");
    assert_fails(buffer_finish(&text, &b, &test_error), THAW_ERROR_MEMORY, "out of memory");
    assert_null(text);
}

TEST(an_array_keeps_its_items_when_it_cannot_grow) {
    VEC(int) numbers = {0};
    for (int i = 0; i < 1000; i++)
        assert_true(VEC_PUSH(&numbers, i));
    assert_false(VEC_RESERVE(&numbers, SIZE_MAX / 4 + 2));
    assert_int_equal(numbers.count, 1000);
    for (size_t i = 0; numbers.items && i < numbers.count; i++)
        assert_int_equal(numbers.items[i], i);
    free(numbers.items);
}

TEST(a_name_table_tells_keys_apart_by_every_byte) {
    static uint32_t keys[5000]; /* Most of their bytes are NULs. */
    name_table table = {0};
    assert_int_equal(name_table_get(&table, "", 0), NAME_ABSENT);
    for (uint32_t i = 0; i < COUNT_OF(keys); i++) {
        keys[i] = i;
        assert_true(name_table_put(&table, (const char *)&keys[i], 4, 0));
        assert_true(name_table_put(&table, (const char *)&keys[i], 4, i));
    }
    assert_int_equal(table.count, COUNT_OF(keys));
    for (uint32_t i = 0; i < COUNT_OF(keys); i++) {
        assert_int_equal(name_table_get(&table, (const char *)&i, 4), i);
        assert_int_equal(name_table_get(&table, (const char *)&i, 3), NAME_ABSENT);
    }
    name_table_clear(&table);
    assert_true(name_table_put(&table, "", 0, 7));
    assert_int_equal(table.count, 1);
    assert_int_equal(name_table_get(&table, (const char *)&keys[9], 4), NAME_ABSENT);
    name_table_free(&table);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arena_blocks_are_zeroed_aligned_and_apart),
        cmocka_unit_test(a_buffer_remembers_a_failure),
        cmocka_unit_test(an_array_keeps_its_items_when_it_cannot_grow),
        cmocka_unit_test(a_name_table_tells_keys_apart_by_every_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
