/* The process's one thread pool. */
#ifndef THAW_BASE_POOL_H
#define THAW_BASE_POOL_H

#include "base/error.h"

enum { POOL_MAX_THREADS = 256 };

/* `seat` is below the job's `threads`, and no two of its tasks run in one seat at once, so it can
 * index scratch memory. */
typedef void (*pool_task)(void *context, size_t index, int seat);

/* Runs tasks 0 to `count` - 1, handed out in order, on at most `threads` threads, and returns when
 * all are done. The caller works too, so this cannot fail: with no free worker it does them all.
 * Task 0 is always its own, so that one may use the callbacks of the library's caller.
 * Any number of threads may call at once. Tasks run with denormals flushed to zero. */
void pool_run(int threads, size_t count, pool_task task, void *context);

typedef thaw_status (*pool_fallible_task)(void *context, size_t index, thaw_error *err);

/* The same for tasks that can fail. The first failure is the result, and no task starts after it.
 */
thaw_status pool_try(int threads, size_t count, pool_fallible_task task, void *context,
                     thaw_error *err);

#endif
