#include "kernels/update.h"

#include "base/pool.h"
#include "kernels/set.h"

/* Floats in a task. It fixes the order in which a norm is summed, so it may not follow the threads.
 */
enum { TASK_FLOATS = 16384, LEAST_SHARE = 2 * TASK_FLOATS };

static size_t count_tasks(size_t floats) {
    return size_divide_up(floats, TASK_FLOATS);
}

typedef struct {
    const struct update_kernels *kernels;
    float *sum;
    const float *part;
    size_t count;
    bool adds;
    float *squares; /* One for each task. */
} sum_job;

static void sum_task(void *context, size_t index, int seat) {
    (void)seat;
    const sum_job *job = context;
    size_t first = index * TASK_FLOATS;
    job->squares[index] = job->kernels->sum(job->sum + first, job->part + first,
                                            size_min(TASK_FLOATS, job->count - first), job->adds);
}

size_t gradient_sum_scratch_bytes(size_t count) {
    return count_tasks(count) * sizeof(float);
}

double gradient_sum_run(compute on, float *sum, const float *part, size_t count, bool adds,
                        void *scratch) {
    sum_job job = {on.kernels->update, sum, part, count, adds, scratch};
    pool_run(threads_for(on, count, LEAST_SHARE), count_tasks(count), sum_task, &job);
    double squares = 0;
    for (size_t i = 0; i < count_tasks(count); i++)
        squares += job.squares[i];
    return squares;
}

typedef struct {
    const struct update_kernels *kernels;
    const update_job *whole;
} shared_update;

static void update_task(void *context, size_t index, int seat) {
    (void)seat;
    const shared_update *shared = context;
    size_t first = index * TASK_FLOATS;
    update_job piece = *shared->whole;
    piece.count = size_min(TASK_FLOATS, piece.count - first);
    piece.values += first;
    piece.gradient += first;
    if (piece.first_moment) {
        piece.first_moment += first;
        piece.second_moment += first;
    }
    shared->kernels->update(&piece);
}

void update_run(compute on, const update_job *job) {
    pool_run(threads_for(on, job->count, LEAST_SHARE), count_tasks(job->count), update_task,
             &(shared_update){on.kernels->update, job});
}
