/* What an instruction set supplies to the drivers of backward.h. */
#ifndef THAW_KERNELS_BACKWARD_SET_H
#define THAW_KERNELS_BACKWARD_SET_H

#include "kernels/backward.h"
#include "kernels/set.h"

enum { DROP_BITS = 24 };

/* Dropout for one line of elements. An element is kept if DROP_BITS of the hash of the keys and its
 * place in the line reach the threshold. */
typedef struct drop_line {
    uint32_t keys[2];
    int32_t threshold;
    float scale; /* For those that are kept. */
} drop_line;

/* Lines with different numbers are independent. */
drop_line drop_line_of(const drop_pattern *pattern, uint64_t number);

/* One query's part in attention's gradient. `count` is a whole number of vectors. */
typedef struct score_row {
    size_t count;
    const float *weights; /* As weigh_scores() left them, */
    float sum;            /* and what it returned. */
    float scale;
    drop_line drop;
    float *shares; /* Set to what the values were multiplied by: normalised, and dropped. */
    float *slopes; /* Comes as the gradient for the shares, and leaves as that for q k'. */
} score_row;

struct backward_kernels {
    /* `y` may be `x`, and `residual` NULL. */
    void (*drop)(const drop_line *line, float *y, const float *x, const float *residual,
                 size_t count);
    void (*activation_gradient)(activation f, float *dx, const float *x, const float *dy,
                                size_t count);

    /* Sets `sums` to the sum of the rows, taken in order. */
    void (*sum_rows)(float *sums, const float *x, size_t stride, size_t rows, size_t width);

    /* One row each, of at least one float. The first adds to the job's `dgamma` and `dbeta`. */
    void (*norm_gradient)(const norm_gradient_job *job, size_t row);
    void (*softmax_gradient)(float *dx, const float *y, const float *dy, size_t width);
    void (*log_softmax_gradient)(float *dx, const float *y, const float *dy, size_t width);

    void (*score_gradient)(const score_row *row);
};

#endif
