/* The layers that make one tensor of several. In Keras 2 a position counts if it does in every
 * input; since MERGES_KEEP_ANY it counts if it does in any. */
#include "formats/keras/call.h"

enum { MERGE_PLAIN, MERGE_AVERAGE, MERGE_SKIPS_MASKED };

/* Integers stay integers only if all inputs are of one type. */
static void unify_types(keras_call *c) {
    thaw_dtype dtype = keras_input(c, 0).value->type.dtype;
    for (size_t i = 0; i < c->inputs.count; i++)
        if (c->inputs.items[i].value->type.dtype != dtype || dtype_is_float(dtype))
            dtype = THAW_FLOAT32;
    for (size_t i = 0; i < c->inputs.count; i++)
        c->inputs.items[i].value = build_cast(c->b, c->inputs.items[i].value, dtype);
}

/* Keras adds missing axes after the batch. */
static void unify_ranks(keras_call *c) {
    int rank = 0;
    for (size_t i = 0; i < c->inputs.count; i++)
        if (keras_expect_rank(c, c->inputs.items[i].value, 1, THAW_MAX_RANK) &&
            c->inputs.items[i].value->type.rank > rank)
            rank = c->inputs.items[i].value->type.rank;
    for (size_t i = 0; i < c->inputs.count; i++) {
        keras_tensor *t = &c->inputs.items[i];
        while (c->b->status == THAW_OK && t->value->type.rank < rank)
            t->value = keras_expand(c, t->value, 1);
    }
}

/* The first releases of Keras 3 lose the masks of a list of inputs. */
static bool loses_masks(const keras_call *c) {
    return keras_is_3(c) && !keras_since(c, MERGES_KEEP_ANY);
}

static value *merge_masks(keras_call *c, value *a, value *b) {
    if (loses_masks(c))
        return NULL;
    if (keras_since(c, MERGES_KEEP_ANY))
        return a && b ? OP(c, or, a, b) : NULL;
    return a && b ? OP(c, and, a, b) : a ? a : b;
}

/* Where only one of the two counts, Keras 3 gives that one. */
static value *merge_unmasked(keras_call *c, const op_def *op, keras_tensor a, keras_tensor b) {
    bool is_product = op == &op_mul;
    value *one = is_product ? keras_number(c, 1) : NULL;
    if (b.mask)
        b.value = keras_where(c, b.mask, b.value, is_product ? one : a.value);
    if (a.mask)
        a.value = keras_where(c, a.mask, a.value, is_product ? one : b.value);
    return BUILD(c->b, op, a.value, b.value);
}

static void lower_merge(keras_call *c) {
    const keras_kind *kind = c->layer->kind;
    bool skips_masked = kind->variant == MERGE_SKIPS_MASKED && keras_since(c, MERGES_KEEP_ANY);
    unify_types(c);
    unify_ranks(c);
    keras_tensor y = keras_input(c, 0);
    for (size_t i = 1; i < c->inputs.count; i++) {
        keras_tensor x = c->inputs.items[i];
        y.value = skips_masked ? merge_unmasked(c, kind->op, y, x)
                               : BUILD(c->b, kind->op, y.value, x.value);
        y.mask = merge_masks(c, y.mask, x.mask);
    }
    if (kind->variant == MERGE_AVERAGE)
        y.value = OP(c, div, build_cast(c->b, y.value, THAW_FLOAT32),
                     keras_number(c, (double)c->inputs.count));
    if (skips_masked && kind->op == &op_mul && y.mask)
        y.value = keras_where(c, y.mask, y.value, keras_number(c, 0));
    keras_give_masked(c, y.value, y.mask);
}

static value *concatenate_masks(keras_call *c, int64_t axis) {
    keras_tensors masks = {0};
    bool has_any = false;
    for (size_t i = 0; i < c->inputs.count; i++)
        has_any = has_any || c->inputs.items[i].mask;
    if (!has_any || loses_masks(c))
        return NULL;
    for (size_t i = 0; i < c->inputs.count; i++) {
        keras_tensor x = c->inputs.items[i];
        value *mask =
            x.mask ? OP(c, align_leading, x.mask, x.value) : build_scalar(c->b, THAW_BOOL, 1);
        keras_append(c->im, &masks, (keras_tensor){OP(c, broadcast, mask, OP(c, shape, x.value))});
    }
    return keras_reduce(c, keras_since(c, MERGES_KEEP_ANY) ? &op_reduce_any : &op_reduce_all,
                        keras_concat(c, masks, axis), BUILD_INTS(c->b, -1), false);
}

static void lower_concatenate(keras_call *c) {
    int64_t axis = keras_int(c, "axis", -1);
    unify_types(c);
    keras_give_masked(c, keras_concat(c, c->inputs, axis), concatenate_masks(c, axis));
}

/* Appends a letter for each axis of `x` but the batch and `axis` to `kept`, and one for every axis
 * to `all`. */
static void name_axes(buffer *all, buffer *kept, const value *x, int64_t axis, char first) {
    for (int i = 0; i < x->type.rank; i++) {
        char letter = (char)(i == 0 ? 'y' : i == axis ? 'z' : first + i);
        buffer_append(all, &letter, 1);
        if (i != 0 && i != axis)
            buffer_append(kept, &letter, 1);
    }
}

static void lower_dot(keras_call *c) {
    keras_ints axes = keras_int_each(c, "axes", 2, -1);
    buffer equation = {0}, result = {0};
    value *operands[2];
    buffer_puts(&result, "y");
    for (size_t i = 0; i < 2; i++) {
        value *x = build_cast(c->b, keras_input(c, i).value, THAW_FLOAT32);
        int64_t axis = axes.items[i] < 0 ? axes.items[i] + x->type.rank : axes.items[i];
        if (keras_expect_rank(c, x, 2, THAW_MAX_RANK) && (axis < 1 || axis >= x->type.rank))
            REFUSE(c, "its axes do not fit a tensor of shape %s", type_text(&x->type).text);
        name_axes(&equation, &result, x, axis, i == 0 ? 'a' : 'k');
        buffer_puts(&equation, i == 0 ? "," : "->");
        operands[i] =
            keras_flag(c, "normalize", false)
                ? keras_unit_length(c, x, BUILD_INTS(c->b, axis), keras_is_3(c) ? 1e-14 : 1e-12)
                : x;
    }
    buffer_append(&equation, result.data, result.size);
    value *product = equation.failed || result.failed
                         ? builder_fail_memory(c->b)
                         : build_einsum(c->b, equation.data, operands, 2);
    keras_give(c, result.size == 1 ? keras_expand(c, product, 1) : product);
    buffer_free(&equation);
    buffer_free(&result);
}

const keras_kind keras_merge_layers[] = {
    {"Add", lower_merge, .op = &op_add},
    {"Subtract", lower_merge, .op = &op_sub},
    {"Average", lower_merge, .op = &op_add, .variant = MERGE_AVERAGE},
    {"Multiply", lower_merge, .op = &op_mul, .variant = MERGE_SKIPS_MASKED},
    {"Maximum", lower_merge, .op = &op_maximum, .variant = MERGE_SKIPS_MASKED},
    {"Minimum", lower_merge, .op = &op_minimum, .variant = MERGE_SKIPS_MASKED},
    {"Concatenate", lower_concatenate, "axis"},
    {"Dot", lower_dot, "axes normalize"},
    {0},
};
