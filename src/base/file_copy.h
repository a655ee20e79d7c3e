/* Copying a file's bytes. */
#ifndef THAW_BASE_FILE_COPY_H
#define THAW_BASE_FILE_COPY_H

#include "base/file.h"
#include "base/output_file.h"

/* Adds a copy of `from` to the set, as the file `to`. */
thaw_status file_copy(output_set *set, const file *from, const char *to, thaw_error *err);

#endif
