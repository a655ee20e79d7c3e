/* Times the kernels at BERT's shapes: kernels_bench [gemm|layer|pack|rest] [--threads N]
 * [--precision P] `kernels_bench ceiling` prints the processor's G operations a second in each
 * precision, as JSON.
 *
 * THAW_ISA chooses the set. Each figure is the median of several rounds. A round is followed by the
 * ceiling's loop, so that the share of the ceiling holds when the clock's speed drifts. One thread
 * is timed by its CPU time, which other programs disturb less. Weights are cold, as in a real run:
 * each product takes the next matrix from a store as large as BERT-base. */
#define _GNU_SOURCE
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/checked.h"
#include "base/meter.h"
#include "ceiling.h"

enum {
    ROUNDS = 9,
    HIDDEN = 768,
    INNER = 3072,
    HEADS = 12,
    STORE_FLOATS = 12 * 12 * HIDDEN * HIDDEN,
    BUFFER_FLOATS = 2048 * INNER
};

static const struct {
    const char *name;
    matrix_format format;
} precisions[] = {{"fp32", MATRIX_FLOAT32}, {"bf16", MATRIX_BF16}, {"int8", MATRIX_INT8}};

typedef struct bench {
    compute on;
    matrix_format format;
    float *store, *x, *y, *z;
    void *scratch;
    size_t store_used;
} bench;

typedef struct shape {
    size_t rows, depth, columns;
} shape;

/* Does the work once, and returns its floating-point operations, or 0 if they are not the point. */
typedef double (*workload)(bench *b, shape s);

static double seconds(int threads) {
    struct timespec now;
    clock_gettime(threads == 1 ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double values[ROUNDS]) {
    qsort(values, ROUNDS, sizeof *values, compare);
    return values[ROUNDS / 2];
}

static void measure(bench *b, const char *name, workload work, shape s) {
    double times[ROUNDS], shares[ROUNDS], operations = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        double start = seconds(b->on.threads), calls = 0;
        do {
            operations = work(b, s);
            calls++;
        } while ((times[round] = seconds(b->on.threads) - start) < 0.02);
        times[round] /= calls;
        shares[round] = operations / times[round] / ceiling_rate(b->on, b->format);
    }
    printf("%-13s %5zu x %4zu x %5zu %10.1f us", name, s.rows, s.depth, s.columns,
           median(times) * 1e6);
    if (operations > 0)
        printf(" %6.1f GFLOP/s %5.1f%% of the ceiling", operations / median(times) * 1e-9,
               median(shares) * 100);
    putchar('\n');
}

/* The store is random, which as far as speed goes is a packed matrix of any format. */
static packed_matrix next_weights(bench *b, shape s) {
    packed_matrix m = {NULL, s.depth, s.columns, b->format};
    size_t floats = size_round_up(gemm_packed_bytes(b->on.kernels, &m), 64) / sizeof(float);
    if (b->store_used + floats > STORE_FLOATS)
        b->store_used = 0;
    m.data = b->store + b->store_used;
    b->store_used += floats;
    return m;
}

static double linear(bench *b, shape s, float *c, const float *a, activation f,
                     const float *residual) {
    gemm_job job = {s.rows,   a, s.depth,  false, next_weights(b, s),
                    b->store, f, residual, c,     s.columns};
    gemm_run(b->on, &job, b->scratch);
    return 2.0 * (double)(s.rows * s.depth * s.columns);
}

static double gemm(bench *b, shape s) {
    return linear(b, s, b->y, b->x, ACTIVATION_NONE, NULL);
}

static double gemm_gelu(bench *b, shape s) {
    return linear(b, s, b->y, b->x, ACTIVATION_GELU, NULL);
}

/* A weight's gradient, packing included. */
static double gemm_transposed(bench *b, shape s) {
    gemm_job job = {
        s.rows, b->x, s.rows, true, next_weights(b, s), .c = b->y, .c_stride = s.columns};
    gemm_pack(b->on, &job.b, b->z, s.columns, false);
    gemm_run(b->on, &job, b->scratch);
    return 2.0 * (double)(s.rows * s.depth * s.columns);
}

/* One sequence, from the three thirds of `y` into `z`. */
static double attention(bench *b, shape s) {
    const int32_t offsets[] = {0, (int32_t)s.rows};
    const float *q = b->y, *k = q + s.rows * HIDDEN, *v = k + s.rows * HIDDEN;
    attention_job job = {.sequences = 1,
                         .heads = HEADS,
                         .head_size = HIDDEN / HEADS,
                         .query_offsets = offsets,
                         .key_offsets = offsets,
                         .q = q,
                         .k = k,
                         .v = v,
                         .q_stride = HIDDEN,
                         .k_stride = HIDDEN,
                         .v_stride = HIDDEN,
                         .scale = 0.125f,
                         .out = b->z};
    attention_run(b->on, &job, b->scratch);
    return 4.0 * (double)(s.rows * s.rows * HIDDEN);
}

static double layer_norm(bench *b, shape s) {
    kernel_layer_norm(b->on, b->z, b->x, b->store, b->store, s.rows, HIDDEN, 1e-12f);
    return 0;
}

static double gelu(bench *b, shape s) {
    kernel_activate(b->on, ACTIVATION_GELU, b->y, b->x, s.rows * s.columns);
    return 0;
}

