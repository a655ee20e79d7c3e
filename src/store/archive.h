/* Model folders in zip and tar archives. Each is unpacked once, into the user's cache:
 *
 *   thaw/archives/NAME/STAMP     the files. NAME stands for the archive's path, STAMP for its state
 *   thaw/archives/NAME/partial   the same, while they are written
 *   thaw/archives/NAME.lock      held with flock() meanwhile */
#ifndef THAW_STORE_ARCHIVE_H
#define THAW_STORE_ARCHIVE_H

#include "base/path.h"
#include "base/reporter.h"

/* Gives the folder that the file at `path` unpacks to, or `path` if it is no such archive. */
thaw_status archive_resolve(path_buffer out, const char *path, const reporter *to, thaw_error *err);

/* The same, with `root` in the place of the cache's thaw/archives. */
thaw_status archive_resolve_under(path_buffer out, const char *path, const char *root,
                                  const reporter *to, thaw_error *err);

/* Gives the one archive in `folder`, or "" if there is none. Fails if there are several. */
thaw_status archive_find_in(path_buffer out, const char *folder, thaw_error *err);

#endif
