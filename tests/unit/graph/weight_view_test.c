#include "graph/weight_view.h"

#include <stdlib.h>
#include <string.h>

#include "support/support.h"

typedef struct {
    float *elements;
    size_t count, pieces;
} collected;

static thaw_status collect(void *context, const void *elements, size_t first, size_t count,
                           thaw_error *err) {
    (void)err;
    collected *c = context;
    assert_int_equal(first, c->count);
    memcpy(c->elements + first, elements, count * sizeof(float));
    c->count += count;
    c->pieces++;
    return THAW_OK;
}

static collected stream_all(const weight_view *v) {
    collected c = {calloc(shape_count(&v->header.shape), sizeof(float))};
    assert_non_null(c.elements);
    assert_int_equal(weight_view_stream(v, collect, &c, NULL), THAW_OK);
    assert_int_equal(c.count, shape_count(&v->header.shape));
    return c;
}

TEST(a_large_transpose_comes_in_pieces) {
    const size_t rows = 1037, columns = 1301;
    int32_t *numbers = calloc(rows * columns, sizeof *numbers);
    assert_non_null(numbers);
    for (size_t i = 0; i < rows * columns; i++)
        numbers[i] = (int32_t)i;
    weight source = {.dtype = THAW_INT32, .shape = {2, {1037, 1301}}, .data = numbers};
    collected c = stream_all(&(weight_view){{.shape = {2, {1301, 1037}}}, &source, 1, true});
    assert_true(c.pieces > 1);
    size_t wrong = 0;
    for (size_t row = 0; row < rows; row++)
        for (size_t column = 0; column < columns; column++)
            wrong += c.elements[column * rows + row] != (float)numbers[row * columns + column];
    assert_int_equal(wrong, 0);
    free(c.elements);
    free(numbers);
}

TEST(a_run_is_repeated_and_scaled) {
    weight source = {.dtype = THAW_FLOAT32, .shape = {2, {2, 2}}, .data = (float[]){1, 2, 3, 4}};
    collected c = stream_all(&(weight_view){{.shape = {2, {3, 2}}}, &source, 2, false, 2, 2});
    assert_memory_equal(c.elements, ((float[]){6, 8, 6, 8, 6, 8}), 6 * sizeof(float));
    free(c.elements);
}

TEST(without_a_source_the_factor_fills_it) {
    collected c = stream_all(&(weight_view){{.shape = {1, {3}}}, .factor = 0.5f, .count = 3});
    assert_memory_equal(c.elements, ((float[]){0.5f, 0.5f, 0.5f}), 3 * sizeof(float));
    free(c.elements);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_large_transpose_comes_in_pieces),
        cmocka_unit_test(a_run_is_repeated_and_scaled),
        cmocka_unit_test(without_a_source_the_factor_fills_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
