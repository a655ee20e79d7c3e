/* Adding nodes to a graph. The builder keeps its first error and from then on returns a harmless
 * stand-in for every value, so code that builds a formula reads like the formula and checks
 * `status` once. */
#ifndef THAW_GRAPH_BUILDER_H
#define THAW_GRAPH_BUILDER_H

#include "base/checked.h"
#include "graph/op.h"

typedef struct builder {
    graph *graph;
    arena *lasting;   /* For literals and names, which outlive the graph. */
    const char *name; /* Given to the nodes that are added. Borrowed. */
    thaw_status status;
    thaw_error *err;
    bool merge_twins; /* Return the node there is, rather than add an equal one. */
    name_table twins;
    size_t depth;         /* Of the subgraph in hand. */
    size_t nested_values; /* All that it has added to subgraphs, kept or not. */
    size_t subgraphs;     /* Likewise. */
    node stand_in_node;
    value stand_in;
} builder;

/* The builder must not move afterwards. */
void builder_start(builder *b, graph *g, arena *lasting, thaw_error *err);

/* Returns its status. */
thaw_status builder_finish(builder *b);

/* Subgraphs are built by recursion. */
enum { MAX_NESTING = 64 };

/* What the builder sets aside while it works on a subgraph. */
typedef struct builder_level {
    graph *graph;
    name_table twins;
} builder_level;

/* Starts a subgraph, to which nodes are added until builder_leave(). NULL if `b` has failed. */
graph *builder_enter(builder *b, builder_level *outer);
void builder_leave(builder *b, const builder_level *outer);

/* Record a failure, unless there is one already, and return the stand-in. */
value *builder_fail(builder *b, thaw_status status, const char *format, ...) PRINTF_LIKE(3, 4);
value *builder_fail_memory(builder *b);

/* Adds a node and returns its first output; the others follow it in memory, if `b` has not failed.
 * Copies `attrs`, which may be NULL for all zeros, but for the weights they point to. */
value *build_op(builder *b, const op_def *op, const attr *attrs, value *const *inputs,
                size_t input_count);

/* Output `index` of the node that made `first`. */
value *build_output(builder *b, value *first, size_t index);

#define ATTRS(...) ((const attr[OP_MAX_ATTRS]){__VA_ARGS__})
#define BUILD_WITH(b, op, attrs, ...)                                                              \
    build_op((b), (op), (attrs), (value *const[]){__VA_ARGS__},                                    \
             COUNT_OF(((value *const[]){__VA_ARGS__})))
#define BUILD(b, op, ...) BUILD_WITH((b), (op), NULL, __VA_ARGS__)

/* Makes `v` findable by graph_find() under `name`, which is borrowed. Returns `v`. */
value *build_name(builder *b, value *v, const char *name);

/* Appends to one of the graph's lists. */
void builder_list(builder *b, value_list *list, value *v);

#endif
