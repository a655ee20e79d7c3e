#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "harness.h"

/* Relative to the result; for GELU to the argument, since its formula cancels in the left tail.
 * Below FLT_MIN, both arguments and results are flushed to zero. */
static double tolerance(activation f, float x, double y) {
    if (f == ACTIVATION_NONE || f == ACTIVATION_RELU)
        return FLT_MIN;
    if (f == ACTIVATION_GELU || f == ACTIVATION_GELU_TANH)
        return 5e-7 * fabsf(x) + FLT_MIN;
    return 1e-6 * fabs(y) + FLT_MIN;
}

static void check_arguments(const float *x, size_t count) {
    float *y = guarded_floats(count);
    for (activation f = 0; f < ACTIVATION_COUNT; f++) {
        char what[64];
        snprintf(what, sizeof what, "activation %d of %zu floats", (int)f, count);
        expectation e = expect(count);
        for (size_t i = 0; i < count; i++) {
            e.values[i] = reference_activation(f, fabsf(x[i]) < FLT_MIN ? 0 : x[i]);
            e.tolerances[i] = tolerance(f, x[i], e.values[i]);
        }
        const kernel_set *kernels;
        FOR_EACH_SET(kernels) {
            kernel_activate((compute){kernels, 3}, f, y, x, count);
            check_output(&e, kernels, y, what);
        }
        expectation_free(&e);
    }
    release_guarded();
}

TEST(usual_arguments_are_accurate) {
    uint64_t seed = 1;
    check_arguments(guarded_random(40001, 11, &seed), 40001);
    check_arguments(guarded_random(10001, 110, &seed), 10001);
}

TEST(every_magnitude_is_accurate) {
    enum { COUNT = 20011 };
    float *x = guarded_floats(COUNT);
    for (uint32_t i = 0; i < COUNT; i++)
        memcpy(&x[i], &(uint32_t){i * (UINT32_MAX / COUNT)}, sizeof(float));
    check_arguments(x, COUNT);
}

TEST(special_values_give_what_libm_gives) {
    /* The last five lie round the points where exp overflows and underflows. */
    const float sizes[] = {0,     NAN,        INFINITY,  FLT_MAX, FLT_MIN, 1e-30f,
                           1e30f, 88.722832f, 88.72284f, 87.3f,   87.4f,   104};
    float *x = guarded_floats(2 * COUNT_OF(sizes));
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++)
        x[i] = i % 2 ? -sizes[i / 2] : sizes[i / 2];
    check_arguments(x, 2 * COUNT_OF(sizes));
}

TEST(any_count_stays_inside_its_buffers) {
    uint64_t seed = 2;
    for (size_t count = 0; count <= 70; count++)
        check_arguments(guarded_random(count, 3, &seed), count);
}

static float apply(const kernel_set *kernels, activation f, float x) {
    kernel_activate((compute){kernels, 1}, f, &x, &x, 1);
    return x;
}

TEST(limits_are_exact) {
    const kernel_set *kernels;
    FOR_EACH_SET(kernels) {
        assert_true(apply(kernels, ACTIVATION_EXP, 0) == 1);
        assert_true(apply(kernels, ACTIVATION_SIGMOID, 0) == 0.5f);
        assert_true(signbit(apply(kernels, ACTIVATION_TANH, -0.0f)));
        const float large[] = {10, 200, 1e10f, FLT_MAX};
        for (size_t i = 0; i < COUNT_OF(large); i++) {
            float x = large[i];
            for (activation f = ACTIVATION_GELU; f <= ACTIVATION_GELU_TANH; f++)
                assert_true(apply(kernels, f, x) == x && apply(kernels, f, -x) == 0);
            assert_true(apply(kernels, ACTIVATION_ERF, x) == 1);
            assert_true(apply(kernels, ACTIVATION_ERF, -x) == -1);
            assert_true(apply(kernels, ACTIVATION_TANH, x) == 1);
            assert_true(apply(kernels, ACTIVATION_TANH, -x) == -1);
        }
        assert_true(apply(kernels, ACTIVATION_EXP, -200) == 0);
        assert_true(apply(kernels, ACTIVATION_SIGMOID, -200) == 0);
        assert_true(apply(kernels, ACTIVATION_SIGMOID, 200) == 1);
    }
}

TEST(a_result_does_not_depend_on_its_place) {
    enum { COUNT = 150 };
    uint64_t seed = 3;
    float *x = guarded_random(COUNT, 4, &seed), *y = guarded_floats(COUNT);
    const kernel_set *kernels;
    FOR_EACH_SET(kernels) {
        for (activation f = 0; f < ACTIVATION_COUNT; f++) {
            kernel_activate((compute){kernels, 1}, f, y, x, COUNT);
            for (size_t i = 0; i < COUNT; i++)
                assert_true(y[i] == apply(kernels, f, x[i]));
        }
    }
    release_guarded();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(usual_arguments_are_accurate),
        cmocka_unit_test(every_magnitude_is_accurate),
        cmocka_unit_test(special_values_give_what_libm_gives),
        cmocka_unit_test(any_count_stays_inside_its_buffers),
        cmocka_unit_test(limits_are_exact),
        cmocka_unit_test(a_result_does_not_depend_on_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
