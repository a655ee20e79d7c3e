/* Telling what a path is, without opening the model. */
#ifndef THAW_FORMATS_SOURCE_H
#define THAW_FORMATS_SOURCE_H

#include "base/path.h"

/* Each with what its source's `path` is, unless that is a file with the whole model. */
typedef enum source_kind {
    SOURCE_UNKNOWN,
    SOURCE_NATIVE,
    SOURCE_HF,          /* The folder. */
    SOURCE_SAFETENSORS, /* Outside any such folder. */
    SOURCE_KERAS,       /* The file, or the folder that it unpacks to. */
    SOURCE_CHECKPOINT,  /* The prefix. */
    SOURCE_SAVED_MODEL, /* The saved_model.pb or .pbtxt. */
    SOURCE_META_GRAPH,  /* With no checkpoint beside it. */
    SOURCE_GRAPH,
    SOURCE_TEXT_GRAPH
} source_kind;

typedef struct model_source {
    source_kind kind;
    path_buffer path;
} model_source;

/* `path` may be a model's folder or one of its files. Fails only if a file cannot be read. */
thaw_status source_identify(model_source *out, const char *path, thaw_error *err);

/* For a source of no known kind: fails, with what it is instead. */
thaw_status source_refuse(const model_source *s, thaw_error *err);

/* Finds the graph's file, if `path` is a folder that opens as a SavedModel. */
bool source_find_saved_model(path_buffer out, const char *path);

#endif
