/* Saying what a file or folder is, when thaw cannot open it. */
#ifndef THAW_FORMATS_FOREIGN_H
#define THAW_FORMATS_FOREIGN_H

#include "base/error.h"

/* Both always fail. `head` is the start of the file. */
thaw_status foreign_refuse_file(const char *path, const void *head, size_t size, thaw_error *err);
thaw_status foreign_refuse_folder(const char *path, thaw_error *err);

#endif
