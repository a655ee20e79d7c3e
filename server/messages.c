#include "messages.h"

#include <stdarg.h>
#include <stdio.h>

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
