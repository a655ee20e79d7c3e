/* One run of one command: what it was asked, and what it has opened. */
#ifndef THAW_CLI_JOB_H
#define THAW_CLI_JOB_H

#include "monitor.h"
#include "options.h"

/* Returns from the enclosing function if `call` fails. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        thaw_status tried_ = (call);                                                               \
        if (tried_ != THAW_OK)                                                                     \
            return tried_;                                                                         \
    } while (0)

typedef struct job {
    const arguments *args;
    thaw_model *model;
    thaw_session *session;
    thaw_trainer *trainer;
    monitor monitor;
    double started, open_seconds;
    thaw_error error;
} job;

/* The options as the command line gives them, for a command to adjust. */
thaw_open_options job_open_options(job *j);

/* `options` may be NULL, for job_open_options(). */
thaw_status job_open_model(job *j, const thaw_open_options *options);
thaw_status job_open_session(job *j, const thaw_open_options *options);

/* Sends what has been printed, and fails if any of it was lost. */
thaw_status job_flush(job *j);

/* Sets j->error, and returns `status`. The arguments may include the message so far. */
thaw_status job_fail(job *j, thaw_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

void job_print_stats(const job *j);
void job_close(job *j);

#endif
