/* Raises uses of a constant matrix to the ops that know where it lies: `linear`, which packs it
 * once, and `embedding`, which reads only the rows asked for. Then fuses what follows a linear. */
#include "passes/match.h"
#include "passes/rewrite.h"

static bool is_matrix_weight(const value *v) {
    return value_is(v, &op_constant) && is_float32(v) && v->type.rank == 2;
}

static value *raise_lookup(builder *b, value *v) {
    if (!value_is(v, &op_gather) || !is_matrix_weight(value_input(v, 0)) ||
        match_axis(value_input(v, 2), 0, 2) != 0 || v->producer->attrs[GATHER_BATCH_DIMS].i != 0)
        return NULL;
    return BUILD(b, &op_embedding, value_input(v, 0), value_input(v, 1));
}

/* The ids of a one-hot matrix of zeros and ones that has `depth` columns, or NULL. */
static value *one_hot_ids(value *v, dim depth) {
    value *hot = match_row_reshape(v) ? value_input(v, 0) : v;
    if (!value_is(hot, &op_one_hot) || !dim_equal(type_width(&hot->type), depth))
        return NULL;
    int64_t axis = hot->producer->attrs[ONE_HOT_AXIS].i;
    bool plain = (axis == -1 || axis == hot->type.rank - 1) &&
                 match_number(value_input(hot, 2), 1) && match_number(value_input(hot, 3), 0);
    return plain ? value_input(hot, 0) : NULL;
}

static value *raise_product(builder *b, value *v) {
    if (!value_is(v, &op_matmul) || v->producer->attrs[MATMUL_TRANSPOSE_A].i ||
        !is_matrix_weight(value_input(v, 1)))
        return NULL;
    value *x = value_input(v, 0), *matrix = value_input(v, 1);
    bool transposed = v->producer->attrs[MATMUL_TRANSPOSE_B].i;
    value *ids = transposed ? NULL : one_hot_ids(x, matrix->type.dims[0]);
    if (!ids || !type_is_sized(&v->type))
        return x->type.rank == RANK_UNKNOWN ? NULL : build_linear(b, x, matrix, NULL, transposed);
    return build_reshape(b, BUILD_WITH(b, &op_embedding, ATTRS({.i = true}), matrix, ids),
                         &v->type);
}

/* A model without a segment input looks up a tensor of zeros. */
static value *look_up_once(builder *b, value *v) {
    double id;
    if (!value_is(v, &op_embedding) || value_input(v, 1)->type.rank == 0 ||
        !type_is_sized(&v->type) || !match_uniform(&id, value_input(v, 1)))
        return NULL;
    return build_broadcast(b, build_with_input(b, v, 1, build_scalar(b, THAW_INT64, id)), &v->type);
}

const rule linear_rules[] = {raise_lookup, raise_product, look_up_once, NULL};

/* A linear that can take on more work without being computed twice. */
static bool is_unshared(const value *v) {
    return value_is(v, &op_linear) && v->uses <= 1;
}

static bool takes_bias(const value *v) {
    return is_unshared(v) && !value_input(v, LINEAR_BIAS) &&
           v->producer->attrs[LINEAR_ACTIVATION].i == ACTIVATION_NONE;
}

static bool takes_residual(const value *v) {
    return is_unshared(v) && !value_input(v, LINEAR_RESIDUAL);
}

static bool takes_activation(const value *v) {
    return takes_residual(v) && v->producer->attrs[LINEAR_ACTIVATION].i == ACTIVATION_NONE;
}

static value *fuse_bias(builder *b, value *v) {
    value *linear, *bias;
    if (!match_either(&linear, &bias, v, &op_add, takes_bias) || !value_is(bias, &op_constant) ||
        !match_row_vector(bias, type_width(&linear->type)) || bias->type.rank > linear->type.rank)
        return NULL;
    tensor_type vector = {.rank = 1, .dims = {type_width(&bias->type)}};
    return build_with_input(b, linear, LINEAR_BIAS, build_reshape(b, bias, &vector));
}

static value *fuse_activation(builder *b, value *v) {
    activation f = op_activation(v->producer->op);
    if (f == ACTIVATION_NONE || !takes_activation(value_input(v, 0)))
        return NULL;
    const node *linear = value_input(v, 0)->producer;
    return build_op(b, &op_linear, ATTRS(linear->attrs[LINEAR_TRANSPOSED], {.i = f}),
                    linear->inputs, linear->input_count);
}

/* The linear may be behind a reshape that could not sink, since the other operand had none. */
static bool leads_to_linear(const value *v) {
    return takes_residual(v) ||
           (match_row_reshape(v) && v->uses <= 1 && takes_residual(value_input(v, 0)));
}

static value *fuse_residual(builder *b, value *v) {
    value *product, *residual;
    if (!match_either(&product, &residual, v, &op_add, leads_to_linear) ||
        !type_same_shape(&product->type, &residual->type))
        return NULL;
    value *linear = skip_reshapes(product);
    value *sum =
        build_with_input(b, linear, LINEAR_RESIDUAL, build_reshape(b, residual, &linear->type));
    return build_reshape(b, sum, &v->type);
}

const rule epilogue_rules[] = {fuse_bias, fuse_activation, fuse_residual, NULL};
