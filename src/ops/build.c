#include "ops/build.h"

#include <stdlib.h>

value *build_input(builder *b, const tensor_type *type) {
    return build_op(b, &op_input, ATTRS({.type = type}), NULL, 0);
}

value *build_constant(builder *b, const weight *w, thaw_dtype dtype) {
    tensor_type type = type_of_shape(dtype, &w->shape);
    return build_op(b, &op_constant, ATTRS({.weight = w}, {.type = &type}), NULL, 0);
}

value *build_literal(builder *b, const tensor *t) {
    weight literal = {.dtype = t->dtype,
                      .shape = t->shape,
                      .data = arena_copy(b->lasting, t->data, tensor_bytes(t))};
    const weight *kept = arena_copy(b->lasting, &literal, sizeof literal);
    return kept && literal.data ? build_constant(b, kept, t->dtype) : builder_fail_memory(b);
}

value *build_scalar(builder *b, thaw_dtype dtype, double number) {
    if (!dtype_is_numeric(dtype))
        return builder_fail(b, THAW_ERROR_UNSUPPORTED, "expected numbers, but the type is %s",
                            dtype_name(dtype));
    uint64_t element;
    dtype_convert(&element, dtype, &number, THAW_FLOAT64, 1);
    return build_literal(b, &(tensor){.dtype = dtype, .data = &element});
}

value *build_int(builder *b, int64_t number) {
    return build_literal(b, &(tensor){.dtype = THAW_INT64, .data = &number});
}

value *build_ints(builder *b, const int64_t *numbers, size_t count) {
    return build_literal(b, &(tensor){THAW_INT64, {1, {(int64_t)count}}, (void *)numbers});
}

value *build_sizes(builder *b, const tensor_type *of) {
    shape fixed;
    if (type_to_shape(&fixed, of))
        return build_ints(b, fixed.dims, (size_t)fixed.rank);
    tensor_type sizes = {.dtype = THAW_INT64};
    type_copy_shape(&sizes, of);
    return build_op(b, &op_sizes, ATTRS({.type = &sizes}), NULL, 0);
}

value *build_reshape(builder *b, value *x, const tensor_type *like) {
    return type_same_shape(&x->type, like) ? x : BUILD(b, &op_reshape, x, build_sizes(b, like));
}

value *build_broadcast(builder *b, value *x, const tensor_type *like) {
    return type_same_shape(&x->type, like) ? x : BUILD(b, &op_broadcast, x, build_sizes(b, like));
}

value *build_cast(builder *b, value *x, thaw_dtype dtype) {
    if (x->type.dtype == dtype)
        return x;
    return BUILD_WITH(b, &op_cast, ATTRS({.type = &(tensor_type){.dtype = dtype}}), x);
}

value *build_full_like(builder *b, value *like, thaw_dtype dtype, double number) {
    return BUILD(b, &op_broadcast, build_scalar(b, dtype, number), BUILD(b, &op_shape, like));
}

value *build_take(builder *b, value *x, int64_t axis, int64_t index) {
    return BUILD(b, &op_gather, x, build_int(b, index), build_int(b, axis));
}

value *build_size(builder *b, value *x, int64_t axis) {
    value *sizes = BUILD(b, &op_shape, x), *index = build_int(b, axis);
    if (axis < 0)
        index = BUILD(b, &op_add, index, build_count(b, sizes));
    return BUILD(b, &op_gather, sizes, index, build_int(b, 0));
}

value *build_count(builder *b, value *x) {
    return BUILD(b, &op_reduce_prod, BUILD(b, &op_shape, x), build_int(b, 0));
}

value *build_positions(builder *b, value *count) {
    return BUILD(b, &op_range, build_int(b, 0), count, build_int(b, 1));
}

value *build_checked(builder *b, value *x, value *condition, const char *message, value *shown) {
    return BUILD(b, &op_identity, x,
                 BUILD_WITH(b, &op_check, ATTRS({.text = message}), condition, shown));
}

value *build_flatten(builder *b, value *x) {
    return BUILD(b, &op_reshape, x, BUILD_INTS(b, -1));
}

value *build_einsum(builder *b, const char *equation, value *const *inputs, size_t count) {
    return build_op(b, &op_einsum, ATTRS({.text = equation}), inputs, count);
}

value *build_linear(builder *b, value *x, value *matrix, value *bias, bool transposed) {
    return BUILD_WITH(b, &op_linear, ATTRS({.i = transposed}), x, matrix, bias);
}

value *build_again(builder *b, const value *v, value *const *inputs) {
    const node *n = v->producer;
    value *first = build_op(b, n->op, n->attrs, inputs, n->input_count);
    return build_output(b, first, (size_t)(v - n->outputs));
}

value *build_with_input(builder *b, const value *v, size_t index, value *input) {
    const node *n = v->producer;
    size_t count = size_max(n->input_count, index + 1);
    value **inputs = calloc(count, sizeof *inputs);
    if (!inputs)
        return builder_fail_memory(b);
    for (size_t i = 0; i < count; i++)
        inputs[i] = i == index ? input : value_input(v, i);
    value *first = build_op(b, n->op, n->attrs, inputs, count);
    free(inputs);
    return build_output(b, first, (size_t)(v - n->outputs));
}
