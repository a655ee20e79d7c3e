/* Writing JSON values. */
#ifndef THAW_SERVER_JSON_TEXT_H
#define THAW_SERVER_JSON_TEXT_H

#include <stdio.h>

/* Write a quoted string. Bytes that are not UTF-8 become U+FFFD. */
void json_write_string(FILE *to, const char *bytes, size_t size);
void json_write_text(FILE *to, const char *text);

/* Writes a number that reads back the same, with a point or an exponent; or a bare NaN, Infinity or
 * -Infinity. */
void json_write_float(FILE *to, float number);

#endif
