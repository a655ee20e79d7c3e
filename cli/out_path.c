#include "out_path.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "heap.h"

char *out_path_of_model(const char *out) {
    const char *name = out[strlen(out) - 1] == '/' ? "model.thaw" : "";
    size_t size = strlen(out) + strlen(name) + 1;
    char *path = resize(NULL, size, 1);
    snprintf(path, size, "%s%s", out, name);
    return path;
}

bool out_path_is_writable(const char *path) {
    char *copy = duplicate(path, strlen(path)), *nearest = copy;
    int cause = access(path, F_OK) == 0 ? ENOENT : errno; /* ENOTDIR, if a file is in the way. */
    while (cause == ENOENT && strcmp(nearest, ".") != 0) {
        nearest = dirname(nearest);
        cause = access(nearest, W_OK | X_OK) == 0 ? 0 : errno;
    }
    free(copy);
    errno = cause;
    return cause == 0;
}

bool out_path_make_folders(const char *path) {
    int cause = 0;
    for (const char *slash = path; !cause && (slash = strchr(slash + 1, '/'));) {
        char *folder = duplicate(path, (size_t)(slash - path));
        cause = mkdir(folder, 0777) == 0 || errno == EEXIST ? 0 : errno;
        free(folder);
    }
    errno = cause;
    return cause == 0;
}
