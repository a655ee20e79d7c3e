/* exp, erf, tanh and the activations made of them.
 *
 * Each polynomial or ratio is a minimax fit of the relative error, found by Lawson's reweighted
 * least squares on 3,000 Chebyshev nodes in float64, with the leading terms of the Taylor series
 * held exact, so that tiny arguments lose nothing.
 *
 * The worst relative errors against libm's float64, with or without fused multiply-adds, over every
 * 7th float from 0.01 to 128 in size and every 1,009th of the rest:
 *
 *   exp 2.0e-7    sigmoid 2.5e-7    tanh 4.2e-7    erf 4.3e-7    both GELUs 2.5e-7 of |x| */
#ifndef THAW_KERNELS_TEMPLATES_FUNCTIONS_H
#define THAW_KERNELS_TEMPLATES_FUNCTIONS_H

#include "kernels/templates/vector.h"

/* The highest power comes first. */
SIMD_INLINE simd polynomial(simd x, const float *coefficients, size_t count) {
    simd sum = simd_all(coefficients[0]);
    UNROLLED
    for (size_t i = 1; i < count; i++)
        sum = simd_fma(sum, x, simd_all(coefficients[i]));
    return sum;
}

/* Adding this rounds a float to a whole number n, and leaves the exponent field of 2^n in the sum's
 * low bits. That holds from n = -126 to 127, and -127 gives the field of zero. */
#define ROUNDER (0x1.8p23f + 127)
#define LOG2_E 1.44269504f

/* exp(x) / 2^n, for the whole number n nearest to x / ln 2. The fit is over +-(ln 2) / 2. */
SIMD_INLINE simd exp_fraction(simd x, simd n) {
    static const float fit[] = {0.00831250753f, 0.041890271f, 0.166671157f, 0.499992311f, 1, 1};
    /* ln 2 in two parts, the first so short that its product with n is exact. */
    simd rest = simd_fma(n, simd_all(-0x1.62ep-1f), x);
    rest = simd_fma(n, simd_all(-0x1.0bfbe8p-15f), rest);
    return polynomial(rest, fit, COUNT_OF(fit));
}

/* For x <= 0, as in a softmax. */
SIMD_INLINE simd simd_exp_negative(simd x) {
    x = simd_max(simd_all(-88), x);
    simd rounded = simd_fma(x, simd_all(LOG2_E), simd_all(ROUNDER));
    simd n = simd_sub(rounded, simd_all(ROUNDER));
    return simd_mul(exp_fraction(x, n), simd_to_exponent(rounded));
}

/* 2^n is applied in two halves, so that the product overflows and underflows where exp does. */
SIMD_INLINE simd simd_exp(simd x) {
    const simd rounder = simd_all(ROUNDER);
    x = simd_clamp(x, -105, 89);
    simd rounded = simd_fma(x, simd_all(LOG2_E), rounder);
    simd n = simd_sub(rounded, rounder);
    simd half = simd_fma(n, simd_all(0.5f), rounder);
    simd other_half = simd_sub(rounded, simd_sub(half, rounder));
    return simd_mul(simd_mul(exp_fraction(x, n), simd_to_exponent(half)),
                    simd_to_exponent(other_half));
}

/* x p(x^2) / q(x^2), for a function that rises from -1 to 1. By `limit` the ratio has passed 1 by
 * more than rounding can undo, so from there on the result is exactly 1. */
SIMD_INLINE simd saturating_ratio(simd x, float limit, const float *p, const float *q,
                                  size_t count) {
    x = simd_clamp(x, -limit, limit);
    simd square = simd_mul(x, x);
    simd above = simd_mul(x, polynomial(square, p, count));
    return simd_clamp(simd_div(above, polynomial(square, q, count)), -1, 1);
}

/* Fitted up to 3.9. */
SIMD_INLINE simd simd_erf(simd x) {
    static const float p[] = {2.07041126e-06f, 0.000284564245f, 0.00371657591f,
                              0.0526018105f,   0.189160377f,    1.12837923f};
    static const float q[] = {3.82844337e-05f, 0.00115206034f, 0.0148710478f,
                              0.113610104f,    0.500971973f,   1};
    return saturating_ratio(x, 4.2f, p, q, COUNT_OF(p));
}

/* Fitted up to 8.5. */
SIMD_INLINE simd simd_tanh(simd x) {
    static const float p[] = {1.43330396e-08f, 2.12993946e-05f, 0.00353707909f, 0.134158596f, 1};
    static const float q[] = {8.17189459e-07f, 0.00033537735f, 0.026034493f, 0.467491865f, 1};
    return saturating_ratio(x, 10, p, q, COUNT_OF(p));
}

SIMD_INLINE simd simd_sigmoid(simd x) {
    const simd one = simd_all(1);
    return simd_div(one, simd_add(one, simd_exp(simd_sub(simd_all(0), x))));
}

/* x (1 + gate) / 2 */
SIMD_INLINE simd gated(simd x, simd gate) {
    return simd_mul(x, simd_fma(gate, simd_all(0.5f), simd_all(0.5f)));
}

SIMD_INLINE simd simd_gelu(simd x) {
    return gated(x, simd_erf(simd_mul(x, simd_all(0.707106781f))));
}

/* The gate is tanh(sqrt(2 / pi) (x + 0.044715 x^3)). */
SIMD_INLINE simd simd_gelu_tanh(simd x) {
    simd slope = simd_fma(simd_mul(x, x), simd_all(0.0356774081f), simd_all(0.797884561f));
    return gated(x, simd_tanh(simd_mul(x, slope)));
}

SIMD_INLINE simd simd_activate(activation f, simd x) {
    switch (f) {
    case ACTIVATION_RELU:
        return simd_max(simd_all(0), x);
    case ACTIVATION_GELU:
        return simd_gelu(x);
    case ACTIVATION_GELU_TANH:
        return simd_gelu_tanh(x);
    case ACTIVATION_TANH:
        return simd_tanh(x);
    case ACTIVATION_SIGMOID:
        return simd_sigmoid(x);
    case ACTIVATION_EXP:
        return simd_exp(x);
    case ACTIVATION_ERF:
        return simd_erf(x);
    case ACTIVATION_NONE:
    case ACTIVATION_COUNT:
        break;
    }
    return x;
}

#endif
