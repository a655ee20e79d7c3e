/* What the ops' gradients share. Each gradient is beside its op, and so is any op that only a
 * gradient builds; those are never saved.
 *
 * Where `like` gives just a shape, its elements are kept alive only if that shape cannot be told
 * from the run's symbols. */
#ifndef THAW_OPS_GRADIENTS_H
#define THAW_OPS_GRADIENTS_H

#include "ops/build.h"

/* x, sizes. Sums `x` over the axes along which a tensor of those sizes is broadcast to it. */
extern const op_def op_unbroadcast;

/* The sizes of `like`, as an int64 vector. */
value *build_shape_of(builder *b, value *like);

/* `x` in the shape of `like`: reshaped, broadcast, or summed over the axes along which a tensor of
 * that shape was broadcast to make one like `x`. */
value *build_reshape_as(builder *b, value *x, value *like);
value *build_broadcast_as(builder *b, value *x, value *like);
value *build_unbroadcast(builder *b, value *x, value *like);

/* The gradient of `x`, where `y` is f(x) and has the gradient `dy`. It reads only `y` where that is
 * enough, so a caller may work `x` out again, at no cost if it goes unread. `y` may be NULL. */
value *build_activation_gradient(builder *b, activation f, value *x, value *y, value *dy);

/* The gradient of `table`, from which `indices` picked along the first axis what has the gradient
 * `dy`. Indices that are out of range are passed over. */
value *build_rows_gradient(builder *b, value *dy, value *indices, value *table);

/* For op_def.gradient, of an op whose output is its first input's elements in their order, */
void gradient_of_view(const op_backward *g);
/* or any choice of them; the op must be able to move int64 too. */
void gradient_of_moves(const op_backward *g);

/* The shape rule of an op that gives float32 in the sizes that `input` lists. */
thaw_status infer_from_sizes(const op_typing *t, size_t input);

/* Zeroes an evaluation's output, on the thread pool if it is large. */
void clear_output(const op_call *c);

static inline void accumulate(float *restrict to, const float *restrict from, size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] += from[i];
}

#endif
