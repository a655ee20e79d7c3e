/* How a reader never sees half of a version: it shares a lock on the version's folder while it
 * opens the files, and a remover needs that lock for itself. Open files outlive their names, so the
 * lock is not needed after that. On a file system without locks, nobody waits. */
#ifndef THAW_STORE_REPOSITORY_LOCK_H
#define THAW_STORE_REPOSITORY_LOCK_H

#include <stdbool.h>

/* A zeroed one holds nothing. */
typedef struct version_lock {
    bool is_held;
    int descriptor;
} version_lock;

typedef enum lock_purpose { LOCK_TO_READ, LOCK_TO_REMOVE } lock_purpose;

/* Waits for the lock. False, with nothing held, if the folder is gone by then. */
bool version_lock_take(version_lock *out, const char *folder, lock_purpose purpose);

/* The same for `path`, which is open as `descriptor`, with flock()'s `operation`. Takes over the
 * descriptor. Under LOCK_NB it is also false if the lock is not to be had. Sets errno to ENOENT. */
bool version_lock_adopt(version_lock *out, int descriptor, const char *path, int operation);

void version_lock_release(version_lock *lock);

#endif
