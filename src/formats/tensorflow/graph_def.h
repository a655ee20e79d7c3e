/* TensorFlow graphs: frozen ones, and those inside other files. */
#ifndef THAW_FORMATS_TENSORFLOW_GRAPH_DEF_H
#define THAW_FORMATS_TENSORFLOW_GRAPH_DEF_H

#include "formats/tensorflow/lower.h"

/* Whether a file that starts with these bytes may be one. The format has no magic number. */
bool tf_looks_like_graph_def(const void *head, size_t size);

/* What the file around a graph knows about it. A resource handle is simply the variable's value. */
typedef struct tf_bindings {
    /* Is offered each node outside the functions first; returns true if it gave the node's outputs.
     */
    bool (*bind)(void *context, tf_lowering *l);
    void *context;

    /* If not NULL, whether a top-level node is wanted. Then only those, and what they need, are
     * imported: savers and initialisers cost nothing. */
    bool (*is_root)(void *context, const tf_node *n);
} tf_bindings;

/* Imports a GraphDef with its library into the model's graph, and fills the first signature from
 * the placeholders and from what no node reads. `bindings` may be NULL. */
thaw_status tf_import_graph(thaw_model *m, proto_cursor graph_def, const tf_bindings *bindings,
                            thaw_error *err);

/* The same for a frozen graph in a file of its own. */
thaw_status tf_import_graph_def(thaw_model *m, const char *path, thaw_error *err);

#endif
