/* Telling whether a model's files have changed, without reading them. */
#ifndef THAW_SERVER_STAMP_H
#define THAW_SERVER_STAMP_H

#include <stdbool.h>
#include <stdint.h>

typedef struct stamp {
    uint64_t files;    /* Changes when one is added, removed or replaced. */
    uint64_t contents; /* Changes when one is written to. */
} stamp;

/* Of a file, or of those in a folder. All paths that lead nowhere have the same stamp. */
stamp stamp_take(const char *path);

bool stamps_equal(stamp a, stamp b);

#endif
