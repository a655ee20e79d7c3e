/* TensorFlow's files in protobuf's text format (.pbtxt). They are turned into the binary form, so
 * that each message has one reader. Fields that thaw has no use for are left out. */
#ifndef THAW_FORMATS_TENSORFLOW_TEXT_FORMAT_H
#define THAW_FORMATS_TENSORFLOW_TEXT_FORMAT_H

#include "model/model.h"

typedef enum pbtxt_kind {
    PBTXT_NONE,
    PBTXT_GRAPH_DEF,
    PBTXT_META_GRAPH,
    PBTXT_SAVED_MODEL
} pbtxt_kind;

/* What a file holds, going by its first field. PBTXT_NONE also if it cannot be read. */
pbtxt_kind pbtxt_identify(const char *path);

/* Appends the binary message to `into`, which the caller frees whatever the outcome. */
thaw_status pbtxt_read(buffer *into, const char *path, pbtxt_kind kind, thaw_error *err);

/* As tf_import_graph_def(), for a frozen graph in text form. */
thaw_status pbtxt_import_graph_def(thaw_model *m, const char *path, thaw_error *err);

#endif
