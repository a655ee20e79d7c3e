/* Which versions there are, and which are loaded. A thread keeps that in step with the files.
 * Requests only ever look names up here, so no name of theirs becomes a path. */
#ifndef THAW_SERVER_CATALOG_H
#define THAW_SERVER_CATALOG_H

#include "models.h"

typedef struct catalog catalog;

/* Returns once the newest working version of each model is loaded. Unless a whole repository is
 * served, it fails if there are versions and none works. */
thaw_status catalog_start(catalog **out, const server_options *options, thaw_error *err);
void catalog_stop(catalog *c);

typedef enum lookup {
    LOOKUP_FOUND,
    LOOKUP_NO_MODEL,
    LOOKUP_NO_VERSION,
    LOOKUP_BROKEN,
    LOOKUP_LOADING
} lookup;

/* Gives the caller a hold on that version, or on the newest that works for NEWEST_VERSION. Has it
 * loaded if need be, and waits for that until the deadline. `why` tells how it is broken. */
lookup catalog_acquire(served_version **out, catalog *c, const char *name, int64_t number,
                       double deadline, thaw_error *why);

typedef struct catalog_row {
    version_status status;
    served_version *loaded; /* Or NULL. */
} catalog_row;

/* The versions that are loaded, loading or broken, in the order of a status_list. */
typedef struct catalog_view {
    size_t count;
    catalog_row rows[];
} catalog_view;

/* Returns NULL if memory runs out. The view holds its loaded versions. */
catalog_view *catalog_look(catalog *c);
void catalog_view_free(catalog_view *view);

#endif
