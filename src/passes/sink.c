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

const rule sink_rules[] = {sink_reshapes, NULL};
