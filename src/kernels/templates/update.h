/* The vector code of the optimizers. */
#ifndef THAW_KERNELS_TEMPLATES_UPDATE_H
#define THAW_KERNELS_TEMPLATES_UPDATE_H

#include "kernels/templates/vector.h"
#include "kernels/update.h"

SIMD_INLINE simd sum_gradient_vector(float *sum, const float *part, size_t count, bool adds,
                                     simd squares) {
    simd v = simd_load_up_to(part, count, 0);
    if (adds)
        v = simd_add(v, simd_load_up_to(sum, count, 0));
    simd_store_up_to(sum, count, v);
    return simd_fma(v, v, squares);
}

static float sum_gradient(float *sum, const float *part, size_t count, bool adds) {
    simd squares = simd_all(0);
    EACH_VECTOR(i, n, count, squares = sum_gradient_vector(sum + i, part + i, n, adds, squares));
    return simd_sum(squares);
}

/* Moves a moment towards `target`, and returns it. */
SIMD_INLINE simd update_moment(float *moment, size_t count, simd target, double beta) {
    simd kept = simd_mul(simd_load_up_to(moment, count, 0), simd_all((float)beta));
    simd moved = simd_fma(target, simd_all((float)(1 - beta)), kept);
    simd_store_up_to(moment, count, moved);
    return moved;
}

SIMD_INLINE void update_vector(const update_job *job, size_t at, size_t count) {
    simd g = simd_mul(simd_load_up_to(job->gradient + at, count, 0), simd_all(job->gradient_scale));
    if (job->first_moment) {
        simd first = update_moment(job->first_moment + at, count, g, ADAM_BETA_1);
        simd second = update_moment(job->second_moment + at, count, simd_mul(g, g), ADAM_BETA_2);
        g = simd_div(
            first, simd_fma(simd_sqrt(second), simd_all(job->root_scale), simd_all(job->epsilon)));
    }
    simd kept = simd_mul(simd_load_up_to(job->values + at, count, 0), simd_all(job->kept));
    simd_store_up_to(job->values + at, count, simd_fma(g, simd_all(-job->rate), kept));
}

static void update_piece(const update_job *piece) {
    const update_job job = *piece; /* A copy, which the stores cannot alias. */
    EACH_VECTOR(i, n, job.count, update_vector(&job, i, n));
}

static const struct update_kernels own_update_kernels = {sum_gradient, update_piece};
#define UPDATE_KERNELS (&own_update_kernels)

#endif
