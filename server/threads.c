#include "threads.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "messages.h"

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void condition_init(pthread_cond_t *condition) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

void condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, double deadline) {
    double whole, part = modf(fmin(deadline, INT32_MAX), &whole);
    pthread_cond_timedwait(condition, lock, &(struct timespec){(time_t)whole, (long)(part * 1e9)});
}

thaw_status thread_start(pthread_t *out, void *(*run)(void *), void *context, thaw_error *err) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    int fault = pthread_create(out, &attributes, run, context);
    pthread_attr_destroy(&attributes);
    return fault ? set_error(err, THAW_ERROR_MEMORY, "cannot start a thread: %s", strerror(fault))
                 : THAW_OK;
}
