/* Products in bf16 and int8, and with a transposed left-hand matrix. */
#include <math.h>
#include <string.h>

#include "harness.h"

static const matrix_format formats[] = {MATRIX_BF16, MATRIX_INT8, MATRIX_FLOAT32};

typedef struct problem {
    matrix_format format;
    size_t rows, depth, columns;
    float *a, *b, *scales;
} problem;

static problem make_problem(matrix_format format, size_t rows, size_t depth, size_t columns) {
    uint64_t seed = rows + depth + columns;
    problem p = {format, rows, depth, columns, guarded_random(rows * depth, 1, &seed)};
    p.b = guarded_random(depth * columns, 1, &seed);
    p.scales = guarded_floats(columns);
    for (size_t i = 0; i < columns; i++)
        p.scales[i] = (1 + (float)(i % 3)) / 127;
    return p;
}

static double stored_weight(const problem *p, size_t k, size_t column) {
    float w = p->b[k * p->columns + column];
    if (p->format == MATRIX_INT8)
        return (double)rintf(w / p->scales[column]) * p->scales[column];
    int exponent;
    double fraction = frexpf(w, &exponent);
    return p->format == MATRIX_BF16 ? ldexp(rint(fraction * 256) / 256, exponent) : w;
}

static float *transposed(const float *matrix, size_t rows, size_t columns) {
    float *result = guarded_floats(rows * columns);
    for (size_t i = 0; i < rows * columns; i++)
        result[i % columns * rows + i / columns] = matrix[i];
    return result;
}

/* In pieces, from the last to the first. */
static packed_matrix pack(const kernel_set *kernels, const problem *p, bool by_columns) {
    packed_matrix m = {NULL, p->depth, p->columns, p->format};
    m.data = guarded_aligned(gemm_packed_bytes(kernels, &m));
    const float *source = by_columns ? transposed(p->b, p->depth, p->columns) : p->b;
    size_t lines = by_columns ? p->columns : p->depth, length = by_columns ? p->depth : p->columns;
    gemm_pack_start(kernels, &m, p->format == MATRIX_INT8 ? p->scales : NULL);
    for (size_t piece = size_divide_up(lines, PACK_GRANULE); piece-- > 0;) {
        size_t first = piece * PACK_GRANULE;
        (by_columns ? gemm_pack_columns : gemm_pack_rows)(kernels, &m, first,
                                                          size_min(PACK_GRANULE, lines - first),
                                                          source + first * length, length);
    }
    gemm_pack_finish(kernels, &m);
    return m;
}

static gemm_job job_for(const problem *p, packed_matrix b) {
    return (gemm_job){
        .rows = p->rows, .a = p->a, .a_stride = p->depth, .b = b, .c_stride = p->columns};
}

static float *run(compute on, gemm_job job) {
    job.c = guarded_floats(job.rows * job.b.columns);
    gemm_run(on, &job, guarded_aligned(gemm_scratch_bytes(on, &job)));
    return job.c;
}

/* Each result may be off by `share` of the length of its terms, or with `aligned` of their sum. */
static void check(const problem *p, double share, bool aligned) {
    expectation e = expect(p->rows * p->columns);
    for (size_t i = 0; i < e.count; i++) {
        double sum = 0, squares = 0, sizes = 0;
        for (size_t k = 0; k < p->depth; k++) {
            double term = p->a[i / p->columns * p->depth + k] * stored_weight(p, k, i % p->columns);
            sum += term;
            squares += term * term;
            sizes += fabs(term);
        }
        e.values[i] = sum;
        e.tolerances[i] = share * (aligned ? sizes : sqrt(squares));
    }
    const kernel_set *kernels;
    FOR_EACH_SET(kernels) {
        const float *got = run((compute){kernels, 3}, job_for(p, pack(kernels, p, false)));
        check_output(&e, kernels, got, p->format == MATRIX_INT8 ? "int8" : "bf16");
    }
    expectation_free(&e);
    release_guarded();
}

/* About six standard deviations of the coarsest scheme's rounding. */
static double usual_share(matrix_format format) {
    return format == MATRIX_INT8 ? 0.15 : format == MATRIX_BF16 ? 0.01 : 1e-5;
}

TEST(every_shape_is_right) {
    const size_t depths[] = {0, 31, 32, 33, 63, 65, 127, 129, 255, 258, 515, 1600, 3100};
    for (size_t f = 0; f < 2; f++) {
        for (size_t i = 0; i < 42; i++) {
            problem p = make_problem(formats[f], 1 + i % 7, 40, 1 + i * 5 % 131);
            check(&p, usual_share(p.format), false);
        }
        for (size_t i = 0; i < COUNT_OF(depths); i++) {
            problem p = make_problem(formats[f], 2, depths[i], 19);
            check(&p, usual_share(p.format), false);
        }
    }
}

