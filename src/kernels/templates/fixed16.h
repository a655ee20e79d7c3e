/* bf16 on 16-bit integers, for processors that multiply pairs of those but not of bfloat16. It
 * needs dot(). That is half as fast again as widening the weights to floats, and more with VNNI.
 *
 * The bfloat16 weights are rewritten in place. Each row is divided by its mean size, which the
 * inputs are multiplied by instead, so that features of any scale get the same precision. Then each
 * group, of inputs or of a column's weights, is scaled to a length of at most LENGTH, so that by
 * the Cauchy-Schwarz inequality no sum overflows. That leaves about 12 bits, to bfloat16's 8. */
#ifndef THAW_KERNELS_TEMPLATES_FIXED16_H
#define THAW_KERNELS_TEMPLATES_FIXED16_H

#include "kernels/templates/words.h"

enum { GROUP_WORDS = 128, GROUP_VALUES = 2 * GROUP_WORDS, WORD_PARTS = 1 };

#define LENGTH 32700.0f

SIMD_INLINE simd word_part(simd weights, size_t part) {
    (void)part;
    return weights;
}

SIMD_INLINE simd dot_total(simd sums) {
    return to_floats((integers)sums);
}

#include "kernels/templates/word_tile.h"

/* A row's note is the mean size of its weights. By chunks, since those lie together. */
static void survey_chunk(const narrow_matrix *m, size_t first) {
    simd sizes[2 * CHUNK_WORDS] = {0};
    for (size_t column = 0; column < m->padded_columns; column += LANES) {
        const float *from = word_at(m, PANEL_COLUMNS, first, column);
        UNROLLED
        for (size_t row = 0; row < CHUNK_WORDS; row++) {
            simd pairs = simd_load(from + row * PANEL_COLUMNS);
            sizes[2 * row] = simd_add(sizes[2 * row], magnitude(from_bf16(pairs, 0)));
            sizes[2 * row + 1] = simd_add(sizes[2 * row + 1], magnitude(from_bf16(pairs, 1)));
        }
    }
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        m->depth_notes[2 * first + i] = simd_sum(sizes[i]) / (float)m->columns;
}

static void survey(const narrow_matrix *m, size_t group) {
    size_t end = size_min((group + 1) * GROUP_WORDS, m->word_rows);
    for (size_t first = group * GROUP_WORDS; first < end; first += CHUNK_WORDS)
        survey_chunk(m, first);
}

/* A group of one panel, and what evens out each of its rows. */
typedef struct panel_group {
    float *words;
    size_t rows;
    float factors[GROUP_VALUES];
} panel_group;

SIMD_INLINE void load_group(panel_group *g, const narrow_matrix *m, size_t first, size_t column) {
    g->words = word_at(m, PANEL_COLUMNS, first, column);
    g->rows = size_min(m->word_rows - first, GROUP_WORDS);
    for (size_t i = 0; i < 2 * g->rows; i += LANES) {
        simd size = simd_max(simd_all(FLT_MIN), simd_load(m->depth_notes + 2 * first + i));
        simd_store(g->factors + i, simd_div(simd_all(1), size));
    }
}

SIMD_INLINE simd evened(const panel_group *g, size_t row, size_t v, size_t part) {
    simd pairs = simd_load(g->words + row * PANEL_COLUMNS + v * LANES);
    return simd_mul(from_bf16(pairs, part), simd_all(g->factors[2 * row + part]));
}

SIMD_INLINE void note_longest(simd longest[TILE_VECTORS], const panel_group *g) {
    simd squares[TILE_VECTORS][2] = {0};
    for (size_t row = 0; row < g->rows; row++) {
        UNROLLED
        for (size_t i = 0; i < 2 * (size_t)TILE_VECTORS; i++) {
            simd w = evened(g, row, i / 2, i % 2);
            squares[i / 2][i % 2] = simd_fma(w, w, squares[i / 2][i % 2]);
        }
    }
    for (size_t v = 0; v < TILE_VECTORS; v++)
        longest[v] = simd_max(longest[v], simd_add(squares[v][0], squares[v][1]));
}

SIMD_INLINE void rewrite_group(const panel_group *g, const float *factors) {
    for (size_t row = 0; row < g->rows; row++) {
        UNROLLED
        for (size_t v = 0; v < TILE_VECTORS; v++) {
            simd factor = simd_load(factors + v * LANES);
            words low = to_whole(simd_mul(evened(g, row, v, 0), factor));
            words high = to_whole(simd_mul(evened(g, row, v, 1), factor));
            simd_store(g->words + row * PANEL_COLUMNS + v * LANES,
                       (simd)((low & 0xffff) | high << 16));
        }
    }
}

static void rewrite(const narrow_matrix *m, size_t column) {
    panel_group g;
    simd longest[TILE_VECTORS] = {0};
    for (size_t first = 0; first < m->word_rows; first += GROUP_WORDS) {
        load_group(&g, m, first, column);
        note_longest(longest, &g);
    }
    float factors[PANEL_COLUMNS];
    memcpy(factors, longest, sizeof factors);
    for (size_t i = 0; i < PANEL_COLUMNS; i++) {
        m->column_scales[column + i] = length_from(factors[i]) / LENGTH;
        factors[i] = 1 / m->column_scales[column + i];
    }
    for (size_t first = 0; first < m->word_rows; first += GROUP_WORDS) {
        load_group(&g, m, first, column);
        rewrite_group(&g, factors);
    }
}

/* `count` is a whole number of chunks. */
SIMD_INLINE void encode_group(float *to, const float *x, const float *sizes, size_t count) {
    simd weighted[GROUP_VALUES / LANES], squares[2] = {simd_all(0), simd_all(0)};
    for (size_t i = 0; i < count / LANES; i += 2) {
        UNROLLED
        for (size_t j = i; j < i + 2; j++) {
            weighted[j] = simd_mul(simd_load(x + j * LANES), simd_load(sizes + j * LANES));
            squares[j - i] = simd_fma(weighted[j], weighted[j], squares[j - i]);
        }
    }
    float scale = length_from(simd_sum(simd_add(squares[0], squares[1]))) / LENGTH;
    simd factor = simd_all(1 / scale);
    for (size_t i = 0; i < count / LANES; i += 2)
        simd_store(to + GROUP_HEAD + i / 2 * LANES,
                   simd_halve32((simd)to_whole(simd_mul(weighted[i], factor)),
                                (simd)to_whole(simd_mul(weighted[i + 1], factor))));
    set_group_head(to, 0, scale);
}

static void encode_row(float *to, size_t step, const float *row, const narrow_matrix *m) {
    for (size_t first = 0; first < m->depth; first += GROUP_VALUES, to += step) {
        float room[GROUP_VALUES];
        size_t count = size_min(2 * m->word_rows - first, GROUP_VALUES);
        encode_group(to, whole_group(room, row, m->depth, first, count), m->depth_notes + first,
                     count);
    }
}

#define FIXED16_SCHEME                                                                             \
    {                                                                                              \
        .word_values = 2, .encode_weights = encode_bf16_weights, .survey = survey,                 \
        .rewrite = rewrite, .encode_row = encode_row, WORD_TILE                                    \
    }

#endif
