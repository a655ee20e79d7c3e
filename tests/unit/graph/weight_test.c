/* A weight that is stored in parts reads as the whole does. */
#include <stdlib.h>
#include <string.h>

#include "base/checksum.h"
#include "graph/weight.h"
#include "support/support.h"

enum { PARTS = 9, ROWS = 61, COLUMNS = 37, DEPTH = 29, COUNT = ROWS * COLUMNS * DEPTH };

/* Each element is its own index in the whole. */
typedef struct {
    weight whole;
    weight_part parts[PARTS];
    int32_t stored[COUNT];
    file *file;
} tiling;

static void cut_at_random(weight_part *parts, size_t count, uint64_t *seed) {
    weight_part *old = &parts[random_below(seed, count)], *rest = &parts[count];
    size_t axis = random_below(seed, 3);
    int64_t at = (int64_t)random_below(seed, (size_t)old->elements.shape.dims[axis] + 1);
    *rest = *old;
    old->elements.shape.dims[axis] = at;
    rest->elements.shape.dims[axis] -= at;
    rest->corner[axis] += at;
}

static int32_t *store_part(int32_t *next, const weight_part *p) {
    const int64_t *size = p->elements.shape.dims, *corner = p->corner;
    for (int64_t i = corner[0]; i < corner[0] + size[0]; i++)
        for (int64_t j = corner[1]; j < corner[1] + size[1]; j++)
            for (int64_t k = corner[2]; k < corner[2] + size[2]; k++)
                *next++ = (int32_t)((i * COLUMNS + j) * DEPTH + k);
    return next;
}

static void make_tiling(tiling *t, uint64_t *seed) {
    t->whole = (weight){.name = "w", .dtype = THAW_INT32, .shape = {3, {ROWS, COLUMNS, DEPTH}}};
    t->parts[0] = (weight_part){.elements = t->whole};
    for (size_t count = 1; count < PARTS; count++)
        cut_at_random(t->parts, count, seed);
    int32_t *next = t->stored;
    for (weight_part *p = t->parts; p < t->parts + PARTS; p++) {
        const int32_t *start = next;
        next = store_part(next, p);
        p->elements.offset = (size_t)(start - t->stored) * sizeof *start;
        p->elements.has_checksum = true;
        p->elements.checksum = crc32c(0, start, weight_bytes(&p->elements));
    }
    assert_ok(file_open(&t->file, scratch_file("parts", t->stored, sizeof t->stored), &test_error));
    for (size_t i = 0; i < PARTS; i++)
        t->parts[i].elements.file = t->file;
    t->whole.parts = t->parts;
    t->whole.part_count = PARTS;
}

static thaw_status check_piece(void *context, const void *elements, size_t first, size_t count,
                               thaw_error *err) {
    (void)err;
    for (size_t i = 0; i < count; i++)
        assert_true(((const double *)elements)[i] == (double)(first + i));
    *(size_t *)context += count;
    return THAW_OK;
}

TEST(any_range_of_any_tiling) {
    static tiling t;
    static int32_t range[COUNT];
    uint64_t seed = 1;
    for (int round = 0; round < 20; round++) {
        make_tiling(&t, &seed);
        size_t first = random_below(&seed, COUNT), count = random_below(&seed, COUNT - first + 1);
        memset(range, -1, sizeof range);
        assert_ok(weight_read(&t.whole, first, count, THAW_INT32, range, &test_error));
        for (size_t i = 0; i < COUNT; i++)
            assert_int_equal(range[i], i < count ? (int32_t)(first + i) : -1);
        size_t seen = 0;
        assert_ok(weight_stream(&t.whole, THAW_FLOAT64, 7, check_piece, &seen, &test_error));
        assert_int_equal(seen, COUNT);
        file_close(t.file);
    }
}

TEST(each_part_has_its_checksum_verified) {
    static tiling t;
    static int32_t all[COUNT];
    uint64_t seed = 2;
    make_tiling(&t, &seed);
    for (size_t i = 0; i < PARTS; i++) {
        t.parts[i].elements.checksum ^= 1;
        assert_fails(weight_load(&t.whole, THAW_INT32, all, &test_error), THAW_ERROR_MODEL,
                     "checksum");
        assert_fails(weight_stream(&t.whole, THAW_INT32, 1, NULL, NULL, &test_error),
                     THAW_ERROR_MODEL, "checksum");
        t.parts[i].elements.checksum ^= 1;
    }
    assert_ok(weight_load(&t.whole, THAW_INT32, all, &test_error));
    file_close(t.file);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_range_of_any_tiling),
                                       cmocka_unit_test(each_part_has_its_checksum_verified)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
