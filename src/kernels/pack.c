/* Packing a right-hand matrix into the panels that set.h and scheme.h describe. A piece writes only
 * its own part of them, so pieces may come in any order, or from several threads. */
#include <string.h>

#include "base/pool.h"
#include "kernels/scheme.h"

enum {
    BLOCK = 64,            /* Rows or columns handled at a time; a multiple of any panel's. */
    STREAMS = 8,           /* Rows read side by side; processors foresee no more. */
    LEAST_SHARE = 32 << 10 /* Elements that pay for waking a thread. */
};

narrow_matrix narrow_sizes_of(const kernel_set *kernels, const packed_matrix *matrix) {
    size_t word_values = scheme_for(kernels, matrix->format)->word_values;
    return (narrow_matrix){
        .depth = matrix->depth,
        .columns = matrix->columns,
        .word_rows = size_round_up(size_divide_up(matrix->depth, word_values), CHUNK_WORDS),
        .padded_columns = size_round_up(matrix->columns, kernels->panel_columns)};
}

narrow_matrix narrow_matrix_of(const kernel_set *kernels, const packed_matrix *matrix) {
    narrow_matrix m = narrow_sizes_of(kernels, matrix);
    m.words = matrix->data;
    m.column_scales = m.words + m.word_rows * m.padded_columns;
    m.depth_notes = m.column_scales + m.padded_columns;
    return m;
}

size_t gemm_packed_bytes(const kernel_set *kernels, const packed_matrix *matrix) {
    const gemm_scheme *scheme = scheme_for(kernels, matrix->format);
    size_t words = size_mul(matrix->depth, size_round_up(matrix->columns, kernels->lanes));
    if (scheme) {
        narrow_matrix m = narrow_sizes_of(kernels, matrix);
        words = size_add(size_mul(size_add(m.word_rows, 1), m.padded_columns),
                         size_mul(m.word_rows, scheme->word_values));
    }
    return size_mul(words, sizeof(float));
}

static void clear_padding(panel p, size_t first_row, size_t rows) {
    if (p.columns == p.stride)
        return;
    for (size_t row = first_row; row < first_row + rows; row++)
        memset(p.data + row * p.stride + p.columns, 0, (p.stride - p.columns) * sizeof(float));
}

static void pack_float_rows(const kernel_set *kernels, const packed_matrix *to, size_t first,
                            size_t count, const float *source, size_t stride) {
    for (size_t column = 0; column < to->columns; column += kernels->panel_columns) {
        panel p = panel_at(kernels, to, column);
        kernels->copy(p.data + first * p.stride, p.stride, source + column, stride, count,
                      p.columns);
        clear_padding(p, first, count);
    }
}

static void pack_float_columns(const kernel_set *kernels, const packed_matrix *to, size_t first,
                               size_t count, const float *source, size_t stride) {
    for (size_t done = 0; done < count;) {
        size_t inside = (first + done) & (kernels->panel_columns - 1);
        panel p = panel_at(kernels, to, first + done - inside);
        size_t width = size_min(p.columns - inside, count - done);
        kernels->transpose(p.data + inside, p.stride, source + done * stride, stride, to->depth,
                           width);
        if (inside + width == p.columns)
            clear_padding(p, 0, to->depth);
        done += width;
    }
}

/* Values for some rows and columns of a narrow matrix, all in one panel. */
typedef struct patch {
    size_t row, rows, column, columns;
    const float *values;
    size_t stride;
} patch;

static void encode_patch(const kernel_set *kernels, const gemm_scheme *scheme,
                         const narrow_matrix *m, patch p) {
    float *words = word_at(m, kernels->panel_columns, p.row / scheme->word_values, p.column);
    for (size_t i = 0; i < p.rows; i += scheme->word_values, words += kernels->panel_columns)
        scheme->encode_weights(words, p.values + i * p.stride, p.stride,
                               size_min(scheme->word_values, p.rows - i), p.columns,
                               m->column_scales + p.column);
}

static void pack_narrow_rows(const kernel_set *kernels, const packed_matrix *to, size_t first,
                             size_t count, const float *source, size_t stride) {
    narrow_matrix m = narrow_matrix_of(kernels, to);
    for (size_t column = 0; column < m.columns; column += kernels->panel_columns) {
        size_t width = size_min(kernels->panel_columns, m.columns - column);
        encode_patch(kernels, scheme_for(kernels, to->format), &m,
                     (patch){first, count, column, width, source + column, stride});
    }
}

