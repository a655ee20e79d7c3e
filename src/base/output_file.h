/* Writing a file that appears whole or not at all. */
#ifndef THAW_BASE_OUTPUT_FILE_H
#define THAW_BASE_OUTPUT_FILE_H

#include "base/error.h"

typedef struct output_file output_file;

/* Starts a temporary file beside `path`. Unless `replace`, an existing `path` is an error. */
thaw_status output_file_open(output_file **out, const char *path, bool replace, thaw_error *err);

thaw_status output_file_write(output_file *f, const void *data, size_t size, thaw_error *err);

/* Frees `f`. If `status`, the outcome of the writing, is THAW_OK, the file takes its name;
 * otherwise it is removed. Returns the outcome of the whole. */
thaw_status output_file_finish(output_file *f, thaw_status status, thaw_error *err);

#endif
