/* The gradients of layer norm and softmax, of one row, and sums of rows. A row is read from memory
 * once; further passes find it in the cache. */
#ifndef THAW_KERNELS_TEMPLATES_BACKWARD_ROWS_H
#define THAW_KERNELS_TEMPLATES_BACKWARD_ROWS_H

#include "kernels/backward_set.h"
#include "kernels/templates/normalize.h"

SIMD_INLINE void add_to_floats(float *to, size_t count, simd v) {
    simd_store_up_to(to, count, simd_add(simd_load_up_to(to, count, 0), v));
}

static void sum_rows(float *sums, const float *x, size_t stride, size_t rows, size_t width) {
    memset(sums, 0, width * sizeof *sums);
    for (size_t row = 0; row < rows; row++) {
        const float *from = x + row * stride;
        EACH_VECTOR(i, n, width, add_to_floats(sums + i, n, simd_load_up_to(from + i, n, 0)));
    }
}

/* With z the standardised row and g = dy gamma, dx = (g - mean(g) - z mean(g z)) factor. */
static void norm_gradient(const norm_gradient_job *shared, size_t row) {
    const norm_gradient_job job = *shared; /* A copy, which the stores cannot alias. */
    const float *x = job.x + row * job.width, *dy = job.dy + row * job.width;
    float *dx = job.dx + row * job.width;
    const row_standard s = standard_of_row(x, job.width, job.epsilon);

    simd sum = simd_all(0), products = simd_all(0);
    EACH_VECTOR(i, n, job.width, {
        simd z = load_standardised(x + i, n, s), g = simd_load_up_to(dy + i, n, 0);
        add_to_floats(job.dbeta + i, n, g);
        add_to_floats(job.dgamma + i, n, simd_mul(g, z));
        if (job.gamma)
            g = simd_mul(g, simd_load_up_to(job.gamma + i, n, 0));
        sum = simd_add(sum, g);
        products = simd_fma(g, z, products);
        simd_store_up_to(dx + i, n, g);
    });

    const simd mean = simd_all(simd_sum(sum) / (float)job.width);
    const simd tilt = simd_all(-simd_sum(products) / (float)job.width);
    EACH_VECTOR(i, n, job.width, {
        simd v = simd_sub(simd_load_up_to(dx + i, n, 0), mean);
        v = simd_fma(load_standardised(x + i, n, s), tilt, v);
        simd_store_up_to(dx + i, n, simd_mul(v, simd_all(s.factor)));
    });
}

/* dx = y (dy - sum(y dy)) */
static void softmax_gradient(float *dx, const float *y, const float *dy, size_t width) {
    simd products = simd_all(0);
    EACH_VECTOR(i, n, width, {
        products = simd_fma(simd_load_up_to(y + i, n, 0), simd_load_up_to(dy + i, n, 0), products);
    });
    const simd mean = simd_all(simd_sum(products));
    EACH_VECTOR(i, n, width, {
        simd excess = simd_sub(simd_load_up_to(dy + i, n, 0), mean);
        simd_store_up_to(dx + i, n, simd_mul(simd_load_up_to(y + i, n, 0), excess));
    });
}

/* dx = dy - exp(y) sum(dy) */
static void log_softmax_gradient(float *dx, const float *y, const float *dy, size_t width) {
    const simd offset = simd_all(-simd_sum(moments_about(dy, width, 0).sum));
    EACH_VECTOR(i, n, width, {
        simd share = simd_exp_negative(simd_load_up_to(y + i, n, 0));
        simd_store_up_to(dx + i, n, simd_fma(share, offset, simd_load_up_to(dy + i, n, 0)));
    });
}

#endif
