#include <math.h>
#include <stdio.h>
#include <string.h>

#include "harness.h"

typedef struct problem {
    size_t rows, depth, columns;
    size_t gap; /* Unused floats after each row of `a` and `c`. */
    bool bias, residual;
    activation activation;
} problem;

/* The job, but for its packed matrix and its output. */
static gemm_job make_job(problem p, uint64_t *seed) {
    gemm_job job = {.rows = p.rows,
                    .a_stride = p.depth + p.gap,
                    .b = {NULL, p.depth, p.columns},
                    .activation = p.activation,
                    .c_stride = p.columns + p.gap};
    job.a = guarded_random(matrix_floats(p.rows, p.depth, job.a_stride), 1, seed);
    if (p.bias)
        job.bias = guarded_random(p.columns, 1, seed);
    if (p.residual)
        job.residual = guarded_random(matrix_floats(p.rows, p.columns, job.c_stride), 1, seed);
    return job;
}

/* Small enough that sums stay near 1 at any depth. */
static float *make_weights(problem p, uint64_t *seed) {
    return guarded_random(p.depth * p.columns, 1 / sqrtf((float)p.depth + 1), seed);
}

static packed_matrix make_packed(const kernel_set *kernels, size_t depth, size_t columns) {
    return (packed_matrix){
        guarded_aligned(gemm_packed_bytes(kernels, &(packed_matrix){NULL, depth, columns})), depth,
        columns};
}

static packed_matrix pack(const kernel_set *kernels, const float *b, size_t depth, size_t columns) {
    packed_matrix packed = make_packed(kernels, depth, columns);
    gemm_pack_rows(kernels, &packed, 0, depth, b, columns);
    return packed;
}

static float *run(compute on, gemm_job job) {
    job.c = guarded_floats(matrix_floats(job.rows, job.b.columns, job.c_stride));
    gemm_run(on, &job, guarded_aligned(gemm_scratch_bytes(on, &job)));
    return job.c;
}

static expectation reference(const gemm_job *job, const float *b) {
    size_t depth = job->b.depth, columns = job->b.columns;
    expectation e = expect(matrix_floats(job->rows, columns, job->c_stride));
    for (size_t row = 0; row < job->rows; row++) {
        for (size_t column = 0; column < columns; column++) {
            double sum = job->bias ? job->bias[column] : 0;
            for (size_t k = 0; k < depth; k++)
                sum += (double)job->a[row * job->a_stride + k] * b[k * columns + column];
            size_t at = row * job->c_stride + column;
            double y = reference_activation(job->activation, sum);
            e.values[at] = y + (job->residual ? job->residual[at] : 0);
            e.tolerances[at] = (1e-6 + 5e-8 * sqrt((double)depth)) * (1 + fabs(y));
        }
    }
    return e;
}

static void check(problem p) {
    char what[64];
    snprintf(what, sizeof what, "%zu x %zu x %zu, activation %d", p.rows, p.depth, p.columns,
             (int)p.activation);
    uint64_t seed = p.rows + p.columns;
    gemm_job job = make_job(p, &seed);
    const float *b = make_weights(p, &seed);
    expectation e = reference(&job, b);
    const kernel_set *kernels;
    FOR_EACH_SET(kernels) {
        job.b = pack(kernels, b, p.depth, p.columns);
        check_output(&e, kernels, run((compute){kernels, 3}, job), what);
    }
    expectation_free(&e);
    release_guarded();
}

TEST(every_shape_of_tile_is_right) {
    for (size_t rows = 1; rows <= 7; rows++)
        for (size_t columns = 1; columns <= 66; columns++)
            check((problem){rows, 19, columns, .gap = columns % 3});
}

TEST(every_depth_is_right) {
    for (size_t depth = 0; depth <= 35; depth++)
        check((problem){11, depth, 80, .bias = true});
    const size_t long_ones[] = {255, 257, 768, 769, 1537, 3072};
    for (size_t i = 0; i < COUNT_OF(long_ones); i++)
        check((problem){8, long_ones[i], 73, 1, true, true, ACTIVATION_GELU});
}

TEST(many_rows_and_columns_are_right) {
    const size_t rows[] = {25, 128, 193, 601};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        check((problem){rows[i], 24, 131, i % 2, true, true});
    check((problem){2, 40, 3051, .bias = true});
}

TEST(every_epilogue_is_right) {
    for (activation f = 0; f < ACTIVATION_COUNT; f++)
        for (size_t parts = 0; parts < 4; parts++)
            check((problem){9, 21, 87, 2, parts & 1, parts & 2, f});
}

