/* Taking out arithmetic that changes nothing: above all, dropout that is switched off. */
#include <math.h>

#include "passes/match.h"
#include "passes/rewrite.h"

static value *drop_cast(builder *b, value *v) {
    (void)b;
    value *x = value_input(v, 0);
    return value_is(v, &op_cast) && x->type.dtype == v->type.dtype ? x : NULL;
}

static value *drop_neutral(builder *b, value *v) {
    const op_def *op = v->producer->op;
    bool additive = op == &op_add || op == &op_sub, either_side = op == &op_add || op == &op_mul;
    if (!(additive || op == &op_mul || op == &op_div) || !type_is_sized(&v->type))
        return NULL;
    for (size_t side = either_side ? 0 : 1; side < 2; side++)
        if (match_number(value_input(v, side), additive ? 0 : 1))
            return build_broadcast(b, value_input(v, 1 - side), &v->type);
    return NULL;
}

static value *settle_select(builder *b, value *v) {
    double condition;
    if (!value_is(v, &op_select) || !type_is_sized(&v->type) ||
        !match_uniform(&condition, value_input(v, 0)))
        return NULL;
    return build_broadcast(b, value_input(v, condition != 0 ? 1 : 2), &v->type);
}

/* Works on the small tensor, and spreads the result. */
static value *broadcast_last(builder *b, value *v) {
    const node *n = v->producer;
    if (!(n->op->flags & OP_ELEMENTWISE) || !type_is_sized(&v->type))
        return NULL;
    for (size_t i = 0; i < n->input_count; i++) {
        if (!value_is(n->inputs[i], &op_broadcast))
            continue;
        value *small = value_input(n->inputs[i], 0);
        return build_broadcast(b, build_with_input(b, v, i, small), &v->type);
    }
    return NULL;
}

static value *reshape_broadcast(builder *b, value *v) {
    const value *spread = value_input(v, 0);
    if (!match_reshape(v) || !value_is(spread, &op_broadcast) || !type_is_sized(&v->type))
        return NULL;
    value *small = value_input(spread, 0);
    tensor_type bare = {0};
    if (match_row_reshape(v) && match_row_vector(small, type_width(&v->type)))
        bare = (tensor_type){.rank = 1, .dims = {type_width(&v->type)}};
    else if (!dim_is(type_count(&small->type), 1))
        return NULL;
    return build_broadcast(b, build_reshape(b, small, &bare), &v->type);
}

/* A column of ones times a row is that row repeated: ALBERT spreads its mask so. */
static value *product_with_ones(builder *b, value *v) {
    if (!value_is(v, &op_matmul) || v->producer->attrs[MATMUL_TRANSPOSE_A].i ||
        !type_is_sized(&v->type))
        return NULL;
    value *ones = value_input(v, 0), *row = value_input(v, 1);
    if (!dim_is(type_width(&ones->type), 1) || !match_number(ones, 1) || !type_is_sized(&row->type))
        return NULL;
    tensor_type lying = row->type;
    lying.dims[lying.rank - 2] = dim_of(1);
    lying.dims[lying.rank - 1] = type_width(&v->type);
    if (!dim_equal(type_count(&lying), type_count(&row->type)))
        return NULL;
    return build_broadcast(b, build_reshape(b, row, &lying), &v->type);
}

static bool is_tiny(const value *v) {
    double number;
    return match_uniform(&number, v) && fabs(number) <= 1e-7;
}

/* A softmax is blind to a shift, unless that is large enough to round the scores. The TensorFlow
 * classes of `transformers` add 1e-9. */
static value *drop_softmax_shift(builder *b, value *v) {
    value *shift, *x;
    if (!value_is(v, &op_softmax) ||
        !match_either(&shift, &x, value_input(v, 0), &op_add, is_tiny) ||
        !type_same_shape(&x->type, &v->type))
        return NULL;
    return BUILD(b, &op_softmax, x);
}

static bool is_random(const value *v) {
    return value_is(v, &op_random_uniform);
}

/* With u from 0 to below 1, floor(1 + u) is 1 and u >= 0 is true: dropout that keeps everything. */
static value *keep_everything(builder *b, value *v) {
    value *random, *other;
    bool keeps = (value_is(v, &op_floor) &&
                  match_either(&random, &other, value_input(v, 0), &op_add, is_random) &&
                  match_number(other, 1)) ||
                 (value_is(v, &op_greater_equal) && is_random(value_input(v, 0)) &&
                  match_number(value_input(v, 1), 0));
    if (!keeps || !type_is_sized(&v->type))
        return NULL;
    return build_broadcast(b, build_scalar(b, v->type.dtype, 1), &v->type);
}

const rule algebra_rules[] = {drop_cast,          drop_neutral,      settle_select,
                              broadcast_last,     reshape_broadcast, keep_everything,
                              drop_softmax_shift, product_with_ones, NULL};
