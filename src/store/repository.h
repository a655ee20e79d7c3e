/* Reading a repository: where it is, how its models are named, and what it holds. */
#ifndef THAW_STORE_REPOSITORY_H
#define THAW_STORE_REPOSITORY_H

#include <thaw/repository.h>

#include "base/arena.h"
#include "base/path.h"
#include "base/vec.h"

enum { NO_VERSION = -1, LONGEST_MODEL_NAME = 128 };

typedef struct repository_name {
    char model[LONGEST_MODEL_NAME + 1]; /* Safe as one part of a path. */
    int64_t version;                    /* Or NO_VERSION. */
} repository_name;

/* Parses NAME or NAME@VERSION. */
thaw_status repository_name_parse(repository_name *out, const char *text, thaw_error *err);

/* The number that a folder's name spells, or NO_VERSION. */
int64_t repository_version_of(const char *text);

/* The folder `given`, or the default one if that is NULL. It need not exist. */
thaw_status repository_locate(path_buffer out, const char *given, thaw_error *err);

/* A zeroed one is empty. */
struct thaw_listing {
    const char *folder;
    VEC(thaw_listing_entry) entries;
    arena memory;
};

/* These fill an empty listing, which the caller clears whatever the outcome. */
thaw_status repository_list(thaw_listing *into, const char *given, thaw_error *err);
thaw_status repository_list_versions(thaw_listing *into, const char *base_path, thaw_error *err);
void listing_clear(thaw_listing *l);

/* Gives the folder of the named version, or of the highest. THAW_ERROR_NOT_FOUND says what the
 * repository has instead. */
thaw_status repository_find(path_buffer out, const char *given, const repository_name *name,
                            thaw_error *err);

#endif
