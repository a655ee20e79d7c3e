/* The copies that packing is made of. */
#ifndef THAW_KERNELS_TEMPLATES_MOVE_H
#define THAW_KERNELS_TEMPLATES_MOVE_H

#include "kernels/templates/vector.h"

static void copy(float *to, size_t to_stride, const float *from, size_t from_stride, size_t count,
                 size_t width) {
    for (size_t row = 0; row < count; row++) {
        float *y = to + row * to_stride;
        const float *x = from + row * from_stride;
        EACH_VECTOR(i, n, width, simd_store_up_to(y + i, n, simd_load_up_to(x + i, n, 0)));
    }
}

SIMD_INLINE void transpose_square(float *to, size_t to_stride, const float *from,
                                  size_t from_stride) {
    simd rows[LANES];
    UNROLLED
    for (size_t i = 0; i < LANES; i++)
        rows[i] = simd_load(from + i * from_stride);
    simd_transpose(rows);
    UNROLLED
    for (size_t i = 0; i < LANES; i++)
        simd_store(to + i * to_stride, rows[i]);
}

static void transpose(float *to, size_t to_stride, const float *from, size_t from_stride,
                      size_t count, size_t width) {
    if (count < LANES || width < LANES) {
        for (size_t row = 0; row < count; row++)
            for (size_t column = 0; column < width; column++)
                to[row * to_stride + column] = from[column * from_stride + row];
        return;
    }
    /* A square that would cross an edge moves back, and overlaps the one before. */
    for (size_t i = 0; i < count; i += LANES) {
        for (size_t j = 0; j < width; j += LANES) {
            size_t row = size_min(i, count - LANES), column = size_min(j, width - LANES);
            transpose_square(to + row * to_stride + column, to_stride,
                             from + column * from_stride + row, from_stride);
        }
    }
}

#endif
