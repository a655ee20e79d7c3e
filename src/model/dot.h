/* A graph in Graphviz's language. */
#ifndef THAW_MODEL_DOT_H
#define THAW_MODEL_DOT_H

#include "graph/graph.h"

/* Draws what the `outputs` need. A constant is a line in the box of the op that reads it. */
void dot_put_graph(buffer *out, const graph *g, const value_list *outputs);

#endif
