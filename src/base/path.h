/* File names and folders. */
#ifndef THAW_BASE_PATH_H
#define THAW_BASE_PATH_H

#include "base/error.h"

typedef char path_buffer[4096];

/* Fails if the result would not fit. */
thaw_status path_format(path_buffer out, thaw_error *err, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* `folder`/`name`, for a name that came from a file: one that could leave the folder is refused. */
thaw_status path_inside(path_buffer out, const char *folder, const char *name, thaw_error *err);

/* The folder that `path` is in. */
thaw_status path_parent(path_buffer out, const char *path, thaw_error *err);

/* What follows the last slash, or all of `path`. */
const char *path_leaf(const char *path);

/* `name`, in the folder of the file `path`. */
thaw_status path_beside(path_buffer out, const char *path, const char *name, thaw_error *err);

/* False for NULL. */
bool path_ends_with(const char *path, const char *ending);

/* These follow links. */
bool path_is_file(const char *path);
bool path_is_folder(const char *path);
bool path_is_same(const char *a, const char *b); /* Whether both exist, and are one file. */
bool folder_has_file(const char *folder, const char *name);

/* Makes the folder and any missing parents. */
thaw_status path_make_folders(const char *path, thaw_error *err);

/* Waits until the folder that `path` is in is on the disk, so that the name outlasts a loss of
 * power. It cannot fail: some file systems and folders refuse, and the name is given already. */
void path_sync_name(const char *path);

typedef thaw_status (*folder_visitor)(void *context, const char *path, const char *name,
                                      thaw_error *err);

/* Calls `visit` for each entry but "." and "..", in no set order, until it fails. */
thaw_status folder_visit(const char *folder, folder_visitor visit, void *context, thaw_error *err);

#endif
