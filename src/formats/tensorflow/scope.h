/* Lowering the nodes of a graph or a function, each once and only if it is asked for. A node that
 * cannot be lowered stays, opaque: it matters only if it is needed. */
#ifndef THAW_FORMATS_TENSORFLOW_SCOPE_H
#define THAW_FORMATS_TENSORFLOW_SCOPE_H

#include "formats/tensorflow/graph_def.h"
#include "formats/tensorflow/library.h"
#include "ops/nest.h"

typedef struct tf_constant {
    uint64_t place; /* In the file. */
    const weight *elements;
    shape shape;
} tf_constant;

/* What the whole import shares. */
typedef struct tf_importer {
    builder b;
    thaw_model *model;
    const tf_bindings *bindings;
    int64_t producer_version;
    tf_library library;
    size_t scopes, call_depth, inlined_nodes;
    thaw_error failure; /* Of the node in hand. Too large to stand on the stack at each level. */

    /* A node may be lowered many times, but its constant is read and listed once. */
    name_table constant_index; /* From a place. */
    VEC(const tf_constant *) constants;
} tf_importer;

typedef struct tf_lowered {
    size_t opened_in, done_in; /* Ids of scopes. */
    value **outputs;
    size_t output_count;
    value *effect; /* What a control edge from this node stands for; NULL if nothing. */
    unsigned traits;
} tf_lowered;

/* The GraphDef, or one call of a function. */
typedef struct tf_body {
    const tf_node_list *list;
    const tf_regions *regions;
    const char *caller; /* The name of the calling node; NULL for the GraphDef. */
    arena memory;
    tf_lowered *lowered; /* By node. */
} tf_body;

/* One region of a body, on its way into one graph. */
typedef struct tf_scope {
    tf_importer *im;
    tf_body *body;
    size_t region, id;
    struct tf_scope *outer; /* NULL for the body's top region. */
    nest *nest;             /* Brings in the values of `outer`. */
    bool has_effects;
} tf_scope;

/* Starts the scope of the body's top region. arena_free(&body->memory) ends it. */
tf_scope tf_scope_start(tf_importer *im, tf_body *body);

/* Lowers a node, after all that it needs. */
void tf_scope_lower(tf_scope *s, size_t index);

/* The tensor, or for a control edge the effect, of a lowered node. NULL if there is none. */
value *tf_scope_find(tf_scope *s, tf_edge edge);

/* Lowers the node and gives its tensor; its absence is a failure. */
value *tf_scope_value(tf_scope *s, tf_edge edge);

/* Settles a node without lowering it: a parameter, or a loop's variable. */
void tf_scope_set(tf_scope *s, size_t index, value *v);

/* Builds the `if` or the `while` of a construct, and returns its first output. */
value *tf_raise(tf_scope *s, const tf_construct *c, bool *has_effects);

/* Gives the outputs of exit `position` of that construct. */
void tf_give_exit(tf_lowering *l, const tf_construct *c, size_t position, value *first);

#endif
