/* A batch is whatever came while the one before it ran. So a lone request never waits for company,
 * and under load the model never waits for a batch to fill.
 *
 * Invariants:
 *  1. The lock guards the queue, the counts and each submitted task's state.
 *  2. A running task belongs to the worker, which frees it if it was abandoned meanwhile. In any
 *     other state it belongs to its request.
 */
#include "worker.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "messages.h"
#include "threads.h"

/* About two of the library's batches. More would gain no speed, and would delay the first rows. */
enum { BATCH_BYTES = 8192, BATCH_ROWS = 256 };

typedef enum { TASK_NEW, TASK_QUEUED, TASK_RUNNING, TASK_DONE } task_state;

typedef struct {
    thaw_predictions *predictions;
    atomic_size_t holders;
} shared_predictions;

struct task {
    TAILQ_ENTRY(task) link;
    worker *worker;
    task_state state;
    atomic_bool abandoned;
    pthread_cond_t done;

    thaw_text *texts; /* With their bytes after them; NULL in a task of tensors. */
    size_t text_count, text_bytes;
    char *signature_name;
    thaw_tensors *inputs;
    const char **output_names; /* With their bytes after them. */
    size_t output_count;

    thaw_error error;
    thaw_tensors *outputs;
    shared_predictions *shared;
    size_t first_row;
};

/* Tasks that go to the library in one call. */
typedef struct {
    task **tasks;
    size_t count;
} group;

struct worker {
    thaw_session *session;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t work_came;
    TAILQ_HEAD(, task) queue;
    size_t queue_limit;
    worker_counts counts;
    bool stopping;
    group running; /* Only the worker's thread uses it. */
};

static task *task_create(void) {
    task *t = calloc(1, sizeof *t);
    if (t)
        condition_init(&t->done);
    return t;
}

static void shared_release(shared_predictions *shared) {
    if (!shared || --shared->holders > 0)
        return;
    thaw_predictions_free(shared->predictions);
    free(shared);
}

static void task_free(task *t) {
    shared_release(t->shared);
    thaw_tensors_free(t->outputs);
    thaw_tensors_free(t->inputs);
    free(t->output_names);
    free(t->signature_name);
    free(t->texts);
    pthread_cond_destroy(&t->done);
    free(t);
}

static const char *copy_to(char **space, const char *bytes, size_t size) {
    const char *copy = memcpy(*space, bytes, size);
    *space += size;
    return copy;
}

task *task_of_texts(const thaw_text *texts, size_t count) {
    task *t = task_create();
    if (!t)
        return NULL;
    for (size_t i = 0; i < count; i++)
        t->text_bytes += texts[i].text_size + (texts[i].pair ? texts[i].pair_size : 0);
    t->text_count = count;
    t->texts = malloc(count * sizeof *texts + t->text_bytes + 1);
    if (!t->texts) {
        task_free(t);
        return NULL;
    }
    char *space = (char *)(t->texts + count);
    for (size_t i = 0; i < count; i++) {
        thaw_text text = texts[i];
        text.text = copy_to(&space, text.text, text.text_size);
        text.pair = text.pair ? copy_to(&space, text.pair, text.pair_size) : NULL;
        t->texts[i] = text;
    }
    return t;
}

static const char **copy_names(const char *const *names, size_t count) {
    size_t bytes = count * sizeof *names + 1;
    for (size_t i = 0; i < count; i++)
        bytes += strlen(names[i]) + 1;
    const char **copy = malloc(bytes);
    if (!copy)
        return NULL;
    char *space = (char *)(copy + count);
    for (size_t i = 0; i < count; i++)
        copy[i] = copy_to(&space, names[i], strlen(names[i]) + 1);
    return copy;
}

task *task_of_tensors(const char *signature_name, thaw_tensors *inputs, const char *const *outputs,
                      size_t output_count) {
    task *t = task_create();
    if (!t) {
        thaw_tensors_free(inputs);
        return NULL;
    }
    t->inputs = inputs;
    t->output_count = output_count;
    t->output_names = copy_names(outputs, output_count);
    t->signature_name = signature_name ? strdup(signature_name) : NULL;
    if (t->output_names && (t->signature_name || !signature_name))
        return t;
    task_free(t);
    return NULL;
}

static void unqueue(worker *w, task *t) {
    TAILQ_REMOVE(&w->queue, t, link);
    w->counts.waiting--;
}

bool task_submit(task *t, worker *w) {
    pthread_mutex_lock(&w->lock);
    bool fits = w->counts.waiting < w->queue_limit;
    if (fits) {
        t->worker = w;
        t->state = TASK_QUEUED;
        TAILQ_INSERT_TAIL(&w->queue, t, link);
        w->counts.waiting++;
        pthread_cond_signal(&w->work_came);
    }
    pthread_mutex_unlock(&w->lock);
    return fits;
}

bool task_wait(task *t, double deadline) {
    pthread_mutex_lock(&t->worker->lock);
    while (t->state != TASK_DONE && seconds_now() < deadline)
        condition_wait_until(&t->done, &t->worker->lock, deadline);
    bool done = t->state == TASK_DONE;
    pthread_mutex_unlock(&t->worker->lock);
    return done;
}

task_result task_get_result(const task *t) {
    return (task_result){t->error.status == THAW_OK ? NULL : &t->error, t->outputs,
                         t->shared ? t->shared->predictions : NULL, t->first_row};
}

