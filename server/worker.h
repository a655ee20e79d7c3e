/* The thread that runs one version of a model, and the queue in front of it. */
#ifndef THAW_SERVER_WORKER_H
#define THAW_SERVER_WORKER_H

#include "server.h"

typedef struct worker worker;

/* One request's work. It has its own copy of all that it reads, so the request can leave early. */
typedef struct task task;

/* The session is the worker's to use until it stops. `queue_limit` tasks may wait. */
thaw_status worker_start(worker **out, thaw_session *session, size_t queue_limit, thaw_error *err);

/* No task may be waiting. */
void worker_stop(worker *w);

/* For the session's `cancelled` callback: whether nobody wants the work in hand any more. */
bool worker_is_cancelled(const worker *w);

typedef struct worker_counts {
    size_t waiting;
    uint64_t batches, texts; /* That were answered. */
} worker_counts;

worker_counts worker_count(worker *w);

/* Both return NULL if memory runs out. The second takes over `inputs` even then. */
task *task_of_texts(const thaw_text *texts, size_t count);
task *task_of_tensors(const char *signature_name, thaw_tensors *inputs, const char *const *outputs,
                      size_t output_count);

/* Returns false if the queue is full. */
bool task_submit(task *t, worker *w);

/* Returns whether the task was done by the deadline. */
bool task_wait(task *t, double deadline);

typedef struct task_result {
    const thaw_error *error; /* NULL on success. */
    const thaw_tensors *outputs;
    const thaw_predictions *predictions;
    size_t first_row;
} task_result;

/* Of a task that is done; it lasts as long as the task. */
task_result task_get_result(const task *t);

/* Takes a task in any state. Work stops once no task is left that wants it. */
void task_release(task *t);

#endif
