/* What several families of layers build. */
#include <stdlib.h>

#include "formats/keras/call.h"

value *keras_number(keras_call *c, double number) {
    return build_scalar(c->b, THAW_FLOAT32, number);
}

value *keras_vector(keras_call *c, keras_ints numbers) {
    return build_ints(c->b, numbers.items, numbers.count);
}

value *keras_expand(keras_call *c, value *x, int64_t axis) {
    return OP(c, expand_dims, x, build_int(c->b, axis));
}

value *keras_reduce(keras_call *c, const op_def *op, value *x, value *axes, bool keep) {
    return BUILD_WITH(c->b, op, ATTRS({.i = keep}), x, axes);
}

value *keras_clip(keras_call *c, value *x, double least, double most) {
    return OP(c, maximum, OP(c, minimum, x, keras_number(c, most)), keras_number(c, least));
}

static value *join(keras_call *c, keras_tensors parts, int64_t axis, bool on_new_axis) {
    value_list inputs = {0};
    if (parts.count == 0)
        return REFUSE(c, "it has nothing to join");
    for (size_t i = 0; i < parts.count; i++) {
        value *part = parts.items[i].value;
        builder_list(c->b, &inputs, on_new_axis ? keras_expand(c, part, axis) : part);
    }
    builder_list(c->b, &inputs, build_int(c->b, axis));
    value *whole = build_op(c->b, &op_concat, NULL, inputs.items, inputs.count);
    free(inputs.items);
    return whole;
}

value *keras_concat(keras_call *c, keras_tensors parts, int64_t axis) {
    return join(c, parts, axis, false);
}

value *keras_stack(keras_call *c, keras_tensors parts, int64_t axis) {
    return join(c, parts, axis, true);
}

value *keras_sizes(keras_call *c, value *x, int64_t first, int64_t end) {
    return OP(c, slice, OP(c, shape, x), BUILD_INTS(c->b, first),
              BUILD_INTS(c->b, end == 0 ? -1 : end - first));
}

/* Works out a -1 where it can, since later layers need to know their input's width. */
static keras_ints settle_open_size(keras_ints sizes, dim count) {
    int64_t *open = NULL;
    for (size_t i = 0; i < sizes.count; i++) {
        if (sizes.items[i] == -1 && !open)
            open = &sizes.items[i];
        else
            count = sizes.items[i] > 0 ? dim_divide_exactly(count, dim_of(sizes.items[i]))
                                       : dim_unknown();
    }
    if (open && dim_is_number(count))
        *open = count.factor;
    return sizes;
}

value *keras_reshape_tail(keras_call *c, value *x, int kept, keras_ints sizes) {
    if (x->type.rank >= kept)
        sizes = settle_open_size(sizes, type_span(&x->type, kept, x->type.rank));
    value *all =
        OP(c, concat, keras_sizes(c, x, 0, kept), keras_vector(c, sizes), build_int(c->b, 0));
    return OP(c, reshape, x, all);
}

value *keras_where(keras_call *c, value *mask, value *x, value *otherwise) {
    return OP(c, select, OP(c, align_leading, mask, x), x, otherwise);
}

value *keras_along(keras_call *c, value *parameter, const value *x, keras_ints axes) {
    if (!parameter || c->b->status != THAW_OK || parameter->type.rank <= 0 || axes.count == 0)
        return parameter;
    keras_ints sizes = {.count = (size_t)(x->type.rank - axes.items[0])};
    for (size_t i = 0; i < sizes.count; i++)
        sizes.items[i] = 1;
    for (size_t i = 0; i < axes.count; i++) {
        dim size = x->type.dims[axes.items[i]];
        sizes.items[axes.items[i] - axes.items[0]] = dim_is_number(size) ? size.factor : -1;
    }
    if (sizes.count == 1 && parameter->type.rank == 1)
        return parameter;
    return OP(c, reshape, parameter, keras_vector(c, sizes));
}

value *keras_softmax(keras_call *c, const op_def *op, value *x, keras_ints axes) {
    if (axes.count == 1 && axes.items[0] == x->type.rank - 1)
        return BUILD(c->b, op, x);
    value *over = keras_vector(c, axes);
    value *shifted = OP(c, sub, x, keras_reduce(c, &op_reduce_max, x, over, true));
    value *powers = OP(c, exp, shifted);
    value *total = keras_reduce(c, &op_reduce_sum, powers, over, true);
    return op == &op_softmax ? OP(c, div, powers, total) : OP(c, sub, shifted, OP(c, log, total));
}

value *keras_unit_length(keras_call *c, value *x, value *axes, double least_square) {
    value *square = keras_reduce(c, &op_reduce_sum, OP(c, square, x), axes, true);
    return OP(c, mul, x, OP(c, rsqrt, OP(c, maximum, square, keras_number(c, least_square))));
}
