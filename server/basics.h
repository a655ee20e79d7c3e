/* Errors, the log, and time. */
#ifndef THAW_SERVER_BASICS_H
#define THAW_SERVER_BASICS_H

#include <pthread.h>

#include "server.h"

/* Sets `err`, and returns `status`. */
thaw_status set_error(thaw_error *err, thaw_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
thaw_status set_memory_error(thaw_error *err);

void log_entry(const server_options *options, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* On a clock that is never set. */
double seconds_now(void);

/* A condition that waits by that clock. */
void condition_init(pthread_cond_t *condition);
void condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, double deadline);

thaw_status thread_start(pthread_t *out, void *(*run)(void *), void *context, thaw_error *err);

/* Keep the resident size near what is in use. Left alone, glibc gives threads many heaps, each of
 * which stays as large as it ever was. Other C libraries need neither. */
void heap_configure(void);
void heap_trim(void);

/* Enough to open and run a model, whatever the C library's default. */
enum { THREAD_STACK_BYTES = 4 << 20 };

/* A version's number: `size` digits, and nothing else. */
bool parse_version(int64_t *out, const char *text, size_t size);

enum { NEWEST_VERSION = -1 };

/* Gives the size of the NAME in `NAME` or `NAME@VERSION`, and the version or NEWEST_VERSION. */
size_t split_version(int64_t *version, const char *text);

#endif
