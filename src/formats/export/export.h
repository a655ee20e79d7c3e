/* Writing a model in other programs' formats. */
#ifndef THAW_FORMATS_EXPORT_EXPORT_H
#define THAW_FORMATS_EXPORT_EXPORT_H

#include "model/model.h"

/* `format` is any but THAW_FORMAT_THAW. The files appear together or not at all. */
thaw_status export_model(const thaw_model *m, thaw_format format, const char *path, bool replace,
                         const reporter *to, thaw_error *err);

#endif