/* One of BERT-base's twelve. */
static double layer(bench *b, shape s) {
    shape square = {s.rows, HIDDEN, HIDDEN};
    double operations = 0;
    for (size_t i = 0; i < 3; i++)
        operations += linear(b, square, b->y + i * s.rows * HIDDEN, b->x, ACTIVATION_NONE, NULL);
    operations += attention(b, s);
    operations += linear(b, square, b->y, b->z, ACTIVATION_NONE, b->x);
    kernel_layer_norm(b->on, b->z, b->y, NULL, b->store, s.rows, HIDDEN, 1e-12f);
    operations += linear(b, (shape){s.rows, HIDDEN, INNER}, b->y, b->z, ACTIVATION_GELU, NULL);
    operations += linear(b, (shape){s.rows, INNER, HIDDEN}, b->x, b->y, ACTIVATION_NONE, b->z);
    kernel_layer_norm(b->on, b->x, b->x, NULL, b->store, s.rows, HIDDEN, 1e-12f);
    return operations;
}

static double pack_rows(bench *b, shape s) {
    packed_matrix to = next_weights(b, s);
    gemm_pack(b->on, &to, b->x, s.columns, false);
    return 0;
}

static double pack_columns(bench *b, shape s) {
    packed_matrix to = next_weights(b, s);
    gemm_pack(b->on, &to, b->x, s.depth, true);
    return 0;
}

static const struct {
    const char *group, *name;
    workload work;
    shape shapes[16];
} cases[] = {
    {"gemm",
     "gemm",
     gemm,
     {{1, 768, 768},
      {1, 768, 30522},
      {16, 768, 768},
      {16, 3072, 768},
      {128, 768, 9},
      {128, 384, 1536},
      {128, 768, 768},
      {128, 768, 3072},
      {128, 3072, 768},
      {128, 768, 30522},
      {1024, 768, 3072},
      {1024, 3072, 768},
      {2048, 768, 768}}},
    {"gemm", "gemm + gelu", gemm_gelu, {{128, 768, 3072}}},
    {"layer", "layer", layer, {{16, 768, 768}, {128, 768, 768}, {512, 768, 768}, {1024, 768, 768}}},
    {"pack", "pack rows", pack_rows, {{1, 768, 3072}, {1, 3072, 768}}},
    {"pack", "pack columns", pack_columns, {{1, 768, 3072}, {1, 3072, 768}}},
    {"pack",
     "transposed",
     gemm_transposed,
     {{768, 2048, 768}, {768, 2048, 3072}, {3072, 2048, 768}}},
    {"rest", "attention", attention, {{16, 64, 16}, {128, 64, 128}, {512, 64, 512}}},
    {"rest", "layer norm", layer_norm, {{128, 1, 768}}},
    {"rest", "gelu", gelu, {{128, 1, 3072}}},
};

static float *random_floats(size_t count, float size) {
    float *numbers = meter_alloc(NULL, THAW_MEMORY_WEIGHTS, count * sizeof(float), NULL);
    uint32_t seed = 1;
    for (size_t i = 0; numbers && i < count; i++) {
        seed = seed * 1664525 + 1013904223;
        numbers[i] = size * ((float)seed * 0x1p-31f - 1);
    }
    return numbers;
}

static void run_group(bench *b, const char *group) {
    printf("%s on %d thread(s)\n", kernels_name(b->on.kernels), b->on.threads);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (!group || strcmp(group, cases[i].group) == 0)
            for (const shape *s = cases[i].shapes; s->rows > 0; s++)
                measure(b, cases[i].name, cases[i].work, *s);
}

static void print_ceilings(compute on) {
    printf("{\"set\": \"%s\"", kernels_name(on.kernels));
    for (size_t i = 0; i < COUNT_OF(precisions); i++) {
        double rates[ROUNDS];
        for (size_t round = 0; round < ROUNDS; round++)
            rates[round] = ceiling_rate(on, precisions[i].format);
        printf(", \"%s\": %.1f", precisions[i].name, median(rates) * 1e-9);
    }
    puts("}");
}

static bool time_kernels(bench *b, const char *group) {
    b->store = random_floats(STORE_FLOATS, 0.05f);
    b->x = random_floats(BUFFER_FLOATS, 1);
    b->y = random_floats(BUFFER_FLOATS, 1);
    b->z = random_floats(BUFFER_FLOATS, 1);
    b->scratch = random_floats((size_t)3 * BUFFER_FLOATS, 0);
    bool ready = b->store && b->x && b->y && b->z && b->scratch;
    if (ready)
        run_group(b, group);
    else
        fputs("out of memory\n", stderr);
    void *blocks[] = {b->store, b->x, b->y, b->z, b->scratch};
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        meter_free(blocks[i]);
    return ready;
}

/* Returns the group that is named, if any. */
static const char *read_options(bench *b, int argc, char **argv) {
    const struct option options[] = {{"threads", required_argument, NULL, 't'},
                                     {"precision", required_argument, NULL, 'p'},
                                     {0}};
    for (int code; (code = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (code == 't')
            b->on.threads = (int)strtol(optarg, NULL, 10);
        for (size_t i = 0; code == 'p' && i < COUNT_OF(precisions); i++)
            if (strcmp(optarg, precisions[i].name) == 0)
                b->format = precisions[i].format;
    }
    return optind < argc ? argv[optind] : NULL;
}

int main(int argc, char **argv) {
    bench b = {.on.threads = 1};
    const char *group = read_options(&b, argc, argv);
    thaw_error err;
    if (kernels_choose(&b.on.kernels, &err) != THAW_OK) {
        fprintf(stderr, "%s\n", err.message);
        return 1;
    }
    if (!group || strcmp(group, "ceiling") != 0)
        return !time_kernels(&b, group);
    print_ceilings(b.on);
    return 0;
}
