/* The slopes of the activations in functions.h. */
#ifndef THAW_KERNELS_TEMPLATES_BACKWARD_ACTIVATION_H
#define THAW_KERNELS_TEMPLATES_BACKWARD_ACTIVATION_H

#include "kernels/templates/functions.h"

/* Past this a GELU's slope is 0 or 1, and a larger x could only overflow on the way there. */
#define GELU_FLAT 20.0f

SIMD_INLINE simd one_less_square(simd x) {
    return simd_mul(simd_sub(simd_all(1), x), simd_add(simd_all(1), x));
}

/* height exp(-narrowness x^2) */
SIMD_INLINE simd bell_curve(simd x, float height, float narrowness) {
    simd exponent = simd_mul(simd_mul(x, x), simd_all(-narrowness));
    return simd_mul(simd_exp_negative(exponent), simd_all(height));
}

/* Of x (1 + gate) / 2. */
SIMD_INLINE simd gated_slope(simd x, simd gate, simd gate_slope) {
    return simd_fma(simd_fma(x, gate_slope, gate), simd_all(0.5f), simd_all(0.5f));
}

SIMD_INLINE simd gelu_slope(simd x) {
    x = simd_clamp(x, -GELU_FLAT, GELU_FLAT);
    simd gate = simd_erf(simd_mul(x, simd_all(0.707106781f)));
    return gated_slope(x, gate, bell_curve(x, 0.797884561f, 0.5f));
}

SIMD_INLINE simd gelu_tanh_slope(simd x) {
    const simd linear = simd_all(0.797884561f);
    const float cubic = 0.0356774081f;
    x = simd_clamp(x, -GELU_FLAT, GELU_FLAT);
    simd square = simd_mul(x, x);
    simd gate = simd_tanh(simd_mul(x, simd_fma(square, simd_all(cubic), linear)));
    simd inner_slope = simd_fma(square, simd_all(3 * cubic), linear);
    return gated_slope(x, gate, simd_mul(one_less_square(gate), inner_slope));
}

/* e / (1 + e)^2 with e = exp(-|x|), which unlike y (1 - y) keeps its digits in both tails. */
SIMD_INLINE simd sigmoid_slope(simd x) {
    simd e = simd_exp_negative(simd_min(simd_sub(simd_all(0), x), x));
    simd sum = simd_add(simd_all(1), e);
    return simd_div(e, simd_mul(sum, sum));
}

SIMD_INLINE simd where_positive(simd x, simd v) {
    __typeof__(x > x) positive = x > simd_all(0);
    return (simd)(positive & (__typeof__(positive))v);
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
        return simd_mul(dy, simd_mul(simd_all(4), sigmoid_slope(simd_add(x, x))));
    case ACTIVATION_SIGMOID:
        return simd_mul(dy, sigmoid_slope(x));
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
