/* Questions that rules ask about values. */
#ifndef THAW_PASSES_MATCH_H
#define THAW_PASSES_MATCH_H

#include "ops/ops.h"

/* Whether `v` is a literal with one number throughout, and which. A weight never is: it may only
 * happen to be, until it is trained. */
bool match_uniform(double *number, const value *v);
bool match_number(const value *v, double number);

/* Whether `v` is a constant whose weight has no elements, in memory or in a file. It stands in for
 * a tensor that changes from run to run: rules may raise ops around it, but nothing can fold it. */
bool match_stand_in(const value *v);

/* Whether `v` is provably its input in another shape. */
bool match_reshape(const value *v);

/* The same, with the last axis left as it is. */
bool match_row_reshape(const value *v);

/* The value behind any number of reshapes. */
value *skip_reshapes(value *v);

/* Whether `v` broadcasts over rows of `width` as one vector: all its other axes are 1. */
bool match_row_vector(const value *v, dim width);

/* The op that does what the linear or convolution `v` has fused as its activation, or NULL. */
const op_def *match_fused_activation(const value *v);

/* Element `index` of `axes` as an axis of a tensor of rank `rank`, or -1 if that is not known. */
int match_axis(const value *axes, size_t index, int rank);

/* Whether `axes` is known to be just the last axis of `x`. */
bool match_last_axis(const value *axes, const value *x);

/* Whether `v` is a transpose by a known order, and which. */
bool match_transpose(int64_t order[THAW_MAX_RANK], const value *v);

/* Whether `v` is made by `op` from an operand that `wanted` likes, on either side, and another. */
bool match_either(value **liked, value **other, const value *v, const op_def *op,
                  bool (*wanted)(const value *));

static inline bool is_float32(const value *v) {
    return v->type.dtype == THAW_FLOAT32;
}

#endif
