/* The slopes of the activations in functions.h. */
#ifndef THAW_KERNELS_TEMPLATES_BACKWARD_ACTIVATION_H
#define THAW_KERNELS_TEMPLATES_BACKWARD_ACTIVATION_H

#include "kernels/templates/functions.h"
#include "kernels/templates/words.h"

/* Past this a GELU's slope is 0 or 1, and a larger x could only overflow on the way there. */
#define GELU_FLAT 20.0f

/* height exp(-narrowness x^2) */
SIMD_INLINE simd bell_curve(simd x, float height, float narrowness) {
    simd exponent = simd_mul(simd_mul(x, x), simd_all(-narrowness));
    return simd_mul(simd_exp_negative(exponent), simd_all(height));
}

SIMD_INLINE simd where_positive(simd x, simd v) {
    return (simd)((integers)(x > simd_all(0)) & (integers)v);
}

SIMD_INLINE simd gelu_slope(simd x) {
    const simd half = simd_all(0.5f);
    x = simd_clamp(x, -GELU_FLAT, GELU_FLAT);
    simd gate = simd_fma(simd_erf(simd_mul(x, simd_all(0.707106781f))), half, half);
    return simd_fma(x, bell_curve(x, 0.398942280f, 0.5f), gate);
}

typedef struct sigmoid_point {
    simd value, slope;
} sigmoid_point;

/* From exp(-|x|), since a slope of y (1 - y) would lose its digits as y nears 1. */
SIMD_INLINE sigmoid_point sigmoid_at(simd x) {
    simd e = simd_exp_negative(simd_min(simd_sub(simd_all(0), x), x));
    simd high = simd_div(simd_all(1), simd_add(simd_all(1), e)), low = simd_mul(e, high);
    return (sigmoid_point){simd_add(low, where_positive(x, simd_sub(high, low))),
                           simd_mul(low, high)};
}

/* The function is x sigmoid(sqrt(8 / pi) (x + 0.044715 x^3)). */
SIMD_INLINE simd gelu_tanh_slope(simd x) {
    const simd linear = simd_all(1.59576912f);
    const float cubic = 0.0713548163f;
    x = simd_clamp(x, -GELU_FLAT, GELU_FLAT);
    simd square = simd_mul(x, x);
    sigmoid_point gate = sigmoid_at(simd_mul(x, simd_fma(square, simd_all(cubic), linear)));
    simd inner_slope = simd_fma(square, simd_all(3 * cubic), linear);
    return simd_fma(simd_mul(x, inner_slope), gate.slope, gate.value);
}

SIMD_INLINE simd times_slope(activation f, simd x, simd dy) {
    switch (f) {
    case ACTIVATION_RELU:
        return where_positive(x, dy);
    case ACTIVATION_GELU:
        return simd_mul(dy, gelu_slope(x));
    case ACTIVATION_GELU_TANH:
        return simd_mul(dy, gelu_tanh_slope(x));
    case ACTIVATION_TANH:
        return simd_mul(dy, simd_mul(simd_all(4), sigmoid_at(simd_add(x, x)).slope));
    case ACTIVATION_SIGMOID:
        return simd_mul(dy, sigmoid_at(x).slope);
    case ACTIVATION_EXP:
        return simd_mul(dy, simd_exp(x));
    case ACTIVATION_ERF:
        return simd_mul(dy, bell_curve(x, 1.12837917f, 1));
    case ACTIVATION_NONE:
    case ACTIVATION_COUNT:
        break;
    }
    return dy;
}

SIMD_INLINE void apply_slopes(activation f, float *dx, const float *x, const float *dy,
                              size_t count) {
    EACH_VECTOR(i, n, count, {
        simd v = times_slope(f, simd_load_up_to(x + i, n, 0), simd_load_up_to(dy + i, n, 0));
        simd_store_up_to(dx + i, n, v);
    });
}

static void activation_gradient(activation f, float *dx, const float *x, const float *dy,
                                size_t count) {
#define SLOPE_CASE(constant)                                                                       \
    case constant:                                                                                 \
        apply_slopes(constant, dx, x, dy, count);                                                  \
        break
    switch (f) {
        SLOPE_CASE(ACTIVATION_NONE);
        SLOPE_CASE(ACTIVATION_RELU);
        SLOPE_CASE(ACTIVATION_GELU);
        SLOPE_CASE(ACTIVATION_GELU_TANH);
        SLOPE_CASE(ACTIVATION_TANH);
        SLOPE_CASE(ACTIVATION_SIGMOID);
        SLOPE_CASE(ACTIVATION_EXP);
        SLOPE_CASE(ACTIVATION_ERF);
    case ACTIVATION_COUNT:
        break;
    }
#undef SLOPE_CASE
}

#endif
