/* Vectors of 4 floats, which the compiler maps to whatever every processor of the target has.
 * templates/vector.h has the contract. */
#ifndef THAW_KERNELS_PORTABLE_SIMD_H
#define THAW_KERNELS_PORTABLE_SIMD_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "kernels/templates/inline.h"

typedef float simd __attribute__((vector_size(16)));
typedef uint32_t simd_bits __attribute__((vector_size(16)));

#define LANES ((size_t)4)
#define TILE_VECTORS 2
enum { TILE_UNROLL = 2 };

SIMD_INLINE simd simd_load(const float *from) {
    simd v;
    memcpy(&v, from, sizeof v);
    return v;
}

SIMD_INLINE void simd_store(float *to, simd v) {
    memcpy(to, &v, sizeof v);
}

SIMD_INLINE simd simd_all(float x) {
    return (simd){x, x, x, x};
}

SIMD_INLINE simd simd_add(simd a, simd b) {
    return a + b;
}

SIMD_INLINE simd simd_sub(simd a, simd b) {
    return a - b;
}

SIMD_INLINE simd simd_mul(simd a, simd b) {
    return a * b;
}

SIMD_INLINE simd simd_div(simd a, simd b) {
    return a / b;
}

SIMD_INLINE simd simd_sqrt(simd v) {
    return (simd){sqrtf(v[0]), sqrtf(v[1]), sqrtf(v[2]), sqrtf(v[3])};
}

SIMD_INLINE simd simd_fma(simd a, simd b, simd c) {
    return a * b + c;
}

SIMD_INLINE simd simd_select(simd_bits take_a, simd a, simd b) {
    return (simd)((take_a & (simd_bits)a) | (~take_a & (simd_bits)b));
}

SIMD_INLINE simd simd_min(simd a, simd b) {
    return simd_select((simd_bits)(a < b), a, b);
}

SIMD_INLINE simd simd_max(simd a, simd b) {
    return simd_select((simd_bits)(a > b), a, b);
}

SIMD_INLINE simd simd_to_exponent(simd v) {
    return (simd)((simd_bits)v << 23);
}

SIMD_INLINE float simd_sum(simd v) {
    return (v[0] + v[2]) + (v[1] + v[3]);
}

SIMD_INLINE float simd_largest(simd v) {
    v = simd_max(v, (simd){v[2], v[3], v[0], v[1]});
    return v[0] > v[1] ? v[0] : v[1];
}

SIMD_INLINE void simd_transpose(simd rows[LANES]) {
    simd a = rows[0], b = rows[1], c = rows[2], d = rows[3];
    UNROLLED
    for (size_t i = 0; i < LANES; i++)
        rows[i] = (simd){a[i], b[i], c[i], d[i]};
}

/* The low half of each `size` bytes, which comes first on every processor that thaw runs on. */
SIMD_INLINE simd low_halves(simd a, simd b, size_t size) {
    const simd both[] = {a, b};
    simd halves;
    UNROLLED
    for (size_t at = 0; at < sizeof both; at += size)
        memcpy((char *)&halves + at / 2, (const char *)both + at, size / 2);
    return halves;
}

SIMD_INLINE simd simd_halve32(simd a, simd b) {
    return low_halves(a, b, 4);
}

SIMD_INLINE simd simd_halve16(simd a, simd b) {
    return low_halves(a, b, 2);
}

#endif
