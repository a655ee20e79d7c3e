#include "store/archive.h"

#include "base/shortage.h"
#include "store/archive_cache.h"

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

thaw_status archive_enter(path_buffer path, version_lock *lock, const char *root,
                          const reporter *to, thaw_error *err) {
    packed_folder a = {path, .reporter = to};
    if (path_is_file(path))
        a.unpack = zip_holds_folder(path) ? zip_unpack : tar_holds_folder(path) ? tar_unpack : NULL;
    TRY(shortage_check(err));
    if (!a.unpack)
        return THAW_OK;
    path_buffer folder;
    TRY(error_at(archive_cache_get(folder, lock, &a, root, err), err, path));
    TRY(skip_wrappers(folder, err));
    return path_format(path, err, "%s", folder);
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
