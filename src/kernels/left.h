/* Making a product's left-hand matrix ready for the tiles: upright, and encoded for its scheme. */
#ifndef THAW_KERNELS_LEFT_H
#define THAW_KERNELS_LEFT_H

#include "kernels/set.h"

/* A tile starts at `words` + `stride` times its top row. */
typedef struct left_rows {
    const float *words;
    size_t stride;
    bool interleaved; /* A tile holds each group of words for all its rows, and then the next. */
} left_rows;

/* The rows are in `scratch`, or in place if they were ready. */
left_rows left_prepare(compute on, const gemm_job *job, const row_tiles *tiles, void *scratch);

#endif
