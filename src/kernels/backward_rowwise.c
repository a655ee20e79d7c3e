/* Drivers for dropout, and for the gradients that treat each element, or each row, by itself.
 *
 * A sum over rows is taken in bands, each into a row of scratch memory, and those are then added in
 * order. The bands depend on the number of rows alone, so the threads change no bit of it. */
#include <string.h>

#include "base/pool.h"
#include "kernels/backward_set.h"

enum {
    TASK_FLOATS = 16384, /* Also the length of a line of dropout. */
    LEAST_SHARE = TASK_FLOATS,
    LEAST_BAND = 32, /* Rows. */
    MOST_BANDS = 64
};

/* SplitMix64's step. */
static uint64_t scramble(uint64_t x) {
    x += 0x9e3779b97f4a7c15u;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9u;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebu;
    return x ^ (x >> 31);
}

drop_line drop_line_of(const drop_pattern *pattern, uint64_t number) {
    uint64_t key = scramble(scramble(scramble(pattern->seed) ^ pattern->stream) ^ number);
    int32_t threshold = (int32_t)(pattern->rate * (1 << DROP_BITS));
    return (drop_line){.keys = {(uint32_t)key, (uint32_t)(key >> 32)},
                       .threshold = threshold,
                       .scale = pattern->rate < 1 ? 1 / (1 - pattern->rate) : 0};
}

/* An output that is made from two inputs of its own size. */
typedef struct pairwise_job {
    const struct backward_kernels *kernels;
    float *out;
    const float *first, *second;
    size_t count;
    const drop_pattern *pattern;
    activation f;
} pairwise_job;

static void run_pairwise(compute on, pairwise_job job, pool_task task) {
    pool_run(threads_for(on, job.count, LEAST_SHARE), size_divide_up(job.count, TASK_FLOATS), task,
             &job);
}

static void drop_task(void *context, size_t index, int seat) {
    (void)seat;
    const pairwise_job *job = context;
    size_t at = index * TASK_FLOATS;
    drop_line line = drop_line_of(job->pattern, index);
    job->kernels->drop(&line, job->out + at, job->first + at, job->second ? job->second + at : NULL,
                       size_min(TASK_FLOATS, job->count - at));
}

void kernel_drop(compute on, const drop_pattern *pattern, float *y, const float *x,
                 const float *residual, size_t count) {
    run_pairwise(on,
                 (pairwise_job){on.kernels->backward, y, x, residual, count, .pattern = pattern},
                 drop_task);
}

static void activation_task(void *context, size_t index, int seat) {
    (void)seat;
    const pairwise_job *job = context;
    size_t at = index * TASK_FLOATS;
    job->kernels->activation_gradient(job->f, job->out + at, job->first + at, job->second + at,
                                      size_min(TASK_FLOATS, job->count - at));
}

void kernel_activation_gradient(compute on, activation f, float *dx, const float *x,
                                const float *dy, size_t count) {
    run_pairwise(on, (pairwise_job){on.kernels->backward, dx, x, dy, count, .f = f},
                 activation_task);
}

typedef struct bands {
    size_t rows, height, count;
} bands;

static bands bands_of(size_t rows) {
    size_t height = size_max(size_divide_up(rows, MOST_BANDS), LEAST_BAND);
    return (bands){rows, height, size_divide_up(rows, height)};
}

static size_t band_end(const bands *b, size_t index) {
    return size_min((index + 1) * b->height, b->rows);
}

static void run_bands(compute on, const bands *b, size_t width, pool_task task, void *context) {
    if (width > 0)
        pool_run(threads_for(on, b->rows * width, LEAST_SHARE), b->count, task, context);
}

typedef struct softmax_bands {
    bands bands;
    void (*do_row)(float *dx, const float *y, const float *dy, size_t width);
    float *dx;
    const float *y, *dy;
    size_t width;
} softmax_bands;

static void softmax_task(void *context, size_t index, int seat) {
    (void)seat;
    const softmax_bands *job = context;
    for (size_t row = index * job->bands.height; row < band_end(&job->bands, index); row++) {
        size_t at = row * job->width;
        job->do_row(job->dx + at, job->y + at, job->dy + at, job->width);
    }
}

void kernel_softmax_gradient(compute on, bool logarithm, float *dx, const float *y, const float *dy,
                             size_t rows, size_t width) {
    const struct backward_kernels *k = on.kernels->backward;
    softmax_bands job = {
        bands_of(rows), logarithm ? k->log_softmax_gradient : k->softmax_gradient, dx, y, dy,
        width};
    run_bands(on, &job.bands, width, softmax_task, &job);
}

/* The floats for one band's sums: whole cache lines, so that no two threads write to one. */
static size_t sums_room(size_t width) {
    return size_round_up(width, LINE_FLOATS);
}

size_t column_sums_scratch_bytes(size_t rows, size_t width) {
    return size_mul(sums_room(width), bands_of(rows).count * sizeof(float));
}

typedef struct sum_bands {
    bands bands;
    const struct backward_kernels *kernels;
    const float *x;
    size_t width;
    float *sums;
} sum_bands;

static void sum_task(void *context, size_t index, int seat) {
    (void)seat;
    const sum_bands *job = context;
    size_t first = index * job->bands.height;
    job->kernels->sum_rows(job->sums + index * sums_room(job->width), job->x + first * job->width,
                           job->width, band_end(&job->bands, index) - first, job->width);
}

void kernel_column_sums(compute on, float *sums, const float *x, size_t rows, size_t width,
                        void *scratch) {
    sum_bands job = {bands_of(rows), on.kernels->backward, x, width, scratch};
    run_bands(on, &job.bands, width, sum_task, &job);
    job.kernels->sum_rows(sums, job.sums, sums_room(width), job.bands.count, width);
}

size_t norm_gradient_scratch_bytes(size_t rows, size_t width) {
    return size_mul(2, column_sums_scratch_bytes(rows, width));
}

typedef struct norm_bands {
    bands bands;
    const struct backward_kernels *kernels;
    const norm_gradient_job *whole;
    float *sums; /* For each band, gamma's and then beta's. */
} norm_bands;

static void norm_task(void *context, size_t index, int seat) {
    (void)seat;
    const norm_bands *job = context;
    norm_gradient_job band = *job->whole;
    size_t room = sums_room(band.width);
    band.dgamma = job->sums + index * 2 * room;
    band.dbeta = band.dgamma + room;
    memset(band.dgamma, 0, 2 * room * sizeof(float));
    for (size_t row = index * job->bands.height; row < band_end(&job->bands, index); row++)
        job->kernels->norm_gradient(&band, row);
}

void kernel_norm_gradient(compute on, const norm_gradient_job *job, void *scratch) {
    norm_bands b = {bands_of(job->rows), on.kernels->backward, job, scratch};
    size_t room = sums_room(job->width);
    run_bands(on, &b.bands, job->width, norm_task, &b);
    b.kernels->sum_rows(job->dgamma, b.sums, 2 * room, b.bands.count, job->width);
    b.kernels->sum_rows(job->dbeta, b.sums + room, 2 * room, b.bands.count, job->width);
}
