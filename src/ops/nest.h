/* Building an `if` or a `while`. The caller's function fills each subgraph in turn, with the same
 * builder, and brings in the values that it reads from outside as it meets them. */
#ifndef THAW_OPS_NEST_H
#define THAW_OPS_NEST_H

#include "ops/build.h"

typedef struct nest {
    builder *b;
    graph *inside;       /* The subgraph being filled. */
    value_list operands; /* From outside: a loop's first state, then what has been captured. */
    name_table captured; /* From a value's id to its place among the operands. */
    tensor_type *state;
    size_t state_count;
} nest;

/* `part` is the attribute that the subgraph becomes, such as IF_THEN. */
typedef void (*nest_fill_fn)(void *context, nest *n, size_t part);

/* A value of the graph around, as one of the subgraph. */
value *nest_capture(nest *n, value *outside);

/* A loop's variable, as a turn finds it. */
value *nest_state(nest *n, size_t index);

/* Adds the subgraph's next output. */
void nest_give(nest *n, value *v);

/* Both return the node's first output. A loop is filled again and again, with less said about its
 * state each time, until what is said holds for every turn. */
value *build_if(builder *b, value *condition, nest_fill_fn fill, void *context);
value *build_while(builder *b, const value_list *initial, nest_fill_fn fill, void *context);

#endif
