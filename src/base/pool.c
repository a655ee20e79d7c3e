/* Invariants:
 *  1. A job lives on its caller's stack. Workers enter it only while it is listed, under the lock;
 *     the caller unlists it and then waits for those inside to leave.
 *  2. The caller waits for tasks, never for workers to arrive, so a descheduled idle worker
 *     stalls nobody.
 *  3. Every wait spins for SPIN_SECONDS at most, and then sleeps.
 */
#include "base/pool.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "base/checked.h"
#include "base/system.h"

/* Longer than the usual gap between two ops, and than the cost of waking a thread. */
#define SPIN_SECONDS 100e-6

typedef struct job {
    pool_task task;
    void *context;
    size_t count;
    int seats, seats_taken;
    atomic_size_t next_task;
    atomic_int inside;
    struct job *next;
} job;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t work_came, worker_left;
    job *jobs;
    int workers;
    atomic_int free_seats; /* Over all listed jobs. */
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER,
          .work_came = PTHREAD_COND_INITIALIZER,
          .worker_left = PTHREAD_COND_INITIALIZER};

/* The lock is held for nanoseconds, and sleeping on it costs microseconds. */
static void lock(void) {
    for (int turn = 0; turn < 100; turn++) {
        if (pthread_mutex_trylock(&pool.lock) == 0)
            return;
        system_pause();
    }
    pthread_mutex_lock(&pool.lock);
}

static void unlock(void) {
    pthread_mutex_unlock(&pool.lock);
}

static void spin_while(const atomic_int *number, bool is_zero) {
    double deadline = system_seconds() + SPIN_SECONDS;
    while ((*number == 0) == is_zero && system_seconds() < deadline)
        system_pause();
}

static void do_tasks(job *j, size_t first, int seat) {
    uint64_t mode = system_flush_denormals();
    for (size_t index = first; index < j->count; index = atomic_fetch_add(&j->next_task, 1))
        j->task(j->context, index, seat);
    system_restore_float_mode(mode);
}

static job *enter_job(int *seat) {
    spin_while(&pool.free_seats, true);
    lock();
    while (pool.free_seats == 0)
        pthread_cond_wait(&pool.work_came, &pool.lock);
    job *j = pool.jobs;
    while (j->seats_taken == j->seats)
        j = j->next;
    *seat = j->seats_taken++;
    j->inside++;
    pool.free_seats--;
    unlock();
    return j;
}

static void *work(void *unused) {
    for (;;) {
        int seat;
        job *j = enter_job(&seat);
        do_tasks(j, atomic_fetch_add(&j->next_task, 1), seat);
        lock();
        if (--j->inside == 0)
            pthread_cond_broadcast(&pool.worker_left);
        unlock();
    }
    return unused;
}

/* A child of fork() has none of the threads. */
static void forget_workers(void) {
    pthread_cond_init(&pool.work_came, NULL);
    pthread_cond_init(&pool.worker_left, NULL);
    pool.jobs = NULL;
    pool.workers = 0;
    pool.free_seats = 0;
    unlock();
}

static void watch_forks(void) {
    pthread_atfork(lock, unlock, forget_workers);
}

/* Workers block all signals, which are the host program's business. */
static void hire(int wanted) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (pthread_t thread; pool.workers < wanted; pool.workers++) {
        if (pthread_create(&thread, NULL, work, NULL) != 0)
            break;
        pthread_detach(thread);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void list_job(job *j) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    lock();
    if (pool.workers < j->seats - 1)
        hire(j->seats - 1);
    j->next = pool.jobs;
    pool.jobs = j;
    pool.free_seats += j->seats - 1;
    for (int seat = 1; seat < j->seats; seat++)
        pthread_cond_signal(&pool.work_came);
    unlock();
}

static void finish_job(job *j) {
    lock();
    job **link = &pool.jobs;
    while (*link != j)
        link = &(*link)->next;
    *link = j->next;
    pool.free_seats -= j->seats - j->seats_taken;
    unlock();

    spin_while(&j->inside, false);
    if (j->inside == 0)
        return;
    lock();
    while (j->inside > 0)
        pthread_cond_wait(&pool.worker_left, &pool.lock);
    unlock();
}

void pool_run(int threads, size_t count, pool_task task, void *context) {
    int seats = threads < 1 ? 1 : (int)size_min(size_min((size_t)threads, count), POOL_MAX_THREADS);
    job j = {.task = task,
             .context = context,
             .count = count,
             .seats = seats,
             .seats_taken = 1,
             .next_task = 1};
    if (seats > 1)
        list_job(&j);
    do_tasks(&j, 0, 0);
    if (seats > 1)
        finish_job(&j);
}

typedef struct attempt {
    pool_fallible_task task;
    void *context;
    atomic_int status;
    thaw_error *err;
} attempt;

static void try_task(void *context, size_t index, int seat) {
    (void)seat;
    attempt *a = context;
    if (a->status != THAW_OK)
        return;
    thaw_error own;
    thaw_status status = a->task(a->context, index, &own);
    int none = THAW_OK;
    if (status != THAW_OK && atomic_compare_exchange_strong(&a->status, &none, (int)status) &&
        a->err)
        *a->err = own;
}

thaw_status pool_try(int threads, size_t count, pool_fallible_task task, void *context,
                     thaw_error *err) {
    attempt a = {task, context, THAW_OK, err};
    pool_run(threads, count, try_task, &a);
    return (thaw_status)a.status;
}