TEST(empty_products_touch_nothing) {
    check((problem){0, 5, 7, 0, true, true});
    check((problem){5, 7, 0, 1, true, true});
    check((problem){0, 0, 0});
}

/* Packs by rows or by columns, in pieces of random size, from the last to the first. */
static packed_matrix pack_in_pieces(const kernel_set *kernels, const float *b, size_t depth,
                                    size_t columns, bool transposed, uint64_t *seed) {
    size_t lines = transposed ? columns : depth, length = transposed ? depth : columns;
    packed_matrix packed = make_packed(kernels, depth, columns);
    float *room = guarded_floats(lines * (length + 1));
    for (size_t end = lines; end > 0;) {
        size_t count = random_below(seed, size_min(end, 90) + 1), first = end - count;
        float *piece = room + lines * (length + 1) - matrix_floats(count, length, length + 1);
        for (size_t i = 0; i < count; i++)
            for (size_t j = 0; j < length; j++)
                piece[i * (length + 1) + j] =
                    transposed ? b[j * columns + first + i] : b[(first + i) * columns + j];
        (transposed ? gemm_pack_columns : gemm_pack_rows)(kernels, &packed, first, count, piece,
                                                          length + 1);
        end = first;
    }
    return packed;
}

TEST(packing_in_any_pieces_gives_the_same_matrix) {
    uint64_t seed = 1;
    for (size_t round = 0; round < 100; round++) {
        size_t depth = random_below(&seed, 70), columns = random_below(&seed, 200);
        const float *b = guarded_random(depth * columns, 1, &seed);
        const kernel_set *kernels;
        FOR_EACH_SET(kernels) {
            size_t bytes = gemm_packed_bytes(kernels, &(packed_matrix){NULL, depth, columns});
            packed_matrix whole = pack(kernels, b, depth, columns);
            for (size_t i = 0; i < bytes / sizeof(float); i++)
                assert_true(!isnan(((const float *)whole.data)[i]));
            for (int transposed = 0; transposed < 2; transposed++)
                assert_memory_equal(
                    pack_in_pieces(kernels, b, depth, columns, transposed, &seed).data, whole.data,
                    bytes);
        }
        release_guarded();
    }
}

TEST(a_size_that_overflows_cannot_be_allocated) {
    const kernel_set *kernels;
    FOR_EACH_SET(kernels) {
        assert_true(gemm_packed_bytes(kernels, &(packed_matrix){NULL, SIZE_MAX / 8, 16}) ==
                    SIZE_MAX);
        assert_true(gemm_packed_bytes(kernels, &(packed_matrix){NULL, 1, SIZE_MAX - 1}) ==
                    SIZE_MAX);
    }
}

TEST(a_rows_bits_depend_on_neither_batch_nor_threads) {
    problem p = {200, 790, 70, 0, true, true, ACTIVATION_GELU};
    const struct {
        size_t first, rows;
        int threads;
    } parts[] = {{0, 200, 5}, {199, 1, 1}, {3, 2, 2}, {50, 9, 3}, {7, 16, 1}, {100, 61, 2}};
    const kernel_set *kernels;
    FOR_EACH_SET(kernels) {
        uint64_t seed = 2;
        gemm_job job = make_job(p, &seed);
        job.b = pack(kernels, make_weights(p, &seed), p.depth, p.columns);
        const float *whole = run((compute){kernels, 1}, job);
        for (size_t i = 0; i < COUNT_OF(parts); i++) {
            gemm_job part = job;
            part.rows = parts[i].rows;
            part.a += parts[i].first * job.a_stride;
            part.residual += parts[i].first * job.c_stride;
            assert_memory_equal(run((compute){kernels, parts[i].threads}, part),
                                whole + parts[i].first * job.c_stride,
                                part.rows * p.columns * sizeof(float));
        }
        release_guarded();
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_shape_of_tile_is_right),
        cmocka_unit_test(every_depth_is_right),
        cmocka_unit_test(many_rows_and_columns_are_right),
        cmocka_unit_test(every_epilogue_is_right),
        cmocka_unit_test(empty_products_touch_nothing),
        cmocka_unit_test(packing_in_any_pieces_gives_the_same_matrix),
        cmocka_unit_test(a_size_that_overflows_cannot_be_allocated),
        cmocka_unit_test(a_rows_bits_depend_on_neither_batch_nor_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
