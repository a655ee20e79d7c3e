/* Attention with dropout, and its gradient, on every kernel set, against plain loops in float64. */
#include <math.h>
#include <string.h>

#include "kernels/backward_set.h"
#include "unit/kernels/harness.h"

enum { MOST_KEYS = 300 };

typedef struct problem {
    attention_job job;
    drop_pattern pattern;
    const float *dout;
    size_t width;
    size_t dq, dk, dv, floats; /* The output and the three gradients lie end to end. */
} problem;

static problem make(size_t sequences, const int32_t *query_offsets, const int32_t *key_offsets,
                    size_t heads, size_t head_size, float rate) {
    uint64_t seed = head_size;
    size_t width = heads * head_size;
    size_t queries = (size_t)query_offsets[sequences], keys = (size_t)key_offsets[sequences];
    problem p = {{sequences, heads, head_size, query_offsets, key_offsets, .q_stride = width + 1,
                  .k_stride = width + 3, .v_stride = width + 2,
                  .scale = 1 / sqrtf((float)head_size + 1)},
                 {7, 1, rate},
                 .width = width,
                 .dq = queries * width,
                 .dk = 2 * queries * width,
                 .dv = (2 * queries + keys) * width,
                 .floats = 2 * (queries + keys) * width};
    p.job.q = guarded_random(matrix_floats(queries, width, p.job.q_stride), 2, &seed);
    p.job.k = guarded_random(matrix_floats(keys, width, p.job.k_stride), 2, &seed);
    p.job.v = guarded_random(matrix_floats(keys, width, p.job.v_stride), 1, &seed);
    p.dout = guarded_random(queries * width, 1, &seed);
    return p;
}

static const float *run(compute on, problem p) {
    size_t longest = 0;
    for (size_t s = 0; s < p.job.sequences; s++)
        longest = size_max(longest, (size_t)(p.job.key_offsets[s + 1] - p.job.key_offsets[s]));
    float *out = p.job.out = guarded_floats(p.floats);
    size_t bytes = drop_attention_scratch_bytes(on, longest, p.job.head_size);
    drop_attention_run(on, &p.job, &p.pattern, guarded_aligned(bytes));
    drop_attention_gradient(on, &p.job, &p.pattern,
                            &(attention_gradients){p.dout, out + p.dq, out + p.dk, out + p.dv},
                            guarded_aligned(bytes));
    return out;
}

static double dot(const float *a, const float *b, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (double)a[i] * b[i];
    return sum;
}

static void add_scaled(double *to, double factor, const float *x, size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] += factor * x[i];
}

/* What dropout multiplies each of a query's weights by. */
static void drop_factors(float *factors, const problem *p, size_t query, size_t head, size_t keys) {
    for (size_t key = 0; key < keys; key++)
        factors[key] = 1;
    drop_line line = drop_line_of(&p->pattern, query * p->job.heads + head);
    kernels_portable()->backward->drop(&line, factors, factors, NULL, keys);
}

static void expect_query(double *all, const problem *p, size_t sequence, size_t query,
                         size_t head) {
    const attention_job *job = &p->job;
    size_t size = job->head_size, column = head * size, first = (size_t)job->key_offsets[sequence];
    size_t keys = (size_t)job->key_offsets[sequence + 1] - first, at = query * p->width + column;
    const float *q = job->q + query * job->q_stride + column, *dout = p->dout + at;
    double weights[MOST_KEYS], slopes[MOST_KEYS], sum = 0, mean_slope = 0;
    float factors[MOST_KEYS];
    drop_factors(factors, p, query, head, keys);
    for (size_t i = 0, key = first; i < keys; i++, key++) {
        double bias = job->mask ? (1 - job->mask[key]) * job->mask_value : 0;
        weights[i] = exp(job->scale * dot(q, job->k + key * job->k_stride + column, size) + bias);
        slopes[i] = factors[i] * dot(dout, job->v + key * job->v_stride + column, size);
        sum += weights[i];
        mean_slope += weights[i] * slopes[i];
    }
    for (size_t i = 0, key = first; i < keys; i++, key++) {
        double share = factors[i] * weights[i] / sum;
        double slope = job->scale * weights[i] / sum * (slopes[i] - mean_slope / sum);
        add_scaled(all + at, share, job->v + key * job->v_stride + column, size);
        add_scaled(all + p->dq + at, slope, job->k + key * job->k_stride + column, size);
        add_scaled(all + p->dk + key * p->width + column, slope, q, size);
        add_scaled(all + p->dv + key * p->width + column, share, dout, size);
    }
}

