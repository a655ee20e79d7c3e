/* Lowering one TensorFlow node to thaw's ops. Each family of ops has a file with a table. An op
 * with several output arguments also needs its row in output_names.c. */
#ifndef THAW_FORMATS_TENSORFLOW_LOWER_H
#define THAW_FORMATS_TENSORFLOW_LOWER_H

#include "formats/tensorflow/messages.h"
#include "model/model.h"
#include "ops/build.h"

typedef struct tf_lowering {
    builder *b; /* A lowering that fails it leaves the node opaque, with that message. */
    thaw_model *model;
    int64_t producer_version; /* Of the graph format. */
    const tf_node *node;
    const op_def *op;   /* From the node's row of the table. */
    value_list inputs;  /* Its data inputs. */
    value_list outputs; /* To be filled by tf_give(). */
    value *effect;      /* May be set to what a control edge from the node must wait for. */
    struct tf_scope *scope;
} tf_lowering;

/* Data input `index`; its absence is a failure. */
value *tf_input(tf_lowering *l, size_t index);

/* Adds the node's next output. */
void tf_give(tf_lowering *l, value *v);

/* Adds all the outputs of the thaw node that made `first`. */
void tf_give_all(tf_lowering *l, value *first);

/* A scalar of the type of the first input. */
value *tf_number(tf_lowering *l, double number);

/* The same for 0, or for strings an empty one. */
value *tf_zero(tf_lowering *l);

/* Whether the node's data format has the channels before the spatial axes. An unknown format is a
 * failure. */
bool tf_channels_first(tf_lowering *l);

/* For an op that is one of thaw's, with the same inputs and no attributes. */
void tf_lower_directly(tf_lowering *l);

/* For a node whose op is the name of one of the graph's functions. */
void tf_lower_call_by_name(tf_lowering *l);

enum {
    TF_HAS_EFFECT = 1, /* A control edge from it means that it must run. */
    TF_NO_RESULT = 2   /* Never one of a graph's own outputs. */
};

typedef struct tf_op {
    const char *name; /* NULL ends a table. */
    void (*lower)(tf_lowering *l);
    const op_def *op;
    unsigned traits;
} tf_op;

extern const tf_op tf_array_ops[], tf_cell_ops[], tf_diagonal_ops[], tf_example_ops[],
    tf_flow_ops[], tf_image_ops[], tf_index_ops[], tf_layer_ops[], tf_list_ops[], tf_math_ops[],
    tf_scatter_ops[], tf_sparse_ops[], tf_string_ops[], tf_structure_ops[], tf_window_ops[];

typedef struct tf_op_family {
    const char *name; /* NULL ends the list. */
    const tf_op *ops;
} tf_op_family;

extern const tf_op_family tf_op_families[];

/* What to do about an op that thaw does not know, or NULL. */
const char *tf_advice_for(const char *op);

/* The row for the op of that name, or NULL. */
const tf_op *tf_find_op(const char *name);

#endif
