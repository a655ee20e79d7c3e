/* Copying a model's files, and no others, to a folder that then opens as the same model. */
#ifndef THAW_FORMATS_COPY_H
#define THAW_FORMATS_COPY_H

#include "base/output_file.h"
#include "model/model.h"

/* `m` was opened from the local `path`, with no options. Links are followed. */
thaw_status formats_copy(output_set *files, const thaw_model *m, const char *path,
                         const char *folder, thaw_error *err);

#endif
