/* MultiHeadAttention, and the older layers that have no projections. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "formats/keras/call.h"

#define HIDDEN_SCORE (-1e9)

/* Of two masks that may be NULL. */
static value *both(keras_call *c, value *a, value *b) {
    return a && b ? OP(c, and, a, b) : a ? a : b;
}

static value *expand_mask(keras_call *c, value *mask, int64_t axis) {
    return mask ? keras_expand(c, mask, axis) : NULL;
}

static value *positions(keras_call *c, value *x) {
    value *length = build_take(c->b, OP(c, shape, x), 0, 1);
    return OP(c, range, build_int(c->b, 0), length, build_int(c->b, 1));
}

/* [1, queries, keys], or NULL if the call is not causal. */
static value *causal_mask(keras_call *c, value *query, value *key) {
    if (!keras_flag(c, "use_causal_mask", false))
        return NULL;
    value *mask = OP(c, greater_equal, keras_expand(c, positions(c, query), 1), positions(c, key));
    return keras_expand(c, mask, 0);
}

/* A query that sees no key spreads its weight evenly, unless `zero_hidden`. */
static value *masked_softmax(keras_call *c, value *scores, keras_ints axes, value *mask,
                             bool zero_hidden) {
    if (mask)
        scores = OP(c, select, mask, scores, keras_number(c, HIDDEN_SCORE));
    value *weights = keras_softmax(c, &op_softmax, scores, axes);
    return mask && zero_hidden ? OP(c, select, mask, weights, keras_number(c, 0)) : weights;
}

/* ---- MultiHeadAttention ---- */

typedef struct {
    value *q, *k, *v; /* Projected, with all heads on the last axis. */
    int64_t heads, key_size, value_size;
    value *query_mask, *key_mask;
    value *pair_mask; /* For each query and key. */
    bool gives_scores, zero_hidden;
} multi_head;

static void declare_multi_head(keras_layer *layer) {
    static const char *const projections[][3] = {
        {"query_dense", "query/kernel", "query/bias"},
        {"key_dense", "key/kernel", "key/bias"},
        {"value_dense", "value/kernel", "value/bias"},
        {"output_dense", "attention_output/kernel", "attention_output/bias"}};
    for (size_t i = 0; i < COUNT_OF(projections); i++) {
        keras_declare(layer, projections[i][1], projections[i][0], true);
        keras_declare_bias(layer, projections[i][2], projections[i][0]);
    }
}

/* By a kernel whose first `inner` axes are summed over. The others are joined into one. */
static value *project(keras_call *c, value *x, value *kernel, value *bias, int inner) {
    if (!keras_expect_rank(c, kernel, inner + 1, THAW_MAX_RANK))
        return x;
    int64_t in = type_span(&kernel->type, 0, inner).factor;
    int64_t out = type_span(&kernel->type, inner, kernel->type.rank).factor;
    tensor_type flat = {THAW_FLOAT32, 2, {dim_of(in), dim_of(out)}};
    value *matrix = BUILD_WITH(
        c->b, &op_constant, ATTRS(kernel->producer->attrs[CONSTANT_WEIGHT], {.type = &flat}), NULL);
    return build_linear(c->b, build_cast(c->b, x, THAW_FLOAT32), matrix,
                        bias ? OP(c, reshape, bias, BUILD_INTS(c->b, out)) : NULL, false);
}

static value *given_mask(keras_call *c, const char *name, value *otherwise) {
    value *mask = keras_argument(c, name).value;
    return mask ? build_cast(c->b, mask, THAW_BOOL) : otherwise;
}

static multi_head read_multi_head(keras_call *c, keras_tensor query) {
    keras_tensor v = keras_tensor_of(c, keras_option(c, "value"));
    keras_tensor k = keras_option(c, "key") ? keras_argument(c, "key") : (keras_tensor){v.value};
    multi_head a = {
        .q = project(c, query.value, keras_weight(c, "query/kernel"), keras_weight(c, "query/bias"),
                     1),
        .k = project(c, k.value, keras_weight(c, "key/kernel"), keras_weight(c, "key/bias"), 1),
        .v = project(c, v.value, keras_weight(c, "value/kernel"), keras_weight(c, "value/bias"), 1),
        .heads = keras_int(c, "num_heads", 1),
        .key_size = keras_int(c, "key_dim", 1),
        .query_mask = given_mask(c, "query_mask", query.mask),
        .key_mask = both(c, given_mask(c, "value_mask", v.mask), given_mask(c, "key_mask", k.mask)),
        .pair_mask =
            both(c, given_mask(c, "attention_mask", NULL), causal_mask(c, query.value, v.value)),
        .gives_scores = keras_flag(c, "return_attention_scores", false)};
    double dropout = keras_real(c, "dropout", 0);
    if (dropout > 0 && dropout < 1 && !c->im->never_trains)
        c->im->model->training.attention_dropout = (float)dropout;
    a.value_size = keras_int(c, "value_dim", a.key_size);
    if (!dim_is(type_width(&a.q->type), a.heads * a.key_size) && a.q->type.rank != RANK_UNKNOWN)
        REFUSE(c, "its weights do not fit its num_heads and key_dim");
    /* Keras 3 has two ways to compute the layer, and takes this one when the quick one will not do.
     */
    a.zero_hidden = keras_since(c, SOFTMAX_ZEROES_MASKED) &&
                    (a.gives_scores || dropout > 0 || a.q->type.rank != 3);

    const tensor_type *pairs = a.pair_mask ? &a.pair_mask->type : NULL;
    if (pairs && pairs->rank == 3 && a.q->type.rank == 3 && !dim_is_number(pairs->dims[0]) &&
        dim_is(pairs->dims[1], 1) && !dim_is(pairs->dims[2], 1)) { /* The same for every query. */
        a.key_mask = both(c, a.key_mask, OP(c, squeeze, a.pair_mask, BUILD_INTS(c->b, 1)));
        a.pair_mask = NULL;
    }
    return a;
}

