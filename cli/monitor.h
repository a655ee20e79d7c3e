/* What the library reports while it works, shown on standard error. A zeroed monitor is ready. */
#ifndef THAW_CLI_MONITOR_H
#define THAW_CLI_MONITOR_H

#include <thaw/thaw.h>

enum { NOTICE_KINDS = 64 };

/* Notices that differ only in their numbers. */
typedef struct notice_kind {
    char *last; /* The latest of them that was shown. */
    uint64_t count;
} notice_kind;

typedef struct monitor {
    notice_kind kinds[NOTICE_KINDS];
    size_t kind_count;
    const char *about; /* The rows in hand, for notices to name; or NULL. */
    char *download;    /* The name of the one in progress. */
    double drawn_at;
    char *first_non_finite;
} monitor;

/* The library's callbacks; `user` is the monitor. */
void monitor_notice(void *user, const char *message);
bool monitor_progress(void *user, const char *what, uint64_t done, uint64_t total);
void monitor_trace(void *user, const thaw_trace_event *event);

/* Whether to draw a bar now: on a terminal, and not too often. */
bool monitor_redraws(monitor *m);

/* Says how many notices were held back, and which op first gave NaN or infinity. */
void monitor_sum_up(const monitor *m);
void monitor_free(monitor *m);

double clock_seconds(void);

#endif
