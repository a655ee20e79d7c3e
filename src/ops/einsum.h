/* Reading an einsum's equation, such as "...ab,bc->...ac". */
#ifndef THAW_OPS_EINSUM_H
#define THAW_OPS_EINSUM_H

#include "graph/op.h"

/* A label for each axis of a tensor. A letter stands for itself. The axes under an ellipsis are
 * numbered from the last, so that those that broadcast together share a label. */
typedef struct einsum_term {
    int rank;
    uint8_t labels[THAW_MAX_RANK];
} einsum_term;

typedef struct einsum_equation {
    einsum_term inputs[2], output; /* With one input, the second has no axes. */
} einsum_equation;

/* `second` may be NULL. The ranks must be known. */
thaw_status einsum_parse(einsum_equation *out, const char *text, const tensor_type *first,
                         const tensor_type *second, thaw_error *err);

/* The first axis with that label, or -1. */
int einsum_axis(const einsum_term *term, uint8_t label);

#endif
