/* Folders that are not models themselves, but hold one. */
#ifndef THAW_FORMATS_FOLDER_H
#define THAW_FORMATS_FOLDER_H

#include "base/path.h"

/* Gives the one model, a file or a folder, that lies in `folder`; or "" if there is none, or if the
 * folder is a model itself. Fails if there are several. */
thaw_status folder_find_model(path_buffer out, const char *folder, thaw_error *err);

/* Whether it is a model or holds any, even several. */
bool folder_holds_model(const char *folder);

/* The same, but a SavedModel in a numbered version below it does not count. */
bool folder_holds_unversioned_model(const char *folder);

#endif
