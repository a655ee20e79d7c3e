/* Reading JSON through json-c, and writing it straight to a buffer. */
#ifndef THAW_BASE_JSON_H
#define THAW_BASE_JSON_H

#include <json.h>

#include "base/buffer.h"

enum { MAX_JSON_SIZE = 1 << 30 };

/* Parses one value, after any byte order mark; NaN and Infinity are taken. A fault is reported as
 * `blame`. `*out` is NULL for `null`; release it with json_object_put(). */
thaw_status json_parse(json_object **out, const char *text, size_t size, thaw_status blame,
                       thaw_error *err);

/* The same for a file, which must be UTF-8, and which an error names. */
thaw_status json_read_file(json_object **out, const char *path, thaw_status blame, thaw_error *err);

/* The member, if `object` is an object that has one of that type; otherwise NULL. */
json_object *json_member(const json_object *object, const char *key, json_type type);

/* The member if it is a string, otherwise NULL. */
const char *json_text(const json_object *object, const char *key);

/* The member if it is true or false, otherwise `fallback`. */
bool json_flag(const json_object *object, const char *key, bool fallback);

/* The length of an array; 0 for anything else. */
size_t json_length(const json_object *array);

/* Writes a quoted string. Bytes that are not UTF-8 become U+FFFD. */
void json_put_string(buffer *out, const char *text, size_t size);
void json_put_text(buffer *out, const char *text);

/* Write a number that reads back the same, whatever the locale, always with a point or an
 * exponent; or NaN, Infinity or -Infinity. */
void json_put_float(buffer *out, float number);
void json_put_double(buffer *out, double number);

#endif
