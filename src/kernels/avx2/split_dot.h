/* word_tile.h's dot_row(), where a dot product takes two instructions, MULTIPLY and ADD. The tile
 * needs every register, and compilers spill or shuffle its sums unless this is spelled out. */
#ifndef THAW_KERNELS_AVX2_SPLIT_DOT_H
#define THAW_KERNELS_AVX2_SPLIT_DOT_H

#include "kernels/avx2/simd.h"

#define HAS_DOT_ROW

SIMD_INLINE void dot_row(simd sums[TILE_VECTORS], const simd weights[TILE_VECTORS], simd input) {
    simd first = sums[0], second = sums[1], products;
    /* clang-format off */
    __asm__ volatile(MULTIPLY " %[input], %[left], %[products]\n"
                     MULTIPLY " %[input], %[right], %[input]\n"
                     ADD " %[products], %[first], %[first]\n"
                     ADD " %[input], %[second], %[second]"
                     : [first] "+x"(first), [second] "+x"(second), [input] "+x"(input),
                       [products] "=&x"(products)
                     : [left] "x"(weights[0]), [right] "x"(weights[1]));
    /* clang-format on */
    sums[0] = first;
    sums[1] = second;
}

#endif
