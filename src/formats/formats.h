/* Telling what a model's file or folder is, and reading it. */
#ifndef THAW_FORMATS_FORMATS_H
#define THAW_FORMATS_FORMATS_H

#include "model/model.h"

typedef struct import_options {
    thaw_casing casing;
    bool skip_tokenizer; /* The user names another, so the model's own need not be usable. */
    const reporter *reporter;
    const char *tags; /* Of a SavedModel's graph; may be NULL. */
} import_options;

/* Fills in the empty model `m`. After a failure it is fit only to be released. */
thaw_status formats_import(thaw_model *m, const char *path, const import_options *options,
                           thaw_error *err);

/* Reads only the tokenizer of a model, or a vocabulary file. */
thaw_status formats_load_tokenizer(thaw_tokenizer **out, const char *path,
                                   const import_options *options, thaw_error *err);

#endif
