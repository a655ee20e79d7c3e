/* Slices. Both kinds come down to a start, a step and a length on each axis of the input. */
#include "ops/gradients.h"
#include "ops/operands.h"
#include "ops/walk.h"

enum { BEGIN_MASK, END_MASK, ELLIPSIS_MASK, NEW_AXIS_MASK, SHRINK_MASK };
enum { SLICE_STRIDES = 3, UNSLICE_SIZES };

static void take_whole(slice_plan *plan, const tensor_type *x, int axis) {
    plan->start[axis] = dim_of(0);
    plan->step[axis] = 1;
    plan->length[axis] = x->dims[axis];
}

static thaw_status plan_slice(slice_plan *plan, const op_typing *t) {
    const tensor_type *x = t->in[0];
    int_list begin, size;
    TRY(read_int_list(&begin, t, 1));
    TRY(read_int_list(&size, t, 2));
    if (begin.count < 0 || size.count < 0)
        return THAW_OK;
    if (begin.count != x->rank || size.count != x->rank)
        return MISFIT(t, "a slice of the shape %s needs %d bounds", type_text(x).text, x->rank);
    t->out->rank = x->rank;
    for (int axis = 0; axis < x->rank; axis++) {
        dim start = begin.items[axis], left = dim_add(x->dims[axis], dim_mul(start, dim_of(-1)));
        dim length = dim_is(size.items[axis], -1) ? left : size.items[axis];
        if (start.factor < 0 || length.factor < 0 ||
            (dim_is_number(left) && dim_is_number(length) && length.factor > left.factor))
            return MISFIT(t, "%" PRId64 " elements from %" PRId64 " do not fit axis %d of shape %s",
                          length.factor, start.factor, axis, type_text(x).text);
        plan->start[axis] = start;
        plan->step[axis] = 1;
        plan->length[axis] = t->out->dims[axis] = length;
    }
    return THAW_OK;
}

/* One entry of a strided slice, as Python writes begin:end:step. */
typedef struct {
    dim begin, end, step;
    bool open_begin, open_end;
} bounds;

static int64_t clamp_bound(int64_t bound, int64_t size, bool forward) {
    int64_t place = bound < 0 ? bound + size : bound;
    int64_t least = forward ? 0 : -1, most = forward ? size : size - 1;
    return place < least ? least : place > most ? most : place;
}

static void plan_range(slice_plan *plan, const tensor_type *x, int axis, bounds b) {
    dim size = x->dims[axis];
    if (dim_is(b.step, 1) && (b.open_begin || dim_is(b.begin, 0)) &&
        (b.open_end || dim_equal(b.end, size))) {
        take_whole(plan, x, axis);
        return;
    }
    plan->start[axis] = plan->length[axis] = dim_unknown();
    plan->step[axis] = 1;
    if (!dim_is_number(b.step) || !(b.open_begin || dim_is_number(b.begin)) ||
        !(b.open_end || dim_is_number(b.end)))
        return;
    if (!dim_is_number(size)) {
        /* A symbol is never 0, so there is a first element to take. */
        if (!size.unknown && dim_is(b.step, 1) && (b.open_begin || dim_is(b.begin, 0)) &&
            !b.open_end && dim_is(b.end, 1)) {
            plan->start[axis] = dim_of(0);
            plan->length[axis] = dim_of(1);
        }
        return;
    }
    bool forward = b.step.factor > 0;
    int64_t far = forward ? INT64_MAX : INT64_MIN, step = b.step.factor;
    int64_t start = clamp_bound(b.open_begin ? ~far : b.begin.factor, size.factor, forward);
    int64_t end = clamp_bound(b.open_end ? far : b.end.factor, size.factor, forward);
    int64_t length = forward ? (end > start ? (end - start - 1) / step + 1 : 0)
                             : (end < start ? (end - start + 1) / step + 1 : 0);
    plan->start[axis] = dim_of(length > 0 ? start : 0);
    plan->step[axis] = length > 1 ? step : 1;
    plan->length[axis] = dim_of(length);
}

