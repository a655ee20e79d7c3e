#include "base/reporter.h"

#include <stdarg.h>

#include "base/c_locale.h"

void report_notice(const reporter *to, const char *format, ...) {
    if (!to || !to->notice)
        return;
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    c_vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    to->notice(to->user, message);
}

bool report_progress(const reporter *to, const char *what, uint64_t done, uint64_t total) {
    return reporter_poll(to, NULL) == THAW_OK &&
           (!to || !to->progress || to->progress(to->user, what, done, total));
}

thaw_status reporter_poll(const reporter *to, thaw_error *err) {
    bool wanted = to && to->cancelled && to->cancelled(to->user);
    return wanted ? FAIL(err, THAW_ERROR_CANCELLED, "cancelled") : THAW_OK;
}
