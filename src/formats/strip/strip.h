/* Writing a model again, in the format that it has, without its optimizer's state. */
#ifndef THAW_FORMATS_STRIP_STRIP_H
#define THAW_FORMATS_STRIP_STRIP_H

#include <thaw/checkpoint.h>

#include "base/reporter.h"

/* As thaw_strip(), for a local `path` and checked options. */
thaw_status formats_strip(char **report, const char *path, const char *out,
                          const thaw_strip_options *how, const reporter *to, thaw_error *err);

#endif
