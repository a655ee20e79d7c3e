/* Adding and removing versions, beside any other processes that do the same.
 *  1. A version comes and goes by one rename, so it is whole whenever it has a number. A rename
 *     onto a version that exists fails, which settles a race for a number.
 *  2. Before and after that it lies in a work folder, NAME/.work-XXXXXX/, and so on the same file
 *     system, wherever NAME is mounted.
 *  3. A work folder belongs to whoever has locked its file `lock`. One that nobody has was left by
 *     a process that died, and the next change to the repository clears it.
 *  4. Removing the highest version leaves the mark NAME/.removed-VERSION while there are others, so
 *     that the number is not given to another model. */
#ifndef THAW_STORE_REPOSITORY_CHANGE_H
#define THAW_STORE_REPOSITORY_CHANGE_H

#include "store/repository.h"

/* Writes a model into the empty `folder`. */
typedef thaw_status (*version_filler)(void *context, const char *folder, thaw_error *err);

/* Adds the version that `name` has, or else the next, and gives its number. `given` is as for
 * repository_locate(). */
thaw_status repository_add(int64_t *version, const char *given, const repository_name *name,
                           version_filler fill, void *context, thaw_error *err);

/* Removes the version that `name` has, or else all. */
thaw_status repository_remove(const char *given, const repository_name *name, thaw_error *err);

#endif
