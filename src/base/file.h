/* Reading files. Nothing is mapped: a mapping makes pages resident that were never asked for, and
 * kills the process if the file shrinks. */
#ifndef THAW_BASE_FILE_H
#define THAW_BASE_FILE_H

#include "base/buffer.h"

/* An open regular file. Any number of threads may read it. */
typedef struct file {
    int descriptor;
    uint64_t size;
    char path[];
} file;

thaw_status file_open(file **out, const char *path, thaw_error *err);
void file_close(file *f);

/* Reads exactly `size` bytes. A file that ends sooner is THAW_ERROR_MODEL. */
thaw_status file_read(const file *f, uint64_t offset, void *into, size_t size, thaw_error *err);

/* Appends all of a file or pipe to `into`, which the caller frees whatever the outcome.
 * More than `limit` bytes is THAW_ERROR_UNSUPPORTED. */
thaw_status file_read_all(buffer *into, const char *path, size_t limit, thaw_error *err);

#endif
