/* Vectors of 4 floats, in 32 registers. templates/vector.h has the contract. */
#ifndef THAW_KERNELS_NEON_SIMD_H
#define THAW_KERNELS_NEON_SIMD_H

#include <arm_neon.h>

#include "kernels/templates/inline.h"

typedef float32x4_t simd;

#define LANES ((size_t)4)
#define TILE_VECTORS 4
enum { TILE_UNROLL = 1 };

SIMD_INLINE simd simd_load(const float *from) {
    return vld1q_f32(from);
}

SIMD_INLINE void simd_store(float *to, simd v) {
    vst1q_f32(to, v);
}

SIMD_INLINE simd simd_all(float x) {
    return vdupq_n_f32(x);
}

SIMD_INLINE simd simd_add(simd a, simd b) {
    return vaddq_f32(a, b);
}

SIMD_INLINE simd simd_sub(simd a, simd b) {
    return vsubq_f32(a, b);
}

SIMD_INLINE simd simd_mul(simd a, simd b) {
    return vmulq_f32(a, b);
}

SIMD_INLINE simd simd_div(simd a, simd b) {
    return vdivq_f32(a, b);
}

SIMD_INLINE simd simd_sqrt(simd v) {
    return vsqrtq_f32(v);
}

SIMD_INLINE simd simd_fma(simd a, simd b, simd c) {
    return vfmaq_f32(c, a, b);
}

SIMD_INLINE simd simd_min(simd a, simd b) {
    return vminq_f32(a, b);
}

SIMD_INLINE simd simd_max(simd a, simd b) {
    return vmaxq_f32(a, b);
}

SIMD_INLINE simd simd_to_exponent(simd v) {
    return vreinterpretq_f32_u32(vshlq_n_u32(vreinterpretq_u32_f32(v), 23));
}

SIMD_INLINE float simd_sum(simd v) {
    return vaddvq_f32(v);
}

SIMD_INLINE float simd_largest(simd v) {
    return vmaxvq_f32(v);
}

SIMD_INLINE void simd_transpose(simd rows[LANES]) {
    simd even_low = vzip1q_f32(rows[0], rows[2]), even_high = vzip2q_f32(rows[0], rows[2]);
    simd odd_low = vzip1q_f32(rows[1], rows[3]), odd_high = vzip2q_f32(rows[1], rows[3]);
    rows[0] = vzip1q_f32(even_low, odd_low);
    rows[1] = vzip2q_f32(even_low, odd_low);
    rows[2] = vzip1q_f32(even_high, odd_high);
    rows[3] = vzip2q_f32(even_high, odd_high);
}

SIMD_INLINE simd simd_halve32(simd a, simd b) {
    return (simd)vuzp1q_s16((int16x8_t)a, (int16x8_t)b);
}

SIMD_INLINE simd simd_halve16(simd a, simd b) {
    return (simd)vuzp1q_s8((int8x16_t)a, (int8x16_t)b);
}

#endif
