/* Ops that reorder, repeat, join and part tensors. */
#include <stdlib.h>
#include <string.h>

#include "ops/gradients.h"
#include "ops/operands.h"
#include "ops/walk.h"

static thaw_status read_one_for_each_axis(int_list *out, const op_typing *t) {
    TRY(read_int_list(out, t, 1));
    if (out->count < 0 || out->count == t->in[0]->rank)
        return THAW_OK;
    return MISFIT(t, "%s is given %d numbers for a tensor of shape %s", t->node->op->name,
                  out->count, type_text(t->in[0]).text);
}

static walk_axis source_axis(const shape *s, int axis) {
    return (walk_axis){(size_t)s->dims[axis], {(ptrdiff_t)shape_span(s, axis + 1, s->rank)}};
}

static thaw_status copy_walked(const op_call *c, walk *w) {
    walk_copy(w, c->out->data, c->in[0]->data, dtype_size(c->out->dtype));
    return THAW_OK;
}

static thaw_status infer_transpose(const op_typing *t) {
    int_list order;
    TRY(read_one_for_each_axis(&order, t));
    set_unknown_sizes(t->out, t->in[0]->rank);
    bool taken[THAW_MAX_RANK] = {0};
    for (int i = 0, axis; order.all_numbers && i < order.count; i++) {
        TRY(resolve_axis(&axis, t, order.items[i].factor, order.count));
        if (taken[axis])
            return MISFIT(t, "transpose is given axis %d twice", axis);
        taken[axis] = true;
        t->out->dims[i] = t->in[0]->dims[axis];
    }
    return THAW_OK;
}

static thaw_status eval_transpose(const op_call *c) {
    const shape *s = &c->in[0]->shape;
    walk w = {0};
    for (int i = 0; i < s->rank; i++)
        walk_add_axis(&w, source_axis(s, axis_at(c->in[1], (size_t)i, s->rank)));
    return copy_walked(c, &w);
}

/* The int64 numbers from 0 up that some axes of `x` have. */
static value *build_resolved_axes(builder *b, value *axes, value *x) {
    value *rank = build_count(b, build_shape_of(b, x));
    return BUILD(b, &op_floor_mod, build_flatten(b, build_cast(b, axes, THAW_INT64)), rank);
}

static void transpose_gradient(const op_backward *g) {
    builder *b = g->b;
    value *order = build_resolved_axes(b, g->node->inputs[1], g->node->inputs[0]);
    value *axes = build_positions(b, build_count(b, order));
    value *inverse = BUILD(b, &op_index_of, axes, order, build_int(b, 0));
    g->in[0] = BUILD(b, &op_transpose, g->out[0], inverse);
}

const op_def op_transpose = {.name = "transpose",
                             .min_inputs = 2,
                             .max_inputs = 2,
                             .flags = OP_MOVES_FIRST,
                             .infer = infer_transpose,
                             .eval = eval_transpose,
                             .gradient = transpose_gradient};

static thaw_status infer_broadcast(const op_typing *t) {
    const tensor_type *x = t->in[0];
    int_list sizes;
    TRY(read_int_list(&sizes, t, 1));
    if (sizes.count < 0)
        return THAW_OK;
    t->out->rank = sizes.count;
    memcpy(t->out->dims, sizes.items, sizeof sizes.items);
    bool fits = x->rank <= sizes.count;
    for (int back = 1; fits && back <= x->rank; back++) {
        dim own = x->dims[x->rank - back];
        fits = dim_is(own, 1) || !dim_differs(own, sizes.items[sizes.count - back]);
    }
    return fits ? THAW_OK
                : MISFIT(t, "the shape %s cannot be broadcast to %s", type_text(x).text,
                         type_text(t->out).text);
}

static thaw_status eval_broadcast(const op_call *c) {
    walk w = walk_broadcast(&c->out->shape, (const shape *[]){&c->in[0]->shape}, 1);
    return copy_walked(c, &w);
}

static void broadcast_gradient(const op_backward *g) {
    g->in[0] = build_unbroadcast(g->b, g->out[0], g->node->inputs[0]);
}

