/* Ops where each position of an axis of the output comes from some position of that same axis of
 * the input: padding, reversing and rolling. */
#include <string.h>

#include "ops/gradients.h"
#include "ops/operands.h"

/* Position i comes from i - `shift`; the `mode` says what becomes of places outside the axis. */
typedef struct {
    int64_t shift;
    int mode;
} axis_rule;

enum { MODE_REVERSE = PAD_MODES, MODE_WRAP, NO_SOURCE = -1 };

typedef struct {
    const tensor *x, *out;
    const void *filler; /* One element; NULL for zeros. */
    axis_rule rules[THAW_MAX_RANK];
    int moving_axes; /* Those after these are left as they are. */
} remapping;

static int64_t source_of(axis_rule rule, int64_t position, int64_t size) {
    int64_t at = position - rule.shift;
    if (rule.mode == MODE_REVERSE)
        return size - 1 - at;
    if (at >= 0 && at < size)
        return at;
    if (rule.mode == PAD_CONSTANT)
        return NO_SOURCE;
    if (rule.mode == MODE_WRAP)
        return at < 0 ? at + size : at - size;
    int64_t repeats_edge = rule.mode == PAD_SYMMETRIC;
    return at < 0 ? -at - repeats_edge : 2 * (size - 1) - at + repeats_edge;
}

static size_t step_bytes(const tensor *t, int axis) {
    return shape_span(&t->shape, axis + 1, t->shape.rank) * dtype_size(t->dtype);
}

static void fill(const remapping *r, char *to, size_t bytes) {
    size_t size = dtype_size(r->out->dtype);
    if (!r->filler)
        memset(to, 0, bytes);
    for (size_t done = 0; r->filler && done < bytes; done += size)
        memcpy(to + done, r->filler, size);
}

/* NOLINTNEXTLINE(misc-no-recursion): once for each axis. */
static void remap_axis(const remapping *r, int axis, char *to, const char *from) {
    size_t to_step = step_bytes(r->out, axis), from_step = step_bytes(r->x, axis);
    for (int64_t i = 0; i < r->out->shape.dims[axis]; i++, to += to_step) {
        int64_t source = source_of(r->rules[axis], i, r->x->shape.dims[axis]);
        if (source == NO_SOURCE)
            fill(r, to, to_step);
        else if (axis + 1 == r->moving_axes)
            memcpy(to, from + (size_t)source * from_step, to_step);
        else
            remap_axis(r, axis + 1, to, from + (size_t)source * from_step);
    }
}

static void set_rule(remapping *r, int axis, axis_rule rule) {
    r->rules[axis] = rule;
    r->moving_axes = axis < r->moving_axes ? r->moving_axes : axis + 1;
}

static thaw_status remap(const remapping *r) {
    if (tensor_count(r->out) == 0)
        return THAW_OK;
    if (r->moving_axes == 0)
        memcpy(r->out->data, r->x->data, tensor_bytes(r->out));
    else
        remap_axis(r, 0, r->out->data, r->x->data);
    return THAW_OK;
}

static thaw_status widen_axis(const op_typing *t, int axis, dim amount) {
    int64_t mode = t->attrs[PAD_MODE].i;
    dim size = t->in[0]->dims[axis];
    bool outruns_mirror = mode != PAD_CONSTANT && dim_is_number(size) && dim_is_number(amount) &&
                          amount.factor > 0 && amount.factor > size.factor - (mode == PAD_REFLECT);
    if (amount.factor < 0 || outruns_mirror)
        return MISFIT(t, "axis %d of the shape %s cannot be padded by %" PRId64, axis,
                      type_text(t->in[0]).text, amount.factor);
    t->out->dims[axis] = dim_add(t->out->dims[axis], amount);
    return THAW_OK;
}

static thaw_status infer_pad(const op_typing *t) {
    const tensor_type *x = t->in[0];
    if ((uint64_t)t->attrs[PAD_MODE].i >= PAD_MODES)
        return FAIL(t->err, THAW_ERROR_MODEL, "pad has an unknown mode");
    TRY(expect_integers(t, 1));
    TRY(expect_shape(t, 1, &(tensor_type){.rank = 2, .dims = {dim_of(x->rank), dim_of(2)}}));
    if (t->in[2]) {
        TRY(expect_dtype(t, 2, x->dtype));
        TRY(expect_single(t, 2));
    }
    type_copy_shape(t->out, x);
    for (int i = 0; i < 2 * x->rank; i++)
        TRY(widen_axis(t, i / 2, type_element(t->in[1], (size_t)i)));
    return THAW_OK;
}

static thaw_status eval_pad(const op_call *c) {
    remapping r = {c->in[0], c->out, c->in[2] ? c->in[2]->data : NULL};
    for (int axis = 0; axis < r.x->shape.rank; axis++)
        if (r.x->shape.dims[axis] != r.out->shape.dims[axis])
            set_rule(&r, axis,
                     (axis_rule){int_at(c->in[1], 2 * (size_t)axis), (int)c->attrs[PAD_MODE].i});
    return remap(&r);
}

static value *sum_all(builder *b, value *x) {
    return BUILD(b, &op_reduce_sum, build_flatten(b, x), build_int(b, 0));
}

