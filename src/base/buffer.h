/* Bytes that grow, always followed by a NUL. A zeroed buffer is empty. A failure to grow sticks,
 * so a run of appends needs one check, at the end. */
#ifndef THAW_BASE_BUFFER_H
#define THAW_BASE_BUFFER_H

#include "base/error.h"

typedef struct buffer {
    char *data;
    size_t size, capacity;
    bool failed;
} buffer;

/* Adds `size` uninitialised bytes and returns them, or NULL. */
char *buffer_extend(buffer *b, size_t size);
void buffer_append(buffer *b, const void *data, size_t size);
void buffer_puts(buffer *b, const char *text);
void buffer_printf(buffer *b, const char *format, ...) PRINTF_LIKE(2, 3);

/* Hands the bytes over as a string to free(), and leaves the buffer empty, also on failure. */
thaw_status buffer_finish(char **out, buffer *b, thaw_error *err);
void buffer_free(buffer *b);

#endif
