/* The fused ops written out in plain ones, in forms that the other rules raise again. */
#include <math.h>

#include "passes/match.h"
#include "passes/passes.h"
#include "passes/rewrite.h"

static value *number(builder *b, const value *like, double x) {
    return build_scalar(b, like->type.dtype, x);
}

static value *multiply(builder *b, value *x, value *y, bool transposed) {
    return BUILD_WITH(b, &op_matmul, ATTRS({.i = false}, {.i = transposed}), x, y);
}

static tensor_type as_rows(const tensor_type *t) {
    return (tensor_type){.rank = 2, .dims = {type_span(t, 0, t->rank - 1), type_width(t)}};
}

static value *expand_linear(builder *b, value *v) {
    if (!value_is(v, &op_linear))
        return NULL;
    value *x = value_input(v, LINEAR_X), *bias = value_input(v, LINEAR_BIAS);
    value *residual = value_input(v, LINEAR_RESIDUAL);
    const op_def *f = match_fused_activation(v);
    bool flattens = type_is_sized(&x->type) && type_is_sized(&v->type);
    if (flattens) {
        tensor_type rows = as_rows(&x->type);
        x = build_reshape(b, x, &rows);
    }
    x = multiply(b, x, value_input(v, LINEAR_WEIGHT), v->producer->attrs[LINEAR_TRANSPOSED].i);
    x = bias ? BUILD(b, &op_add, x, bias) : x;
    x = f ? BUILD(b, f, x) : x;
    x = flattens ? build_reshape(b, x, &v->type) : x;
    return residual ? BUILD(b, &op_add, x, residual) : x;
}

static value *expand_embedding(builder *b, value *v) {
    if (!value_is(v, &op_embedding))
        return NULL;
    value *table = value_input(v, 0), *ids = value_input(v, 1);
    if (!v->producer->attrs[EMBEDDING_ZERO_OUTSIDE].i)
        return BUILD(b, &op_gather, table, ids, build_int(b, 0));
    if (!type_is_sized(&v->type))
        return NULL;
    value *hot =
        BUILD_WITH(b, &op_one_hot, ATTRS({.i = -1}), build_flatten(b, ids),
                   build_int(b, table->type.dims[0].factor), number(b, v, 1), number(b, v, 0));
    return build_reshape(b, multiply(b, hot, table, false), &v->type);
}

static value *expand_gelu(builder *b, value *v) {
    value *x = value_input(v, 0), *curve;
    if (value_is(v, &op_gelu)) {
        curve = BUILD(b, &op_erf, BUILD(b, &op_div, x, number(b, x, M_SQRT2)));
    } else if (value_is(v, &op_gelu_tanh)) {
        value *cube = BUILD(b, &op_pow, x, number(b, x, 3));
        value *sum = BUILD(b, &op_add, x, BUILD(b, &op_mul, number(b, x, 0.044715), cube));
        curve = BUILD(b, &op_tanh, BUILD(b, &op_mul, number(b, x, sqrt(M_2_PI)), sum));
    } else {
        return NULL;
    }
    value *share = BUILD(b, &op_add, number(b, x, 1), curve);
    return BUILD(b, &op_mul, x, BUILD(b, &op_mul, number(b, x, 0.5), share));
}

static value *reduce(builder *b, const op_def *op, value *x, int64_t axis, bool keep) {
    return BUILD_WITH(b, op, ATTRS({.i = keep}), x, BUILD_INTS(b, axis));
}

static value *expand_layer_norm(builder *b, value *v) {
    if (!value_is(v, &op_layer_norm))
        return NULL;
    value *x = value_input(v, NORM_X);
    value *gamma = value_input(v, NORM_GAMMA), *beta = value_input(v, NORM_BETA);
    value *mean = reduce(b, &op_reduce_mean, x, -1, true);
    value *variance =
        reduce(b, &op_reduce_mean, BUILD(b, &op_squared_difference, x, mean), -1, true);
    value *epsilon = number(b, x, v->producer->attrs[NORM_EPSILON].f);
    value *scale = BUILD(b, &op_rsqrt, BUILD(b, &op_add, variance, epsilon));
    value *y = BUILD(b, &op_mul, BUILD(b, &op_sub, x, mean), scale);
    y = gamma ? BUILD(b, &op_mul, y, gamma) : y;
    return beta ? BUILD(b, &op_add, y, beta) : y;
}

