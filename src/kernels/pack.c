/* Packing a right-hand matrix into the panels that set.h describes. A piece writes only its own
 * floats and the zeros after them, so pieces may come in any order, or from several threads. */
#include <string.h>

#include "kernels/set.h"

size_t gemm_packed_bytes(const kernel_set *kernels, const packed_matrix *matrix) {
    return size_mul(size_mul(matrix->depth, size_round_up(matrix->columns, kernels->lanes)),
                    sizeof(float));
}

void gemm_pack_start(const kernel_set *kernels, const packed_matrix *to, const float *scales) {
    (void)kernels, (void)to, (void)scales;
}

void gemm_pack_finish(const kernel_set *kernels, const packed_matrix *to) {
    (void)kernels, (void)to;
}

void gemm_pack(compute on, const packed_matrix *to, const float *source, size_t stride,
               bool transposed) {
    if (transposed)
        gemm_pack_columns(on.kernels, to, 0, to->columns, source, stride);
    else
        gemm_pack_rows(on.kernels, to, 0, to->depth, source, stride);
}

static void clear_padding(panel p, size_t first_row, size_t rows) {
    if (p.columns == p.stride)
        return;
    for (size_t row = first_row; row < first_row + rows; row++)
        memset(p.data + row * p.stride + p.columns, 0, (p.stride - p.columns) * sizeof(float));
}

void gemm_pack_rows(const kernel_set *kernels, const packed_matrix *to, size_t first, size_t count,
                    const float *source, size_t stride) {
    if (count == 0)
        return;
    for (size_t column = 0; column < to->columns; column += kernels->panel_columns) {
        panel p = panel_at(kernels, to, column);
        kernels->copy(p.data + first * p.stride, p.stride, source + column, stride, count,
                      p.columns);
        clear_padding(p, first, count);
    }
}

void gemm_pack_columns(const kernel_set *kernels, const packed_matrix *to, size_t first,
                       size_t count, const float *source, size_t stride) {
    if (to->depth == 0)
        return;
    for (size_t done = 0; done < count;) {
        size_t inside = (first + done) % kernels->panel_columns;
        panel p = panel_at(kernels, to, first + done - inside);
        size_t width = size_min(p.columns - inside, count - done);
        kernels->transpose(p.data + inside, p.stride, source + done * stride, stride, to->depth,
                           width);
        if (inside + width == p.columns)
            clear_padding(p, 0, to->depth);
        done += width;
    }
}
