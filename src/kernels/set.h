/* What an instruction set supplies, and the drivers in this folder build on.
 *
 * A set is a folder. Its simd.h defines a vector type (see templates/vector.h), and its set.c
 * applies the templates to it and exports a table for each extension, with the schemes (see
 * scheme.h) that it allows. Only the folder's files are compiled with that instruction set's flags,
 * and all their functions are static, so none of their code can run unless it is chosen.
 *
 * A packed matrix is cut into panels of `panel_columns` columns, which lie one after another, each
 * row after row. The last may be narrower; it is filled with zeros to a whole number of vectors. */
#ifndef THAW_KERNELS_SET_H
#define THAW_KERNELS_SET_H

#include "base/checked.h"
#include "kernels/kernels.h"

enum {
    CACHE_LINE = 64,
    LINE_FLOATS = CACHE_LINE / sizeof(float),

    /* The left-hand matrix is read in place. Rows 4 KiB apart compete for one set of the L1 cache,
     * which has 8 ways on many processors, so a taller tile would evict its own rows. */
    TILE_ROWS = 6
};

/* c = a b, for one tile. Each sum is taken in order of depth, whatever the tile's shape. */
typedef struct gemm_tile {
    size_t rows;    /* From 1 to TILE_ROWS. */
    size_t columns; /* From 1 to `panel_columns`. */
    size_t depth;
    const float *a;
    size_t a_stride;
    const float *b; /* Rows of a panel that has `columns` columns. */
    float *c;
    size_t c_stride;
    const float *column_scales; /* For a scheme. */
    bool resume;                /* The sums are added to `c`, not put in its place. */

    /* Memory that a later tile will need: `ahead_pace` floats are fetched per step of depth. */
    const float *ahead;
    size_t ahead_pace;
} gemm_tile;

/* y = activation(x + bias) + residual, on a block. `y` may be `x`. */
typedef struct map_block {
    size_t rows, columns;
    size_t stride; /* Of `x`, `y` and `residual`. */
    const float *x;
    const float *bias; /* One for each column, or NULL. */
    activation activation;
    const float *residual; /* Or NULL. */
    float *y;
} map_block;

typedef struct gemm_scheme gemm_scheme;

struct kernel_set {
    const char *name;
    unsigned needs; /* The cpu_feature bits that it cannot run without. */
    size_t lanes;   /* Floats in a vector; divides LINE_FLOATS. */
    size_t panel_columns;

    void (*multiply)(const gemm_tile *tile);
    const gemm_scheme *bf16, *int8;

    /* Both write `count` rows of `width` floats, `to_stride` apart. Row i is the source's row i
     * for the first, and its column i for the second. */
    void (*copy)(float *to, size_t to_stride, const float *from, size_t from_stride, size_t count,
                 size_t width);
    void (*transpose)(float *to, size_t to_stride, const float *from, size_t from_stride,
                      size_t count, size_t width);

    void (*map)(const map_block *block);

    /* One row each, of at least one float. */
    void (*layer_norm)(float *y, const float *x, const float *gamma, const float *beta,
                       size_t width, float epsilon);
    void (*softmax)(float *y, const float *x, size_t width);

    /* Turns each score s into exp(scale s + bias - the largest such), and returns their sum.
     * `count` is a whole number of vectors. */
    float (*weigh_scores)(float *scores, const float *bias, size_t count, float scale);
    void (*scale)(float *x, size_t count, float factor);

    const struct backward_kernels *backward;
    const struct update_kernels *update;
};

/* The sets in this build, best first. `index` past the last gives NULL. */
const kernel_set *kernels_at(size_t index);
bool kernels_can_run(const kernel_set *kernels);

extern const kernel_set kernel_set_portable;
extern const kernel_set kernel_set_avx2, kernel_set_avx2_vnni;
extern const kernel_set kernel_set_avx512, kernel_set_avx512_vnni, kernel_set_avx512_bf16;
extern const kernel_set kernel_set_neon, kernel_set_neon_dot;

/* One panel of a packed matrix. */
typedef struct panel {
    float *data;
    size_t columns;
    size_t stride; /* `columns`, and the zeros after them. */
} panel;

/* The panel that starts at `column`, a multiple of `panel_columns`. */
static inline panel panel_at(const kernel_set *kernels, const packed_matrix *matrix,
                             size_t column) {
    size_t columns = size_min(kernels->panel_columns, matrix->columns - column);
    size_t stride = (columns + kernels->lanes - 1) & -kernels->lanes;
    return (panel){(float *)matrix->data + column * matrix->depth, columns, stride};
}

/* How the rows are cut into tiles. Heights differ by one at most: 8 rows are 4 and 4, not 6 and 2.
 */
typedef struct row_tiles {
    size_t count, height;
    size_t taller; /* That many, from the top, have one row more. */
} row_tiles;

static inline size_t tile_top(const row_tiles *tiles, size_t tile) {
    return tile * tiles->height + size_min(tile, tiles->taller);
}

static inline void prefetch_block(const float *block, size_t stride, size_t rows, size_t columns) {
    for (size_t row = 0; row < rows; row++)
        for (size_t column = 0; column < columns; column += LINE_FLOATS)
            __builtin_prefetch(block + row * stride + column);
    __asm__ volatile(""); /* gcc drops a call to a function that only prefetches. */
}

/* How many threads to give a job of `work`, if `share` of it is the least that pays for one. */
static inline int threads_for(compute on, size_t work, size_t share) {
    return on.threads < 1 ? 1 : (int)size_min((size_t)on.threads, size_max(work / share, 1));
}

#endif
