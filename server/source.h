/* What the command line asks to be served: one model, one model's versions, or a repository. */
#ifndef THAW_SERVER_SOURCE_H
#define THAW_SERVER_SOURCE_H

#include "server.h"

enum { NAME_BYTES = 256 };

typedef enum source_kind {
    SOURCE_MODEL,     /* Served as version 1. */
    SOURCE_VERSIONS,  /* A folder of numbered folders. */
    SOURCE_MEMBER,    /* NAME or NAME@VERSION in a repository. */
    SOURCE_REPOSITORY /* All of one. */
} source_kind;

typedef struct source {
    source_kind kind;
    const char *path;        /* NULL for the default repository. */
    char name[NAME_BYTES];   /* To serve it under, unless it is a whole repository. */
    char member[NAME_BYTES]; /* Its name in the repository. */
    int64_t member_version;
} source;

thaw_status source_identify(source *out, const server_options *options, thaw_error *err);

typedef void (*source_visitor)(void *context, const thaw_listing_entry *e);

/* Calls `visit` with each version that the source holds now; on failure, with none. The default
 * repository may be yet to be made, so unless `must_exist` it is empty while it is missing. */
thaw_status source_list(const source *s, bool must_exist, source_visitor visit, void *context,
                        thaw_error *err);

#endif
