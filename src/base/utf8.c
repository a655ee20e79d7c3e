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
    for (size_t length; at < size; at += length) {
        length = 1;
        if ((text[at] & 0x80) && utf8_decode(text + at, size - at, &length) < 0)
            break;
    }
    return at;
}

size_t utf8_count(const char *text, size_t size) {
    size_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += (text[i] & 0xc0) != 0x80;
    return count;
}

int32_t utf8_lower(int32_t point) {
    return point < 0 ? point : utf8proc_tolower(point);
}

/* A byte that starts no character comes after all characters. */
static int32_t take_lower(const char **text) {
    size_t length;
    int32_t point = utf8_decode(*text, strnlen(*text, 3) + 1, &length);
    point = point < 0 ? 0x110000 + (unsigned char)**text : utf8_lower(point);
    *text += length;
    return point;
}

int utf8_casecmp(const char *a, const char *b) {
    for (;;) {
        int32_t x = take_lower(&a), y = take_lower(&b);
        if (x != y || x == 0)
            return x - y;
    }
}

size_t utf8_bom_size(const char *text, size_t size) {
    return size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}