const op_def op_broadcast = {.name = "broadcast",
                             .min_inputs = 2,
                             .max_inputs = 2,
                             .flags = OP_MOVES_FIRST,
                             .infer = infer_broadcast,
                             .eval = eval_broadcast,
                             .gradient = broadcast_gradient};

static thaw_status infer_tile(const op_typing *t) {
    int_list multiples;
    TRY(read_one_for_each_axis(&multiples, t));
    set_unknown_sizes(t->out, t->in[0]->rank);
    for (int axis = 0; axis < multiples.count; axis++) {
        if (multiples.items[axis].factor < 0)
            return MISFIT(t, "tile is given a negative multiple");
        t->out->dims[axis] = dim_mul(t->in[0]->dims[axis], multiples.items[axis]);
    }
    return THAW_OK;
}

static thaw_status eval_tile(const op_call *c) {
    const shape *s = &c->in[0]->shape;
    if (tensor_count(c->out) == 0)
        return THAW_OK;
    walk w = {0};
    for (int axis = 0; axis < s->rank; axis++) {
        walk_add_axis(&w, (walk_axis){.size = (size_t)int_at(c->in[1], (size_t)axis)});
        walk_add_axis(&w, source_axis(s, axis));
    }
    return copy_walked(c, &w);
}

const op_def op_tile = {.name = "tile",
                        .min_inputs = 2,
                        .max_inputs = 2,
                        .flags = OP_MOVES_FIRST,
                        .infer = infer_tile,
                        .eval = eval_tile,
                        .gradient = gradient_of_moves};

static thaw_status join_part(const op_typing *t, size_t input, int axis) {
    const tensor_type *part = t->in[input];
    TRY(expect_dtype(t, input, t->out->dtype));
    bool fits = part->rank == t->out->rank;
    for (int i = 0; fits && i < part->rank; i++) {
        dim *size = &t->out->dims[i];
        fits = i == axis || !dim_differs(*size, part->dims[i]);
        *size = i == axis ? dim_add(*size, part->dims[i]) : dim_merge(*size, part->dims[i]);
    }
    return fits ? THAW_OK
                : MISFIT(t, "the shapes %s and %s cannot be joined on axis %d",
                         type_text(t->in[0]).text, type_text(part).text, axis);
}

static thaw_status infer_concat(const op_typing *t) {
    size_t parts = t->node->input_count - 1;
    int axis;
    TRY(read_axis(&axis, t, parts, t->in[0]->rank));
    if (axis == AXIS_UNKNOWN)
        return THAW_OK;
    type_copy_shape(t->out, t->in[0]);
    for (size_t i = 1; i < parts; i++)
        TRY(join_part(t, i, axis));
    return THAW_OK;
}

/* Copies between `whole` and its `part` that starts `*at` bytes into each block; moves `*at` on. */
static void copy_part(const tensor *whole, const tensor *part, int axis, size_t *at, bool joining) {
    size_t size = dtype_size(whole->dtype), blocks = shape_span(&whole->shape, 0, axis);
    size_t whole_block = shape_span(&whole->shape, axis, whole->shape.rank) * size;
    size_t part_block = shape_span(&part->shape, axis, part->shape.rank) * size;
    for (size_t i = 0; part_block > 0 && i < blocks; i++) {
        char *in_whole = (char *)whole->data + i * whole_block + *at;
        char *in_part = (char *)part->data + i * part_block;
        memcpy(joining ? in_whole : in_part, joining ? in_part : in_whole, part_block);
    }
    *at += part_block;
}

static thaw_status eval_concat(const op_call *c) {
    size_t parts = c->node->input_count - 1, at = 0;
    int axis = axis_at(c->in[parts], 0, c->out->shape.rank);
    for (size_t i = 0; i < parts; i++)
        copy_part(c->out, c->in[i], axis, &at, true);
    return THAW_OK;
}

/* Joins on `axis` what `part` gives for each number below `count`. */
static value *join_parts(const op_backward *g, value *(*part)(const op_backward *g, size_t index),
                         size_t count, value *axis) {
    value **inputs = calloc(count + 1, sizeof *inputs);
    if (!inputs)
        return builder_fail_memory(g->b);
    for (size_t i = 0; i < count; i++)
        inputs[i] = part(g, i);
    inputs[count] = axis;
    value *joined = build_op(g->b, &op_concat, NULL, inputs, count + 1);
    free(inputs);
    return joined;
}

