#include <float.h>
#include <math.h>
#include <string.h>

#include "graph/quantize.h"
#include "support/support.h"

enum { ROWS = 13, COLUMNS = 37, COUNT = ROWS * COLUMNS };

static const channel_layout layouts[] = {{1, COLUMNS}, {COLUMNS, ROWS}, {COUNT, 1}};

typedef struct {
    float scales[COLUMNS], values[COUNT];
    int8_t numbers[COUNT];
} result;

/* In two pieces, which meet at `seam`. */
static result round_trip(const float *x, channel_layout of, size_t seam) {
    result r = {0};
    const size_t bounds[] = {0, seam, COUNT};
    for (const size_t *at = bounds; at < bounds + 2; at++)
        quantize_find_peaks(r.scales, of, x + *at, *at, at[1] - *at);
    for (size_t i = 0; i < of.count; i++) {
        r.scales[i] = quantize_scale(r.scales[i]);
        assert_true(quantize_scale_is_valid(r.scales[i]));
    }
    for (const size_t *at = bounds; at < bounds + 2; at++) {
        quantize(r.numbers + *at, r.scales, of, x + *at, *at, at[1] - *at);
        dequantize(r.values + *at, r.scales, of, r.numbers + *at, *at, at[1] - *at);
    }
    return r;
}

static void check(const float *x, channel_layout of, size_t seam) {
    result once = round_trip(x, of, seam), twice = round_trip(once.values, of, 0);
    int peaks[COLUMNS] = {0};
    for (size_t i = 0; i < COUNT; i++) {
        size_t channel = i / of.span % of.count;
        float scale = once.scales[channel];
        int number = scale > 0 ? (int)rintf(x[i] / scale) : 0;
        assert_int_equal(once.numbers[i], number);
        assert_true((double)once.values[i] == (double)scale * number);
        peaks[channel] = (int)fmax(peaks[channel], fabs((double)number));
        assert_true(scale > 0 || fabsf(x[i]) < 128 * FLT_MIN);
    }
    for (size_t i = 0; i < of.count; i++)
        assert_int_equal(peaks[i], once.scales[i] > 0 ? 127 : 0);
    assert_memory_equal(once.scales, twice.scales, sizeof once.scales);
    assert_memory_equal(once.numbers, twice.numbers, sizeof once.numbers);
}

TEST(each_channel_spans_the_range_and_a_second_time_changes_nothing) {
    uint64_t seed = 1;
    for (int exponent = -149; exponent <= 127; exponent++) {
        float x[COUNT];
        for (size_t i = 0; i < COUNT; i++)
            x[i] = ldexpf(random_float(&seed), exponent);
        x[0] = exponent == 127 ? -FLT_MAX : x[0];
        for (size_t i = 0; i < COUNT_OF(layouts); i++)
            check(x, layouts[i], random_below(&seed, COUNT));
    }
}

TEST(ties_go_to_even_numbers) {
    const float x[] = {127, 0.5f, 1.5f, 2.5f, -0.5f, -1.5f, -126.5f}, scale = 1;
    int8_t numbers[COUNT_OF(x)];
    quantize(numbers, &scale, (channel_layout){COUNT_OF(x), 1}, x, 0, COUNT_OF(x));
    assert_memory_equal(numbers, ((int8_t[]){127, 0, 2, 2, 0, -2, -126}), sizeof numbers);
}

TEST(what_is_not_finite_shows_in_the_peak_and_is_no_scale) {
    const float x[] = {1, -INFINITY, -NAN, 2, 3, 4};
    float peaks[3] = {0};
    quantize_find_peaks(peaks, (channel_layout){1, 3}, x, 0, COUNT_OF(x));
    assert_true(peaks[0] == 2 && isinf(peaks[1]) && isnan(peaks[2]));
    const float bad[] = {NAN, INFINITY, -1, FLT_MAX / 100, FLT_MIN / 2};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(quantize_scale_is_valid(bad[i]));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_channel_spans_the_range_and_a_second_time_changes_nothing),
        cmocka_unit_test(ties_go_to_even_numbers),
        cmocka_unit_test(what_is_not_finite_shows_in_the_peak_and_is_no_scale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
