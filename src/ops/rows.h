/* What the ops share that take a tensor as rows along its last axis. */
#ifndef THAW_OPS_ROWS_H
#define THAW_OPS_ROWS_H

#include "graph/op.h"

static inline size_t row_width(const tensor *t) {
    return (size_t)t->shape.dims[t->shape.rank - 1];
}

static inline size_t row_count(const tensor *t) {
    return shape_span(&t->shape, 0, t->shape.rank - 1);
}

/* NULL if the input is left out. */
static inline const float *optional_floats(const op_call *c, size_t input) {
    return c->in[input] ? c->in[input]->data : NULL;
}

/* In matmul.c: the check of an attribute that is an `activation`, and the shape rule that op_linear
 * and op_dense share. */
thaw_status expect_activation(const op_typing *t, size_t attribute);
thaw_status infer_layer_product(const op_typing *t);

#endif
