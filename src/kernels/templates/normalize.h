/* Layer norm and softmax, of one row. */
#ifndef THAW_KERNELS_TEMPLATES_NORMALIZE_H
#define THAW_KERNELS_TEMPLATES_NORMALIZE_H

#include <math.h>

#include "kernels/templates/functions.h"

typedef struct moments {
    simd sum, squares;
} moments;

SIMD_INLINE void add_moments(moments *m, const float *x, size_t count, float centre) {
    simd deviation = simd_sub(simd_load_up_to(x, count, centre), simd_all(centre));
    m->sum = simd_add(m->sum, deviation);
    m->squares = simd_fma(deviation, deviation, m->squares);
}

/* The sums of x - centre and of its square, in four chains so that no addition waits. */
SIMD_INLINE moments moments_about(const float *x, size_t width, float centre) {
    enum { CHAINS = 4 };
    moments m[CHAINS];
    UNROLLED
    for (size_t chain = 0; chain < CHAINS; chain++)
        m[chain] = (moments){simd_all(0), simd_all(0)};
    for (; width >= CHAINS * LANES; width -= CHAINS * LANES) {
        UNROLLED
        for (size_t chain = 0; chain < CHAINS; chain++, x += LANES)
            add_moments(&m[chain], x, LANES, centre);
    }
    EACH_VECTOR(i, n, width, add_moments(&m[0], x + i, n, centre));
    UNROLLED
    for (size_t chain = 1; chain < CHAINS; chain++)
        m[0] =
            (moments){simd_add(m[0].sum, m[chain].sum), simd_add(m[0].squares, m[chain].squares)};
    return m[0];
}

/* How layer_norm() maps a row before `gamma`: to (x - centre - drift) factor. */
typedef struct row_standard {
    float centre, drift, factor;
} row_standard;

SIMD_INLINE row_standard standard_of_row(const float *x, size_t width, float epsilon) {
    /* Two passes: the mean of the squares would lose the variance of a row far from zero. The
     * second also finds what the first rounded off, which would otherwise be magnified when a row
     * is constant and epsilon is tiny. */
    float centre = simd_sum(moments_about(x, width, 0).sum) / (float)width;
    moments m = moments_about(x, width, centre);
    float drift = simd_sum(m.sum) / (float)width;
    float variance = simd_sum(m.squares) / (float)width - drift * drift;
    return (row_standard){centre, drift, 1 / sqrtf((variance < 0 ? 0 : variance) + epsilon)};
}

SIMD_INLINE simd load_standardised(const float *x, size_t count, row_standard s) {
    simd deviation = simd_sub(simd_load_up_to(x, count, s.centre), simd_all(s.centre));
    return simd_mul(simd_sub(deviation, simd_all(s.drift)), simd_all(s.factor));
}

static void layer_norm(float *y, const float *x, const float *gamma, const float *beta,
                       size_t width, float epsilon) {
    const row_standard s = standard_of_row(x, width, epsilon);
    EACH_VECTOR(i, n, width, {
        simd v = load_standardised(x + i, n, s);
        if (gamma)
            v = simd_mul(v, simd_load_up_to(gamma + i, n, 0));
        if (beta)
            v = simd_add(v, simd_load_up_to(beta + i, n, 0));
        simd_store_up_to(y + i, n, v);
    });
}

static void scale(float *x, size_t count, float factor) {
    EACH_VECTOR(i, n, count, {
        simd_store_up_to(x + i, n, simd_mul(simd_load_up_to(x + i, n, 0), simd_all(factor)));
    });
}

/* y = exp(x - largest); returns the sum. A NaN that `largest` missed still reaches the sum. */
SIMD_INLINE float exponentiate(float *y, const float *x, size_t count, float largest) {
    simd sum = simd_all(0);
    EACH_VECTOR(i, n, count, {
        simd v = simd_load_up_to(x + i, n, -INFINITY);
        v = simd_exp_negative(simd_sub(v, simd_all(largest)));
        sum = simd_add(sum, v);
        simd_store_up_to(y + i, n, v);
    });
    return simd_sum(sum);
}

static void softmax(float *y, const float *x, size_t width) {
    simd lanes = simd_all(-INFINITY);
    EACH_VECTOR(i, n, width, { lanes = simd_max(lanes, simd_load_up_to(x + i, n, -INFINITY)); });
    float largest = simd_largest(lanes);

    /* In pieces: one running sum over a whole vocabulary would round its small terms away. */
    const size_t piece = 32 * LANES;
    double sum = 0;
    for (size_t i = 0; i < width; i += piece)
        sum += exponentiate(y + i, x + i, size_min(piece, width - i), largest);
    scale(y, width, 1 / (float)sum);
}

static float weigh_scores(float *scores, const float *bias, size_t count, float factor) {
    simd largest = simd_all(-INFINITY);
    for (size_t i = 0; i < count; i += LANES) {
        /* Not fused: beside a bias of -10000, the source's own rounding shows in the answer. */
        simd v = simd_add(simd_mul(simd_load(scores + i), simd_all(factor)), simd_load(bias + i));
        largest = simd_max(largest, v);
        simd_store(scores + i, v);
    }
    return exponentiate(scores, scores, count, simd_largest(largest));
}

#endif
