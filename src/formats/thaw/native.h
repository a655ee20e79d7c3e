/* The `.thaw` file, which docs/file-format.md specifies. */
#ifndef THAW_FORMATS_NATIVE_H
#define THAW_FORMATS_NATIVE_H

#include "formats/formats.h"

/* Whether it is a safetensors file with thaw's metadata, or what is left of one that was cut. */
bool native_is_file(const char *path);

thaw_status native_import(thaw_model *m, const char *path, const import_options *options,
                          thaw_error *err);
thaw_status native_load_tokenizer(thaw_tokenizer **out, const char *path,
                                  const import_options *options, thaw_error *err);

/* Unless `replace`, an existing file is an error. */
thaw_status native_save(const thaw_model *m, const char *path, bool replace, thaw_error *err);

/* The same, but any optimizer's state among the model's weights is written too. */
thaw_status native_save_with_state(const thaw_model *m, const char *path, bool replace,
                                   thaw_error *err);

#endif
