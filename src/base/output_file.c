#include "base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"

struct output_file {
    int descriptor;
    bool replace;
    path_buffer path, temporary;
};

static thaw_status check_target(const output_file *f, thaw_error *err) {
    struct stat facts;
    if (stat(f->path, &facts) != 0)
        return THAW_OK;
    if (!S_ISREG(facts.st_mode))
        return FAIL(err, THAW_ERROR_IO, "%s exists, and is not a regular file", f->path);
    if (!f->replace)
        return FAIL(err, THAW_ERROR_IO, "%s already exists; pass --force to replace it", f->path);
    return THAW_OK;
}

static thaw_status start(output_file *f, const char *path, thaw_error *err) {
    TRY(path_format(f->path, err, "%s", path));
    TRY(check_target(f, err));
    for (unsigned attempt = 0;; attempt++) {
        TRY(path_format(f->temporary, err, "%s.%ld-%u.part", path, (long)getpid(), attempt));
        f->descriptor = open(f->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (f->descriptor >= 0)
            return THAW_OK;
        if (errno != EEXIST)
            return FAIL_ERRNO(err, "cannot write %s", path);
    }
}

thaw_status output_file_open(output_file **out, const char *path, bool replace, thaw_error *err) {
    *out = NULL;
    output_file *f = malloc(sizeof *f);
    if (!f)
        return FAIL_MEMORY(err);
    f->replace = replace;
    thaw_status status = start(f, path, err);
    if (status == THAW_OK)
        *out = f;
    else
        free(f);
    return status;
}

thaw_status output_file_write(output_file *f, const void *data, size_t size, thaw_error *err) {
    for (size_t done = 0; done < size;) {
        ssize_t written = write(f->descriptor, (const char *)data + done, size - done);
        if (written < 0 && errno != EINTR)
            return FAIL_ERRNO(err, "cannot write %s", f->path);
        done += written > 0 ? (size_t)written : 0;
    }
    return THAW_OK;
}

static thaw_status publish(const output_file *f, thaw_error *err) {
    if (fsync(f->descriptor) != 0)
        return FAIL_ERRNO(err, "cannot write %s", f->path);
    TRY(check_target(f, err)); /* Again: writing may have taken a while. */
    if (rename(f->temporary, f->path) != 0)
        return FAIL_ERRNO(err, "cannot write %s", f->path);
    return THAW_OK;
}

thaw_status output_file_finish(output_file *f, thaw_status status, thaw_error *err) {
    if (status == THAW_OK)
        status = publish(f, err);
    if (status != THAW_OK)
        unlink(f->temporary);
    close(f->descriptor);
    free(f);
    return status;
}
