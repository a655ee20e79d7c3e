/* Unpacked copies of archives, which processes share:
 *
 *   ROOT/KEY/files        the archive's files. KEY stands for its path and its state
 *   ROOT/KEY/partial      the same, while they are written or removed
 *   ROOT/KEY/source.lock  the archive's path
 *
 * Readers share a lock on the last while they open the files. Whoever writes or removes a copy has
 * it alone. */
#ifndef THAW_STORE_ARCHIVE_CACHE_H
#define THAW_STORE_ARCHIVE_CACHE_H

#include "store/repository_lock.h"
#include "store/unpack.h"

typedef struct packed_folder {
    const char *path;
    thaw_status (*unpack)(unpacking *u, const char *path, thaw_error *err);
    const reporter *reporter;
} packed_folder;

/* Gives the folder of the archive's copy, unpacking it if there is none; it stays while `lock` is
 * held. With a NULL `root` that is in the user's cache, where each new copy clears those whose
 * archives have gone or changed. */
thaw_status archive_cache_get(path_buffer out, version_lock *lock, const packed_folder *archive,
                              const char *root, thaw_error *err);

#endif
