/* Training's progress on standard error: a line for each epoch, and on a terminal a bar too. */
#ifndef THAW_CLI_PROGRESS_H
#define THAW_CLI_PROGRESS_H

#include "monitor.h"

/* Sums over the steps that this process has taken. It starts as zeros. */
typedef struct progress {
    uint64_t steps, examples;
    double seconds;
} progress;

void progress_show(progress *p, monitor *m, const thaw_fit_event *event);

#endif
