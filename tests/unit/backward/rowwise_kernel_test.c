/* Dropout and the row-wise gradients, on every kernel set, against plain loops in float64. */
#include <math.h>
#include <string.h>

#include "kernels/backward.h"
#include "unit/kernels/harness.h"

static const size_t widths[] = {1, 3, 4, 8, 15, 16, 17, 67, 768};

/* Whether each of `count` elements is kept, as 1 or 0. */
static const float *kept(drop_pattern pattern, size_t count) {
    float *ones = guarded_floats(count), *y = guarded_floats(count);
    for (size_t i = 0; i < count; i++)
        ones[i] = 1;
    kernel_drop((compute){kernels_portable(), 1}, &pattern, y, ones, NULL, count);
    for (size_t i = 0; i < count; i++)
        y[i] = y[i] != 0;
    return y;
}

TEST(drop_scales_what_it_keeps_and_adds_the_residual) {
    const size_t counts[] = {0, 1, 7, 16, 33, 40003};
    const drop_pattern pattern = {11, 2, 0.25f};
    for (size_t n = 0; n < COUNT_OF(counts); n++) {
        uint64_t seed = n;
        size_t count = counts[n];
        const float *x = guarded_random(count, 1, &seed), *keeps = kept(pattern, 40003);
        const float *residual = guarded_random(count, 1, &seed);
        expectation e = expect(count);
        for (size_t i = 0; i < count; i++) {
            e.values[i] = keeps[i] * x[i] / 0.75 + residual[i];
            e.tolerances[i] = 3e-7;
        }
        const kernel_set *kernels;
        FOR_EACH_SET(kernels) {
            float *y = guarded_floats(count);
            kernel_drop((compute){kernels, 3}, &pattern, y, x, residual, count);
            check_output(&e, kernels, y, "drop");
        }
        expectation_free(&e);
        release_guarded();
    }
}

/* How often both are 1 must be within 4.5 standard deviations of `chance`. */
static void assert_chance(const float *a, const float *b, size_t count, double chance) {
    double both = 0, n = (double)count;
    for (size_t i = 0; i < count; i++)
        both += a[i] * b[i];
    if (!(fabs(both / n - chance) <= 4.5 * sqrt(chance * (1 - chance) / n)))
        fail_msg("a share of %.5f, where %.5f is due", both / n, chance);
}

TEST(drop_keeps_its_rate) {
    enum { COUNT = 200000 };
    const float rates[] = {0, 0.001f, 0.1f, 0.5f, 0.9f, 1};
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        const float *keeps = kept((drop_pattern){1, 0, rates[i]}, COUNT);
        assert_chance(keeps, keeps, COUNT, 1 - (double)rates[i]);
        release_guarded();
    }
}

TEST(places_seeds_and_streams_are_independent) {
    enum { COUNT = 200000, FURTHEST = 1 << 16 };
    const float *keeps = kept((drop_pattern){1, 2, 0.5f}, COUNT + FURTHEST);
    for (size_t lag = 1; lag <= FURTHEST; lag = lag < 32 ? lag + 1 : 2 * lag)
        assert_chance(keeps, keeps + lag, COUNT, 0.25);
    const drop_pattern others[] = {
        {2, 2, 0.5f}, {1, 3, 0.5f}, {2, 1, 0.5f}, {1 + ((uint64_t)1 << 63), 2, 0.5f}};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_chance(keeps, kept(others[i], COUNT), COUNT, 0.25);
    release_guarded();
}

static double reference_slope(activation f, double x) {
    if (f == ACTIVATION_RELU)
        return x > 0;
    double step = 1e-5 * fmax(1, fabs(x) / 100);
    return (reference_activation(f, x + step) - reference_activation(f, x - step)) / (2 * step);
}

TEST(activations_have_their_slopes) {
    enum { COUNT = 20011 };
    const float extremes[] = {0, 1e-30f, -1e-30f, 50, -50, 1e30f, -1e30f};
    for (activation f = ACTIVATION_NONE; f < ACTIVATION_COUNT; f++) {
        uint64_t seed = f;
        float *x = guarded_random(COUNT, 9, &seed), *dy = guarded_random(COUNT, 1, &seed);
        if (f != ACTIVATION_EXP)
            memcpy(x, extremes, sizeof extremes);
        expectation e = expect(COUNT);
        for (size_t i = 0; i < COUNT; i++) {
            e.values[i] = dy[i] * reference_slope(f, x[i]);
            e.tolerances[i] = 1e-6 * (1 + fabs(e.values[i]));
        }
        const kernel_set *kernels;
        FOR_EACH_SET(kernels) {
            float *dx = guarded_floats(COUNT);
            kernel_activation_gradient((compute){kernels, 3}, f, dx, x, dy, COUNT);
            check_output(&e, kernels, dx, "activation");
        }
        expectation_free(&e);
        release_guarded();
    }
}

static void check_softmax(bool logarithm, size_t rows, size_t width) {
    uint64_t seed = width;
    size_t count = rows * width;
    float *y = guarded_random(count, 3, &seed), *dy = guarded_random(count, 1, &seed);
    kernel_softmax((compute){kernels_portable(), 1}, y, y, rows, width);
    for (size_t i = 0; logarithm && i < count; i++)
        y[i] = logf(y[i]);
    expectation e = expect(count);
    for (size_t at = 0; at < count; at += width) {
        double sum = 0;
        for (size_t i = at; i < at + width; i++)
            sum += logarithm ? dy[i] : (double)y[i] * dy[i];
        for (size_t i = at; i < at + width; i++) {
            e.values[i] = logarithm ? dy[i] - exp((double)y[i]) * sum : y[i] * (dy[i] - sum);
            e.tolerances[i] = 1e-6;
        }
    }
    const kernel_set *kernels;
    FOR_EACH_SET(kernels) {
        float *dx = guarded_floats(count);
        kernel_softmax_gradient((compute){kernels, 3}, logarithm, dx, y, dy, rows, width);
        check_output(&e, kernels, dx, "softmax");
    }
    expectation_free(&e);
    release_guarded();
}

