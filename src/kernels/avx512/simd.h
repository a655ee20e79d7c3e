/* Vectors of 16 floats, in 32 registers; AVX-512 F and BW. templates/vector.h has the contract. */
#ifndef THAW_KERNELS_AVX512_SIMD_H
#define THAW_KERNELS_AVX512_SIMD_H

#include <immintrin.h>

#include "kernels/templates/inline.h"

typedef __m512 simd;

#define LANES ((size_t)16)
#define TILE_VECTORS 4
enum { TILE_UNROLL = 4 };

SIMD_INLINE simd simd_load(const float *from) {
    return _mm512_loadu_ps(from);
}

SIMD_INLINE void simd_store(float *to, simd v) {
    _mm512_storeu_ps(to, v);
}

SIMD_INLINE simd simd_all(float x) {
    return _mm512_set1_ps(x);
}

SIMD_INLINE simd simd_add(simd a, simd b) {
    return _mm512_add_ps(a, b);
}

SIMD_INLINE simd simd_sub(simd a, simd b) {
    return _mm512_sub_ps(a, b);
}

SIMD_INLINE simd simd_mul(simd a, simd b) {
    return _mm512_mul_ps(a, b);
}

SIMD_INLINE simd simd_div(simd a, simd b) {
    return _mm512_div_ps(a, b);
}

SIMD_INLINE simd simd_sqrt(simd v) {
    return _mm512_sqrt_ps(v);
}

SIMD_INLINE simd simd_fma(simd a, simd b, simd c) {
    return _mm512_fmadd_ps(a, b, c);
}

SIMD_INLINE simd simd_min(simd a, simd b) {
    return _mm512_min_ps(a, b);
}

SIMD_INLINE simd simd_max(simd a, simd b) {
    return _mm512_max_ps(a, b);
}

SIMD_INLINE simd simd_to_exponent(simd v) {
    return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_castps_si512(v), 23));
}

/* Lane i takes the value of lane i ^ distance. */
SIMD_INLINE simd swap_lanes(simd v, int distance) {
    const __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    return _mm512_permutexvar_ps(_mm512_xor_si512(lanes, _mm512_set1_epi32(distance)), v);
}

SIMD_INLINE float first_lane(simd v) {
    return _mm_cvtss_f32(_mm512_castps512_ps128(v));
}

SIMD_INLINE float simd_sum(simd v) {
    v = simd_add(v, swap_lanes(v, 8));
    v = simd_add(v, swap_lanes(v, 4));
    v = simd_add(v, swap_lanes(v, 2));
    v = simd_add(v, swap_lanes(v, 1));
    return first_lane(v);
}

SIMD_INLINE float simd_largest(simd v) {
    v = simd_max(v, swap_lanes(v, 8));
    v = simd_max(v, swap_lanes(v, 4));
    v = simd_max(v, swap_lanes(v, 2));
    v = simd_max(v, swap_lanes(v, 1));
    return first_lane(v);
}

/* Each round interleaves the first half of the rows with the second. That rotates the eight bits of
 * a float's position by one, so four rounds exchange its row and its column. */
SIMD_INLINE void simd_transpose(simd rows[LANES]) {
    const __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    const __m512i high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
    UNROLLED
    for (size_t round = 0; round < 4; round++) {
        simd mixed[LANES];
        UNROLLED
        for (size_t i = 0; i < LANES / 2; i++) {
            mixed[2 * i] = _mm512_permutex2var_ps(rows[i], low, rows[i + LANES / 2]);
            mixed[2 * i + 1] = _mm512_permutex2var_ps(rows[i], high, rows[i + LANES / 2]);
        }
        UNROLLED
        for (size_t i = 0; i < LANES; i++)
            rows[i] = mixed[i];
    }
}

/* The packing instructions alternate between their operands every 64 bits. */
SIMD_INLINE simd unshuffle(__m512i v) {
    return (simd)_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), v);
}

SIMD_INLINE simd simd_halve32(simd a, simd b) {
    return unshuffle(_mm512_packs_epi32((__m512i)a, (__m512i)b));
}

SIMD_INLINE simd simd_halve16(simd a, simd b) {
    return unshuffle(_mm512_packs_epi16((__m512i)a, (__m512i)b));
}

#endif
