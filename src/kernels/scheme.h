/* A scheme is one way to multiply by a matrix of bf16 or int8, on one kind of instruction. Each is
 * a file in its set's folder, which defines that instruction and applies a template to it.
 *
 * All of them move 32-bit words, typed as floats. A word of the packed matrix holds one column's
 * values for `word_values` steps of depth, and words lie in panels just as floats would. Depth and
 * columns are filled with zeros to whole chunks and panels. After the panels come a scale for each
 * column, and room for a float about each step of depth.
 *
 * Each left row is first encoded, in groups along the depth. A group has a scale of its own, so one
 * huge activation, as BERT has, coarsens only its neighbours, and other rows have no say. */
#ifndef THAW_KERNELS_SCHEME_H
#define THAW_KERNELS_SCHEME_H

#include "kernels/set.h"

enum { CHUNK_WORDS = 16 };

/* The words that head an encoded group: what its sums start from, and are then multiplied by. */
enum { GROUP_START, GROUP_SCALE, GROUP_HEAD };

typedef struct narrow_matrix {
    float *words;
    size_t depth, columns;              /* In values, without the zeros. */
    size_t word_rows, padded_columns;   /* With them. */
    float *column_scales, *depth_notes; /* What the notes say is the scheme's own business. */
} narrow_matrix;

struct gemm_scheme {
    size_t word_values;
    size_t group_words;  /* Of the matrix; a multiple of CHUNK_WORDS. */
    size_t group_stride; /* The words that a group of an encoded row takes, with its head. */

    /* Makes a row of words from `rows` rows of `count` floats, at most `word_values` of them. */
    void (*encode_weights)(float *words, const float *source, size_t stride, size_t rows,
                           size_t count, const float *scales);

    /* What finishes a matrix: `survey` for every group, and then `rewrite` for every panel. Either
     * may be NULL. */
    void (*survey)(const narrow_matrix *m, size_t group);
    void (*rewrite)(const narrow_matrix *m, size_t column);

    /* Puts the groups `step` words apart. */
    void (*encode_row)(float *words, size_t step, const float *row, const narrow_matrix *m);

    /* The tile's depth counts words, and starts at a group. Its `a` is read straight through: the
     * first group of each row, then the second of each, and so on. */
    void (*multiply)(const gemm_tile *tile);
};

extern const gemm_scheme portable_bf16, portable_int8;
extern const gemm_scheme avx2_fixed16, avx2_fixed16_vnni, avx2_int8, avx2_int8_vnni;
extern const gemm_scheme avx512_bf16, avx512_fixed16, avx512_fixed16_vnni;
extern const gemm_scheme avx512_int8, avx512_int8_vnni;
extern const gemm_scheme neon_bf16, neon_int8, neon_int8_dot;

/* NULL for float32, which needs none. */
static inline const gemm_scheme *scheme_for(const kernel_set *kernels, matrix_format format) {
    return format == MATRIX_BF16 ? kernels->bf16 : format == MATRIX_INT8 ? kernels->int8 : NULL;
}

/* The first is for a matrix that has no memory yet, and sets no pointer. */
narrow_matrix narrow_sizes_of(const kernel_set *kernels, const packed_matrix *matrix);
narrow_matrix narrow_matrix_of(const kernel_set *kernels, const packed_matrix *matrix);

/* The word in `row` and `column`; the next row's is `panel_columns` further on. */
static inline float *word_at(const narrow_matrix *m, size_t panel_columns, size_t row,
                             size_t column) {
    size_t inside = column & (panel_columns - 1);
    return m->words + (column - inside) * m->word_rows + row * panel_columns + inside;
}

#endif