TEST(softmax_gradients_are_right) {
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        check_softmax(false, 70, widths[i]);
        check_softmax(true, 70, widths[i]);
    }
}

static const float *column_sums(compute on, const float *x, size_t rows, size_t width) {
    float *sums = guarded_floats(width);
    kernel_column_sums(on, sums, x, rows, width,
                       guarded_aligned(column_sums_scratch_bytes(rows, width)));
    return sums;
}

static void check_column_sums(size_t rows, size_t width) {
    uint64_t seed = rows;
    const float *x = guarded_random(rows * width, 1, &seed);
    expectation e = expect(width);
    for (size_t i = 0; i < width; i++) {
        e.values[i] = 0;
        for (size_t row = 0; row < rows; row++)
            e.values[i] += x[row * width + i];
        e.tolerances[i] = 1e-6 * sqrt((double)rows);
    }
    const kernel_set *kernels;
    FOR_EACH_SET(kernels) {
        const float *sums = column_sums((compute){kernels, 3}, x, rows, width);
        check_output(&e, kernels, sums, "column sums");
        assert_memory_equal(sums, column_sums((compute){kernels, 1}, x, rows, width),
                            width * sizeof *sums);
    }
    expectation_free(&e);
    release_guarded();
}

TEST(column_sums_are_right_on_any_threads) {
    for (size_t i = 0; i < COUNT_OF(widths); i++)
        check_column_sums(70, widths[i]);
    check_column_sums(0, 5);
    check_column_sums(5, 0);
    check_column_sums(5000, 19);
}

/* The three outputs lie end to end. */
static size_t norm_floats(const norm_gradient_job *job) {
    return (job->rows + 2) * job->width;
}

static const float *norm_gradients(compute on, norm_gradient_job job) {
    job.dx = guarded_floats(norm_floats(&job));
    job.dgamma = job.dx + job.rows * job.width;
    job.dbeta = job.dgamma + job.width;
    kernel_norm_gradient(on, &job,
                         guarded_aligned(norm_gradient_scratch_bytes(job.rows, job.width)));
    return job.dx;
}

static void expect_norm_row(expectation *e, const norm_gradient_job *job, size_t row) {
    size_t width = job->width;
    const float *x = job->x + row * width, *dy = job->dy + row * width;
    double *dgamma = e->values + job->rows * width, *dbeta = dgamma + width;
    double n = (double)width, mean = 0, variance = 0, sum = 0, products = 0;
    for (size_t i = 0; i < width; i++)
        mean += x[i] / n;
    for (size_t i = 0; i < width; i++)
        variance += (x[i] - mean) * (x[i] - mean) / n;
    double spread = sqrt(variance + job->epsilon);
    for (size_t i = 0; i < width; i++) {
        double z = (x[i] - mean) / spread, g = (double)dy[i] * (job->gamma ? job->gamma[i] : 1);
        dgamma[i] += dy[i] * z;
        dbeta[i] += dy[i];
        sum += g;
        products += g * z;
    }
    for (size_t i = 0; i < width; i++) {
        double z = (x[i] - mean) / spread, g = (double)dy[i] * (job->gamma ? job->gamma[i] : 1);
        e->values[row * width + i] = (g - sum / n - z * products / n) / spread;
        e->tolerances[row * width + i] = 1e-6 / spread;
    }
}

static void check_norm(size_t rows, size_t width, bool scaled, float centre) {
    uint64_t seed = width;
    float *x = guarded_random(rows * width, 2, &seed);
    for (size_t i = 0; i < rows * width; i++)
        x[i] += centre;
    norm_gradient_job job = {rows, width, 1e-5f, x, guarded_random(rows * width, 1, &seed)};
    job.gamma = scaled ? guarded_random(width, 1, &seed) : NULL;
    expectation e = expect(norm_floats(&job));
    for (size_t i = rows * width; i < e.count; i++) {
        e.values[i] = 0;
        e.tolerances[i] = 2e-6 * sqrt((double)rows);
    }
    for (size_t row = 0; row < rows; row++)
        expect_norm_row(&e, &job, row);
    const kernel_set *kernels;
    FOR_EACH_SET(kernels) {
        const float *got = norm_gradients((compute){kernels, 3}, job);
        check_output(&e, kernels, got, "layer norm");
        assert_memory_equal(got, norm_gradients((compute){kernels, 1}, job), e.count * sizeof *got);
    }
    expectation_free(&e);
    release_guarded();
}

TEST(layer_norm_gradients_are_right_on_any_threads) {
    for (size_t i = 0; i < COUNT_OF(widths); i++)
        check_norm(70, widths[i], i % 3 != 1, 0);
    check_norm(0, 5, true, 0);
    check_norm(5, 0, true, 0);
    check_norm(3, 100, true, 10000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(drop_scales_what_it_keeps_and_adds_the_residual),
        cmocka_unit_test(drop_keeps_its_rate),
        cmocka_unit_test(places_seeds_and_streams_are_independent),
        cmocka_unit_test(activations_have_their_slopes),
        cmocka_unit_test(softmax_gradients_are_right),
        cmocka_unit_test(column_sums_are_right_on_any_threads),
        cmocka_unit_test(layer_norm_gradients_are_right_on_any_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