void task_release(task *t) {
    worker *w = t->worker;
    bool running = false;
    if (w) {
        pthread_mutex_lock(&w->lock);
        if (t->state == TASK_QUEUED)
            unqueue(w, t);
        running = t->state == TASK_RUNNING;
        t->abandoned = true;
        pthread_mutex_unlock(&w->lock);
    }
    if (!running)
        task_free(t);
}

bool worker_is_cancelled(const worker *w) {
    const group *running = &w->running;
    for (size_t i = 0; i < running->count; i++)
        if (!running->tasks[i]->abandoned)
            return false;
    return running->count > 0;
}

static void finish(worker *w, group g) {
    pthread_mutex_lock(&w->lock);
    w->counts.batches += g.tasks[0]->shared != NULL;
    size_t unwanted = 0;
    for (size_t i = 0; i < g.count; i++) {
        task *t = g.tasks[i];
        w->counts.texts += t->shared ? t->text_count : 0;
        t->state = TASK_DONE;
        pthread_cond_signal(&t->done);
        if (t->abandoned)
            g.tasks[unwanted++] = t;
    }
    pthread_mutex_unlock(&w->lock);
    for (size_t i = 0; i < unwanted; i++)
        task_free(g.tasks[i]);
}

/* A failure is left in the first task. */
static bool predict_together(worker *w, group g) {
    task *first = g.tasks[0];
    thaw_text joined[BATCH_ROWS];
    size_t rows = 0;
    for (size_t i = 0; i < g.count; i++) {
        task *t = g.tasks[i];
        if (g.count > 1)
            memcpy(joined + rows, t->texts, t->text_count * sizeof *joined);
        t->first_row = rows;
        rows += t->text_count;
    }
    shared_predictions *shared = calloc(1, sizeof *shared);
    first->error.status =
        shared ? thaw_session_predict(&shared->predictions, w->session,
                                      g.count > 1 ? joined : first->texts, rows, &first->error)
               : set_memory_error(&first->error);
    if (!shared || first->error.status != THAW_OK) {
        free(shared);
        return false;
    }
    shared->holders = g.count;
    for (size_t i = 0; i < g.count; i++)
        g.tasks[i]->shared = shared;
    return true;
}

static bool run_tensors(worker *w, task *t) {
    t->error.status =
        thaw_session_run_signature(&t->outputs, w->session, t->signature_name, t->inputs,
                                   t->output_names, t->output_count, &t->error);
    return t->error.status == THAW_OK;
}

/* A failure is narrowed down by halves, until it is one request's own. */
static void work_on(worker *w, group g) {
    w->running = g;
    bool settled = worker_is_cancelled(w) ||
                   (g.tasks[0]->texts ? predict_together(w, g) : run_tensors(w, g.tasks[0]));
    if (settled || g.count == 1) {
        w->running = (group){0};
        finish(w, g);
        return;
    }
    size_t half = g.count / 2;
    work_on(w, (group){g.tasks, half});
    work_on(w, (group){g.tasks + half, g.count - half});
}

/* The oldest task, and after one of texts, those next in line that fit beside it. */
static size_t take_batch(task **out, worker *w) {
    size_t count = 0, rows = 0, bytes = 0;
    for (task *t; count < BATCH_ROWS && (t = TAILQ_FIRST(&w->queue));) {
        rows += t->text_count;
        bytes += t->text_bytes;
        if (count > 0 && (!out[0]->texts || !t->texts || rows > BATCH_ROWS || bytes > BATCH_BYTES))
            break;
        unqueue(w, t);
        t->state = TASK_RUNNING;
        out[count++] = t;
    }
    return count;
}

static void *work(void *context) {
    worker *w = context;
    for (task *batch[BATCH_ROWS];;) {
        pthread_mutex_lock(&w->lock);
        while (TAILQ_EMPTY(&w->queue) && !w->stopping)
            pthread_cond_wait(&w->work_came, &w->lock);
        size_t count = take_batch(batch, w);
        pthread_mutex_unlock(&w->lock);
        if (count == 0)
            return NULL;
        work_on(w, (group){batch, count});
    }
}

static void worker_free(worker *w) {
    pthread_cond_destroy(&w->work_came);
    pthread_mutex_destroy(&w->lock);
    free(w);
}

thaw_status worker_start(worker **out, thaw_session *session, size_t queue_limit, thaw_error *err) {
    worker *w = calloc(1, sizeof *w);
    if (!w)
        return set_memory_error(err);
    w->session = session;
    w->queue_limit = queue_limit;
    TAILQ_INIT(&w->queue);
    pthread_mutex_init(&w->lock, NULL);
    condition_init(&w->work_came);
    if (thread_start(&w->thread, work, w, err) != THAW_OK) {
        worker_free(w);
        return err->status;
    }
    *out = w;
    return THAW_OK;
}

void worker_stop(worker *w) {
    if (!w)
        return;
    pthread_mutex_lock(&w->lock);
    w->stopping = true;
    pthread_cond_signal(&w->work_came);
    pthread_mutex_unlock(&w->lock);
    pthread_join(w->thread, NULL);
    worker_free(w);
}

worker_counts worker_count(worker *w) {
    pthread_mutex_lock(&w->lock);
    worker_counts counts = w->counts;
    pthread_mutex_unlock(&w->lock);
    return counts;
}
