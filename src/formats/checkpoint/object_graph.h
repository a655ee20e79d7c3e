/* The TrackableObjectGraph of a TensorFlow 2 checkpoint: the objects that own its tensors. */
#ifndef THAW_FORMATS_CHECKPOINT_OBJECT_GRAPH_H
#define THAW_FORMATS_CHECKPOINT_OBJECT_GRAPH_H

#include "formats/checkpoint/checkpoint.h"

/* The fields of the graph, and of an object, an edge, an attribute and a slot. */
enum { OBJECT_NODE = 1 };
enum { OBJECT_CHILD = 1, OBJECT_ATTRIBUTE, OBJECT_SLOT };
enum { CHILD_NODE = 1, CHILD_NAME };
enum { ATTRIBUTE_NAME = 1, ATTRIBUTE_FULL_NAME, ATTRIBUTE_KEY };
enum { SLOT_ORIGINAL = 1, SLOT_NAME, SLOT_NODE };

/* The message, or NULL if the checkpoint has none. */
const byte_string *object_graph_of(const checkpoint *c);

/* Tells optimizer state and counters from weights, if there is a graph. */
thaw_status roles_from_objects(checkpoint *c, meter *m, thaw_error *err);

#endif
