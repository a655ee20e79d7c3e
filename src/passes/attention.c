/* Raises softmax(scale q k' + bias) v on [batch, heads, tokens, size] tensors, where the bias hides
 * keys by a mask. How the heads were split and joined is not matched: the replacement undoes the
 * split and redoes it, and the layout rules cancel those against the source's own. */
#include "passes/match.h"
#include "passes/rewrite.h"
#include "passes/scores.h"

static bool is_split_like(const value *x, const value *like) {
    return x->type.rank == AXES && type_is_sized(&x->type) &&
           dim_equal(x->type.dims[BATCH], like->type.dims[BATCH]) &&
           dim_equal(x->type.dims[HEAD], like->type.dims[HEAD]);
}

/* To [batch, tokens, heads * size], from [batch, heads, tokens, size] or, if `flipped`, from
 * [batch, heads, size, tokens]. */
static value *join_heads(builder *b, value *x, bool flipped) {
    value *by_token = BUILD(b, &op_transpose, x, BUILD_INTS(b, 0, 2 + flipped, 1, 3 - flipped));
    const dim *dims = by_token->type.dims;
    tensor_type joined = {.rank = 3, .dims = {dims[0], dims[1], dim_mul(dims[2], dims[3])}};
    return build_reshape(b, by_token, &joined);
}

static value *split_heads(builder *b, value *x, const tensor_type *like) {
    const dim *dims = like->dims;
    tensor_type by_token = {.rank = AXES, .dims = {dims[0], dims[2], dims[1], dims[3]}};
    return BUILD(b, &op_transpose, build_reshape(b, x, &by_token), BUILD_INTS(b, 0, 2, 1, 3));
}

static value *build_mask(builder *b, const scores *s) {
    const dim *dims = s->product->type.dims;
    value *mask = s->inverted ? BUILD(b, &op_not, s->mask) : s->mask;
    return build_cast(
        b, build_reshape(b, mask, &(tensor_type){.rank = 2, .dims = {dims[BATCH], dims[KEY]}}),
        THAW_FLOAT32);
}

static value *build_attention(builder *b, scores s, const value *mixed) {
    value *q = peel_scale(value_input(s.product, 0), &s.scale);
    value *k = peel_scale(value_input(s.product, 1), &s.scale), *v = value_input(mixed, 1);
    bool k_flipped = !s.product->producer->attrs[MATMUL_TRANSPOSE_B].i;
    bool v_flipped = mixed->producer->attrs[MATMUL_TRANSPOSE_B].i;
    dim heads = mixed->type.dims[HEAD], size = type_width(&mixed->type);
    dim keys = s.product->type.dims[KEY];
    if (!is_split_like(q, mixed) || !is_split_like(k, mixed) || !is_split_like(v, mixed) ||
        !dim_is_number(heads) || !dim_is_number(size) || dim_is(type_count(&mixed->type), 0) ||
        !dim_equal(type_width(&q->type), size) || !dim_equal(k->type.dims[3 - k_flipped], size) ||
        !dim_equal(v->type.dims[2 + v_flipped], keys))
        return NULL;
    value *mask = s.mask ? build_mask(b, &s) : NULL;
    value *joined = BUILD_WITH(
        b, &op_attention, ATTRS({.i = heads.factor}, {.f = s.scale}, {.f = s.mask_value}),
        join_heads(b, q, false), join_heads(b, k, k_flipped), join_heads(b, v, v_flipped), mask);
    return split_heads(b, joined, &mixed->type);
}

static value *raise_attention(builder *b, value *v) {
    scores s;
    if (!value_is(v, &op_matmul) || v->producer->attrs[MATMUL_TRANSPOSE_A].i || !is_float32(v) ||
        v->type.rank != AXES || !type_is_sized(&v->type))
        return NULL;
    const value *weights = value_input(v, 0);
    if (!value_is(weights, &op_softmax) || !is_split_like(weights, v) ||
        !match_scores(&s, value_input(weights, 0)))
        return NULL;
    return build_attention(b, s, v);
}

static value *drop_open_mask(builder *b, value *v) {
    const value *mask = value_is(v, &op_attention) ? value_input(v, ATTENTION_MASK) : NULL;
    return mask && match_number(mask, 1) ? build_with_input(b, v, ATTENTION_MASK, NULL) : NULL;
}

static value *absorb_query_scale(builder *b, value *v) {
    if (!value_is(v, &op_attention))
        return NULL;
    const node *n = v->producer;
    double scale = n->attrs[ATTENTION_SCALE].f;
    value *inputs[OP_PADDED_INPUTS] = {peel_scale(n->inputs[ATTENTION_Q], &scale)};
    if (inputs[ATTENTION_Q] == n->inputs[ATTENTION_Q])
        return NULL;
    for (size_t i = ATTENTION_K; i < n->input_count; i++)
        inputs[i] = n->inputs[i];
    return build_op(b, &op_attention,
                    ATTRS(n->attrs[ATTENTION_HEADS], {.f = scale}, n->attrs[ATTENTION_MASK_VALUE]),
                    inputs, n->input_count);
}

const rule attention_rules[] = {raise_attention, absorb_query_scale, drop_open_mask, NULL};
