/* How each op's rows follow from its operands'. See pack_rows.h. */
#include "ops/training.h"
#include "passes/match.h"
#include "passes/pack_rows.h"

/* Whether the rows of that kind are just what the last axis of `v` holds. */
static bool rows_are_last_axis(const packer *p, const value *v, row_kind kind) {
    return dim_equal(pack_width(p, v, kind), type_width(&v->type));
}

static value *pack_last_axis(packer *p, const value *v, request rows) {
    return rows_are_last_axis(p, v, rows.kind) ? pack(p, v, rows) : pack_refuse(p);
}

/* Whether `v` starts [batch, tokens], with at most one axis more. */
static bool is_padded(const packer *p, const value *v) {
    const tensor_type *t = &v->type;
    return (t->rank == 2 || t->rank == 3) && dim_equal(t->dims[0], p->batch) &&
           dim_equal(t->dims[1], p->tokens);
}

/* Whether `x`, broadcast to the padded `whole`, varies with the token but not with the sequence. */
static bool goes_by_position(const packer *p, const value *x, const value *whole) {
    int token_axis = x->type.rank - whole->type.rank + 1;
    return is_padded(p, whole) && token_axis >= 0 &&
           dim_is(type_span(&x->type, 0, token_axis), 1) &&
           dim_equal(x->type.dims[token_axis], p->tokens);
}

/* Rows of `x` that broadcast against those of `whole` as `x` does against `whole`. */
static value *pack_operand(packer *p, const value *x, const value *whole, request rows) {
    dim count = type_count(&x->type);
    bool plain_rows = rows_are_last_axis(p, whole, rows.kind);
    if (pack_is_fixed(p, x) &&
        (dim_is(count, 1) || (plain_rows && match_row_vector(x, type_width(&whole->type)))))
        return BUILD(&p->b, &op_reshape, pack_copy_fixed(p, x), BUILD_INTS(&p->b, -1));
    if (dim_equal(count, type_count(&whole->type)) ||
        (plain_rows && dim_is(type_width(&x->type), 1) && dim_is(pack_width(p, x, rows.kind), 1)))
        return pack(p, x, rows);
    if (rows.kind == BY_TOKEN && goes_by_position(p, x, whole))
        return pack(p, x, (request){BY_POSITION, rows.picked});
    return pack_refuse(p);
}

static value *spread_over_rows(packer *p, value *v, dim width, request rows) {
    dim count = p->inputs[rows.picked ? PACKED_PICKS : PACKED_IDS]->type.dims[0];
    return build_broadcast(&p->b, v, &(tensor_type){.rank = 2, .dims = {count, width}});
}

static value *pack_elementwise(packer *p, const value *v, request rows) {
    value *inputs[OP_PADDED_INPUTS] = {0};
    size_t count = value_is(v, &op_broadcast) ? 1 : v->producer->input_count;
    for (size_t i = 0; i < count; i++)
        inputs[i] = pack_operand(p, value_input(v, i), v, rows);
    value *result = value_is(v, &op_broadcast) ? inputs[0] : build_again(&p->b, v, inputs);
    return spread_over_rows(p, result, pack_width(p, v, rows.kind), rows);
}

/* A batch norm is here only in training, where it is to see the real rows and no others. */
static bool goes_row_by_row(const value *v) {
    const op_def *op = v->producer->op;
    if (op == &op_matmul)
        return !v->producer->attrs[MATMUL_TRANSPOSE_A].i && value_input(v, 1)->type.rank == 2;
    return op == &op_linear || op == &op_layer_norm || op == &op_softmax || op == &op_log_softmax ||
           op == &op_drop || op == &op_batch_norm;
}

/* Each row alone, with fixed parameters. */
static value *pack_row_by_row(packer *p, const value *v, request rows) {
    value *inputs[OP_PADDED_INPUTS] = {0};
    for (size_t i = 0; i < v->producer->input_count; i++) {
        const value *x = value_input(v, i);
        bool has_rows = i == 0 || (value_is(v, &op_linear) && i == LINEAR_RESIDUAL);
        if (x)
            inputs[i] = has_rows ? pack_last_axis(p, x, rows) : pack_copy_fixed(p, x);
    }
    return build_again(&p->b, v, inputs);
}

