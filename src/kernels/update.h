/* The optimizers' arithmetic. Each function makes one pass over its memory, with denormals flushed
 * to zero, and gives the same bits on any number of threads. */
#ifndef THAW_KERNELS_UPDATE_H
#define THAW_KERNELS_UPDATE_H

#include "kernels/kernels.h"

/* Adds `part` to `sum`, or unless `adds` copies it there. Returns the new sum's squared norm. */
double gradient_sum_run(compute on, float *sum, const float *part, size_t count, bool adds,
                        void *scratch);
size_t gradient_sum_scratch_bytes(size_t count);

#define ADAM_BETA_1 0.9
#define ADAM_BETA_2 0.999

/* With g = gradient_scale gradient:  values = kept values - rate g.
 * If there are moments, they take g in first, and in that formula g gives way to
 * first_moment / (root_scale sqrt(second_moment) + epsilon). */
typedef struct update_job {
    size_t count;
    float *values;
    const float *gradient;
    float *first_moment, *second_moment; /* Both, or neither. */
    float gradient_scale, kept, rate, root_scale, epsilon;
} update_job;

void update_run(compute on, const update_job *job);

/* What an instruction set supplies: the same, for a piece, on one thread. */
struct update_kernels {
    float (*sum)(float *sum, const float *part, size_t count, bool adds);
    void (*update)(const update_job *job);
};

#endif
