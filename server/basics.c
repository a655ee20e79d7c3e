#include "basics.h"

#include <malloc.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

thaw_status set_error(thaw_error *err, thaw_status status, const char *format, ...) {
    va_list values;
    va_start(values, format);
    vsnprintf(err->message, sizeof err->message, format, values);
    va_end(values);
    return err->status = status;
}

thaw_status set_memory_error(thaw_error *err) {
    return set_error(err, THAW_ERROR_MEMORY, "out of memory");
}

void log_entry(const server_options *options, const char *format, ...) {
    char message[4096];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    options->log(message);
}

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

void heap_configure(void) {
#ifdef __GLIBC__
    mallopt(M_ARENA_MAX, 2);
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
#endif
}

void heap_trim(void) {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

bool parse_version(int64_t *out, const char *text, size_t size) {
    int64_t number = 0;
    for (size_t i = 0; i < size; i++)
        if (text[i] < '0' || text[i] > '9' || __builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, text[i] - '0', &number))
            return false;
    if (size > 0)
        *out = number;
    return size > 0;
}

size_t split_version(int64_t *version, const char *text) {
    const char *sign = strrchr(text, '@');
    *version = NEWEST_VERSION;
    return sign && parse_version(version, sign + 1, strlen(sign + 1)) ? (size_t)(sign - text)
                                                                      : strlen(text);
}
