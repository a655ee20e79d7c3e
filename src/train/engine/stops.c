#include "train/engine/stops.h"

#include "ops/build.h"
#include "ops/training.h"
#include "passes/match.h"
#include "passes/passes.h"

/* A bit for each axis that `v` reduces; 0 if they are not known. */
static unsigned reduced_axes(const value *v) {
    const value *axes = value_input(v, 1);
    dim count = type_count(&axes->type);
    unsigned bits = 0;
    for (int64_t i = 0; dim_is_number(count) && i < count.factor; i++) {
        int axis = match_axis(axes, (size_t)i, value_input(v, 0)->type.rank);
        if (axis < 0)
            return 0;
        bits |= 1u << axis;
    }
    return bits;
}

/* tf.nn.moments stops the gradient from a variance to its mean, which is zero anyway. That stop
 * would only keep a layer norm from being raised. NULL if `v` is no such variance. */
static value *plain_variance(builder *b, value *v) {
    value *squares = value_input(v, 0);
    if (!value_is(v, &op_reduce_mean) || !value_is(squares, &op_squared_difference) ||
        !value_is(value_input(squares, 1), &op_detach))
        return NULL;
    value *mean = value_input(value_input(squares, 1), 0);
    if (!value_is(mean, &op_reduce_mean) || !mean->producer->attrs[REDUCE_KEEP_DIMS].i ||
        value_input(mean, 0) != value_input(squares, 0) || reduced_axes(v) == 0 ||
        reduced_axes(v) != reduced_axes(mean))
        return NULL;
    return build_with_input(b, v, 0, build_with_input(b, squares, 1, mean));
}

static value *keep_stop(void *context, builder *b, const value *old, value *copy) {
    (void)context;
    (void)old;
    if (value_is(copy, &op_stop_gradient) && dtype_is_float(copy->type.dtype))
        return BUILD(b, &op_detach, value_input(copy, 0));
    value *variance = plain_variance(b, copy);
    return variance ? variance : copy;
}

thaw_status stops_keep(graph *g, arena *lasting, thaw_error *err) {
    return passes_edit(g, &(graph_editor){keep_stop, NULL, true}, lasting, err);
}
