/* int8: four values to a word. It needs dot() on signed inputs, and these:
 *
 *   WEIGHT_OFFSET  128 if dot() takes unsigned weights; then each group's sums start by undoing it
 *   SHORT_SUMS     whether dot() keeps, in each lane, two 16-bit sums of two products a step;
 *                  then add_halves(sums) must give their sum, in 32 bits
 *
 * Short sums need half the multiplications that 32-bit sums do where there is no dot product
 * instruction. They wrap around, which does no harm provided that a group's true sum fits. By the
 * Cauchy-Schwarz inequality it does, for any data, if the length of the inputs times that of the
 * weights fits. So a group of inputs is scaled by its length, and the longest of its weights. */
#ifndef THAW_KERNELS_TEMPLATES_INT8_H
#define THAW_KERNELS_TEMPLATES_INT8_H

#include "kernels/templates/words.h"

enum { GROUP_WORDS = SHORT_SUMS ? 16 : 32, GROUP_VALUES = 4 * GROUP_WORDS, WORD_PARTS = 1 };

/* The most that rounding adds to the length of a short sum's 32 inputs: half the root of 32. */
#define ROUNDING_LENGTH 2.83f

/* Two inputs within this length have, rounded, at most 128 between them. Times weights of 255 that
 * is within 16 bits, so the instruction never saturates. */
#define PAIR_LENGTH 89.8f

SIMD_INLINE simd word_part(simd weights, size_t part) {
    (void)part;
    return weights;
}

SIMD_INLINE simd dot_total(simd sums) {
#if SHORT_SUMS
    sums = add_halves(sums);
#endif
    return to_floats((integers)sums);
}

#include "kernels/templates/word_tile.h"

static void encode_weights(float *to, const float *source, size_t stride, size_t rows, size_t count,
                           const float *scales) {
    EACH_VECTOR(i, n, count, {
        simd scale = simd_max(simd_load(scales + i), simd_all(FLT_MIN));
        words bytes = {0};
        for (uint32_t row = 0; row < rows; row++) {
            simd x = simd_div(simd_load_up_to(source + row * stride + i, n, 0), scale);
            bytes |= (to_whole(simd_clamp(x, -127, 127)) & 0xff) << 8 * row;
        }
        simd_store(to + i, (simd)bytes);
    });
}

/* The longest squared weights of any short sum, in `rows` rows of a vector of columns. */
SIMD_INLINE simd longest_squared(const float *from, size_t rows) {
    simd squares[2] = {simd_all(0), simd_all(0)};
    for (size_t row = 0; row < rows; row++) {
        words bytes = (words)simd_load(from + row * PANEL_COLUMNS);
        UNROLLED
        for (uint32_t i = 0; i < 4; i++) {
            simd w = to_floats((integers)(bytes << (24 - 8 * i)) >> 24);
            squares[i / 2] = simd_fma(w, w, squares[i / 2]);
        }
    }
    return simd_max(squares[0], squares[1]);
}

/* A group's note is the length that its inputs may have. */
static void survey(const narrow_matrix *m, size_t group) {
    simd longest = simd_all(1);
    for (size_t column = 0; column < m->padded_columns; column += LANES) {
        const float *from = word_at(m, PANEL_COLUMNS, group * GROUP_WORDS, column);
        longest = simd_max(longest, longest_squared(from, GROUP_WORDS));
    }
    float allowed = (INT16_MAX - 1) / sqrtf(simd_largest(longest)) - ROUNDING_LENGTH;
    m->depth_notes[group] = allowed < PAIR_LENGTH ? allowed : PAIR_LENGTH;
}

static void add_offset(const narrow_matrix *m, size_t column) {
    float *at = word_at(m, PANEL_COLUMNS, 0, column);
    for (size_t i = 0; i < m->word_rows * PANEL_COLUMNS; i += LANES)
        simd_store(at + i, (simd)((words)simd_load(at + i) ^ 0x80808080));
}

/* NaN or infinity in the group makes its scale, and so the whole row of results, not finite. */
SIMD_INLINE float group_scale(const float *x, const narrow_matrix *m, size_t group) {
    simd sums[2] = {simd_all(0), simd_all(0)};
    UNROLLED
    for (size_t i = 0; i < GROUP_VALUES / LANES; i++) {
        simd v = simd_load(x + i * LANES);
        if (SHORT_SUMS) {
            sums[i % 2] = simd_fma(v, v, sums[i % 2]);
        } else {
            sums[0] = simd_max(sums[0], magnitude(v));
            sums[1] = simd_fma(v, simd_all(0), sums[1]);
        }
    }
    if (!SHORT_SUMS)
        return simd_largest(simd_add(sums[0], simd_all(simd_sum(sums[1])))) / 127 + FLT_MIN;
    quad squares = fold(simd_add(sums[0], sums[1]));
    float first = squares[0] + squares[1], second = squares[2] + squares[3];
    return length_from((first > second ? first : second) + first * 0) / m->depth_notes[group];
}

/* What the sums must start from, given the sums of the inputs in each place of a word. */
SIMD_INLINE uint32_t undo_offset(words inputs) {
    quad sums = fold(to_floats((integers)inputs));
    uint32_t first = (uint32_t)(int64_t)(sums[0] + sums[1]) * -(uint32_t)WEIGHT_OFFSET;
    uint32_t second = (uint32_t)(int64_t)(sums[2] + sums[3]) * -(uint32_t)WEIGHT_OFFSET;
    return SHORT_SUMS ? (first & 0xffff) | second << 16 : first + second;
}

static void encode_row(float *to, size_t step, const float *row, const narrow_matrix *m) {
    for (size_t group = 0; group * GROUP_VALUES < m->depth; group++, to += step) {
        float room[GROUP_VALUES];
        const float *x = whole_group(room, row, m->depth, group * GROUP_VALUES, GROUP_VALUES);
        float scale = group_scale(x, m, group);
        simd factor = simd_all(1 / scale);
        words sum = {0};
        UNROLLED
        for (size_t word = 0; word < GROUP_WORDS; word += LANES) {
            simd whole[4];
            UNROLLED
            for (size_t i = 0; i < 4; i++, x += LANES) {
                whole[i] = (simd)to_whole(simd_mul(simd_load(x), factor));
                sum += (words)whole[i];
            }
            simd_store(to + GROUP_HEAD + word, simd_halve16(simd_halve32(whole[0], whole[1]),
                                                            simd_halve32(whole[2], whole[3])));
        }
        set_group_head(to, undo_offset(sum), scale);
    }
}

#define INT8_SCHEME                                                                                \
    {                                                                                              \
        .word_values = 4, .encode_weights = encode_weights, .survey = SHORT_SUMS ? survey : NULL,  \
        .rewrite = WEIGHT_OFFSET ? add_offset : NULL, .encode_row = encode_row, WORD_TILE          \
    }

#endif
