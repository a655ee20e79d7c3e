/* Reading a tensor's shape, and giving its elements another. */
#include <string.h>

#include "ops/gradients.h"
#include "ops/operands.h"

static thaw_status infer_shape(const op_typing *t) {
    int rank = t->in[0]->rank;
    *t->out = (tensor_type){THAW_INT64, 1, {rank == RANK_UNKNOWN ? dim_unknown() : dim_of(rank)}};
    return THAW_OK;
}

static thaw_status eval_shape(const op_call *c) {
    const shape *s = &c->in[0]->shape;
    dtype_convert(c->out->data, THAW_INT64, s->dims, THAW_INT64, (size_t)s->rank);
    return THAW_OK;
}

static void carry_shape(const op_typing *t, dim *out, size_t count) {
    for (size_t i = 0; i < count; i++)
        out[i] = t->in[0]->dims[i];
}

const op_def op_shape = {.name = "shape",
                         .min_inputs = 1,
                         .max_inputs = 1,
                         .flags = OP_TAKES_UNRANKED,
                         .infer = infer_shape,
                         .eval = eval_shape,
                         .carry_sizes = carry_shape};

static thaw_status refuse_reshape(const op_typing *t, const tensor_type *wanted) {
    return MISFIT(t, "a tensor of shape %s cannot be given the shape %s", type_text(t->in[0]).text,
                  type_text(wanted).text);
}

static thaw_status infer_reshape(const op_typing *t) {
    int_list sizes;
    TRY(read_int_list(&sizes, t, 1));
    if (sizes.count < 0)
        return THAW_OK;
    tensor_type wanted = {.rank = sizes.count};
    dim count = type_count(t->in[0]), rest = dim_of(1);
    int free_axis = AXIS_UNKNOWN;
    for (int axis = 0; axis < sizes.count; axis++) {
        wanted.dims[axis] = sizes.items[axis];
        if (dim_is(sizes.items[axis], -1) && free_axis == AXIS_UNKNOWN)
            free_axis = axis;
        else
            rest = dim_mul(rest, sizes.items[axis]);
    }
    type_copy_shape(t->out, &wanted);
    if (free_axis == AXIS_UNKNOWN)
        return dim_differs(count, rest) ? refuse_reshape(t, &wanted) : THAW_OK;
    t->out->dims[free_axis] = dim_divide_exactly(count, rest);
    if (t->out->dims[free_axis].unknown && dim_is_number(count) && dim_is_number(rest))
        return refuse_reshape(t, &wanted);
    return THAW_OK;
}

const op_def op_reshape = {.name = "reshape",
                           .min_inputs = 2,
                           .max_inputs = 2,
                           .flags = OP_VIEW | OP_TAKES_UNRANKED,
                           .infer = infer_reshape,
                           .gradient = gradient_of_view};

static thaw_status infer_expand_dims(const op_typing *t) {
    const tensor_type *x = t->in[0];
    int axis;
    TRY(read_axis(&axis, t, 1, x->rank + 1));
    if (axis == AXIS_UNKNOWN)
        return THAW_OK;
    t->out->rank = 0;
    TRY(append_axes(t, t->out, x, 0, axis));
    TRY(append_axis(t, t->out, dim_of(1)));
    return append_axes(t, t->out, x, axis, x->rank);
}

const op_def op_expand_dims = {.name = "expand_dims",
                               .min_inputs = 2,
                               .max_inputs = 2,
                               .flags = OP_VIEW,
                               .infer = infer_expand_dims,
                               .gradient = gradient_of_view};

/* Leaves `*known` false if the axes depend on the run. */
static thaw_status find_squeezed(const op_typing *t, bool *squeezed, bool *known) {
    const tensor_type *x = t->in[0];
    if (!t->in[1]) {
        *known = true;
        for (int axis = 0; axis < x->rank; axis++) {
            squeezed[axis] = dim_is(x->dims[axis], 1);
            *known &= dim_is_number(x->dims[axis]);
        }
        return THAW_OK;
    }
    int_list axes;
    TRY(read_int_list(&axes, t, 1));
    *known = axes.all_numbers;
    for (int i = 0, axis; *known && i < axes.count; i++) {
        TRY(resolve_axis(&axis, t, axes.items[i].factor, x->rank));
        if (dim_differs(x->dims[axis], dim_of(1)))
            return MISFIT(t, "axis %d of the shape %s cannot be squeezed", axis, type_text(x).text);
        squeezed[axis] = true;
    }
    return THAW_OK;
}

static thaw_status infer_squeeze(const op_typing *t) {
    bool squeezed[THAW_MAX_RANK] = {0}, known;
    TRY(find_squeezed(t, squeezed, &known));
    if (!known)
        return THAW_OK;
    t->out->rank = 0;
    for (int axis = 0; axis < t->in[0]->rank; axis++)
        if (!squeezed[axis])
            t->out->dims[t->out->rank++] = t->in[0]->dims[axis];
    return THAW_OK;
}

const op_def op_squeeze = {.name = "squeeze",
                           .min_inputs = 1,
                           .max_inputs = 2,
                           .flags = OP_VIEW,
                           .infer = infer_squeeze,
                           .gradient = gradient_of_view};

static thaw_status infer_align_leading(const op_typing *t) {
    type_copy_shape(t->out, t->in[0]);
    while (t->out->rank < t->in[1]->rank)
        t->out->dims[t->out->rank++] = dim_of(1);
    return THAW_OK;
}

const op_def op_align_leading = {.name = "align_leading",
                                 .min_inputs = 2,
                                 .max_inputs = 2,
                                 .flags = OP_VIEW,
                                 .infer = infer_align_leading,
                                 .gradient = gradient_of_view};

static thaw_status infer_bitcast(const op_typing *t) {
    const tensor_type *x = t->in[0];
    thaw_dtype to = t->out->dtype = t->attrs[0].type->dtype;
    if (!dtype_is_float(to) && !dtype_is_integer(to))
        return refuse_dtype(t, to);
    if (x->dtype == THAW_STRING)
        return refuse_dtype(t, x->dtype);
    if (x->rank == RANK_UNKNOWN || x->dtype == THAW_DTYPE_UNKNOWN)
        return THAW_OK;
    type_copy_shape(t->out, x);
    int64_t from_size = (int64_t)dtype_size(x->dtype), to_size = (int64_t)dtype_size(to);
    if (from_size >= to_size)
        return from_size == to_size ? THAW_OK : append_axis(t, t->out, dim_of(from_size / to_size));
    if (x->rank == 0 || dim_differs(type_width(x), dim_of(to_size / from_size)))
        return MISFIT(t, "a row of a %s tensor of shape %s is not one %s", dtype_name(x->dtype),
                      type_text(x).text, dtype_name(to));
    t->out->rank--;
    return THAW_OK;
}

static thaw_status eval_bitcast(const op_call *c) {
    if (tensor_count(c->out) > 0)
        memcpy(c->out->data, c->in[0]->data, tensor_bytes(c->out));
    return THAW_OK;
}

const op_def op_bitcast = {.name = "bitcast",
                           .min_inputs = 1,
                           .max_inputs = 1,
                           .attrs = {{"type", ATTR_TYPE}},
                           .flags = OP_TAKES_UNRANKED,
                           .infer = infer_bitcast,
                           .eval = eval_bitcast};
