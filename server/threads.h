/* Starting threads, and waiting until a deadline. */
#ifndef THAW_SERVER_THREADS_H
#define THAW_SERVER_THREADS_H

#include <pthread.h>
#include <thaw/common.h>

/* On a clock that is never set. */
double seconds_now(void);

/* A condition that waits by that clock. */
void condition_init(pthread_cond_t *condition);
void condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, double deadline);

thaw_status thread_start(pthread_t *out, void *(*run)(void *), void *context, thaw_error *err);

/* Enough to open and run a model, whatever the C library's default. */
enum { THREAD_STACK_BYTES = 4 << 20 };

#endif
