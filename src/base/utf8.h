/* UTF-8, through utf8proc. */
#ifndef THAW_BASE_UTF8_H
#define THAW_BASE_UTF8_H

#include <stddef.h>
#include <stdint.h>

/* The code point that starts `text`, and its length; -1 and 1 for a byte that starts none. */
int32_t utf8_decode(const char *text, size_t size, size_t *length);

/* How many bytes from the start are valid: `size`, if all. */
size_t utf8_valid_size(const char *text, size_t size);

/* The code points in valid text. */
size_t utf8_count(const char *text, size_t size);

/* A code point's lower case. What is no code point stays as it is. */
int32_t utf8_lower(int32_t point);

/* As strcmp() of the two in lower case, in any alphabet. */
int utf8_casecmp(const char *a, const char *b);

/* 3 if the text starts with a byte order mark, otherwise 0. */
size_t utf8_bom_size(const char *text, size_t size);

#endif
