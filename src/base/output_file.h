/* Writing a file, or a set of files, that appears whole or not at all. */
#ifndef THAW_BASE_OUTPUT_FILE_H
#define THAW_BASE_OUTPUT_FILE_H

#include "base/reporter.h"
#include "base/vec.h"

typedef struct output_file output_file;

/* Starts a temporary file beside `path`, making the folders that it needs. Unless `replace`, an
 * existing `path` is an error. */
thaw_status output_file_open(output_file **out, const char *path, bool replace, thaw_error *err);

/* Fails as output_file_open() would, and leaves nothing. */
thaw_status output_file_check(const char *path, bool replace, thaw_error *err);

/* Removes the temporary files for `path` whose writers were killed. It reads the whole folder. */
void output_file_sweep(const char *path);

thaw_status output_file_write(output_file *f, const void *data, size_t size, thaw_error *err);

/* Frees `f`. If `status`, the outcome of the writing, is THAW_OK, the file takes its name;
 * otherwise it is removed, with the folders made for it. Returns the outcome of the whole. */
thaw_status output_file_finish(output_file *f, thaw_status status, thaw_error *err);

/* Files that appear together. Set `replace` and any `reporter`; the rest starts as zeros. */
typedef struct output_set {
    bool replace;
    const reporter *reporter; /* Polled at each write. */
    VEC(output_file *) files;
} output_set;

/* Starts a file, which the set owns. */
thaw_status output_set_open(output_file **out, output_set *set, const char *path, thaw_error *err);

/* Adds a whole file. */
thaw_status output_set_put(output_set *set, const char *path, const void *data, size_t size,
                           thaw_error *err);

/* Has an earlier file go when the new ones appear. */
thaw_status output_set_remove(output_set *set, const char *path, thaw_error *err);

/* Waits until what has been written is on the disk. Finishing does that too. */
thaw_status output_set_flush(const output_set *set, thaw_error *err);

/* As output_file_finish(). No file takes its name until all are on the disk, and after a failure
 * the earlier files are as they were. */
thaw_status output_set_finish(output_set *set, thaw_status status, thaw_error *err);

#endif
