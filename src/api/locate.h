/* From the name of a model to its local files, which stay in place until they have been opened. */
#ifndef THAW_API_LOCATE_H
#define THAW_API_LOCATE_H

#include "store/repository_lock.h"
#include "store/store.h"

/* It starts as zeros. */
typedef struct location {
    path_buffer path;
    version_lock lock;
    version_lock copy, inner_copy; /* Of the archive that was named, and of one in its folder. */
} location;

/* As store_resolve(), and then into an archive, from a folder of versions to the highest, and from
 * a folder with an archive into that. Release `out` whatever the outcome. */
thaw_status locate(location *out, const char *name, const char *repository, store_need need,
                   const reporter *to, thaw_error *err);
void location_release(location *l);

#endif
