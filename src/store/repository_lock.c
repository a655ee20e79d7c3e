#include "store/repository_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

bool version_lock_take(version_lock *out, const char *folder, lock_purpose purpose) {
    out->descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    out->is_held = out->descriptor >= 0;
    if (!out->is_held)
        return errno != ENOENT;
    while (flock(out->descriptor, purpose == LOCK_TO_READ ? LOCK_SH : LOCK_EX) != 0 &&
           errno == EINTR)
        continue;
    struct stat held, named;
    if (fstat(out->descriptor, &held) == 0 && stat(folder, &named) == 0 &&
        held.st_dev == named.st_dev && held.st_ino == named.st_ino)
        return true;
    version_lock_release(out);
    return false;
}

/* Closing is not enough: a child that was forked meanwhile would keep the lock. */
void version_lock_release(version_lock *lock) {
    if (!lock->is_held)
        return;
    flock(lock->descriptor, LOCK_UN);
    close(lock->descriptor);
    lock->is_held = false;
}
