#include "store/repository_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

bool version_lock_take(version_lock *out, const char *folder, lock_purpose purpose) {
    out->is_held = false;
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return errno != ENOENT;
    return version_lock_adopt(out, descriptor, folder, purpose == LOCK_TO_READ ? LOCK_SH : LOCK_EX);
}

bool version_lock_adopt(version_lock *out, int descriptor, const char *path, int operation) {
    *out = (version_lock){true, descriptor};
    int outcome;
    while ((outcome = flock(descriptor, operation)) != 0 && errno == EINTR)
        continue;
    struct stat held, named;
    if ((outcome == 0 || !(operation & LOCK_NB)) && fstat(descriptor, &held) == 0 &&
        stat(path, &named) == 0 && held.st_dev == named.st_dev && held.st_ino == named.st_ino)
        return true;
    version_lock_release(out);
    errno = ENOENT;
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
