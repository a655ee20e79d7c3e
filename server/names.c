#include "names.h"

#include <string.h>

bool parse_version(int64_t *out, const char *text, size_t size) {
    int64_t number = 0;
    for (size_t i = 0; i < size; i++)
        if (text[i] < '0' || text[i] > '9' || __builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, text[i] - '0', &number))
            return false;
    if (size > 0)
        *out = number;
    return size > 0;
}

size_t split_version(int64_t *version, const char *text) {
    const char *sign = strrchr(text, '@');
    *version = NEWEST_VERSION;
    return sign && parse_version(version, sign + 1, strlen(sign + 1)) ? (size_t)(sign - text)
                                                                      : strlen(text);
}