static void pack_narrow_columns(const kernel_set *kernels, const packed_matrix *to, size_t first,
                                size_t count, const float *source, size_t stride) {
    narrow_matrix m = narrow_matrix_of(kernels, to);
    size_t step = size_min(kernels->panel_columns, PACK_GRANULE);
    float upright[BLOCK * PACK_GRANULE];
    for (size_t done = 0; done < count; done += step) {
        for (size_t row = 0; row < m.depth; row += BLOCK) {
            patch p = {row,          size_min(BLOCK, m.depth - row),
                       first + done, size_min(step, count - done),
                       upright,      step};
            kernels->transpose(upright, step, source + done * stride + row, stride, p.rows,
                               p.columns);
            encode_patch(kernels, scheme_for(kernels, to->format), &m, p);
        }
    }
}

void gemm_pack_rows(const kernel_set *kernels, const packed_matrix *to, size_t first, size_t count,
                    const float *source, size_t stride) {
    for (size_t done = 0; done < count; done += STREAMS)
        (scheme_for(kernels, to->format) ? pack_narrow_rows : pack_float_rows)(
            kernels, to, first + done, size_min(STREAMS, count - done), source + done * stride,
            stride);
}

void gemm_pack_columns(const kernel_set *kernels, const packed_matrix *to, size_t first,
                       size_t count, const float *source, size_t stride) {
    if (to->depth > 0)
        (scheme_for(kernels, to->format) ? pack_narrow_columns : pack_float_columns)(
            kernels, to, first, count, source, stride);
}

/* Sets the scales, and the zeros that no piece will. */
void gemm_pack_start(const kernel_set *kernels, const packed_matrix *to, const float *scales) {
    const gemm_scheme *scheme = scheme_for(kernels, to->format);
    if (!scheme)
        return;
    narrow_matrix m = narrow_matrix_of(kernels, to);
    size_t width = kernels->panel_columns;
    for (size_t column = 0; column < m.columns; column += width) {
        size_t filled = column + width <= m.columns ? m.depth / scheme->word_values : 0;
        memset(word_at(&m, width, filled, column), 0,
               (m.word_rows - filled) * width * sizeof(float));
    }
    for (size_t i = 0; i < m.padded_columns; i++)
        m.column_scales[i] = scales && i < m.columns ? scales[i] : 1;
    memset(m.depth_notes, 0, m.word_rows * scheme->word_values * sizeof(float));
}

typedef struct packing {
    const kernel_set *kernels;
    const packed_matrix *to;
    const float *source;
    size_t stride;
    bool transposed;
} packing;

static void pack_block(void *context, size_t index, int seat) {
    (void)seat;
    const packing *p = context;
    size_t first = index * BLOCK, lines = p->transposed ? p->to->columns : p->to->depth;
    (p->transposed ? gemm_pack_columns : gemm_pack_rows)(p->kernels, p->to, first,
                                                         size_min(BLOCK, lines - first),
                                                         p->source + first * p->stride, p->stride);
}

static void survey_group(void *context, size_t index, int seat) {
    (void)seat;
    const packing *p = context;
    narrow_matrix m = narrow_matrix_of(p->kernels, p->to);
    scheme_for(p->kernels, p->to->format)->survey(&m, index);
}

static void rewrite_panel(void *context, size_t index, int seat) {
    (void)seat;
    const packing *p = context;
    narrow_matrix m = narrow_matrix_of(p->kernels, p->to);
    scheme_for(p->kernels, p->to->format)->rewrite(&m, index * p->kernels->panel_columns);
}

static void finish(packing *p, int threads) {
    const gemm_scheme *scheme = scheme_for(p->kernels, p->to->format);
    if (!scheme)
        return;
    narrow_matrix m = narrow_matrix_of(p->kernels, p->to);
    if (scheme->survey)
        pool_run(threads, size_divide_up(m.word_rows, scheme->group_words), survey_group, p);
    if (scheme->rewrite)
        pool_run(threads, m.padded_columns / p->kernels->panel_columns, rewrite_panel, p);
}

void gemm_pack_finish(const kernel_set *kernels, const packed_matrix *to) {
    finish(&(packing){.kernels = kernels, .to = to}, 1);
}

void gemm_pack(compute on, const packed_matrix *to, const float *source, size_t stride,
               bool transposed) {
    packing p = {on.kernels, to, source, stride, transposed};
    int threads = threads_for(on, to->depth * to->columns, LEAST_SHARE);
    gemm_pack_start(on.kernels, to, NULL);
    pool_run(threads, size_divide_up(transposed ? to->columns : to->depth, BLOCK), pack_block, &p);
    finish(&p, threads);
}
