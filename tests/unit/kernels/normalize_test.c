#include <float.h>
#include <math.h>
#include <string.h>

#include "harness.h"

#define EPSILON 1e-12f

static void expect_layer_norm(expectation *e, size_t at, const float *x, const float *gamma,
                              const float *beta, size_t width) {
    double mean = 0, variance = 0;
    for (size_t i = 0; i < width; i++)
        mean += x[at + i];
    mean /= (double)width;
    for (size_t i = 0; i < width; i++)
        variance += (x[at + i] - mean) * (x[at + i] - mean) / (double)width;
    for (size_t i = 0; i < width; i++) {
        double y = (x[at + i] - mean) / sqrt(variance + EPSILON);
        e->values[at + i] = y * (gamma ? gamma[i] : 1) + (beta ? beta[i] : 0);
        e->tolerances[at + i] = 1e-6 * (1 + fabs(y));
    }
}

static void check_layer_norm(const float *x, const float *gamma, const float *beta, size_t rows,
                             size_t width) {
    expectation e = expect(rows * width);
    for (size_t row = 0; row < rows; row++)
        expect_layer_norm(&e, row * width, x, gamma, beta, width);
    const kernel_set *kernels;
    FOR_EACH_SET(kernels) {
        float *y = guarded_floats(e.count), *alone = guarded_floats(e.count);
        kernel_layer_norm((compute){kernels, 3}, y, x, gamma, beta, rows, width, EPSILON);
        check_output(&e, kernels, y, "layer norm");

        /* In place, a row at a time, it gives the same bits. */
        memcpy(alone, x, e.count * sizeof(float));
        for (float *row = alone; row < alone + e.count; row += width)
            kernel_layer_norm((compute){kernels, 1}, row, row, gamma, beta, 1, width, EPSILON);
        assert_memory_equal(alone, y, e.count * sizeof(float));
    }
    expectation_free(&e);
    release_guarded();
}

static void check_random_layer_norm(size_t rows, size_t width, bool gamma, bool beta) {
    uint64_t seed = width;
    const float *x = guarded_random(rows * width, 5, &seed);
    const float *scale = guarded_random(width, 1, &seed), *shift = guarded_random(width, 1, &seed);
    check_layer_norm(x, gamma ? scale : NULL, beta ? shift : NULL, rows, width);
}

TEST(layer_norm_is_right_at_any_size) {
    for (size_t width = 0; width <= 140; width++)
        check_random_layer_norm(3, width, width % 3 != 0, width % 5 != 0);
    check_random_layer_norm(0, 8, true, true);
    check_random_layer_norm(70, 768, true, true);
    check_random_layer_norm(4, 9001, true, true);
}

TEST(layer_norm_keeps_its_accuracy_far_from_zero) {
    uint64_t seed = 1;
    float *x = guarded_random(4 * 771, 1, &seed);
    for (size_t i = 0; i < 4 * 771; i++)
        x[i] += 3000;
    check_layer_norm(x, NULL, NULL, 4, 771);
}

TEST(layer_norm_makes_a_constant_row_zero) {
    float *x = guarded_floats(2 * 771);
    for (size_t i = 0; i < 2 * 771; i++)
        x[i] = i < 771 ? 0.7f : 0;
    check_layer_norm(x, NULL, NULL, 2, 771);
}

TEST(layer_norm_spreads_nan_over_its_row_alone) {
    uint64_t seed = 2;
    float *x = guarded_random(3 * 37, 1, &seed);
    x[5] = NAN;
    x[3 * 37 - 1] = INFINITY;
    check_layer_norm(x, NULL, NULL, 3, 37);
}

static void expect_softmax(expectation *e, size_t at, const float *x, size_t width) {
    double largest = -INFINITY, sum = 0;
    for (size_t i = at; i < at + width; i++)
        largest = fmax(largest, x[i]);
    for (size_t i = at; i < at + width; i++)
        sum += exp(x[i] - largest);
    for (size_t i = at; i < at + width; i++) {
        e->values[i] = exp(x[i] - largest) / sum;
        /* In float32, x - largest is itself rounded. */
        double relative = 2e-6 + FLT_EPSILON * fmin(largest - x[i], 100);
        e->tolerances[i] = relative * e->values[i] + FLT_MIN;
    }
}

static void check_softmax(const float *x, size_t rows, size_t width) {
    expectation e = expect(rows * width);
    for (size_t row = 0; row < rows; row++)
        expect_softmax(&e, row * width, x, width);
    const kernel_set *kernels;
    FOR_EACH_SET(kernels) {
        float *y = guarded_floats(e.count), *alone = guarded_floats(e.count);
        kernel_softmax((compute){kernels, 3}, y, x, rows, width);
        check_output(&e, kernels, y, "softmax");

        memcpy(alone, x, e.count * sizeof(float));
        for (float *row = alone; row < alone + e.count; row += width)
            kernel_softmax((compute){kernels, 1}, row, row, 1, width);
        assert_memory_equal(alone, y, e.count * sizeof(float));
    }
    expectation_free(&e);
    release_guarded();
}

TEST(softmax_is_right_at_any_size) {
    uint64_t seed = 3;
    for (size_t width = 0; width <= 140; width++)
        check_softmax(guarded_random(3 * width, width % 2 ? 5 : 200, &seed), 3, width);
    check_softmax(guarded_floats(0), 0, 8);
    check_softmax(guarded_random(300 * 128, 8, &seed), 300, 128);
    check_softmax(guarded_random(2 * 30522, 10, &seed), 2, 30522);
}

TEST(softmax_takes_extreme_values) {
    enum { WIDTH = 21 };
    const float extremes[] = {NAN, INFINITY, -INFINITY, FLT_MAX, -FLT_MAX, -10000};
    uint64_t seed = 4;
    for (size_t i = 0; i < COUNT_OF(extremes); i++) {
        /* In each place in turn, and then in all. */
        float *x = guarded_random((WIDTH + 1) * WIDTH, 3, &seed);
        for (size_t place = 0; place < WIDTH; place++)
            x[place * WIDTH + place] = x[WIDTH * WIDTH + place] = extremes[i];
        check_softmax(x, WIDTH + 1, WIDTH);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(layer_norm_is_right_at_any_size),
        cmocka_unit_test(layer_norm_keeps_its_accuracy_far_from_zero),
        cmocka_unit_test(layer_norm_makes_a_constant_row_zero),
        cmocka_unit_test(layer_norm_spreads_nan_over_its_row_alone),
        cmocka_unit_test(softmax_is_right_at_any_size),
        cmocka_unit_test(softmax_takes_extreme_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