/* An op with an input that names the axis it works along. Its other inputs are parts, or fixed. */
static value *pack_along_last_axis(packer *p, const value *v, request rows) {
    size_t count = v->producer->input_count, axis = value_is(v, &op_split) ? 1 : count - 1;
    if (count > OP_PADDED_INPUTS || !match_last_axis(value_input(v, axis), value_input(v, 0)))
        return pack_refuse(p);
    value *inputs[OP_PADDED_INPUTS] = {0};
    for (size_t i = 0; i < count; i++) {
        if (i == axis)
            inputs[i] = build_int(&p->b, 1);
        else if (i == 0 || value_is(v, &op_concat))
            inputs[i] = pack_last_axis(p, value_input(v, i), rows);
        else
            inputs[i] = pack_copy_fixed(p, value_input(v, i));
    }
    return build_again(&p->b, v, inputs);
}

static value *pack_embedding(packer *p, const value *v, request rows) {
    return build_again(
        &p->b, v,
        (value *[]){pack_copy_fixed(p, value_input(v, 0)), pack(p, value_input(v, 1), rows)});
}

enum { MAX_MASK_DEPTH = 8 };

/* What `v`, made element by element from the inputs, is at a padded position; or NULL. The builder
 * works it out, since it evaluates scalars. */
static value *at_padding(packer *p, const value *v, int depth) {
    double number = v == p->how->ids ? p->how->pad_id : 0;
    if (value_is(v, &op_input) || match_uniform(&number, v))
        return build_scalar(&p->b, v->type.dtype, number);
    bool reshapes = match_reshape(v);
    if (depth == MAX_MASK_DEPTH || !(reshapes || (v->producer->op->flags & OP_ELEMENTWISE)))
        return NULL;
    value *inputs[OP_PADDED_INPUTS] = {0};
    for (size_t i = 0; i < (reshapes ? 1 : v->producer->input_count); i++) {
        inputs[i] = at_padding(p, value_input(v, i), depth + 1);
        if (!inputs[i])
            return NULL;
    }
    return reshapes ? inputs[0] : build_again(&p->b, v, inputs);
}

/* To a prediction, a graph that takes any length has no padding: its meaning for a row is what it
 * gives for that row alone. */
static bool has_padding(const packer *p) {
    return dim_is_number(p->tokens) || p->how->pads_any_length;
}

/* Whether leaving out the padding is what `mask`, which may be NULL, does to it. */
static bool hides_padding(packer *p, const value *mask) {
    if (!has_padding(p))
        return true;
    const value *padded = mask ? at_padding(p, mask, 0) : NULL;
    return padded && padded->type.data &&
           dtype_read_double(padded->type.data, padded->type.dtype, 0) == 0;
}

static const request all_tokens = {BY_TOKEN, false};

/* A mask may hide real tokens too, such as those with the id 0. */
static value *pack_mask(packer *p, const value *mask) {
    if (!hides_padding(p, mask))
        return pack_refuse(p);
    return mask ? BUILD(&p->b, &op_reshape, pack(p, mask, all_tokens), BUILD_INTS(&p->b, -1))
                : NULL;
}

static value *pack_attention(packer *p, const value *v, request rows) {
    bool hides =
        !has_padding(p) || v->producer->attrs[ATTENTION_MASK_VALUE].f <= ATTENTION_HIDING_VALUE;
    if (rows.kind != BY_TOKEN || v->type.rank != 3 || !is_padded(p, v) ||
        !is_padded(p, value_input(v, ATTENTION_K)) || !hides)
        return pack_refuse(p);
    value *mask = pack_mask(p, value_input(v, ATTENTION_MASK));
    value *keys = pack(p, value_input(v, ATTENTION_K), all_tokens);
    value *values = pack(p, value_input(v, ATTENTION_V), all_tokens);
    value *queries = pack(p, value_input(v, ATTENTION_Q), rows);
    return BUILD_WITH(&p->b, &op_attention, v->producer->attrs, queries, keys, values, mask,
                      p->inputs[rows.picked ? PACKED_PICK_OFFSETS : PACKED_OFFSETS],
                      p->inputs[PACKED_OFFSETS]);
}

