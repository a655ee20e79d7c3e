/* Errors, and the log. */
#ifndef THAW_SERVER_MESSAGES_H
#define THAW_SERVER_MESSAGES_H

#include "server.h"

/* Sets `err`, and returns `status`. */
thaw_status set_error(thaw_error *err, thaw_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
thaw_status set_memory_error(thaw_error *err);

void log_entry(const server_options *options, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
