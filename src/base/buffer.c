#include "base/buffer.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/c_locale.h"
#include "base/checked.h"
#include "base/vec.h"

char *buffer_extend(buffer *b, size_t size) {
    if (b->failed)
        return NULL;
    size_t wanted = size_add(size_add(b->size, size), 1);
    b->data = vec_grow(b->data, &b->capacity, wanted, 1);
    b->failed = !b->data || b->capacity < wanted;
    if (b->failed)
        return NULL;
    b->size += size;
    b->data[b->size] = '\0';
    return b->data + b->size - size;
}

void buffer_append(buffer *b, const void *data, size_t size) {
    char *end = buffer_extend(b, size);
    if (end && size > 0)
        memcpy(end, data, size);
}

void buffer_puts(buffer *b, const char *text) {
    buffer_append(b, text, strlen(text));
}

void buffer_printf(buffer *b, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = c_vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *end = buffer_extend(b, length < 0 ? SIZE_MAX : (size_t)length);
    if (!end)
        return;
    va_start(arguments, format);
    c_vsnprintf(end, (size_t)length + 1, format, arguments);
    va_end(arguments);
}

thaw_status buffer_finish(char **out, buffer *b, thaw_error *err) {
    *out = NULL;
    if (!buffer_extend(b, 0)) {
        buffer_free(b);
        return FAIL_MEMORY(err);
    }
    *out = b->data;
    *b = (buffer){0};
    return THAW_OK;
}

void buffer_free(buffer *b) {
    free(b->data);
    *b = (buffer){0};
}
