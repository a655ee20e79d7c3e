/* Vectors of 32-bit words, for the schemes. Of a set's simd.h they also need:
 *
 *   simd_halve32(a, b)  the 32-bit integers of a and then of b, as 16-bit ones; they must fit
 *   simd_halve16(a, b)  the same from 16 bits to 8 */
#ifndef THAW_KERNELS_TEMPLATES_WORDS_H
#define THAW_KERNELS_TEMPLATES_WORDS_H

#include <float.h>
#include <math.h>

#include "kernels/scheme.h"
#include "kernels/templates/vector.h"

typedef uint32_t words __attribute__((vector_size(sizeof(simd))));
typedef int32_t integers __attribute__((vector_size(sizeof(simd))));
typedef float quad __attribute__((vector_size(16)));

SIMD_INLINE simd to_floats(integers v) {
    return __builtin_convertvector(v, simd);
}

/* To the nearest, ties to even, for sizes below 2^22: the sum's last place is 1. */
SIMD_INLINE words to_whole(simd v) {
    const simd rounder = simd_all(0x1.8p23f);
    return (words)simd_add(v, rounder) - (words)rounder;
}

/* To the nearest bfloat16, ties to even, in the high half of each word. NaN stays NaN. */
SIMD_INLINE words to_bf16(simd v) {
    words bits = (words)v, is_nan = (words)((integers)(bits & 0x7fffffff) > 0x7f800000);
    return ((bits + 0x7fff + (bits >> 16 & 1)) | is_nan) & 0xffff0000;
}

/* The first or the second bfloat16 of each word. */
SIMD_INLINE simd from_bf16(simd pairs, size_t part) {
    return (simd)(part == 0 ? (words)pairs << 16 : (words)pairs & 0xffff0000);
}

SIMD_INLINE simd magnitude(simd v) {
    return (simd)((words)v & 0x7fffffff);
}

/* Lane i of the result sums the lanes whose number leaves i when divided by 4. */
SIMD_INLINE quad fold(simd v) {
    union {
        simd whole;
        quad parts[LANES / 4];
    } u = {v};
    quad sum = u.parts[0];
    UNROLLED
    for (size_t i = 1; i < LANES / 4; i++)
        sum += u.parts[i];
    return sum;
}

/* A length that is no less than the true one, though some squares were too small to count. */
SIMD_INLINE float length_from(float squares) {
    return sqrtf(squares + 1024 * FLT_MIN);
}

SIMD_INLINE void set_group_head(float *group, uint32_t start, float scale) {
    memcpy(group + GROUP_START, &start, sizeof start);
    group[GROUP_SCALE] = scale;
}

/* `size` floats of a row from `first` on. Where the row ends sooner they are in `room`, with zeros.
 */
SIMD_INLINE const float *whole_group(float *room, const float *row, size_t depth, size_t first,
                                     size_t size) {
    if (first + size <= depth)
        return row + first;
    memset(room, 0, size * sizeof(float));
    return memcpy(room, row + first, (depth - first) * sizeof(float));
}

/* A gemm_scheme's `encode_weights`, for words of two bfloat16. */
static inline void encode_bf16_weights(float *to, const float *source, size_t stride, size_t rows,
                                       size_t count, const float *scales) {
    (void)scales;
    EACH_VECTOR(i, n, count, {
        words pairs = to_bf16(simd_load_up_to(source + i, n, 0)) >> 16;
        if (rows > 1)
            pairs |= to_bf16(simd_load_up_to(source + stride + i, n, 0));
        simd_store(to + i, (simd)pairs);
    });
}

#endif
