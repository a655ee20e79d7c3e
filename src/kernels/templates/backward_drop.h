/* Dropout, by itself and inside attention's gradient. */
#ifndef THAW_KERNELS_TEMPLATES_BACKWARD_DROP_H
#define THAW_KERNELS_TEMPLATES_BACKWARD_DROP_H

#include "kernels/backward_set.h"
#include "kernels/templates/words.h"

#define HASH_STEP 0x9e3779b9u /* 2^32 over the golden ratio. */

/* The hash's counters for a line's first vector. */
SIMD_INLINE words first_counters(const drop_line *line) {
    static const uint32_t places[LINE_FLOATS] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                 8, 9, 10, 11, 12, 13, 14, 15};
    words counters;
    memcpy(&counters, places, sizeof counters);
    return counters * HASH_STEP + line->keys[0];
}

/* Drops from the line's next vector. The multipliers are those of MurmurHash3's finaliser. The
 * second key keeps lines whose counters overlap from sharing a pattern. */
SIMD_INLINE simd drop_next(const drop_line *line, words *counters, simd v) {
    words hash = *counters;
    *counters += (uint32_t)LANES * HASH_STEP;
    hash = ((hash ^ (hash >> 16)) * 0x85ebca6bu) ^ line->keys[1];
    hash = (hash ^ (hash >> 13)) * 0xc2b2ae35u;
    integers dropped = (integers)(hash >> (32 - DROP_BITS)) < line->threshold;
    return (simd)(~dropped & (integers)simd_mul(v, simd_all(line->scale)));
}

static void drop_elements(const drop_line *shared, float *y, const float *x, const float *residual,
                          size_t count) {
    const drop_line line = *shared; /* A copy, which the stores cannot alias. */
    words counters = first_counters(&line);
    EACH_VECTOR(i, n, count, {
        simd v = drop_next(&line, &counters, simd_load_up_to(x + i, n, 0));
        if (residual)
            v = simd_add(v, simd_load_up_to(residual + i, n, 0));
        simd_store_up_to(y + i, n, v);
    });
}

/* With p the softmax and t each share times its slope, a score's gradient is t - p sum(t). */
static void score_gradient(const score_row *shared) {
    const score_row row = *shared;
    const simd normaliser = simd_all(1 / row.sum);
    words counters = first_counters(&row.drop);
    simd total = simd_all(0);
    for (size_t i = 0; i < row.count; i += LANES) {
        simd share = simd_mul(simd_load(row.weights + i), normaliser);
        if (row.drop.threshold > 0)
            share = drop_next(&row.drop, &counters, share);
        simd term = simd_mul(share, simd_load(row.slopes + i));
        total = simd_add(total, term);
        simd_store(row.shares + i, share);
        simd_store(row.slopes + i, term);
    }
    const simd offset = simd_all(-simd_sum(total) / row.sum);
    for (size_t i = 0; i < row.count; i += LANES) {
        simd slope = simd_fma(simd_load(row.weights + i), offset, simd_load(row.slopes + i));
        simd_store(row.slopes + i, simd_mul(slope, simd_all(row.scale)));
    }
}

#endif
