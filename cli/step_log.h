/* The file of `train --log`: a line of JSON for each step, written as soon as the step is done. */
#ifndef THAW_CLI_STEP_LOG_H
#define THAW_CLI_STEP_LOG_H

#include <stdio.h>

#include <thaw/thaw.h>

/* Set the path. Nothing touches the file before the first step. */
typedef struct step_log {
    const char *path;
    FILE *stream;
} step_log;

/* Whether the file is such a log, or as much of one as a kill may leave. */
bool step_log_is_one(const char *path);

/* The first call drops what the file says of this step and later ones, so a resumed run logs each
 * step once. On failure, returns false with errno set. */
bool step_log_add(step_log *log, const thaw_fit_event *event);
void step_log_close(step_log *log);

#endif
