/* How a request or the command line spells a model and its version. */
#ifndef THAW_SERVER_NAMES_H
#define THAW_SERVER_NAMES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A version's number: `size` digits, and nothing else. */
bool parse_version(int64_t *out, const char *text, size_t size);

enum { NEWEST_VERSION = -1 };

/* Gives the size of the NAME in `NAME` or `NAME@VERSION`, and the version or NEWEST_VERSION. */
size_t split_version(int64_t *version, const char *text);

#endif
