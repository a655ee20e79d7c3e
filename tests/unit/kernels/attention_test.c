#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "harness.h"

enum { MOST_KEYS = 520 };

/* Multiples of 1/16, whose products sum exactly in any order. So the reference can round each
 * score just as float32 does, which beside a mask value of -10000 is coarsely. */
static float *coarse_random(size_t count, uint64_t *seed) {
    float *numbers = guarded_random(count, 32, seed);
    for (size_t i = 0; i < count; i++)
        numbers[i] = roundf(numbers[i]) / 16;
    return numbers;
}

static attention_job make_job(size_t sequences, const int32_t *query_offsets,
                              const int32_t *key_offsets, size_t heads, size_t head_size) {
    uint64_t seed = head_size;
    size_t width = heads * head_size;
    size_t queries = (size_t)query_offsets[sequences], keys = (size_t)key_offsets[sequences];
    attention_job job = {sequences,
                         heads,
                         head_size,
                         query_offsets,
                         key_offsets,
                         .q_stride = width + 1,
                         .k_stride = width + 3,
                         .v_stride = width,
                         .scale = 1 / sqrtf((float)head_size + 1)};
    job.q = coarse_random(matrix_floats(queries, width, job.q_stride), &seed);
    job.k = coarse_random(matrix_floats(keys, width, job.k_stride), &seed);
    job.v = guarded_random(matrix_floats(keys, width, job.v_stride), 1, &seed);
    return job;
}

static size_t output_floats(const attention_job *job) {
    return (size_t)job->query_offsets[job->sequences] * job->heads * job->head_size;
}

static float *run(compute on, attention_job job) {
    size_t longest = 0;
    for (size_t s = 0; s < job.sequences; s++)
        longest = size_max(longest, (size_t)(job.key_offsets[s + 1] - job.key_offsets[s]));
    job.out = guarded_floats(output_floats(&job));
    attention_run(on, &job, guarded_aligned(attention_scratch_bytes(on, longest, job.head_size)));
    return job.out;
}

static float reference_score(const attention_job *job, size_t query, size_t key, size_t column) {
    double dot = 0;
    for (size_t i = column; i < column + job->head_size; i++)
        dot += (double)job->q[query * job->q_stride + i] * job->k[key * job->k_stride + i];
    /* Volatile, so that no compiler fuses the steps. */
    volatile float scaled = (float)dot * job->scale;
    volatile float bias = job->mask ? (1 - job->mask[key]) * job->mask_value : 0;
    return scaled + bias;
}

/* The plain formula, which leaves no key out. */
static void expect_head(expectation *e, const attention_job *job, size_t sequence, size_t query,
                        size_t column) {
    size_t first = (size_t)job->key_offsets[sequence];
    size_t keys = (size_t)job->key_offsets[sequence + 1] - first;
    double weights[MOST_KEYS], largest = -INFINITY, sum = 0;
    for (size_t key = 0; key < keys; key++) {
        weights[key] = reference_score(job, query, first + key, column);
        largest = fmax(largest, weights[key]);
    }
    for (size_t key = 0; key < keys; key++) {
        weights[key] = exp(weights[key] - largest);
        sum += weights[key];
    }
    for (size_t i = column; i < column + job->head_size; i++) {
        size_t at = query * job->heads * job->head_size + i;
        e->values[at] = 0;
        for (size_t key = 0; key < keys; key++)
            e->values[at] += weights[key] / sum * job->v[(first + key) * job->v_stride + i];
        e->tolerances[at] = keys > 0 ? 2e-6 : 0;
    }
}

static void check(attention_job job) {
    char what[96];
    snprintf(what, sizeof what, "%d keys, heads of %zu, mask value %g",
             (int)job.key_offsets[job.sequences], job.head_size, job.mask_value);
    expectation e = expect(output_floats(&job));
    for (size_t s = 0; s < job.sequences; s++)
        for (int32_t query = job.query_offsets[s]; query < job.query_offsets[s + 1]; query++)
            for (size_t head = 0; head < job.heads; head++)
                expect_head(&e, &job, s, (size_t)query, head * job.head_size);
    const kernel_set *kernels;
    FOR_EACH_SET(kernels) {
        check_output(&e, kernels, run((compute){kernels, 3}, job), what);
    }
    expectation_free(&e);
    release_guarded();
}

TEST(any_length_is_right) {
    for (int32_t keys = 0; keys <= 70; keys++)
        check(make_job(1, (int32_t[]){0, 1 + keys % 13}, (int32_t[]){0, keys}, 2, 16));
    check(make_job(1, (int32_t[]){0, 128}, (int32_t[]){0, 128}, 2, 64));
    check(make_job(1, (int32_t[]){0, 7}, (int32_t[]){0, 513}, 1, 64));
}

