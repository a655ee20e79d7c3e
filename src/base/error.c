#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "base/c_locale.h"
#include "base/shortage.h"

static void append(thaw_error *err, const char *format, va_list arguments) {
    size_t used = strlen(err->message);
    size_t room = sizeof err->message - used;
    if (c_vsnprintf(err->message + used, room, format, arguments) < (int)room)
        return;
    /* Too long: end on a whole character, and show that something is missing. */
    size_t end = sizeof err->message - sizeof "...";
    while (end > 0 && (err->message[end] & 0xc0) == 0x80)
        end--;
    memcpy(err->message + end, "...", sizeof "...");
}

static void restart(thaw_error *err, thaw_status status, const char *format, va_list arguments) {
    err->status = status;
    err->message[0] = '\0';
    append(err, format, arguments);
}

void error_set(thaw_error *err, thaw_status status, const char *format, ...) {
    bool is_shortage = status == THAW_ERROR_MEMORY;
    if (!err && !is_shortage)
        return;
    thaw_error unheard;
    err = err ? err : &unheard;
    va_list arguments;
    va_start(arguments, format);
    restart(err, status, format, arguments);
    va_end(arguments);
    if (is_shortage)
        shortage_note(err);
}

bool error_set_errno(thaw_error *err, const char *format, ...) {
    int code = errno;
    bool missing = code == ENOENT;
    if (!err && !shortage_is_errno(code))
        return missing;
    thaw_error unheard;
    err = err ? err : &unheard;
    va_list arguments;
    va_start(arguments, format);
    restart(err, missing ? THAW_ERROR_NOT_FOUND : THAW_ERROR_IO, format, arguments);
    va_end(arguments);
    char reason[128] = "unknown error";
    locale_t before = c_locale_enter();
    strerror_r(code, reason, sizeof reason);
    c_locale_leave(before);
    error_append(err, ": %s", reason);
    if (code == ENOMEM)
        shortage_note_memory();
    else if (shortage_is_errno(code))
        shortage_note(err);
    errno = code;
    return missing;
}

void error_prefix(thaw_error *err, const char *format, ...) {
    if (!err)
        return;
    thaw_error cause = *err;
    va_list arguments;
    va_start(arguments, format);
    restart(err, cause.status, format, arguments);
    va_end(arguments);
    error_append(err, ": %s", cause.message);
}

void error_append(thaw_error *err, const char *format, ...) {
    if (!err)
        return;
    va_list arguments;
    va_start(arguments, format);
    append(err, format, arguments);
    va_end(arguments);
}
