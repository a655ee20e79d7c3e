/* Making a product's left-hand matrix ready for the tiles: upright, and encoded for its scheme. */
#ifndef THAW_KERNELS_LEFT_H
#define THAW_KERNELS_LEFT_H

#include "kernels/set.h"

/* How the rows are cut into tiles. Heights differ by one at most: 8 rows are 4 and 4, not 6 and 2.
 */
typedef struct row_tiles {
    size_t count, height;
    size_t taller; /* That many, from the top, have one row more. */
} row_tiles;

static inline size_t tile_top(const row_tiles *tiles, size_t tile) {
    return tile * tiles->height + size_min(tile, tiles->taller);
}

/* A tile starts at `words` + `stride` times its top row. */
typedef struct left_rows {
    const float *words;
    size_t stride;
} left_rows;

/* The rows are in `scratch`, or in place if they were ready. */
left_rows left_prepare(compute on, const gemm_job *job, const row_tiles *tiles, void *scratch);

#endif