static thaw_status plan_index(slice_plan *plan, const op_typing *t, int axis, dim index) {
    dim size = t->in[0]->dims[axis];
    if (dim_is_number(index) && dim_is_number(size) &&
        (index.factor < -size.factor || index.factor >= size.factor))
        return MISFIT(t, "index %" PRId64 " is outside axis %d of the shape %s", index.factor, axis,
                      type_text(t->in[0]).text);
    plan->start[axis] = index.factor < 0 ? dim_add(size, index) : index;
    plan->step[axis] = 1;
    plan->length[axis] = dim_of(1);
    return THAW_OK;
}

static bool has_bit(const op_typing *t, int mask, int entry) {
    return (uint64_t)t->attrs[mask].i >> entry & 1;
}

/* Takes the axes that no entry speaks of, from `*axis` on. */
static thaw_status plan_ellipsis(slice_plan *plan, const op_typing *t, int *axis, int count) {
    for (; count > 0; count--, ++*axis) {
        take_whole(plan, t->in[0], *axis);
        TRY(append_axis(t, t->out, plan->length[*axis]));
    }
    return THAW_OK;
}

static thaw_status plan_entry(slice_plan *plan, const op_typing *t, int axis, int entry,
                              const int_list lists[3]) {
    bounds b = {lists[0].items[entry], lists[1].items[entry], lists[2].items[entry],
                has_bit(t, BEGIN_MASK, entry), has_bit(t, END_MASK, entry)};
    if (dim_is(b.step, 0))
        return MISFIT(t, "a slice has a step of 0");
    if (has_bit(t, SHRINK_MASK, entry))
        return plan_index(plan, t, axis, b.begin);
    plan_range(plan, t->in[0], axis, b);
    return append_axis(t, t->out, plan->length[axis]);
}

static thaw_status plan_strided(slice_plan *plan, const op_typing *t) {
    int_list lists[3];
    for (size_t i = 0; i < 3; i++) {
        TRY(read_int_list(&lists[i], t, i + 1));
        if (lists[i].count < 0)
            return THAW_OK;
    }
    int entries = lists[0].count, unspoken = t->in[0]->rank, axis = 0;
    for (int i = 0; i < entries; i++)
        unspoken -= !has_bit(t, ELLIPSIS_MASK, i) && !has_bit(t, NEW_AXIS_MASK, i);
    if (lists[1].count != entries || lists[2].count != entries || unspoken < 0)
        return MISFIT(t, "the bounds of a slice do not fit the shape %s", type_text(t->in[0]).text);
    t->out->rank = 0;
    for (int i = 0; i < entries; i++) {
        if (has_bit(t, ELLIPSIS_MASK, i)) {
            TRY(plan_ellipsis(plan, t, &axis, unspoken));
            unspoken = 0;
        } else if (has_bit(t, NEW_AXIS_MASK, i)) {
            TRY(append_axis(t, t->out, dim_of(1)));
        } else {
            TRY(plan_entry(plan, t, axis++, i, lists));
        }
    }
    return plan_ellipsis(plan, t, &axis, unspoken);
}

/* The plan is complete if this gives `t->out` a rank. */
static thaw_status make_plan(slice_plan *plan, const op_typing *t) {
    *plan = (slice_plan){0};
    bool strided = t->node->input_count > SLICE_STRIDES && t->node->inputs[SLICE_STRIDES];
    return strided ? plan_strided(plan, t) : plan_slice(plan, t);
}

static thaw_status infer(const op_typing *t) {
    slice_plan plan;
    return make_plan(&plan, t);
}

static bool plan_from_types(slice_plan *plan, const node *n, const tensor_type types[4]) {
    const tensor_type *in[OP_PADDED_INPUTS] = {&types[0], &types[1], &types[2], &types[3]};
    tensor_type out = {.rank = RANK_UNKNOWN};
    return types[0].rank != RANK_UNKNOWN &&
           make_plan(plan, &(op_typing){n, n->attrs, in, &out, NULL}) == THAW_OK &&
           out.rank != RANK_UNKNOWN;
}

bool slice_plan_of(slice_plan *out, const value *v) {
    if (!value_is(v, &op_slice) && !value_is(v, &op_strided_slice))
        return false;
    tensor_type types[4] = {0};
    for (size_t i = 0; i < v->producer->input_count; i++)
        types[i] = value_input(v, i)->type;
    return plan_from_types(out, v->producer, types);
}

