/* Graphs flip between [batch, tokens, width] and [batch * tokens, width], to suit ops that wanted
 * matrices. An op that treats each row alone does not care, so such reshapes are moved after it,
 * where they meet and cancel, and the ops on either side can fuse. */
#include "passes/match.h"
#include "passes/rewrite.h"

static bool works_row_by_row(const op_def *op) {
    return (op->flags & OP_ELEMENTWISE) || op == &op_linear || op == &op_layer_norm ||
           op == &op_softmax || op == &op_log_softmax;
}

static bool is_parameter(const value *v, size_t input) {
    const value *x = value_input(v, input);
    return !x || (value_is(v, &op_linear) && input == LINEAR_WEIGHT) ||
           (x->type.rank == 0 || (x->type.rank == 1 && v->type.rank > 1));
}

/* The shape of `v`, with the leading axes of `like`. */
static tensor_type with_rows_of(const value *like, const value *v) {
    tensor_type t = like->type;
    t.dims[t.rank - 1] = type_width(&v->type);
    return t;
}

static bool has_rows_of(const value *x, const value *v) {
    if (x->type.rank < 1)
        return false;
    tensor_type rows = with_rows_of(v, x);
    return type_same_shape(&x->type, &rows);
}

/* Every operand that has rows must have all those of `v`, and come from one and the same shape. */
static value *sink_reshapes(builder *b, value *v) {
    const node *n = v->producer;
    if (!works_row_by_row(n->op) || v->type.rank < 1 || !type_is_sized(&v->type))
        return NULL;
    value *inputs[OP_PADDED_INPUTS], *first = NULL;
    for (size_t i = 0; i < n->input_count; i++) {
        inputs[i] = n->inputs[i];
        if (is_parameter(v, i))
            continue;
        if (!match_row_reshape(inputs[i]) || !has_rows_of(inputs[i], v))
            return NULL;
        inputs[i] = value_input(inputs[i], 0);
        first = first ? first : inputs[i];
        if (!has_rows_of(inputs[i], first))
            return NULL;
    }
    return first ? build_reshape(b, build_again(b, v, inputs), &v->type) : NULL;
}

/* Whether `block` is a constant with just the last axes of `whole`, which hold `width` elements. */
static bool fills_last_axes(const value *block, const value *whole, dim width) {
    const tensor_type *own = &block->type, *all = &whole->type;
    if (!value_is(block, &op_constant) || !dim_equal(type_count(own), width))
        return false;
    for (int back = 1; back <= own->rank; back++)
        if (!dim_equal(own->dims[own->rank - back], all->dims[all->rank - back]) &&
            !dim_is(type_span(own, 0, own->rank - back + 1), 1))
            return false;
    return true;
}

/* Rows that were split into heads get their bias as [heads, size], or a scale. */
static value *sink_head_split(builder *b, value *v) {
    value *split = value_input(v, 0), *other = value_input(v, 1);
    if (!(v->producer->op->flags & OP_ELEMENTWISE) || v->producer->input_count != 2 ||
        !match_reshape(split) || !type_same_shape(&split->type, &v->type))
        return NULL;
    value *rows = value_input(split, 0);
    tensor_type flat = {.rank = other->type.rank != 0, .dims = {type_width(&rows->type)}};
    if (flat.rank == 1 && !fills_last_axes(other, v, flat.dims[0]))
        return NULL;
    value *inputs[] = {rows, build_reshape(b, other, &flat)};
    return build_reshape(b, build_again(b, v, inputs), &v->type);
}

const rule sink_rules[] = {sink_reshapes, sink_head_split, NULL};
