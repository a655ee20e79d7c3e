#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static thaw_status measure(file *f, thaw_error *err) {
    struct stat facts;
    if (f->descriptor < 0 || fstat(f->descriptor, &facts) != 0)
        return FAIL_ERRNO(err, "%s", f->path);
    if (!S_ISREG(facts.st_mode))
        return FAIL(err, THAW_ERROR_IO, "%s: not a regular file", f->path);
    f->size = (uint64_t)facts.st_size;
    return THAW_OK;
}

thaw_status file_open(file **out, const char *path, thaw_error *err) {
    *out = NULL;
    size_t path_size = strlen(path) + 1;
    file *f = malloc(sizeof *f + path_size);
    if (!f)
        return FAIL_MEMORY(err);
    memcpy(f->path, path, path_size);
    f->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* A pipe must not hang us. */
    thaw_status status = measure(f, err);
    if (status == THAW_OK)
        *out = f;
    else
        file_close(f);
    return status;
}

void file_close(file *f) {
    if (f && f->descriptor >= 0)
        close(f->descriptor);
    free(f);
}

thaw_status file_read(const file *f, uint64_t offset, void *into, size_t size, thaw_error *err) {
    for (size_t done = 0; done < size;) {
        ssize_t got =
            pread(f->descriptor, (char *)into + done, size - done, (off_t)(offset + done));
        if (got < 0 && errno != EINTR)
            return FAIL_ERRNO(err, "%s", f->path);
        if (got == 0)
            return FAIL(err, THAW_ERROR_MODEL, "%s: the file is cut short: it has no byte %" PRIu64,
                        f->path, offset + done);
        done += got > 0 ? (size_t)got : 0;
    }
    return THAW_OK;
}

static thaw_status check_size(uint64_t size, const char *path, size_t limit, thaw_error *err) {
    if (size <= limit)
        return THAW_OK;
    return FAIL(err, THAW_ERROR_UNSUPPORTED,
                "%s: larger than the %zu bytes that such a file may have", path, limit);
}

/* A pipe states no size, and a file may grow. */
static thaw_status drain(buffer *into, int descriptor, const char *path, size_t limit,
                         thaw_error *err) {
    struct stat facts;
    if (fstat(descriptor, &facts) == 0 && S_ISREG(facts.st_mode))
        TRY(check_size((uint64_t)facts.st_size, path, limit, err));
    char chunk[16 * 1024];
    for (size_t total = 0;;) {
        ssize_t got = read(descriptor, chunk, sizeof chunk);
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return FAIL_ERRNO(err, "%s", path);
        total += (size_t)got;
        TRY(check_size(total, path, limit, err));
        buffer_append(into, chunk, (size_t)got);
        if (into->failed)
            return FAIL_MEMORY(err);
        if (got == 0)
            return THAW_OK;
    }
}

thaw_status file_read_all(buffer *into, const char *path, size_t limit, thaw_error *err) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return FAIL_ERRNO(err, "%s", path);
    thaw_status status = drain(into, descriptor, path, limit, err);
    close(descriptor);
    return status;
}
