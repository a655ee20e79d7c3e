/* The C library's functions as they behave in the C locale, whichever one the host program has set.
 * In others, numbers get a decimal comma, and in Turkish "I" is not the capital of "i". */
#ifndef THAW_BASE_C_LOCALE_H
#define THAW_BASE_C_LOCALE_H

#include <locale.h>
#include <stdarg.h>

#include "base/error.h"

/* Puts this thread in the C locale, and returns the one to go back to. */
locale_t c_locale_enter(void);
void c_locale_leave(locale_t before);

int c_vsnprintf(char *out, size_t size, const char *format, va_list arguments) PRINTF_LIKE(3, 0);
int c_snprintf(char *out, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);

int ascii_casecmp(const char *a, const char *b);
int ascii_ncasecmp(const char *a, const char *b, size_t most);

/* fnmatch(), on bytes. */
bool glob_matches(const char *glob, const char *text);

#endif
