/* TensorFlow's protobuf messages for types, shapes, tensors and nodes. */
#ifndef THAW_FORMATS_TENSORFLOW_MESSAGES_H
#define THAW_FORMATS_TENSORFLOW_MESSAGES_H

#include "base/proto.h"
#include "graph/type.h"
#include "graph/weight.h"

/* From a DataType; unknown for those that thaw lacks. */
thaw_dtype tf_dtype(uint64_t code);

/* The other way; 0 for a type that TensorFlow lacks. */
uint64_t tf_data_type(thaw_dtype dtype);

/* A copy of a field that may hold any bytes. After a fault it is empty. */
byte_string tf_read_bytes(proto_cursor bytes, arena *memory);

/* Reads a TensorShapeProto into the rank and sizes of `out`. False if it has too many axes. */
bool tf_read_shape(tensor_type *out, proto_cursor message);

/* A TensorProto. One that repeats a single element is kept as that scalar and the shape to fill. */
typedef struct tf_tensor {
    weight elements;
    shape shape;
} tf_tensor;

/* Leaves large elements in the file, and puts the others in `memory`. */
thaw_status tf_read_tensor(tf_tensor *out, proto_cursor message, arena *memory, thaw_error *err);

/* Reads a TensorProto that only lists the elements of `w`, which has its type and shape. */
thaw_status tf_read_elements(weight *w, uint64_t data_type, proto_cursor message, arena *memory,
                             thaw_error *err);

/* The fields of an AttrValue, and but for the first of its list. */
enum { TF_LIST = 1, TF_TEXT, TF_INT, TF_FLOAT, TF_BOOL, TF_TYPE, TF_SHAPE, TF_TENSOR };

typedef struct tf_attr {
    const char *name;
    proto_cursor value; /* An AttrValue. */
} tf_attr;

/* A NodeDef. */
typedef struct tf_node {
    const char *name, *op;
    const char **inputs; /* As they are written: "node", "node:1" or "^node". */
    size_t input_count;
    tf_attr *attrs;
    size_t attr_count;
} tf_node;

/* The node's name goes in `lasting`, and all else in `passing`. */
thaw_status tf_read_node(tf_node *out, proto_cursor message, arena *lasting, arena *passing,
                         thaw_error *err);

/* One field of an attribute's value. Its `number` is 0 if the node has no such thing. */
proto_field tf_attr_field(const tf_node *n, const char *name, uint32_t field);

/* Exporters leave out attributes that are at their default, so these take it. */
int64_t tf_attr_int(const tf_node *n, const char *name, int64_t fallback);
double tf_attr_float(const tf_node *n, const char *name, double fallback);
bool tf_attr_bool(const tf_node *n, const char *name, bool fallback);
thaw_dtype tf_attr_dtype(const tf_node *n, const char *name, thaw_dtype fallback);

/* Whether a text attribute is there, and is `text`. */
bool tf_attr_is(const tf_node *n, const char *name, const char *text);

/* Reads at most `room` of a list of integers, and returns how many it has. */
size_t tf_attr_ints(int64_t *out, size_t room, const tf_node *n, const char *name);

#endif
