#include "passes/match.h"

bool match_uniform(double *number, const value *v) {
    while (value_is(v, &op_broadcast) || match_reshape(v))
        v = value_input(v, 0);
    const tensor_type *t = &v->type;
    if (!value_is(v, &op_constant) || v->producer->attrs[CONSTANT_WEIGHT].weight->name ||
        !t->data || !dtype_is_numeric(t->dtype) || dim_is(type_count(t), 0))
        return false;
    *number = dtype_read_double(t->data, t->dtype, 0);
    for (size_t i = 1, count = (size_t)type_count(t).factor; i < count; i++)
        if (dtype_read_double(t->data, t->dtype, i) != *number)
            return false;
    return true;
}

bool match_number(const value *v, double number) {
    double found;
    return match_uniform(&found, v) && found == number;
}

bool match_stand_in(const value *v) {
    if (!value_is(v, &op_constant))
        return false;
    const weight *w = v->producer->attrs[CONSTANT_WEIGHT].weight;
    return w->name && !w->data && !w->file && !w->parts && shape_count(&w->shape) > 0;
}

bool match_reshape(const value *v) {
    return (v->producer->op->flags & OP_VIEW) && !v->producer->op->eval &&
           dim_equal(type_count(&v->type), type_count(&value_input(v, 0)->type));
}

bool match_row_reshape(const value *v) {
    return match_reshape(v) &&
           dim_equal(type_width(&v->type), type_width(&value_input(v, 0)->type));
}

value *skip_reshapes(value *v) {
    while (match_reshape(v))
        v = value_input(v, 0);
    return v;
}

bool match_row_vector(const value *v, dim width) {
    return dim_is_number(width) && dim_equal(type_width(&v->type), width) &&
           dim_equal(type_count(&v->type), width);
}

const op_def *match_fused_activation(const value *v) {
#define OP_ADDRESS(name) &op_##name,
    static const op_def *const ops[] = {ELEMENTWISE_OPS(OP_ADDRESS) NULL};
    int64_t f = v->producer->attrs[value_is(v, &op_conv) ? CONV_ACTIVATION : LINEAR_ACTIVATION].i;
    for (const op_def *const *op = ops; *op && f != ACTIVATION_NONE; op++)
        if (op_activation(*op) == f)
            return *op;
    return NULL;
}

int match_axis(const value *axes, size_t index, int rank) {
    dim count = type_count(&axes->type);
    if (!dim_is_number(count) || (int64_t)index >= count.factor)
        return -1;
    dim axis = type_element(&axes->type, index);
    if (!dim_is_number(axis) || axis.factor < -rank || axis.factor >= rank)
        return -1;
    return (int)(axis.factor < 0 ? axis.factor + rank : axis.factor);
}

bool match_last_axis(const value *axes, const value *x) {
    int rank = x->type.rank;
    return rank > 0 && dim_is(type_count(&axes->type), 1) && match_axis(axes, 0, rank) == rank - 1;
}

bool match_transpose(int64_t order[THAW_MAX_RANK], const value *v) {
    if (!value_is(v, &op_transpose) || v->type.rank == RANK_UNKNOWN)
        return false;
    for (int i = 0; i < v->type.rank; i++) {
        order[i] = match_axis(value_input(v, 1), (size_t)i, v->type.rank);
        if (order[i] < 0)
            return false;
    }
    return true;
}

bool match_either(value **liked, value **other, const value *v, const op_def *op,
                  bool (*wanted)(const value *)) {
    for (size_t side = 0; value_is(v, op) && side < 2; side++) {
        *liked = value_input(v, side);
        *other = value_input(v, 1 - side);
        if (wanted(*liked))
            return true;
    }
    return false;
}
