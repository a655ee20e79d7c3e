/* Writing a graph of plain ops as the nodes of a GraphDef that TensorFlow 1.14 and later run.
 * Like the builder, the writer keeps its first error and goes on. */
#ifndef THAW_FORMATS_EXPORT_GRAPH_DEF_H
#define THAW_FORMATS_EXPORT_GRAPH_DEF_H

#include "base/proto_writer.h"
#include "ops/ops.h"

/* A tensor of the GraphDef. */
typedef struct tf_operand {
    const char *name;
    thaw_dtype dtype;
} tf_operand;

typedef struct tf_variable {
    const weight *weight;
    const char *name, *read; /* Of its handle, which is also its key, and of its value. */
} tf_variable;

/* Set `memory` and `err`, and zero the rest. */
typedef struct tf_writer {
    arena *memory;
    thaw_error *err;
    thaw_status status;
    buffer nodes;     /* The fields of the GraphDef so far. */
    size_t open_node; /* As proto_begin() gave it. */
    name_table names;
    size_t last_suffix;
    VEC(tf_variable) variables;
    name_table variable_of;         /* From the address of a weight to an index into `variables`. */
    tf_operand *operands;           /* By value id. */
    const char *sizes[MAX_SYMBOLS]; /* An int32 scalar for each symbol. */
} tf_writer;

/* ---- nodes.c ---- */

void tf_writer_free(tf_writer *w);

/* Text in the writer's memory; "" if there is no room, which is recorded. */
#define TF_TEXT_OF(w, ...) tf_keep((w), arena_printf((w)->memory, __VA_ARGS__))
const char *tf_keep(tf_writer *w, const char *text);

/* Starts a node, and returns its name: `wanted`, or if that is NULL the op's, made valid and
 * unique. Its inputs and attributes follow, and no other node may start until it ends. */
const char *tf_begin(tf_writer *w, const char *op, const char *wanted);
void tf_add_input(tf_writer *w, const char *name);
void tf_set_int(tf_writer *w, const char *key, int64_t number);
void tf_set_bool(tf_writer *w, const char *key, bool flag);
void tf_set_text(tf_writer *w, const char *key, const char *text);
void tf_set_type(tf_writer *w, const char *key, thaw_dtype dtype);
void tf_set_shape(tf_writer *w, const char *key, const tensor_type *type);
void tf_end(tf_writer *w);

/* For any other attribute: the fields of its AttrValue go between these. */
typedef struct tf_open_attr {
    size_t entry, value;
} tf_open_attr;
tf_open_attr tf_begin_attr(tf_writer *w, const char *key);
void tf_end_attr(tf_writer *w, tf_open_attr open);

/* A TensorShapeProto, in which a size that is no number is open. */
void tf_put_shape(buffer *out, uint32_t field, const tensor_type *type);

/* Const nodes. The first has the weight's elements, as `dtype` and in the shape `s`. */
const char *tf_write_constant(tf_writer *w, const weight *elements, thaw_dtype dtype,
                              const shape *s);
const char *tf_int(tf_writer *w, int64_t number);
const char *tf_strings(tf_writer *w, const char *const *texts, const shape *s);

const char *tf_cast(tf_writer *w, tf_operand x, thaw_dtype dtype);

/* ---- graph_def.c ---- */

/* Writes a placeholder for each of the graph's inputs, all that its outputs need, and an identity
 * for each of those. The names that these are to have are replaced by those that they get.
 * Weights become variables. An op that has no counterpart is THAW_ERROR_UNSUPPORTED. */
thaw_status tf_write_graph(tf_writer *w, const graph *g, const char **inputs, const char **outputs);

/* The name of `v` as `dtype`. It may write nodes. */
const char *tf_operand_as(tf_writer *w, const value *v, thaw_dtype dtype);

/* ---- op_table.c ---- */

/* Writes the node's counterpart and returns its name, or NULL if there is none. */
const char *tf_write_op(tf_writer *w, const node *n);

#endif
