/* The caller's callbacks, carried down to where there is something to say. Any may be NULL. */
#ifndef THAW_BASE_REPORTER_H
#define THAW_BASE_REPORTER_H

#include "base/error.h"

typedef struct reporter {
    thaw_notice_fn notice;
    thaw_progress_fn progress;
    void *user;
    thaw_cancelled_fn cancelled;
} reporter;

void report_notice(const reporter *to, const char *format, ...) PRINTF_LIKE(2, 3);

/* Returns false if the caller wants to cancel. */
bool report_progress(const reporter *to, const char *what, uint64_t done, uint64_t total);

/* THAW_ERROR_CANCELLED if the caller wants that. Only on the caller's own thread. */
thaw_status reporter_poll(const reporter *to, thaw_error *err);

#endif
