/* Making a graph's file fit a stripped checkpoint. */
#ifndef THAW_FORMATS_STRIP_META_GRAPH_H
#define THAW_FORMATS_STRIP_META_GRAPH_H

#include "base/proto.h"
#include "formats/strip/selection.h"

/* Appends the MetaGraphDef without what the selection drops, and adds to `*removed` the nodes that
 * went. Fails if a signature needs a dropped tensor. */
thaw_status strip_meta_graph(buffer *out, size_t *removed, proto_cursor message, const selection *s,
                             meter *m, thaw_error *err);

#endif
