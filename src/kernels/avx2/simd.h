/* Vectors of 8 floats, in 16 registers. templates/vector.h has the contract. */
#ifndef THAW_KERNELS_AVX2_SIMD_H
#define THAW_KERNELS_AVX2_SIMD_H

#include <immintrin.h>

#include "kernels/templates/inline.h"

typedef __m256 simd;

#define LANES ((size_t)8)
#define TILE_VECTORS 2
enum { TILE_UNROLL = 4 };

SIMD_INLINE simd simd_load(const float *from) {
    return _mm256_loadu_ps(from);
}

SIMD_INLINE void simd_store(float *to, simd v) {
    _mm256_storeu_ps(to, v);
}

SIMD_INLINE simd simd_all(float x) {
    return _mm256_set1_ps(x);
}

SIMD_INLINE simd simd_add(simd a, simd b) {
    return _mm256_add_ps(a, b);
}

SIMD_INLINE simd simd_sub(simd a, simd b) {
    return _mm256_sub_ps(a, b);
}

SIMD_INLINE simd simd_mul(simd a, simd b) {
    return _mm256_mul_ps(a, b);
}

SIMD_INLINE simd simd_div(simd a, simd b) {
    return _mm256_div_ps(a, b);
}

SIMD_INLINE simd simd_sqrt(simd v) {
    return _mm256_sqrt_ps(v);
}

SIMD_INLINE simd simd_fma(simd a, simd b, simd c) {
    return _mm256_fmadd_ps(a, b, c);
}

SIMD_INLINE simd simd_min(simd a, simd b) {
    return _mm256_min_ps(a, b);
}

SIMD_INLINE simd simd_max(simd a, simd b) {
    return _mm256_max_ps(a, b);
}

SIMD_INLINE simd simd_to_exponent(simd v) {
    return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(v), 23));
}

SIMD_INLINE float simd_sum(simd v) {
    v = simd_add(v, _mm256_permute2f128_ps(v, v, 1));
    v = simd_add(v, _mm256_permute_ps(v, _MM_SHUFFLE(1, 0, 3, 2)));
    v = simd_add(v, _mm256_permute_ps(v, _MM_SHUFFLE(2, 3, 0, 1)));
    return _mm256_cvtss_f32(v);
}

SIMD_INLINE float simd_largest(simd v) {
    v = simd_max(v, _mm256_permute2f128_ps(v, v, 1));
    v = simd_max(v, _mm256_permute_ps(v, _MM_SHUFFLE(1, 0, 3, 2)));
    v = simd_max(v, _mm256_permute_ps(v, _MM_SHUFFLE(2, 3, 0, 1)));
    return _mm256_cvtss_f32(v);
}

/* Transposes the four squares of 4 by 4, and then swaps the two that are off the diagonal. */
SIMD_INLINE void simd_transpose(simd rows[LANES]) {
    simd squares[LANES];
    UNROLLED
    for (size_t i = 0; i < LANES; i += 4) {
        simd even_low = _mm256_unpacklo_ps(rows[i], rows[i + 2]);
        simd even_high = _mm256_unpackhi_ps(rows[i], rows[i + 2]);
        simd odd_low = _mm256_unpacklo_ps(rows[i + 1], rows[i + 3]);
        simd odd_high = _mm256_unpackhi_ps(rows[i + 1], rows[i + 3]);
        squares[i] = _mm256_unpacklo_ps(even_low, odd_low);
        squares[i + 1] = _mm256_unpackhi_ps(even_low, odd_low);
        squares[i + 2] = _mm256_unpacklo_ps(even_high, odd_high);
        squares[i + 3] = _mm256_unpackhi_ps(even_high, odd_high);
    }
    UNROLLED
    for (size_t i = 0; i < 4; i++) {
        rows[i] = _mm256_permute2f128_ps(squares[i], squares[i + 4], 0x20);
        rows[i + 4] = _mm256_permute2f128_ps(squares[i], squares[i + 4], 0x31);
    }
}

/* The packing instructions alternate between their operands every 64 bits. */
SIMD_INLINE simd unshuffle(__m256i v) {
    return (simd)_mm256_permute4x64_epi64(v, _MM_SHUFFLE(3, 1, 2, 0));
}

SIMD_INLINE simd simd_halve32(simd a, simd b) {
    return unshuffle(_mm256_packs_epi32((__m256i)a, (__m256i)b));
}

SIMD_INLINE simd simd_halve16(simd a, simd b) {
    return unshuffle(_mm256_packs_epi16((__m256i)a, (__m256i)b));
}

#endif
