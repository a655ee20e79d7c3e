/* Drivers for the kernels that treat each element, or each row, by itself. */
#include "base/pool.h"
#include "kernels/set.h"

/* Floats in a task: a few microseconds of work. */
enum { TASK_FLOATS = 8192, LEAST_SHARE = 2 * TASK_FLOATS };

typedef struct activate_job {
    const kernel_set *kernels;
    activation f;
    float *y;
    const float *x;
    size_t count;
} activate_job;

static void activate_task(void *context, size_t index, int seat) {
    (void)seat;
    const activate_job *job = context;
    size_t first = index * TASK_FLOATS;
    job->kernels->map(&(map_block){.rows = 1,
                                   .columns = size_min(TASK_FLOATS, job->count - first),
                                   .x = job->x + first,
                                   .activation = job->f,
                                   .y = job->y + first});
}

void kernel_activate(compute on, activation f, float *y, const float *x, size_t count) {
    activate_job job = {on.kernels, f, y, x, count};
    pool_run(threads_for(on, count, LEAST_SHARE), size_divide_up(count, TASK_FLOATS), activate_task,
             &job);
}

typedef struct rows_job {
    const kernel_set *kernels;
    void (*do_row)(const struct rows_job *job, float *y, const float *x);
    float *y;
    const float *x;
    size_t rows, width;
    const float *gamma, *beta;
    float epsilon;
} rows_job;

static size_t rows_in_task(const rows_job *job) {
    return size_divide_up(TASK_FLOATS, job->width);
}

static void rows_task(void *context, size_t index, int seat) {
    (void)seat;
    const rows_job *job = context;
    size_t first = index * rows_in_task(job);
    size_t end = size_min(first + rows_in_task(job), job->rows);
    for (size_t row = first; row < end; row++)
        job->do_row(job, job->y + row * job->width, job->x + row * job->width);
}

static void run_rows(compute on, rows_job job) {
    if (job.width == 0)
        return;
    pool_run(threads_for(on, job.rows * job.width, LEAST_SHARE),
             size_divide_up(job.rows, rows_in_task(&job)), rows_task, &job);
}

static void layer_norm_row(const rows_job *job, float *y, const float *x) {
    job->kernels->layer_norm(y, x, job->gamma, job->beta, job->width, job->epsilon);
}

void kernel_layer_norm(compute on, float *y, const float *x, const float *gamma, const float *beta,
                       size_t rows, size_t width, float epsilon) {
    run_rows(on, (rows_job){on.kernels, layer_norm_row, y, x, rows, width, gamma, beta, epsilon});
}

static void softmax_row(const rows_job *job, float *y, const float *x) {
    job->kernels->softmax(y, x, job->width);
}

void kernel_softmax(compute on, float *y, const float *x, size_t rows, size_t width) {
    run_rows(on, (rows_job){on.kernels, softmax_row, y, x, rows, width});
}
