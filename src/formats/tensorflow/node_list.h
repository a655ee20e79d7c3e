/* The nodes of a GraphDef or a function, joined by their names and put in an order in which they
 * can run. */
#ifndef THAW_FORMATS_TENSORFLOW_NODE_LIST_H
#define THAW_FORMATS_TENSORFLOW_NODE_LIST_H

#include "base/name_table.h"
#include "formats/tensorflow/messages.h"

typedef struct tf_edge {
    size_t node, output;
    bool is_control;
} tf_edge;

typedef struct tf_linked_node {
    tf_node def;
    tf_edge *edges;      /* One for each of its inputs. */
    size_t outputs_read; /* One more than the highest output that another node reads. */
    bool has_readers;    /* By data or by control. */
} tf_linked_node;

/* Set `memory.meter`; the rest starts as zeros. */
typedef struct tf_node_list {
    arena memory;
    VEC(tf_linked_node) nodes; /* As in the file. */
    name_table by_name;
    size_t edge_count;
    size_t *order; /* Each node after its inputs, but for the edges that close a loop. */

    /* Only in a function: */
    bool is_function;
    size_t parameter_count; /* The first nodes stand for these. */
    VEC(tf_edge) results;   /* Then come control edges from the nodes that must run too. */
} tf_node_list;

/* The nodes' names go in `lasting`. */
thaw_status tf_node_list_read(tf_node_list *list, proto_cursor graph_def, arena *lasting,
                              thaw_error *err);

/* Reads a FunctionDef. The names go in the list's own memory. */
thaw_status tf_node_list_read_function(tf_node_list *list, proto_cursor function, thaw_error *err);

/* Marks, by node, all that the marked ones need. False when out of memory. */
bool tf_node_list_mark_needs(tf_node_list *list, bool *marked);

/* Whether the op is `op`, or its twin for references, such as RefSwitch. */
bool tf_node_is(const tf_linked_node *n, const char *op);

void tf_node_list_free(tf_node_list *list);

#endif