static void pad_gradient(const op_backward *g) {
    builder *b = g->b;
    value *const *in = g->node->inputs, *d = g->out[0];
    if (g->node->attrs[PAD_MODE].i != PAD_CONSTANT) {
        value *mirrored = BUILD_WITH(b, &op_pad, g->node->attrs, in[0], in[1]); /* No filler. */
        if (b->status == THAW_OK)
            gradient_of_moves(&(op_backward){b, mirrored->producer, g->out, g->wanted, g->in});
        return;
    }
    g->in[0] = BUILD(b, &op_slice, d, build_take(b, in[1], 1, 0), build_shape_of(b, in[0]));
    if (g->wanted[2])
        g->in[2] =
            build_reshape_as(b, BUILD(b, &op_sub, sum_all(b, d), sum_all(b, g->in[0])), in[2]);
}

const op_def op_pad = {.name = "pad",
                       .min_inputs = 2,
                       .max_inputs = 3,
                       .attrs = {{"mode", ATTR_INT}},
                       .infer = infer_pad,
                       .eval = eval_pad,
                       .gradient = pad_gradient};

static thaw_status infer_on_axes(const op_typing *t) {
    int_list axes;
    TRY(read_int_list(&axes, t, 1));
    for (int i = 0, axis; axes.all_numbers && i < axes.count; i++)
        TRY(resolve_axis(&axis, t, axes.items[i].factor, t->in[0]->rank));
    type_copy_shape(t->out, t->in[0]);
    return THAW_OK;
}

static thaw_status eval_reverse(const op_call *c) {
    remapping r = {c->in[0], c->out};
    for (size_t i = 0; i < tensor_count(c->in[1]); i++)
        set_rule(&r, axis_at(c->in[1], i, r.x->shape.rank), (axis_rule){.mode = MODE_REVERSE});
    return remap(&r);
}

static void reversal_gradient(const op_backward *g) {
    g->in[0] = build_with_input(g->b, g->node->outputs, 0, g->out[0]);
}

const op_def op_reverse = {.name = "reverse",
                           .min_inputs = 2,
                           .max_inputs = 2,
                           .flags = OP_MOVES_FIRST,
                           .infer = infer_on_axes,
                           .eval = eval_reverse,
                           .gradient = reversal_gradient};

static thaw_status infer_roll(const op_typing *t) {
    TRY(expect_integers(t, 2));
    TRY(expect_shape(t, 2, t->in[1]));
    return infer_on_axes(t);
}

static thaw_status eval_roll(const op_call *c) {
    remapping r = {c->in[0], c->out};
    for (size_t i = 0; tensor_count(r.x) > 0 && i < tensor_count(c->in[1]); i++) {
        int axis = axis_at(c->in[1], i, r.x->shape.rank);
        int64_t size = r.x->shape.dims[axis];
        int64_t shift = (r.rules[axis].shift + int_at(c->in[2], i) % size) % size;
        set_rule(&r, axis, (axis_rule){shift, MODE_WRAP});
    }
    return remap(&r);
}

const op_def op_roll = {.name = "roll",
                        .min_inputs = 3,
                        .max_inputs = 3,
                        .flags = OP_MOVES_FIRST,
                        .infer = infer_roll,
                        .eval = eval_roll,
                        .gradient = gradient_of_moves};

enum { SEQUENCE_AXIS, BATCH_AXIS };

static thaw_status infer_reverse_sequence(const op_typing *t) {
    const tensor_type *x = t->in[0];
    int along, batch;
    TRY(resolve_axis(&along, t, t->attrs[SEQUENCE_AXIS].i, x->rank));
    TRY(resolve_axis(&batch, t, t->attrs[BATCH_AXIS].i, x->rank));
    if (along == batch)
        return MISFIT(t, "reverse_sequence is given axis %d twice", along);
    TRY(expect_integers(t, 1));
    type_copy_shape(t->out, x);
    return expect_shape(t, 1, &(tensor_type){.rank = 1, .dims = {x->dims[batch]}});
}

static thaw_status eval_reverse_sequence(const op_call *c) {
    const tensor *x = c->in[0], *lengths = c->in[1];
    int rank = x->shape.rank, along = (int)((c->attrs[SEQUENCE_AXIS].i + rank) % rank);
    int batch = (int)((c->attrs[BATCH_AXIS].i + rank) % rank);
    size_t steps = (size_t)x->shape.dims[along], rows = (size_t)x->shape.dims[batch];
    for (size_t row = 0; row < rows; row++)
        if ((uint64_t)int_at(lengths, row) > steps)
            return MISFIT(c, "the length %" PRId64 " is out of range: it must be from 0 to %zu",
                          int_at(lengths, row), steps);
    size_t step = step_bytes(x, along), row_step = step_bytes(x, batch);
    size_t block = size_min(step, row_step);
    for (size_t at = 0, end = tensor_bytes(x); rows > 0 && at < end; at += block) {
        size_t position = at / step % steps, length = (size_t)int_at(lengths, at / row_step % rows);
        size_t source = position < length ? length - 1 - position : position;
        memcpy((char *)c->out->data + at,
               (const char *)x->data + (at - position * step + source * step), block);
    }
    return THAW_OK;
}

const op_def op_reverse_sequence = {.name = "reverse_sequence",
                                    .min_inputs = 2,
                                    .max_inputs = 2,
                                    .attrs = {{"axis", ATTR_INT}, {"batch_axis", ATTR_INT}},
                                    .infer = infer_reverse_sequence,
                                    .eval = eval_reverse_sequence,
                                    .gradient = reversal_gradient};
