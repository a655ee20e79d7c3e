/* Reporting failures. Every `err` may be NULL. */
#ifndef THAW_BASE_ERROR_H
#define THAW_BASE_ERROR_H

#include <thaw/common.h>

#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* Returns from the enclosing function if `call` fails. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        thaw_status tried_ = (call);                                                               \
        if (tried_ != THAW_OK)                                                                     \
            return tried_;                                                                         \
    } while (0)

/* `return FAIL(err, THAW_ERROR_DATA, "...", ...)`. A macro, so that analysers see the status. */
#define FAIL(err, status, ...) (error_set((err), (status), __VA_ARGS__), (thaw_status)(status))
#define FAIL_MEMORY(err) FAIL((err), THAW_ERROR_MEMORY, "out of memory")

/* Reports errno after "`message`: ", as THAW_ERROR_NOT_FOUND or THAW_ERROR_IO. */
#define FAIL_ERRNO(err, ...)                                                                       \
    ((thaw_status)(error_set_errno((err), __VA_ARGS__) ? THAW_ERROR_NOT_FOUND : THAW_ERROR_IO))

void error_set(thaw_error *err, thaw_status status, const char *format, ...) PRINTF_LIKE(3, 4);

/* Returns whether errno says that the file is not there. */
bool error_set_errno(thaw_error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Puts "`place`: " before the message. */
void error_prefix(thaw_error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Adds to the end of the message, as far as there is room. */
void error_append(thaw_error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Passes `status` on, naming `place` in the message if it is a failure. */
static inline thaw_status error_at(thaw_status status, thaw_error *err, const char *place) {
    if (status != THAW_OK)
        error_prefix(err, "%s", place);
    return status;
}

/* Passes `status` on, as `to` if it is `from`: a lower layer cannot know whose fault a misfit is.
 */
static inline thaw_status error_blame(thaw_status status, thaw_status from, thaw_status to,
                                      thaw_error *err) {
    if (status == from && err)
        err->status = to;
    return status == from ? to : status;
}

#endif
