#include "base/c_locale.h"

#include <fnmatch.h>
#include <stdio.h>

/* For "C", newlocale() gives a built-in object, so this neither allocates nor fails. */
locale_t c_locale_enter(void) {
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

void c_locale_leave(locale_t before) {
    locale_t own = uselocale(before);
    if (own != before)
        freelocale(own);
}

int c_vsnprintf(char *out, size_t size, const char *format, va_list arguments) {
    locale_t before = c_locale_enter();
    int length = vsnprintf(out, size, format, arguments);
    c_locale_leave(before);
    return length;
}

int c_snprintf(char *out, size_t size, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = c_vsnprintf(out, size, format, arguments);
    va_end(arguments);
    return length;
}

static int lower(char c) {
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : (unsigned char)c;
}

int ascii_ncasecmp(const char *a, const char *b, size_t most) {
    for (size_t i = 0; i < most; i++)
        if (lower(a[i]) != lower(b[i]) || !a[i])
            return lower(a[i]) - lower(b[i]);
    return 0;
}

int ascii_casecmp(const char *a, const char *b) {
    return ascii_ncasecmp(a, b, SIZE_MAX);
}

bool glob_matches(const char *glob, const char *text) {
    locale_t before = c_locale_enter();
    bool matches = fnmatch(glob, text, 0) == 0;
    c_locale_leave(before);
    return matches;
}
