/* The names of a model's classes or tags, by index. */
#ifndef THAW_TEXT_LABELS_H
#define THAW_TEXT_LABELS_H

#include "base/arena.h"

typedef struct label_list {
    const char **names;
    size_t count;
} label_list;

/* False for none, and for LABEL_0 and on, which `transformers` makes up. */
bool labels_are_named(const label_list *labels);

/* Reads a file with one label a line, or another form that docs/text.md lists, into `memory`. */
thaw_status labels_load(label_list *out, arena *memory, const char *path, const char *encoding,
                        thaw_error *err);

#endif
