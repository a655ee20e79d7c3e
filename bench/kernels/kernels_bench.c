/* Times the kernels at BERT's shapes: kernels_bench [gemm|layer|pack|rest [THREADS]]
 *
 * THAW_ISA chooses the set. Each figure is the median of several rounds. A round is followed by the
 * ceiling's loop, so that the share of the ceiling holds when the clock's speed drifts. One thread
 * is timed by its CPU time, which other programs disturb less. Weights are cold, as in a real run:
 * each product takes the next matrix from a store as large as BERT-base. */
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

typedef struct bench {
    compute on;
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
        start = seconds(1);
        double ceiling = ceiling_spin(b->on.kernels);
        ceiling *= b->on.threads / (seconds(1) - start);
        shares[round] = operations / times[round] / ceiling;
    }
    printf("%-13s %5zu x %4zu x %5zu %10.1f us", name, s.rows, s.depth, s.columns,
           median(times) * 1e6);
    if (operations > 0)
        printf(" %6.1f GFLOP/s %5.1f%% of the ceiling", operations / median(times) * 1e-9,
               median(shares) * 100);
    putchar('\n');
}

static packed_matrix next_weights(bench *b, shape s) {
    size_t floats = gemm_packed_bytes(b->on.kernels, &(packed_matrix){NULL, s.depth, s.columns}) /
                    sizeof(float);
    if (b->store_used + floats > STORE_FLOATS)
        b->store_used = 0;
    b->store_used += floats;
    return (packed_matrix){b->store + b->store_used - floats, s.depth, s.columns};
}

static double linear(bench *b, shape s, float *c, const float *a, activation f,
                     const float *residual) {
    gemm_job job = {s.rows, a, s.depth, next_weights(b, s), b->store, f, residual, c, s.columns};
    gemm_run(b->on, &job, b->scratch);
    return 2.0 * (double)(s.rows * s.depth * s.columns);
}

static double gemm(bench *b, shape s) {
    return linear(b, s, b->y, b->x, ACTIVATION_NONE, NULL);
}

static double gemm_gelu(bench *b, shape s) {
    return linear(b, s, b->y, b->x, ACTIVATION_GELU, NULL);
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

/* Both pack from pieces of `s.rows` lines, which a read has just left in the cache. */
static double pack_rows(bench *b, shape s) {
    packed_matrix to = next_weights(b, s);
    for (size_t first = 0; first < s.depth; first += s.rows)
        gemm_pack_rows(b->on.kernels, &to, first, size_min(s.rows, s.depth - first), b->x,
                       s.columns);
    return 0;
}

static double pack_columns(bench *b, shape s) {
    packed_matrix to = next_weights(b, s);
    for (size_t first = 0; first < s.columns; first += s.rows)
        gemm_pack_columns(b->on.kernels, &to, first, size_min(s.rows, s.columns - first), b->x,
                          s.depth);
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
    {"layer", "layer", layer, {{16, 768, 768}, {128, 768, 768}, {512, 768, 768}}},
    {"pack", "pack rows", pack_rows, {{21, 768, 3072}, {85, 768, 3072}, {85, 3072, 768}}},
    {"pack", "pack columns", pack_columns, {{85, 768, 3072}, {21, 3072, 768}, {85, 3072, 768}}},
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

int main(int argc, char **argv) {
    bench b = {.on.threads = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 1};
    thaw_error err;
    if (kernels_choose(&b.on.kernels, &err) != THAW_OK) {
        fprintf(stderr, "%s\n", err.message);
        return 1;
    }
    b.store = random_floats(STORE_FLOATS, 0.05f);
    b.x = random_floats(BUFFER_FLOATS, 1);
    b.y = random_floats(BUFFER_FLOATS, 1);
    b.z = random_floats(BUFFER_FLOATS, 1);
    b.scratch =
        random_floats(attention_scratch_bytes(b.on, 512, HIDDEN / HEADS) / sizeof(float), 0);
    bool ready = b.store && b.x && b.y && b.z && b.scratch;
    if (ready)
        run_group(&b, argc > 1 ? argv[1] : NULL);
    else
        fputs("out of memory\n", stderr);
    void *blocks[] = {b.store, b.x, b.y, b.z, b.scratch};
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        meter_free(blocks[i]);
    return !ready;
}
