#include "store/hub_cache.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/output_file.h"

static thaw_status check_writing(thaw_status status, thaw_error *err) {
    if (status == THAW_OK)
        return THAW_OK;
    error_append(err, "; set HF_HOME to a folder that you can write to");
    return status;
}

static thaw_status make_parent(const char *path, thaw_error *err) {
    path_buffer parent;
    TRY(path_format(parent, err, "%.*s", (int)(strrchr(path, '/') - path), path));
    return check_writing(path_make_folders(parent, err), err);
}

static thaw_status write_text(const char *path, const char *text, thaw_error *err) {
    output_file *f;
    TRY(make_parent(path, err));
    TRY(output_file_open(&f, path, true, err));
    return output_file_finish(f, output_file_write(f, text, strlen(text), err), err);
}

thaw_status hub_cache_locate(hub_cache *out, const char *root, const char *repository,
                             thaw_error *err) {
    size_t owner_size = strcspn(repository, "/");
    bool owned = repository[owner_size] != '\0';
    path_buffer name;
    TRY(path_format(name, err, "models--%.*s%s%s", (int)owner_size, repository, owned ? "--" : "",
                    repository + owner_size + owned));
    TRY(path_format(out->folder, err, "%s/%s", root, name));
    return path_format(out->locks, err, "%s/.locks/%s", root, name);
}

bool hub_cache_read_ref(hub_commit out, const hub_cache *cache, const char *revision) {
    if (hub_is_commit(revision)) {
        memcpy(out, revision, sizeof(hub_commit));
        return true;
    }
    path_buffer path;
    buffer text = {0};
    bool known = path_format(path, NULL, "%s/refs/%s", cache->folder, revision) == THAW_OK &&
                 file_read_all(&text, path, 2 * sizeof(hub_commit), NULL) == THAW_OK;
    if (known)
        snprintf(out, sizeof(hub_commit), "%s", text.data);
    buffer_free(&text);
    return known && hub_is_commit(out);
}

thaw_status hub_cache_write_ref(const hub_cache *cache, const char *revision, const char *commit,
                                thaw_error *err) {
    hub_commit before;
    if (hub_cache_read_ref(before, cache, revision) && strcmp(before, commit) == 0)
        return THAW_OK;
    path_buffer path;
    TRY(path_format(path, err, "%s/refs/%s", cache->folder, revision));
    return write_text(path, commit, err);
}

thaw_status hub_cache_snapshot(path_buffer out, const hub_cache *cache, const char *commit,
                               thaw_error *err) {
    return path_format(out, err, "%s/snapshots/%s", cache->folder, commit);
}

static bool absence_mark(path_buffer out, const hub_cache *cache, const char *commit,
                         const char *name) {
    return path_format(out, NULL, "%s/.no_exist/%s/%s", cache->folder, commit, name) == THAW_OK;
}

bool hub_cache_is_absent(const hub_cache *cache, const char *commit, const char *name) {
    path_buffer path;
    return absence_mark(path, cache, commit, name) && path_is_file(path);
}

void hub_cache_mark_absent(const hub_cache *cache, const char *commit, const char *name) {
    path_buffer path;
    if (absence_mark(path, cache, commit, name))
        write_text(path, "", NULL);
}

thaw_status hub_cache_blob(path_buffer out, const hub_cache *cache, const char *etag,
                           thaw_error *err) {
    TRY(path_format(out, err, "%s/blobs/%s", cache->folder, etag));
    return make_parent(out, err);
}

thaw_status hub_cache_open_lock(int *out, const hub_cache *cache, const char *etag,
                                thaw_error *err) {
    path_buffer path;
    TRY(path_format(path, err, "%s/%s.lock", cache->locks, etag));
    TRY(make_parent(path, err));
    *out = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    return *out < 0 ? check_writing(FAIL_ERRNO(err, "cannot write %s", path), err) : THAW_OK;
}

thaw_status hub_cache_link(const hub_cache *cache, const char *commit, const char *name,
                           const char *etag, thaw_error *err) {
    path_buffer path;
    TRY(path_format(path, err, "%s/snapshots/%s/%s", cache->folder, commit, name));
    if (path_is_file(path))
        return THAW_OK;
    TRY(make_parent(path, err));

    buffer target = {0};
    for (const char *slash = name; (slash = strchr(slash, '/')); slash++)
        buffer_puts(&target, "../");
    buffer_printf(&target, "../../blobs/%s", etag);
    unlink(path); /* A link to a blob that was deleted. */
    thaw_status status = THAW_OK;
    if (target.failed)
        status = FAIL_MEMORY(err);
    else if (symlink(target.data, path) != 0)
        status = check_writing(FAIL_ERRNO(err, "cannot make the link %s", path), err);
    buffer_free(&target);
    return status;
}
