#include "base/utf8.h"

#include <string.h>
#include <utf8proc.h>

#include "base/checked.h"

int32_t utf8_decode(const char *text, size_t size, size_t *length) {
    int32_t point;
    utf8proc_ssize_t taken =
        utf8proc_iterate((const uint8_t *)text, (utf8proc_ssize_t)size_min(size, 4), &point);
    *length = taken > 0 ? (size_t)taken : 1;
    return taken > 0 ? point : -1;
}

size_t utf8_valid_size(const char *text, size_t size) {
    size_t at = 0;
    for (size_t length; at < size && utf8_decode(text + at, size - at, &length) >= 0;)
        at += length;
    return at;
}

size_t utf8_count(const char *text, size_t size) {
    size_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += (text[i] & 0xc0) != 0x80;
    return count;
}

size_t utf8_bom_size(const char *text, size_t size) {
    return size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}