/* A walk over the slice of a tensor of shape `whole`, from that tensor's element `*first`. */
static thaw_status walk_slice(walk *w, size_t *first, const op_call *c, const shape *whole) {
    tensor_type types[4] = {type_of_shape(c->out->dtype, whole)};
    for (size_t i = 1; i < COUNT_OF(types) && c->in[i]; i++)
        types[i] = type_of_tensor(c->in[i]);
    slice_plan plan;
    if (!plan_from_types(&plan, c->node, types))
        return MISFIT(c, "the bounds of a slice do not fit");
    *w = (walk){0};
    *first = 0;
    for (int axis = 0; axis < whole->rank; axis++) {
        size_t stride = shape_span(whole, axis + 1, whole->rank);
        *first += (size_t)plan.start[axis].factor * stride;
        walk_add_axis(w, (walk_axis){(size_t)plan.length[axis].factor,
                                     {plan.step[axis] * (ptrdiff_t)stride}});
    }
    return THAW_OK;
}

static thaw_status eval(const op_call *c) {
    walk w;
    size_t first, size = dtype_size(c->out->dtype);
    TRY(walk_slice(&w, &first, c, &c->in[0]->shape));
    if (tensor_count(c->out) > 0)
        walk_copy(&w, c->out->data, (const char *)c->in[0]->data + first * size, size);
    return THAW_OK;
}

static thaw_status infer_unslice(const op_typing *t) {
    TRY(infer_from_sizes(t, UNSLICE_SIZES));
    if (t->out->rank == RANK_UNKNOWN)
        return THAW_OK;
    tensor_type part = {.rank = RANK_UNKNOWN};
    const tensor_type *in[OP_PADDED_INPUTS] = {t->out, t->in[1], t->in[2], t->in[SLICE_STRIDES]};
    TRY(infer(&(op_typing){t->node, t->attrs, in, &part, t->err}));
    return expect_shape(t, 0, &part);
}

static thaw_status eval_unslice(const op_call *c) {
    const float *part = c->in[0]->data;
    float *whole = c->out->data;
    walk w;
    size_t first;
    TRY(walk_slice(&w, &first, c, &c->out->shape));
    clear_output(c);
    while (walk_next(&w))
        for (size_t i = 0; i < w.length; i++)
            whole[(ptrdiff_t)first + w.offsets[0] + (ptrdiff_t)i * w.steps[0]] =
                part[w.position + i];
    return THAW_OK;
}

#define MASK_ATTRS                                                                                 \
    {                                                                                              \
        {"begin_mask", ATTR_INT}, {"end_mask", ATTR_INT}, {"ellipsis_mask", ATTR_INT},             \
            {"new_axis_mask", ATTR_INT}, {                                                         \
            "shrink_axis_mask", ATTR_INT                                                           \
        }                                                                                          \
    }

/* part, begin, size or end, [strides], sizes; the masks. Zeros, of which `part` is that slice. */
static const op_def op_unslice = {.name = "unslice",
                                  .min_inputs = 3,
                                  .max_inputs = 5,
                                  .attrs = MASK_ATTRS,
                                  .infer = infer_unslice,
                                  .eval = eval_unslice};

static void gradient(const op_backward *g) {
    value *const *in = g->node->inputs, *strides = value_input(g->node->outputs, SLICE_STRIDES);
    g->in[0] = BUILD_WITH(g->b, &op_unslice, strides ? g->node->attrs : NULL, g->out[0], in[1],
                          in[2], strides, build_shape_of(g->b, in[0]));
}

const op_def op_slice = {.name = "slice",
                         .min_inputs = 3,
                         .max_inputs = 3,
                         .flags = OP_MOVES_FIRST,
                         .infer = infer,
                         .eval = eval,
                         .gradient = gradient};

const op_def op_strided_slice = {.name = "strided_slice",
                                 .min_inputs = 4,
                                 .max_inputs = 4,
                                 .attrs = MASK_ATTRS,
                                 .flags = OP_MOVES_FIRST,
                                 .infer = infer,
                                 .eval = eval,
                                 .gradient = gradient};