static value *attend_fused(keras_call *c, const multi_head *a) {
    value *keys = a->key_mask ? build_cast(c->b, a->key_mask, THAW_FLOAT32) : NULL,
          *sees = a->query_mask;
    const attr *attrs =
        ATTRS({.i = a->heads}, {.f = 1 / sqrt((double)a->key_size)}, {.f = HIDDEN_SCORE});
    value *mixed = BUILD_WITH(c->b, &op_attention, attrs, a->q, a->k, a->v, keys);
    value *tokens = BUILD_INTS(c->b, 1);
    if (a->zero_hidden && keys)
        sees = both(c, sees, keras_reduce(c, &op_reduce_any, a->key_mask, tokens, true));
    if (!sees)
        return mixed;
    return keras_where(c, sees, mixed,
                       a->zero_hidden ? keras_number(c, 0)
                                      : keras_reduce(c, &op_reduce_mean, a->v, tokens, true));
}

/* Letters for the axes of queries, of keys and of scores. The scores end with the head, the
 * queries' positions and the keys'. */
typedef struct {
    char query[16], key[16], scores[32];
} attention_letters;

static attention_letters name_axes(int rank, keras_ints axes) {
    attention_letters l = {0};
    size_t count = 0, kept = 0;
    for (int axis = 0; axis < rank - 1; axis++) {
        bool attends = count < axes.count && axes.items[count] == axis;
        l.query[axis] = (char)('a' + axis);
        l.key[axis] = (char)((attends ? 'k' : 'a') + axis);
        count += attends;
        if (!attends)
            l.scores[kept++] = l.query[axis];
    }
    l.query[rank - 1] = l.key[rank - 1] = l.scores[kept++] = 'y';
    l.query[rank] = l.key[rank] = 'z';
    for (size_t i = 0; i < count; i++) {
        l.scores[kept + i] = l.query[axes.items[i]];
        l.scores[kept + count + i] = l.key[axes.items[i]];
    }
    return l;
}

static value *contract(keras_call *c, value *x, value *y, const char *of_x, const char *of_y,
                       const char *of_result) {
    char equation[128];
    snprintf(equation, sizeof equation, "%s,%s->%s", of_x, of_y, of_result);
    return build_einsum(c->b, equation, (value *[]){x, y}, 2);
}

static value *attend_in_steps(value **weights, keras_call *c, const multi_head *a,
                              keras_ints axes) {
    int rank = a->q->type.rank, count = (int)axes.count;
    attention_letters l = name_axes(rank, axes);
    value *q = keras_reshape_tail(c, a->q, rank - 1, (keras_ints){{a->heads, a->key_size}, 2});
    value *k = keras_reshape_tail(c, a->k, rank - 1, (keras_ints){{a->heads, a->key_size}, 2});
    value *v = keras_reshape_tail(c, a->v, rank - 1, (keras_ints){{a->heads, a->value_size}, 2});
    q = OP(c, mul, q, keras_number(c, 1 / sqrt((double)a->key_size)));
    value *scores = contract(c, q, k, l.query, l.key, l.scores);

    value *mask = both(c, expand_mask(c, a->query_mask, -1), expand_mask(c, a->key_mask, -2));
    mask = both(c, mask, a->pair_mask);
    while (mask && keras_expect_rank(c, mask, 1, THAW_MAX_RANK) && mask->type.rank < rank + count)
        mask = keras_expand(c, mask, -2 * count - 1);
    for (int i = 0; i < count; i++)
        axes.items[i] = rank + i;
    *weights = masked_softmax(c, scores, axes, mask, a->zero_hidden);
    value *mixed = contract(c, *weights, v, l.scores, l.key, l.query);
    return keras_reshape_tail(c, mixed, rank - 1, (keras_ints){{a->heads * a->value_size}, 1});
}

