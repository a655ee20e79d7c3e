/* Taking nodes out of a GraphDef or a function's body. All else is copied as it is, so ops that
 * thaw does not know are no obstacle. */
#ifndef THAW_FORMATS_STRIP_GRAPH_EDIT_H
#define THAW_FORMATS_STRIP_GRAPH_EDIT_H

#include <string.h>

#include "formats/strip/selection.h"
#include "formats/tensorflow/messages.h"

/* A node's fate only ever moves down this list. */
typedef enum node_fate {
    FATE_KEPT,
    FATE_CUT,  /* A dropped variable, or its upkeep. What merely waits for this goes on without. */
    FATE_LOST, /* It computes with a dropped variable, or trains. What waits for this is lost too.
                */
} node_fate;

typedef struct edit_edge {
    struct edit_node *from; /* NULL if the graph has no such node. */
    size_t output;
    bool is_control, is_cut;
} edit_edge;

typedef struct edit_link {
    struct edit_node *reader;
    size_t input;
    const struct edit_link *next;
} edit_link;

typedef struct edit_node {
    tf_node def;
    proto_cursor message; /* Empty for a function's argument. */
    edit_edge *edges;     /* One for each input. */
    const edit_link *readers;
    node_fate fate;
    unsigned marks;
    /* For an op that saves or restores a list, and for its constants: where each entry of the list
     * goes, or NAME_ABSENT. NULL if the list stays whole. */
    const size_t *places;
    size_t place_count;
} edit_node;

/* Set `memory.meter`; the rest starts as zeros. */
typedef struct graph_edit {
    arena memory;
    edit_node *nodes; /* A function's arguments come first. */
    size_t count;
    name_table by_name;
    edit_node **queue; /* Room for each node twice. */
    size_t queued;
    bool lacks_updates; /* Every node of an update op is condemned. */
} graph_edit;

enum { GRAPH_NODE = 1, GRAPH_LIBRARY };
enum { FUNCTION_SIGNATURE = 1, FUNCTION_NODE = 3, FUNCTION_CONTROL_RESULT = 6 };
enum { OP_NAME = 1, OP_INPUT, OP_CONTROL_OUTPUT = 20 };

/* Reads the fields `node_field` of `message`. `signature` is a function's OpDef, or empty. */
thaw_status graph_edit_read(graph_edit *g, proto_cursor message, uint32_t node_field,
                            proto_cursor signature, thaw_error *err);
void graph_edit_free(graph_edit *g);

/* The node of a name that is written as an input is, or NULL. */
edit_node *graph_edit_find(const graph_edit *g, const char *name);

static inline bool edit_is(const edit_node *n, const char *op) {
    return n && strcmp(n->def.op, op) == 0;
}

/* Writes the kept nodes as fields `node_field`, and gives the number of the others. */
size_t graph_edit_write(buffer *out, graph_edit *g, uint32_t node_field);

/* In prune.c. ApplyAdam, ResourceSparseApplyFtrl and their kin. */
bool is_update_op(const char *op);

/* These set the nodes' fates, in this order. */

/* Takes the keys that the checkpoint lacks out of the lists that are saved and restored. */
thaw_status prune_savers(graph_edit *g, const selection *s, thaw_error *err);

/* Condemns the variables that the checkpoint lacks, and the steps of training. */
void prune_training(graph_edit *g, const selection *s);
void prune_node(graph_edit *g, edit_node *n, node_fate fate);

/* Passes fates on to the nodes that read the condemned. */
void prune_readers(graph_edit *g, const selection *s);

/* Then removes the gradients and constants that served only them, but for pinned nodes. */
void prune_pin(edit_node *n);
void prune_unused(graph_edit *g);

#endif