static value *pack_pool(packer *p, const value *v, request rows) {
    const value *x = value_input(v, POOL_X);
    if (rows.kind != BY_SEQUENCE || x->type.rank != 3 || !is_padded(p, x))
        return pack_refuse(p);
    value *mask = pack_mask(p, value_input(v, POOL_MASK));
    value *pooled = BUILD_WITH(&p->b, &op_pool, v->producer->attrs, pack(p, x, all_tokens), mask,
                               p->inputs[PACKED_OFFSETS]);
    return spread_over_rows(p, pooled, type_width(&v->type), rows);
}

/* Whether the plan takes the first `length` of `axis`, and all of the others. */
static bool takes_start_of(const slice_plan *plan, const tensor_type *x, int axis, dim length) {
    for (int i = 0; i < x->rank; i++)
        if (!dim_is(plan->start[i], 0) || plan->step[i] != 1 ||
            !dim_equal(plan->length[i], i == axis ? length : x->dims[i]))
            return false;
    return axis < x->rank;
}

static value *pack_first_token(packer *p, const value *x, request rows) {
    if (rows.kind != BY_SEQUENCE || !is_padded(p, x))
        return pack_refuse(p);
    return pack(p, x, (request){BY_TOKEN, true});
}

static value *pack_slice(packer *p, const value *v, request rows) {
    const value *x = value_input(v, 0);
    slice_plan plan;
    if (!slice_plan_of(&plan, v))
        return pack_refuse(p);
    if (!pack_counts_positions(p, rows) || !pack_is_fixed(p, x))
        return takes_start_of(&plan, &x->type, 1, dim_of(1)) ? pack_first_token(p, x, rows)
                                                             : pack_refuse(p);
    int axis = x->type.rank > 1 && dim_is(x->type.dims[0], 1) ? 1 : 0;
    bool is_table = takes_start_of(&plan, &x->type, axis, p->tokens);
    if (!is_table && !pack_is_fixed(p, v))
        return pack_refuse(p);
    return pack_by_position(p, is_table ? x : v, pack_width(p, v, rows.kind), rows);
}

static value *pack_gather(packer *p, const value *v, request rows) {
    const value *x = value_input(v, 0), *index = value_input(v, 1);
    if (v->producer->attrs[GATHER_BATCH_DIMS].i != 0)
        return pack_refuse(p);
    if (x->type.rank == 3 && match_axis(value_input(v, 2), 0, 3) == 1 &&
        dim_is(type_count(&index->type), 1) && match_number(index, 0))
        return pack_first_token(p, x, rows);
    return pack_along_last_axis(p, v, rows);
}

static value *pack_range(packer *p, const value *v, request rows) {
    if (!pack_counts_positions(p, rows) || !dim_equal(type_count(&v->type), p->tokens) ||
        !match_number(value_input(v, 0), 0) || !match_number(value_input(v, 2), 1))
        return pack_refuse(p);
    return build_cast(&p->b, pack_positions(p, rows), v->type.dtype);
}

value *pack_op(packer *p, const value *v, request rows) {
    const op_def *op = v->producer->op;
    if (match_reshape(v))
        return pack(p, value_input(v, 0), rows);
    if ((op->flags & OP_ELEMENTWISE) || op == &op_broadcast)
        return pack_elementwise(p, v, rows);
    if (goes_row_by_row(v))
        return pack_row_by_row(p, v, rows);
    if (op_is_reduction(op) || op == &op_argmax || op == &op_argmin || op == &op_concat ||
        op == &op_split)
        return pack_along_last_axis(p, v, rows);
    if (op == &op_slice || op == &op_strided_slice)
        return pack_slice(p, v, rows);
    if (op == &op_gather)
        return pack_gather(p, v, rows);
    if (op == &op_embedding)
        return pack_embedding(p, v, rows);
    if (op == &op_attention)
        return pack_attention(p, v, rows);
    if (op == &op_pool)
        return pack_pool(p, v, rows);
    return op == &op_range ? pack_range(p, v, rows) : pack_refuse(p);
}
