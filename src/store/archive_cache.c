#include "store/archive_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/checksum.h"
#include "store/remove_tree.h"

/* Each further attempt takes another removal at just the wrong moment. */
enum { KEY_DIGITS = 24, MOST_ATTEMPTS = 100 };

typedef struct {
    path_buffer path; /* Without links. */
    uint64_t size;
    char key[SHA256_HEX_SIZE];
} source;

typedef struct {
    path_buffer home, files, partial, lock;
} copy;

/* The time of the last change of status cannot be set back, as that of the last write can. */
static bool identify(source *s, const char *path) {
    struct stat facts;
    if (!realpath(path, s->path) || stat(s->path, &facts) != 0)
        return false;
    int64_t state[] = {facts.st_size, facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec,
                       facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec};
    sha256 hash;
    sha256_start(&hash);
    sha256_add(&hash, state, sizeof state);
    sha256_add(&hash, s->path, strlen(s->path));
    sha256_finish(&hash, s->key);
    s->key[KEY_DIGITS] = '\0';
    s->size = (uint64_t)facts.st_size;
    return true;
}

static thaw_status find_cache(path_buffer out, thaw_error *err) {
    const char *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (caches && *caches && *caches != '~')
        return path_format(out, err, "%s/thaw/archives", caches);
    if (!home || !*home)
        return FAIL(
            err, THAW_ERROR_IO,
            "there is no folder to unpack it in, since HOME is not set; set XDG_CACHE_HOME");
    return path_format(out, err, "%s%s/thaw/archives", home,
                       caches && *caches ? caches + 1 : "/.cache");
}

static thaw_status name_copy(copy *c, const char *root, const char *key, thaw_error *err) {
    TRY(path_inside(c->home, root, key, err));
    TRY(path_inside(c->files, c->home, "files", err));
    TRY(path_inside(c->partial, c->home, "partial", err));
    return path_inside(c->lock, c->home, "source.lock", err);
}

/* A file, since over NFS only that can be locked against other machines. */
static bool lock_copy(version_lock *lock, const copy *c, int operation) {
    int flags = operation == LOCK_SH ? O_RDONLY : O_RDWR | O_CREAT;
    int descriptor = open(c->lock, flags | O_CLOEXEC, 0666);
    return descriptor >= 0 && version_lock_adopt(lock, descriptor, c->lock, operation);
}

/* In this order, so that half a copy is never taken for a whole one, and nobody who makes the lock
 * anew loses their files. */
static void remove_copy(const copy *c) {
    if (remove_tree(c->partial) && (rename(c->files, c->partial) == 0 || errno == ENOENT) &&
        remove_tree(c->partial) && unlink(c->lock) == 0)
        rmdir(c->home);
}

static bool is_stale(const copy *c, const version_lock *lock) {
    path_buffer path = "";
    source now;
    if (pread(lock->descriptor, path, sizeof path - 1, 0) < 0)
        return false;
    return identify(&now, path) ? strcmp(now.key, path_leaf(c->home)) != 0
                                : errno == ENOENT || errno == ENOTDIR;
}

/* A copy that is being read is left for the next time. */
static thaw_status clear_if_stale(void *root, const char *path, const char *name, thaw_error *err) {
    (void)path, (void)err;
    copy c;
    version_lock lock = {0};
    if (strlen(name) == KEY_DIGITS && name_copy(&c, root, name, NULL) == THAW_OK &&
        lock_copy(&lock, &c, LOCK_EX | LOCK_NB) && is_stale(&c, &lock))
        remove_copy(&c);
    version_lock_release(&lock);
    return THAW_OK;
}

typedef struct {
    const packed_folder *archive;
    source source;
    path_buffer root;
    bool is_in_cache;
    copy copy;
} request;

static thaw_status unpack_afresh(request *r, const version_lock *lock, thaw_error *err) {
    const copy *c = &r->copy;
    if (r->is_in_cache)
        folder_visit(r->root, clear_if_stale, r->root, NULL);
    report_notice(r->archive->reporter, "unpacking %s into %s", r->archive->path, c->home);
    size_t size = strlen(r->source.path);
    if (pwrite(lock->descriptor, r->source.path, size, 0) != (ssize_t)size)
        return FAIL_ERRNO(err, "cannot write %s", c->lock);
    if (!remove_tree(c->partial) || mkdir(c->partial, 0777) != 0)
        return FAIL_ERRNO(err, "cannot make the folder %s", c->partial);
    unpacking u = {c->partial, r->archive->reporter, unpack_limit(r->source.size)};
    TRY(r->archive->unpack(&u, r->archive->path, err));
    if (rename(c->partial, c->files) != 0)
        return FAIL_ERRNO(err, "cannot make the folder %s", c->files);
    path_sync_name(c->files);
    return THAW_OK;
}

static thaw_status fail_to_start(const request *r, thaw_error *err) {
    thaw_status status = FAIL_ERRNO(err, "cannot unpack it into %s", r->root);
    error_append(err, "; set XDG_CACHE_HOME to a folder that can be written to");
    return status;
}

/* Does nothing if another process was first, or has just removed the copy's folder. */
static thaw_status make_copy(request *r, thaw_error *err) {
    version_lock lock = {0};
    if (path_make_folders(r->root, NULL) != THAW_OK ||
        (mkdir(r->copy.home, 0700) != 0 && errno != EEXIST))
        return fail_to_start(r, err);
    if (!lock_copy(&lock, &r->copy, LOCK_EX))
        return errno == ENOENT ? THAW_OK : fail_to_start(r, err);
    thaw_status status = path_is_folder(r->copy.files) ? THAW_OK : unpack_afresh(r, &lock, err);
    if (status != THAW_OK)
        remove_copy(&r->copy);
    version_lock_release(&lock);
    return status;
}

thaw_status archive_cache_get(path_buffer out, version_lock *lock, const packed_folder *archive,
                              const char *root, thaw_error *err) {
    request r = {archive, .is_in_cache = !root};
    if (!identify(&r.source, archive->path))
        return FAIL_ERRNO(err, "cannot find it");
    TRY(root ? path_format(r.root, err, "%s", root) : find_cache(r.root, err));
    TRY(name_copy(&r.copy, r.root, r.source.key, err));
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        if (lock_copy(lock, &r.copy, LOCK_SH) && path_is_folder(r.copy.files))
            return path_format(out, err, "%s", r.copy.files);
        version_lock_release(lock);
        TRY(make_copy(&r, err));
    }
    return FAIL(err, THAW_ERROR_IO, "its copy in %s keeps being removed", r.copy.home);
}