static value *length_of_part(const op_backward *g, size_t index) {
    builder *b = g->b;
    value *part = g->node->inputs[index], *axis = g->node->inputs[g->node->input_count - 1];
    return BUILD(b, &op_gather, build_shape_of(b, part), build_resolved_axes(b, axis, part),
                 build_int(b, 0));
}

static void concat_gradient(const op_backward *g) {
    size_t parts = g->node->input_count - 1;
    value *lengths = join_parts(g, length_of_part, parts, build_int(g->b, 0));
    value *first = BUILD_WITH(g->b, &op_split, ATTRS({.i = (int64_t)parts}), g->out[0],
                              g->node->inputs[parts], lengths);
    for (size_t i = 0; i < parts; i++)
        g->in[i] = build_output(g->b, first, i);
}

const op_def op_concat = {.name = "concat",
                          .min_inputs = 2,
                          .max_inputs = OP_ANY_COUNT,
                          .flags = OP_MOVES_PARTS,
                          .infer = infer_concat,
                          .eval = eval_concat,
                          .gradient = concat_gradient};

static int64_t count_parts(const attr *attrs) {
    return attrs[0].i;
}

/* Sets each part's size on `axis`, where one of the sizes given may be -1: all the rest. */
static thaw_status size_parts(const op_typing *t, int axis) {
    size_t parts = t->node->output_count;
    TRY(expect_integers(t, 2));
    if (dim_differs(type_count(t->in[2]), dim_of((int64_t)parts)))
        return MISFIT(t, "split needs %zu sizes", parts);
    dim left = t->in[0]->dims[axis], *rest = NULL;
    for (size_t i = 0; i < parts; i++) {
        dim *size = &t->out[i].dims[axis];
        *size = type_element(t->in[2], i);
        if (dim_is(*size, -1) && !rest)
            rest = size;
        else
            left = dim_add(left, dim_mul(*size, dim_of(-1)));
    }
    if (rest)
        *rest = left;
    else if (dim_differs(left, dim_of(0)))
        return MISFIT(t, "the sizes of a split do not add up to axis %d of the shape %s", axis,
                      type_text(t->in[0]).text);
    return THAW_OK;
}

static thaw_status infer_split(const op_typing *t) {
    const tensor_type *x = t->in[0];
    size_t parts = t->node->output_count;
    int axis;
    TRY(read_axis(&axis, t, 1, x->rank));
    if (axis == AXIS_UNKNOWN)
        return THAW_OK;
    dim equal = dim_divide_exactly(x->dims[axis], dim_of((int64_t)parts));
    for (size_t i = 0; i < parts; i++) {
        type_copy_shape(&t->out[i], x);
        t->out[i].dims[axis] = equal;
    }
    if (t->in[2])
        return size_parts(t, axis);
    if (equal.unknown && dim_is_number(x->dims[axis]))
        return MISFIT(t, "axis %d of the shape %s does not split into %zu equal parts", axis,
                      type_text(x).text, parts);
    return THAW_OK;
}

static thaw_status eval_split(const op_call *c) {
    int axis = axis_at(c->in[1], 0, c->in[0]->shape.rank);
    for (size_t i = 0, at = 0; i < c->node->output_count; i++)
        copy_part(c->in[0], &c->out[i], axis, &at, false);
    return THAW_OK;
}

static value *gradient_of_part(const op_backward *g, size_t index) {
    if (g->out[index])
        return g->out[index];
    return build_broadcast_as(g->b, build_scalar(g->b, THAW_FLOAT32, 0), &g->node->outputs[index]);
}

static void split_gradient(const op_backward *g) {
    g->in[0] = join_parts(g, gradient_of_part, g->node->output_count, g->node->inputs[1]);
}

const op_def op_split = {.name = "split",
                         .min_inputs = 2,
                         .max_inputs = 3,
                         .attrs = {{"parts", ATTR_INT}},
                         .infer = infer_split,
                         .eval = eval_split,
                         .output_count = count_parts,
                         .gradient = split_gradient};
