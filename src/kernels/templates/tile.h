/* The matrix product's inner kernel, with a variant for each shape of tile. */
#ifndef THAW_KERNELS_TEMPLATES_TILE_H
#define THAW_KERNELS_TEMPLATES_TILE_H

#include "kernels/templates/vector.h"

/* Adds the product of a column of `a` and a row of `b`. */
SIMD_INLINE void tile_step(tile_sums sums, const float *a, size_t a_stride, const float *b,
                           size_t rows, size_t vectors) {
    simd weights[TILE_VECTORS];
    UNROLLED
    for (size_t v = 0; v < vectors; v++)
        weights[v] = simd_load(b + v * LANES);
    UNROLLED
    for (size_t row = 0; row < rows; row++) {
        simd input = simd_all(a[row * a_stride]);
        UNROLLED
        for (size_t v = 0; v < vectors; v++)
            sums[row][v] = simd_fma(input, weights[v], sums[row][v]);
    }
}

/* Rounding error grows with the length of a running sum. Summing in runs, each from zero, halves it
 * on BERT's products. */
enum { RUN_DEPTH = 256 };

/* Multiplies `depth` steps from step `first` on, and adds them to `c` or, unless `adds`, sets it.
 */
SIMD_INLINE void multiply_run(const gemm_tile *tile, size_t first, size_t depth, bool adds,
                              size_t rows, size_t vectors) {
    const size_t width = vectors * LANES, a_stride = tile->a_stride;
    tile_sums sums;
    UNROLLED
    for (size_t row = 0; row < rows; row++) {
        UNROLLED
        for (size_t v = 0; v < vectors; v++)
            sums[row][v] = simd_all(0);
    }

    const size_t pace = tile->ahead_pace;
    const float *a = tile->a + first, *b = tile->b + first * width;
    /* A bad address would cost a page walk. */
    const float *ahead = pace > 0 ? tile->ahead + first * pace : b;
#pragma GCC unroll TILE_UNROLL
    for (size_t steps = depth; steps > 0; steps--, a++, b += width, ahead += pace) {
        prefetch_to_l2(ahead);
        if (width > LINE_FLOATS)
            prefetch_to_l2(ahead + pace / 2);
        tile_step(sums, a, a_stride, b, rows, vectors);
    }

    float *c = tile->c;
    const size_t c_stride = tile->c_stride;
    UNROLLED
    for (size_t row = 0; row < rows; row++) {
        UNROLLED
        for (size_t v = 0; v < vectors; v++) {
            float *to = c + row * c_stride + v * LANES;
            simd_store(to, adds ? simd_add(simd_load(to), sums[row][v]) : sums[row][v]);
        }
    }
}

SIMD_INLINE void multiply_shaped(const gemm_tile *tile, size_t rows, size_t vectors) {
    size_t first = 0;
    do {
        size_t depth = size_min(tile->depth - first, RUN_DEPTH);
        multiply_run(tile, first, depth, tile->resume || first > 0, rows, vectors);
        first += depth;
    } while (first < tile->depth);
}

#define EACH_HEIGHT(X, vectors)                                                                    \
    X(1, vectors) X(2, vectors) X(3, vectors) X(4, vectors) X(5, vectors) X(6, vectors)
#if TILE_VECTORS == 2
#define EACH_SHAPE(X) EACH_HEIGHT(X, 1) EACH_HEIGHT(X, 2)
#else
#define EACH_SHAPE(X) EACH_HEIGHT(X, 1) EACH_HEIGHT(X, 2) EACH_HEIGHT(X, 3) EACH_HEIGHT(X, 4)
#endif

#define DEFINE_VARIANT(rows, vectors)                                                              \
    static void multiply_##rows##x##vectors(const gemm_tile *tile) {                               \
        multiply_shaped(tile, rows, vectors);                                                      \
    }
EACH_SHAPE(DEFINE_VARIANT)

#define LIST_VARIANT(rows, vectors) multiply_##rows##x##vectors,
static void (*const variants[])(const gemm_tile *) = {EACH_SHAPE(LIST_VARIANT)};
_Static_assert(COUNT_OF(variants) == TILE_ROWS * TILE_VECTORS, "every shape needs a variant");

static void multiply_vectors(const gemm_tile *tile) {
    variants[(tile->columns - 1) / LANES * TILE_ROWS + tile->rows - 1](tile);
}

/* The variants store whole vectors, so a tile that ends inside one works on a copy. */
static void multiply_ragged(const gemm_tile *tile) {
    float room[TILE_ROWS][PANEL_COLUMNS] = {{0}};
    size_t row_bytes = tile->columns * sizeof(float);
    for (size_t row = 0; tile->resume && row < tile->rows; row++)
        memcpy(room[row], tile->c + row * tile->c_stride, row_bytes);
    gemm_tile padded = *tile;
    padded.c = (float *)room;
    padded.c_stride = PANEL_COLUMNS;
    multiply_vectors(&padded);
    for (size_t row = 0; row < tile->rows; row++)
        memcpy(tile->c + row * tile->c_stride, room[row], row_bytes);
}

static void multiply(const gemm_tile *tile) {
    if (tile->columns % LANES == 0)
        multiply_vectors(tile);
    else
        multiply_ragged(tile);
}

#endif
