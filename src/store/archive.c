#include "store/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/checksum.h"
#include "store/remove_tree.h"
#include "store/unpack.h"

/* An archive may unpack to this much. Weights hardly shrink, and a graph's text some 30 times. */
enum { FREE_BYTES = 64000000, MOST_GROWTH = 100 };

enum { KEY_DIGITS = 24 };

typedef struct cached_archive {
    const char *path;
    thaw_status (*unpack)(unpacking *u, const char *path, thaw_error *err);
    uint64_t size;
    path_buffer root, home, folder; /* thaw/archives, its NAME, and its STAMP. */
} cached_archive;

static const char *digest(char hex[SHA256_HEX_SIZE], const void *data, size_t size) {
    sha256 hash;
    sha256_start(&hash);
    sha256_add(&hash, data, size);
    sha256_finish(&hash, hex);
    hex[KEY_DIGITS] = '\0';
    return hex;
}

static thaw_status find_root(path_buffer out, thaw_error *err) {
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

/* The time of the last change of status cannot be set back, as that of the last write can. */
static thaw_status locate(cached_archive *a, thaw_error *err) {
    struct stat facts;
    path_buffer real;
    char hex[SHA256_HEX_SIZE];
    if (!realpath(a->path, real) || stat(real, &facts) != 0)
        return FAIL_ERRNO(err, "cannot find it");
    a->size = (uint64_t)facts.st_size;
    int64_t stamp[] = {facts.st_size, facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec,
                       facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec};
    if (!*a->root)
        TRY(find_root(a->root, err));
    TRY(path_inside(a->home, a->root, digest(hex, real, strlen(real)), err));
    return path_inside(a->folder, a->home, digest(hex, stamp, sizeof stamp), err);
}

static thaw_status unpack_afresh(const cached_archive *a, const reporter *to, thaw_error *err) {
    path_buffer partial;
    TRY(path_inside(partial, a->home, "partial", err));
    if (mkdir(a->home, 0700) != 0 || mkdir(partial, 0777) != 0)
        return FAIL_ERRNO(err, "cannot make the folder %s", partial);
    unpacking u = {partial, to, size_add(FREE_BYTES, size_mul(a->size, MOST_GROWTH))};
    TRY(a->unpack(&u, a->path, err));
    return rename(partial, a->folder) == 0
               ? THAW_OK
               : FAIL_ERRNO(err, "cannot make the folder %s", a->folder);
}

static thaw_status unpack_under_lock(const cached_archive *a, int lock, const reporter *to,
                                     thaw_error *err) {
    while (flock(lock, LOCK_EX) != 0)
        if (errno != EINTR)
            return FAIL_ERRNO(err, "cannot lock %s.lock", a->home);
    if (path_is_folder(a->folder)) /* Another process was first. */
        return THAW_OK;
    report_notice(to, "unpacking %s into %s", a->path, a->home);
    remove_tree(a->home); /* What the archive held before, or an interrupted run left. */
    thaw_status status = unpack_afresh(a, to, err);
    if (status != THAW_OK)
        remove_tree(a->home);
    return status;
}

static thaw_status unpack_once(cached_archive *a, const reporter *to, thaw_error *err) {
    TRY(locate(a, err));
    if (path_is_folder(a->folder))
        return THAW_OK;
    path_buffer path;
    TRY(path_format(path, err, "%s.lock", a->home));
    int lock = path_make_folders(a->root, NULL) == THAW_OK
                   ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666)
                   : -1;
    if (lock < 0) {
        thaw_status status = FAIL_ERRNO(err, "cannot unpack it into %s", a->root);
        error_append(err, "; set XDG_CACHE_HOME to a folder that can be written to");
        return status;
    }
    thaw_status status = unpack_under_lock(a, lock, to, err);
    close(lock);
    return status;
}

typedef struct contents {
    path_buffer last;
    size_t count;
} contents;

static thaw_status note_entry(void *context, const char *path, const char *name, thaw_error *err) {
    (void)name;
    contents *c = context;
    c->count++;
    return path_format(c->last, err, "%s", path);
}

/* Goes down through the folders that hold nothing but another. */
static thaw_status skip_wrappers(path_buffer folder, thaw_error *err) {
    for (;;) {
        contents c = {.count = 0};
        TRY(folder_visit(folder, note_entry, &c, err));
        if (c.count != 1 || !path_is_folder(c.last))
            return THAW_OK;
        TRY(path_format(folder, err, "%s", c.last));
    }
}

thaw_status archive_resolve(path_buffer out, const char *path, const reporter *to,
                            thaw_error *err) {
    return archive_resolve_under(out, path, "", to, err);
}

thaw_status archive_resolve_under(path_buffer out, const char *path, const char *root,
                                  const reporter *to, thaw_error *err) {
    cached_archive a = {.path = path};
    TRY(path_format(a.root, err, "%s", root));
    if (path_is_file(path))
        a.unpack = zip_holds_folder(path) ? zip_unpack : tar_holds_folder(path) ? tar_unpack : NULL;
    if (!a.unpack)
        return path_format(out, err, "%s", path);
    TRY(error_at(unpack_once(&a, to, err), err, path));
    TRY(path_format(out, err, "%s", a.folder));
    return skip_wrappers(out, err);
}

/* The ending spares the folder's other files from being read. */
static bool is_archive(const char *path) {
    if (path_ends_with(path, ".zip"))
        return path_is_file(path) && zip_holds_folder(path);
    return (path_ends_with(path, ".tar") || path_ends_with(path, ".tar.gz") ||
            path_ends_with(path, ".tgz")) &&
           path_is_file(path) && tar_holds_folder(path);
}

static thaw_status note_archive(void *found, const char *path, const char *name, thaw_error *err) {
    if (name[0] == '.' || !is_archive(path))
        return THAW_OK;
    if (*(char *)found)
        return FAIL(err, THAW_ERROR_MODEL,
                    "the folder holds several archives, such as %s and %s; name the one you mean",
                    (char *)found, path);
    return path_format(found, err, "%s", path);
}

thaw_status archive_find_in(path_buffer out, const char *folder, thaw_error *err) {
    out[0] = '\0';
    return folder_visit(folder, note_archive, out, err);
}
