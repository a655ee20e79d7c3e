/* The kernels that only training needs: dropout, and the gradients of those in kernels.h, whose
 * rules hold here too. `dx` is the loss's gradient for `x`. No output may overlap an input. */
#ifndef THAW_KERNELS_BACKWARD_H
#define THAW_KERNELS_BACKWARD_H

#include "kernels/kernels.h"

/* Which elements are dropped depends on this and on their places alone, in every kernel set. */
typedef struct drop_pattern {
    uint64_t seed, stream;
    float rate; /* From 0 to 1. */
} drop_pattern;

/* Zeroes some elements, divides the others by 1 - rate, and adds `residual`, which may be NULL. */
void kernel_drop(compute on, const drop_pattern *pattern, float *y, const float *x,
                 const float *residual, size_t count);

/* dx[i] = dy[i] f'(x[i]). ReLU's slope at 0 is 0. */
void kernel_activation_gradient(compute on, activation f, float *dx, const float *x,
                                const float *dy, size_t count);

/* From the output `y` of a softmax or, if `logarithm`, of its logarithm. */
void kernel_softmax_gradient(compute on, bool logarithm, float *dx, const float *y, const float *dy,
                             size_t rows, size_t width);

size_t column_sums_scratch_bytes(size_t rows, size_t width);
void kernel_column_sums(compute on, float *sums, const float *x, size_t rows, size_t width,
                        void *scratch);

typedef struct norm_gradient_job {
    size_t rows, width;
    float epsilon;
    const float *x, *dy;
    const float *gamma; /* Or NULL. */
    float *dx, *dgamma, *dbeta;
} norm_gradient_job;

size_t norm_gradient_scratch_bytes(size_t rows, size_t width);
void kernel_norm_gradient(compute on, const norm_gradient_job *job, void *scratch);

/* Each has a row for each of the job's tokens, with no gaps. */
typedef struct attention_gradients {
    const float *dout;
    float *dq, *dk, *dv;
} attention_gradients;

/* Attention whose weights are dropped after the softmax, and its gradient, which does not use the
 * job's `out`. Unlike attention_run(), they read a masked key that comes
 * before an unmasked one, so it must be finite. `longest` is the most keys in any sequence. */
size_t drop_attention_scratch_bytes(compute on, size_t longest, size_t head_size);
void drop_attention_run(compute on, const attention_job *job, const drop_pattern *pattern,
                        void *scratch);
void drop_attention_gradient(compute on, const attention_job *job, const drop_pattern *pattern,
                             const attention_gradients *gradients, void *scratch);

#endif