static bool is_padded(const value *v) {
    return v->type.rank == 3 && type_is_sized(&v->type);
}

static value *swap_tokens_and_heads(builder *b, value *x) {
    return BUILD(b, &op_transpose, x, BUILD_INTS(b, 0, 2, 1, 3));
}

static value *split_heads(builder *b, value *x, dim heads) {
    const dim *dims = x->type.dims;
    tensor_type split = {.rank = 4,
                         .dims = {dims[0], dims[1], heads, dim_divide_exactly(dims[2], heads)}};
    return swap_tokens_and_heads(b, build_reshape(b, x, &split));
}

static value *expand_attention(builder *b, value *v) {
    if (!value_is(v, &op_attention))
        return NULL;
    value *q = value_input(v, ATTENTION_Q), *k = value_input(v, ATTENTION_K);
    value *values = value_input(v, ATTENTION_V), *mask = value_input(v, ATTENTION_MASK);
    if (!is_padded(q) || !is_padded(k) || !is_padded(values) || !is_padded(v))
        return NULL;
    const attr *attrs = v->producer->attrs;
    dim heads = dim_of(attrs[ATTENTION_HEADS].i);
    value *by_query = split_heads(b, q, heads);
    value *scores = multiply(b, by_query, split_heads(b, k, heads), true);
    scores = BUILD(b, &op_mul, scores, number(b, v, attrs[ATTENTION_SCALE].f));
    if (mask) {
        tensor_type by_key = {.rank = 4,
                              .dims = {k->type.dims[0], dim_of(1), dim_of(1), k->type.dims[1]}};
        value *hidden = BUILD(b, &op_sub, number(b, v, 1), build_reshape(b, mask, &by_key));
        scores = BUILD(b, &op_add, scores,
                       BUILD(b, &op_mul, hidden, number(b, v, attrs[ATTENTION_MASK_VALUE].f)));
    }
    value *weights = BUILD(b, &op_softmax, scores);
    value *mixed = multiply(b, weights, split_heads(b, values, heads), false);
    return build_reshape(b, swap_tokens_and_heads(b, mixed), &v->type);
}

static value *expand_pool(builder *b, value *v) {
    if (!value_is(v, &op_pool) || !is_padded(value_input(v, POOL_X)))
        return NULL;
    value *x = value_input(v, POOL_X), *mask = value_input(v, POOL_MASK);
    tensor_type column = {.rank = 3, .dims = {x->type.dims[0], x->type.dims[1], dim_of(1)}};
    mask = mask ? build_reshape(b, mask, &column) : build_broadcast(b, number(b, x, 1), &column);
    int64_t mode = v->producer->attrs[POOL_MODE].i;
    if (mode == POOL_MAX) {
        value *real = BUILD(b, &op_not_equal, mask, number(b, x, 0));
        return reduce(b, &op_reduce_max, BUILD(b, &op_select, real, x, number(b, x, -1e9)), 1,
                      false);
    }
    value *sum = reduce(b, &op_reduce_sum, BUILD(b, &op_mul, x, mask), 1, false);
    value *count = reduce(b, &op_reduce_sum, mask, 1, false);
    count = BUILD(b, &op_maximum, count, number(b, x, 1e-9));
    return BUILD(b, &op_div, sum, mode == POOL_MEAN ? count : BUILD(b, &op_sqrt, count));
}

thaw_status passes_expand(graph *g, arena *lasting, thaw_error *err) {
    static const rule rules[] = {expand_linear,    expand_embedding, expand_gelu, expand_layer_norm,
                                 expand_attention, expand_pool,      NULL};
    return rewrite(g, (const rule *const[]){rules, NULL}, lasting, err);
}