static void check(problem p) {
    expectation e = expect(p.floats);
    memset(e.values, 0, p.floats * sizeof *e.values);
    for (size_t s = 0; s < p.job.sequences; s++)
        for (int32_t query = p.job.query_offsets[s]; query < p.job.query_offsets[s + 1]; query++)
            for (size_t head = 0; head < p.job.heads; head++)
                expect_query(e.values, &p, s, (size_t)query, head);
    for (size_t i = 0; i < p.floats; i++)
        e.tolerances[i] = 4e-6 * (1 + fabs(e.values[i]));
    const kernel_set *kernels;
    FOR_EACH_SET(kernels) {
        const float *got = run((compute){kernels, 3}, p);
        check_output(&e, kernels, got, "attention");
        assert_memory_equal(got, run((compute){kernels, 1}, p), p.floats * sizeof *got);
    }
    expectation_free(&e);
    release_guarded();
}

TEST(any_length_is_right) {
    for (int32_t keys = 0; keys <= 35; keys++)
        check(make(1, (int32_t[]){0, 1 + keys % 13}, (int32_t[]){0, keys}, 2, 16,
                   keys % 3 == 0 ? 0 : 0.2f));
    check(make(1, (int32_t[]){0, 170}, (int32_t[]){0, 70}, 2, 32, 0.1f));
    check(make(1, (int32_t[]){0, 7}, (int32_t[]){0, MOST_KEYS}, 1, 64, 0.1f));
}

TEST(any_head_size_is_right) {
    const size_t sizes[] = {0, 1, 3, 26, 65};
    const int32_t offsets[] = {0, 19};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        check(make(1, offsets, offsets, 3, sizes[i], 0.1f));
}

TEST(sequences_may_differ_or_be_empty) {
    const int32_t queries[] = {0, 5, 5, 90, 93, 94, 94}, keys[] = {0, 9, 12, 62, 62, 100, 100};
    check(make(6, queries, keys, 2, 24, 0.1f));
    check(make(0, queries, keys, 2, 24, 0.1f));
    check(make(2, queries, keys, 2, 24, 1));
}

TEST(masks_hide_or_weigh) {
    const int32_t offsets[] = {0, 5, 10};
    const float holes[] = {1, 1, 1, 0, 0, 0, 1, 0, 1, 0},
                soft[] = {1, 0.5f, 1, 0, 0, 0, 0, 0, 0, 0};
    const struct {
        const float *mask;
        float value;
    } cases[] = {{holes, -10000}, {holes, -3e38f}, {holes, -2}, {soft, -2}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        problem p = make(2, offsets, offsets, 2, 8, 0.2f);
        p.job.mask = cases[i].mask;
        p.job.mask_value = cases[i].value;
        check(p);
    }
}

TEST(padding_at_the_end_is_not_read) {
    problem p = make(1, (int32_t[]){0, 3}, (int32_t[]){0, 3}, 1, 8, 0.2f);
    p.job.mask = (float[]){1, 1, 0};
    p.job.mask_value = -10000;
    const compute on = {kernels_portable(), 1};
    const float *clean = run(on, p);
    ((float *)p.job.k)[2 * p.job.k_stride] = ((float *)p.job.v)[2 * p.job.v_stride] = NAN;
    assert_memory_equal(clean, run(on, p), p.floats * sizeof *clean);
    release_guarded();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_length_is_right),
        cmocka_unit_test(any_head_size_is_right),
        cmocka_unit_test(sequences_may_differ_or_be_empty),
        cmocka_unit_test(masks_hide_or_weigh),
        cmocka_unit_test(padding_at_the_end_is_not_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
