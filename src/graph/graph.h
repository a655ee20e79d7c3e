/* The one graph that every source is lowered to.
 *
 * Invariants:
 *  1. Nodes stand in an order in which they can run, and never change once added.
 *  2. Every node went through the builder, so its inputs and attributes fit its op.
 *  3. A graph borrows its names and weights; they belong to the model or the program.
 *  4. A subgraph belongs to the graph around it, and to one node there. It reads nothing of that
 *     graph but through its inputs, which stand for the node's, one for one.
 */
#ifndef THAW_GRAPH_GRAPH_H
#define THAW_GRAPH_GRAPH_H

#include "base/name_table.h"
#include "graph/type.h"
#include "graph/weight.h"

typedef struct op_def op_def;
typedef struct node node;

/* One output of one node. */
typedef struct value {
    const node *producer;
    size_t id;        /* Below the graph's `value_count`. */
    const char *name; /* The source's name for it, or NULL. */
    size_t uses;      /* While a pass builds the graph: at least the nodes that will read it. */
    tensor_type type;
} value;

typedef enum attr_kind {
    ATTR_NONE,
    ATTR_INT,
    ATTR_FLOAT,
    ATTR_TEXT, /* May be NULL. */
    ATTR_TYPE,
    ATTR_WEIGHT,
    ATTR_GRAPH
} attr_kind;

/* The op says which kind each of its attributes is. */
typedef union attr {
    int64_t i;
    double f;
    const char *text;
    const tensor_type *type;
    const weight *weight;
    const struct graph *graph;
} attr;

struct node {
    const op_def *op;
    const char *name; /* Of the source's node that this came from, or NULL. */
    value **inputs;   /* NULL for an optional one that is left out. */
    value *outputs;
    size_t input_count, output_count;
    const attr *attrs;
};

typedef VEC(value *) value_list;

/* A zeroed graph is empty. */
typedef struct graph {
    arena memory;
    VEC(node *) nodes;
    size_t value_count;
    name_table names; /* To indices into `named`. */
    value_list named;
    VEC(struct graph *) subgraphs;

    /* Only in a subgraph, or a graph made for given feeds and fetches: */
    value_list inputs, outputs;
    value_list checks; /* Computed although no output reads them, since they may fail. */
} graph;

/* The value of that name, or NULL. */
value *graph_find(const graph *g, const char *name);

/* Counts, by value id, the readers of each value that the `roots` need, a root counting as one.
 * A value for which `given` is true needs nothing; `given` may be NULL. The caller frees the array.
 * Returns NULL when out of memory. */
size_t *graph_count_uses(const graph *g, const value_list *roots, const bool *given);

/* The same for the graph's own outputs and checks. */
size_t *graph_count_own_uses(const graph *g);

/* Whether the node must run, by the counts and the `given` of graph_count_uses(). */
bool node_is_needed(const node *n, const size_t *uses, const bool *given);

typedef void (*node_visitor)(void *context, const node *n, bool needed);

/* Shows `visit` every node, those of subgraphs too, and whether it is needed by these `uses` and
 * `given`; with no `uses`, none is. Returns false when out of memory. */
bool graph_visit(const graph *g, const size_t *uses, const bool *given, node_visitor visit,
                 void *context);

/* Frees the subgraphs that were added last, which no node may have. */
void graph_drop_subgraphs(graph *g, size_t count);

void graph_free(graph *g);

/* Input `index` of the node that makes `v`, or NULL. */
static inline value *value_input(const value *v, size_t index) {
    return index < v->producer->input_count ? v->producer->inputs[index] : NULL;
}

static inline bool value_is(const value *v, const op_def *op) {
    return v && v->producer->op == op;
}

/* A name for messages: the value's, its node's, or "". */
const char *value_label(const value *v);

#endif
