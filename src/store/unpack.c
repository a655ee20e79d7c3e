#include "store/unpack.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* What a file or a folder counts for, however empty. */
enum { ENTRY_BYTES = 4096 };

enum { DEEPEST = 32 };

static thaw_status check_room(const unpacking *u, uint64_t size, thaw_error *err) {
    if (size <= u->limit - u->used)
        return THAW_OK;
    return FAIL(err, THAW_ERROR_UNSUPPORTED,
                "it unpacks to more than %" PRIu64 " MB, far more than a model of its size would; "
                "if you trust it, unpack it yourself",
                u->limit / 1000000);
}

static thaw_status count_bytes(unpacking *u, uint64_t size, thaw_error *err) {
    TRY(check_room(u, size, err));
    u->used += size;
    return THAW_OK;
}

static thaw_status fail_to_write(const char *path, thaw_error *err) {
    bool is_full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
    thaw_status status = FAIL_ERRNO(err, "cannot write %s", path);
    if (is_full)
        error_append(err, "; make room, or set XDG_CACHE_HOME to a folder that has it");
    return status;
}

static thaw_status copy_out(unpacking *u, const packed_entry *entry, int descriptor,
                            const char *path, thaw_error *err) {
    char chunk[32 * 1024];
    for (size_t got = 1; got > 0;) {
        TRY(entry->read(&got, entry->source, chunk, sizeof chunk, err));
        TRY(reporter_poll(u->reporter, err));
        TRY(count_bytes(u, got, err));
        for (size_t done = 0; done < got;) {
            ssize_t put = write(descriptor, chunk + done, got - done);
            if (put < 0 && errno != EINTR)
                return fail_to_write(path, err);
            done += put > 0 ? (size_t)put : 0;
        }
    }
    return fsync(descriptor) == 0 ? THAW_OK : fail_to_write(path, err);
}

/* What macOS adds to the archives it makes. */
static bool is_litter(const char *name) {
    const char *leaf = path_leaf(name);
    return strstr(name, "__MACOSX/") || strncmp(leaf, "._", 2) == 0 ||
           strcmp(leaf, ".DS_Store") == 0;
}

thaw_status unpack_entry(unpacking *u, const packed_entry *entry, thaw_error *err) {
    path_buffer path, parent;
    if (path_inside(path, u->folder, entry->name, NULL) != THAW_OK)
        return FAIL(err, THAW_ERROR_MODEL, "the name \"%.200s\" leads out of the archive's folder",
                    entry->name);
    if (entry->kind == ENTRY_OTHER)
        return FAIL(err, THAW_ERROR_UNSUPPORTED,
                    "\"%.200s\" is a link or a device, and thaw unpacks only files and folders; "
                    "pack the files themselves, as `tar -h --hard-dereference` does",
                    entry->name);
    uint64_t depth = 0;
    for (const char *c = entry->name; *c; c++)
        depth += *c == '/';
    if (depth > DEEPEST)
        return FAIL(err, THAW_ERROR_UNSUPPORTED, "\"%.200s\" lies more than %d folders deep",
                    entry->name, DEEPEST);
    TRY(count_bytes(u, (depth + 1) * ENTRY_BYTES, err));
    if (entry->kind == ENTRY_FOLDER || is_litter(entry->name))
        return THAW_OK;
    TRY(check_room(u, entry->stated_size, err));
    TRY(path_parent(parent, path, err));
    TRY(path_make_folders(parent, err));
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return fail_to_write(path, err);
    thaw_status status = copy_out(u, entry, descriptor, path, err);
    close(descriptor);
    path_sync_name(path);
    return status;
}