/* Inputs and weights at their largest and of one sign give the largest sums there can be. Each run
 * of them is short or long, and starts in each place of a word. */
TEST(no_sum_saturates_or_overflows) {
    const size_t runs[] = {1, 2, 3, 4, 8, 20, 64, 300};
    for (size_t i = 0; i < 2 * 4 * COUNT_OF(runs); i++) {
        size_t first = i / 2 % 4, end = first + runs[i / 8];
        problem p = make_problem(formats[i % 2], 2, 320, 2);
        for (size_t k = 0; k < p.depth; k++) {
            float inside = k >= first && k < end ? 1 : 0;
            p.a[k] = inside, p.a[p.depth + k] = -inside;
            p.b[2 * k] = inside, p.b[2 * k + 1] = -2 * inside;
        }
        /* Half a step, where 32 inputs share the least length that weights can leave them. */
        check(&p, p.format == MATRIX_BF16 ? 1e-3 : runs[i / 8] <= 2 ? 0.01 : 0.07, true);
    }
}

TEST(a_huge_input_spoils_only_its_own_group) {
    problem p = make_problem(MATRIX_INT8, 3, 768, 20);
    for (size_t i = 0; i < p.rows; i++)
        p.a[i * p.depth + 5] = 1000;
    memset(p.b, 0, 128 * p.columns * sizeof(float));
    check(&p, usual_share(p.format), false);
}

TEST(bf16_takes_features_and_columns_of_any_scale) {
    problem p = make_problem(MATRIX_BF16, 3, 300, 40);
    for (size_t i = 0; i < p.rows * p.depth; i++)
        p.a[i] = ldexpf(p.a[i], (int)(i % p.depth % 7) * 8 - (int)(i / p.depth) * 15);
    for (size_t i = 0; i < p.depth * p.columns; i++)
        p.b[i] = ldexpf(p.b[i], -(int)(i / p.columns % 7) * 8 + (int)(i % p.columns % 4) * 5);
    check(&p, usual_share(p.format), false);
}

TEST(an_input_that_is_not_finite_shows_in_its_row_alone) {
    const float faults[] = {NAN, INFINITY, -INFINITY};
    for (size_t i = 0; i < 2 * 18; i++) {
        problem p = make_problem(formats[i % 2], 3, 200, 17);
        p.a[p.depth + i / 2 * 11] = faults[i / 2 % 3];
        memset(p.a + 2 * p.depth, 0, p.depth * sizeof(float));
        const kernel_set *kernels;
        FOR_EACH_SET(kernels) {
            const float *c = run((compute){kernels, 1}, job_for(&p, pack(kernels, &p, false)));
            for (size_t j = 0; j < p.columns; j++)
                assert_true(isfinite(c[j]) && !isfinite(c[p.columns + j]) &&
                            c[2 * p.columns + j] == 0);
        }
        release_guarded();
    }
}

TEST(bits_depend_on_neither_layout_nor_batch_nor_threads) {
    const kernel_set *kernels;
    for (size_t f = 0; f < COUNT_OF(formats); f++) {
        FOR_EACH_SET(kernels) {
            problem p = make_problem(formats[f], 45, 301, 83);
            size_t row_bytes = p.columns * sizeof(float);
            gemm_job job = job_for(&p, pack(kernels, &p, false));
            const float *whole = run((compute){kernels, 1}, job);

            job.b = pack(kernels, &p, true);
            job.rows = 8, job.a += 5 * p.depth;
            assert_memory_equal(run((compute){kernels, 2}, job), whole + 5 * p.columns,
                                job.rows * row_bytes);

            if (p.format != MATRIX_INT8)
                gemm_pack((compute){kernels, 3}, &job.b, p.b, p.columns, false);
            job.rows = job.a_stride = p.rows;
            job.a = transposed(p.a, p.rows, p.depth), job.a_transposed = true;
            assert_memory_equal(run((compute){kernels, 3}, job), whole, p.rows * row_bytes);
            release_guarded();
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_shape_is_right),
        cmocka_unit_test(no_sum_saturates_or_overflows),
        cmocka_unit_test(a_huge_input_spoils_only_its_own_group),
        cmocka_unit_test(bf16_takes_features_and_columns_of_any_scale),
        cmocka_unit_test(an_input_that_is_not_finite_shows_in_its_row_alone),
        cmocka_unit_test(bits_depend_on_neither_layout_nor_batch_nor_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
