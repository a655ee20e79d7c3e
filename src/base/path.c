#include "base/path.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

thaw_status path_format(path_buffer out, thaw_error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(out, sizeof(path_buffer), format, arguments);
    va_end(arguments);
    if (length < 0 || (size_t)length >= sizeof(path_buffer))
        return FAIL(err, THAW_ERROR_IO, "%.80s...: the path is too long", out);
    return THAW_OK;
}

static bool climbs(const char *name) {
    for (const char *part = name; *part; part += strspn(part, "/")) {
        size_t size = strcspn(part, "/");
        if (size == 2 && strncmp(part, "..", 2) == 0)
            return true;
        part += size;
    }
    return false;
}

thaw_status path_inside(path_buffer out, const char *folder, const char *name, thaw_error *err) {
    if (name[0] == '/' || climbs(name))
        return FAIL(err, THAW_ERROR_MODEL, "%s: the name \"%s\" leads out of the folder", folder,
                    name);
    return path_format(out, err, "%s/%s", folder, name);
}

thaw_status path_parent(path_buffer out, const char *path, thaw_error *err) {
    const char *slash = strrchr(path, '/');
    if (!slash)
        return path_format(out, err, ".");
    return path_format(out, err, "%.*s", slash == path ? 1 : (int)(slash - path), path);
}

const char *path_leaf(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

thaw_status path_beside(path_buffer out, const char *path, const char *name, thaw_error *err) {
    return path_format(out, err, "%.*s%s", (int)(path_leaf(path) - path), path, name);
}

bool path_ends_with(const char *path, const char *ending) {
    return path && strlen(path) >= strlen(ending) &&
           strcmp(path + strlen(path) - strlen(ending), ending) == 0;
}

bool path_is_file(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode);
}

bool path_is_folder(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

bool path_is_same(const char *a, const char *b) {
    struct stat one, other;
    return stat(a, &one) == 0 && stat(b, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

bool folder_has_file(const char *folder, const char *name) {
    path_buffer path;
    return path_inside(path, folder, name, NULL) == THAW_OK && path_is_file(path);
}

void path_sync_name(const char *path) {
    path_buffer folder;
    if (path_parent(folder, path, NULL) != THAW_OK)
        return;
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return;
    fsync(descriptor);
    close(descriptor);
}

static bool make_folder(const char *path) {
    if (mkdir(path, 0777) != 0)
        return errno == EEXIST && path_is_folder(path);
    path_sync_name(path);
    return true;
}

thaw_status path_make_folders(const char *path, thaw_error *err) {
    path_buffer partial;
    TRY(path_format(partial, err, "%s/", path));
    for (char *slash = partial; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (!path_is_folder(partial) && !make_folder(partial))
            return FAIL_ERRNO(err, "cannot make the folder %s", partial);
        *slash = '/';
    }
    return THAW_OK;
}

thaw_status folder_visit(const char *folder, folder_visitor visit, void *context, thaw_error *err) {
    DIR *listing = opendir(folder);
    if (!listing)
        return FAIL_ERRNO(err, "%s", folder);
    thaw_status status = THAW_OK;
    /* NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream. */
    for (const struct dirent *entry; status == THAW_OK && (entry = readdir(listing));) {
        path_buffer path;
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        status = path_inside(path, folder, entry->d_name, err);
        if (status == THAW_OK)
            status = visit(context, path, entry->d_name, err);
    }
    closedir(listing);
    return status;
}
