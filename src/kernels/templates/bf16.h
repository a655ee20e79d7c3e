/* bf16 as it is stored. If the file that includes this defines DOT_TAKES_BF16 and a dot() on pairs,
 * the inputs are rounded to bfloat16 too. Otherwise the weights are widened to floats as they are
 * loaded, which saves memory and its traffic, but no arithmetic. */
#ifndef THAW_KERNELS_TEMPLATES_BF16_H
#define THAW_KERNELS_TEMPLATES_BF16_H

#include "kernels/templates/words.h"

enum { GROUP_WORDS = 256, GROUP_VALUES = 2 * GROUP_WORDS };

#ifdef DOT_TAKES_BF16
enum { WORD_PARTS = 1 };
#else
enum { WORD_PARTS = 2 };

SIMD_INLINE simd dot(simd sums, simd weights, simd input) {
    return simd_fma(input, weights, sums);
}
#endif

SIMD_INLINE simd word_part(simd weights, size_t part) {
    return WORD_PARTS == 1 ? weights : from_bf16(weights, part);
}

SIMD_INLINE simd dot_total(simd sums) {
    return sums;
}

#include "kernels/templates/word_tile.h"

SIMD_INLINE simd load_rounded(const float *from) {
    return (simd)((integers)to_bf16(simd_load(from)) >> 16);
}

static void encode_row(float *to, size_t step, const float *row, const narrow_matrix *m) {
    for (size_t first = 0; first < m->depth; first += GROUP_VALUES, to += step) {
        float room[GROUP_VALUES];
        size_t count = size_min(2 * m->word_rows - first, GROUP_VALUES);
        const float *x = whole_group(room, row, m->depth, first, count);
        set_group_head(to, 0, 1);
        if (WORD_PARTS == 2)
            memcpy(to + GROUP_HEAD, x, count * sizeof(float));
        for (size_t i = 0; WORD_PARTS == 1 && i < count; i += 2 * LANES)
            simd_store(to + GROUP_HEAD + i / 2,
                       simd_halve32(load_rounded(x + i), load_rounded(x + i + LANES)));
    }
}

#define BF16_SCHEME                                                                                \
    { .word_values = 2, .encode_weights = encode_bf16_weights, .encode_row = encode_row, WORD_TILE }

#endif
