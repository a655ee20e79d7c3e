/* Frozen TensorFlow graphs. */
#ifndef THAW_FORMATS_TENSORFLOW_GRAPH_DEF_H
#define THAW_FORMATS_TENSORFLOW_GRAPH_DEF_H

#include "model/model.h"

/* Whether a file that starts with these bytes may be one. The format has no magic number. */
bool tf_looks_like_graph_def(const void *head, size_t size);

thaw_status tf_import_graph_def(thaw_model *m, const char *path, thaw_error *err);

#endif
