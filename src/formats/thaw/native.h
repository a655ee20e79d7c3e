/* The `.thaw` file, which docs/file-format.md specifies. */
#ifndef THAW_FORMATS_NATIVE_H
#define THAW_FORMATS_NATIVE_H

#include "base/output_file.h"
#include "formats/formats.h"

/* Whether it is a safetensors file with thaw's metadata, or what is left of one that was cut. */
bool native_is_file(const char *path);

thaw_status native_import(thaw_model *m, const char *path, const import_options *options,
                          thaw_error *err);
thaw_status native_load_tokenizer(thaw_tokenizer **out, const char *path,
                                  const import_options *options, thaw_error *err);

/* Adds the file to `files`. With `takes_state`, any optimizer's state among the model's weights is
 * written too. */
thaw_status native_write(output_set *files, const thaw_model *m, const char *path, bool takes_state,
                         thaw_error *err);

#endif