static keras_ints read_attention_axes(keras_call *c, const value *q) {
    keras_ints axes = {0};
    if (keras_option(c, "attention_axes"))
        axes = keras_axes(c, q, "attention_axes");
    for (int axis = 1; !keras_option(c, "attention_axes") && axis < q->type.rank - 1; axis++)
        axes.items[axes.count++] = axis;
    if (axes.count == 0 || axes.items[axes.count - 1] == q->type.rank - 1)
        REFUSE(c, "its attention_axes do not fit its input");
    return axes;
}

static void lower_multi_head(keras_call *c) {
    keras_tensor query = keras_input(c, 0);
    multi_head a = read_multi_head(c, query);
    int rank = a.q->type.rank;
    if (!keras_expect_rank(c, a.q, 3, THAW_MAX_RANK - 1) || !keras_expect_rank(c, a.v, rank, rank))
        return;
    keras_ints axes = read_attention_axes(c, a.q);
    if (c->b->status != THAW_OK)
        return;
    bool fuses = rank == 3 && axes.items[0] == 1 && !a.pair_mask && !a.gives_scores &&
                 a.key_size == a.value_size;
    value *weights = NULL,
          *mixed = fuses ? attend_fused(c, &a) : attend_in_steps(&weights, c, &a, axes);
    value *kernel = keras_weight(c, "attention_output/kernel");
    value *y = project(c, mixed, kernel, keras_weight(c, "attention_output/bias"), 2);
    if (kernel->type.rank > 3)
        y = keras_reshape_tail(c, y, rank - 1, keras_int_list(c, "output_shape"));
    keras_give_masked(c, y, query.mask);
    c->takes_masks = keras_since(c, ATTENTION_TAKES_MASKS);
    if (a.gives_scores)
        keras_give(c, weights);
}

/* ---- Attention and AdditiveAttention ---- */

enum { SCORES_BY_MODE, SCORES_ADDITIVE };

static void declare_attention(keras_layer *layer) {
    const char *mode = json_text(layer->config, "score_mode");
    if (keras_setting(layer, "use_scale", layer->kind->variant == SCORES_ADDITIVE))
        keras_declare(layer, "scale", "", true);
    if (mode && strcmp(mode, "concat") == 0)
        keras_declare(layer, "concat_score_weight", "", true);
}

static value *scaled(keras_call *c, value *x, const char *name) {
    value *scale = keras_weight(c, name);
    return scale ? OP(c, mul, x, scale) : x;
}

static value *score(keras_call *c, value *q, value *k) {
    bool is_additive = c->layer->kind->variant == SCORES_ADDITIVE;
    if (!is_additive && keras_choice(c, "score_mode", "dot concat") == 0)
        return scaled(c, BUILD_WITH(c->b, &op_matmul, ATTRS({.i = false}, {.i = true}), q, k),
                      "scale");
    value *sums = OP(c, add, keras_expand(c, q, -2), keras_expand(c, k, -3));
    value *terms =
        is_additive ? scaled(c, OP(c, tanh, sums), "scale") : OP(c, tanh, scaled(c, sums, "scale"));
    return scaled(c, keras_reduce(c, &op_reduce_sum, terms, BUILD_INTS(c->b, -1), false),
                  "concat_score_weight");
}

static void lower_attention(keras_call *c) {
    value *q = keras_floats(c), *v = build_cast(c->b, keras_input(c, 1).value, THAW_FLOAT32);
    value *k = c->inputs.count > 2 ? build_cast(c->b, keras_input(c, 2).value, THAW_FLOAT32) : v;
    value *query_mask = keras_input(c, 0).mask, *scores = score(c, q, k),
          *causal = causal_mask(c, q, k);
    if (!keras_expect_rank(c, scores, causal ? 3 : 2, causal ? 3 : THAW_MAX_RANK))
        return;
    value *mask = both(c, expand_mask(c, keras_input(c, 1).mask, -2), causal);
    value *weights = masked_softmax(c, scores, (keras_ints){{scores->type.rank - 1}, 1}, mask,
                                    keras_since(c, ATTENTION_ZEROES_MASKED));
    value *y = OP(c, matmul, weights, v);
    keras_give_masked(c, query_mask ? keras_where(c, query_mask, y, keras_number(c, 0)) : y,
                      query_mask);
    if (keras_flag(c, "return_attention_scores", false))
        keras_give(c, weights);
}

#define CALL "return_attention_scores use_causal_mask|causal dropout "

const keras_kind keras_attention_layers[] = {
    {"MultiHeadAttention", lower_multi_head,
     CALL "attention_mask query_mask value_mask key_mask num_heads key_dim value_dim use_bias "
          "output_shape attention_axes query_shape key_shape value_shape flash_attention",
     declare_multi_head, 0, "query value key"},
    {"Attention", lower_attention, CALL "use_scale score_mode", declare_attention},
    {"AdditiveAttention", lower_attention, CALL "use_scale", declare_attention,
     .variant = SCORES_ADDITIVE},
    {0},
};
