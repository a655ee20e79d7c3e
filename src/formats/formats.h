/* Reading a model's file or folder, whatever its kind. */
#ifndef THAW_FORMATS_FORMATS_H
#define THAW_FORMATS_FORMATS_H

#include "base/path.h"
#include "model/model.h"

typedef struct import_options {
    thaw_casing casing;
    bool skip_tokenizer; /* The user names another, so the model's own need not be usable. */
    const reporter *reporter;
    const char *tags; /* Of a SavedModel's graph; may be NULL. */
    const char *base; /* The files of the model that supplies what this one lacks, or NULL. */
    thaw_task task;   /* Which head to build, where the weights leave a choice. */
    meter *meter;     /* Counts a tokenizer that is loaded for a model; or NULL. */
    bool takes_bare_weights; /* A safetensors file with no config is welcome too. */
    const char *vocab_encoding;
} import_options;

/* Fills in the empty model `m`. After a failure it is fit only to be released. */
thaw_status formats_import(thaw_model *m, const char *path, const import_options *options,
                           thaw_error *err);

/* Reads only the tokenizer of a model, or a vocabulary file. */
thaw_status formats_load_tokenizer(thaw_tokenizer **out, const char *path,
                                   const import_options *options, thaw_error *err);

/* The folder with the config and vocabulary of the model at `path`; "" for a model in one file. */
thaw_status formats_settings_folder(path_buffer out, const char *path, thaw_error *err);

#endif
