/* Copying what is needed of a graph, with its subgraphs, and improving each value on the way. */
#ifndef THAW_PASSES_COPIER_H
#define THAW_PASSES_COPIER_H

#include "passes/passes.h"
#include "passes/rewrite.h"

typedef struct copier {
    builder *b;
    const rule *const *lists; /* Ends with NULL. */
    bool *changed;            /* Set when a further copy might improve on this one. */
    const graph *from;
    value **mapped;             /* By value id. Those that are set at the start are kept. */
    size_t *uses;               /* From graph_count_uses(), */
    const bool *given;          /* with this. */
    const graph_editor *editor; /* Or NULL. */
} copier;

/* Copies the nodes that are needed, and the graph's checks. An `identity` or a `default` has done
 * its work by now: it is left out, and what it waited for joins the checks. */
void copy_nodes(const copier *c);

/* Copies the inputs, needed or not. */
void copy_inputs(const copier *c);

/* Applies the editor and the rules to the copy of `old`. */
void copy_improve(const copier *c, const value *old);

/* In copy_control.c. Both map only the outputs that are needed. */
void copy_if(const copier *outer, const node *n);
void copy_while(const copier *outer, const node *n);

#endif