TEST(any_head_size_is_right) {
    const size_t sizes[] = {0, 1, 3, 8, 26, 32, 65, 130};
    const int32_t offsets[] = {0, 19};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        check(make_job(1, offsets, offsets, 3, sizes[i]));
}

TEST(sequences_may_differ_or_be_empty) {
    const int32_t queries[] = {0, 5, 5, 80, 83, 84, 84}, keys[] = {0, 9, 12, 112, 112, 150, 150};
    check(make_job(6, queries, keys, 2, 24));
    check(make_job(0, queries, keys, 2, 24));
    check(make_job(6, queries, keys, 0, 24));
}

enum { PREFIX, SUFFIX, HOLES, ONES, ZEROS, FRACTIONS, MASK_KINDS };

static float mask_at(size_t kind, size_t key, uint64_t *seed) {
    const float kinds[MASK_KINDS] = {[PREFIX] = key<21, [SUFFIX] = key> 30,
                                     [HOLES] = random_below(seed, 4) > 0,
                                     [ONES] = 1,
                                     [ZEROS] = 0,
                                     [FRACTIONS] = (float)(1 + random_below(seed, 3)) / 4};
    return kinds[kind];
}

TEST(every_kind_of_mask_follows_the_formula) {
    enum { LENGTH = 37 };
    const float values[] = {-10000, -1e30f, -FLT_MAX, -5, 0, 2};
    int32_t offsets[MASK_KINDS + 1];
    for (int32_t s = 0; s <= MASK_KINDS; s++)
        offsets[s] = s * LENGTH;
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        float *mask = guarded_floats(MASK_KINDS * LENGTH);
        for (size_t key = 0; key < MASK_KINDS * LENGTH; key++)
            mask[key] = mask_at(key / LENGTH, key % LENGTH, &seed);
        attention_job job = make_job(MASK_KINDS, offsets, offsets, 2, 20);
        job.mask = mask;
        job.mask_value = values[i];
        check(job);
    }
}

TEST(hidden_keys_change_no_bit) {
    enum { REAL = 21, PADDED = 64, WIDTH = 32 };
    const int32_t real[] = {0, REAL}, padded[] = {0, PADDED};
    attention_job job = make_job(1, real, padded, 1, WIDTH), unpadded = job;
    unpadded.key_offsets = real;
    float *mask = guarded_floats(PADDED), *v = guarded_floats(PADDED * WIDTH);
    for (size_t key = 0; key < PADDED; key++)
        mask[key] = key < REAL;
    job.v = memcpy(v, job.v, REAL * WIDTH * sizeof(float)); /* The rest are NaN. */
    job.mask = mask;
    job.mask_value = -INFINITY;
    const kernel_set *kernels;
    FOR_EACH_SET(kernels) {
        compute on = {kernels, 1};
        assert_memory_equal(run(on, job), run(on, unpadded), REAL * WIDTH * sizeof(float));
    }
    release_guarded();
}

TEST(a_rows_bits_depend_on_neither_batch_nor_threads) {
    enum { WIDTH = 2 * 32, START = 9, LENGTH = 101 };
    const int32_t offsets[] = {0, START, START + LENGTH, 140};
    const int32_t one_query[] = {0, 1}, keys[] = {0, LENGTH};
    const kernel_set *kernels;
    FOR_EACH_SET(kernels) {
        uint64_t seed = 2;
        attention_job job = make_job(3, offsets, offsets, 2, 32);
        job.q = guarded_random(140 * job.q_stride, 2, &seed);
        const float *whole = run((compute){kernels, 1}, job);
        for (int threads = 2; threads <= 8; threads *= 2)
            assert_memory_equal(run((compute){kernels, threads}, job), whole,
                                output_floats(&job) * sizeof(float));

        job.sequences = 1;
        job.query_offsets = one_query;
        job.key_offsets = keys;
        job.q += 50 * job.q_stride;
        job.k += START * job.k_stride;
        job.v += START * job.v_stride;
        assert_memory_equal(run((compute){kernels, 1}, job), whole + 50 * WIDTH,
                            WIDTH * sizeof(float));
        release_guarded();
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_length_is_right),
        cmocka_unit_test(any_head_size_is_right),
        cmocka_unit_test(sequences_may_differ_or_be_empty),
        cmocka_unit_test(every_kind_of_mask_follows_the_formula),
        cmocka_unit_test(hidden_keys_change_no_bit),
        cmocka_unit_test(a_rows_bits_depend_on_neither_batch_nor_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
