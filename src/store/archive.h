/* Model folders in zip and tar archives. Each is unpacked once, as archive_cache.h lays out. */
#ifndef THAW_STORE_ARCHIVE_H
#define THAW_STORE_ARCHIVE_H

#include "base/path.h"
#include "base/reporter.h"
#include "store/repository_lock.h"

/* If `path` is such an archive, replaces it with the folder that it unpacks to: under `root`, or
 * for NULL in the user's cache. That stays while `lock` is held; release it whatever the outcome.
 */
thaw_status archive_enter(path_buffer path, version_lock *lock, const char *root,
                          const reporter *to, thaw_error *err);

/* Gives the one archive in `folder`, or "" if there is none. Fails if there are several. */
thaw_status archive_find_in(path_buffer out, const char *folder, thaw_error *err);

#endif
