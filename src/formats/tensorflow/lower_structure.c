/* Inputs, constants, checks and the ops that only pass a tensor on. */
#include "formats/tensorflow/lower.h"

static tensor_type declared_type(tf_lowering *l, thaw_dtype dtype, proto_field sizes) {
    tensor_type type = {.dtype = dtype, .rank = RANK_UNKNOWN};
    if (dtype == THAW_DTYPE_UNKNOWN || (sizes.number && !tf_read_shape(&type, sizes.bytes)))
        builder_fail(l->b, THAW_ERROR_UNSUPPORTED, "thaw has no tensors of its type or rank");
    return type;
}

/* Before version 22 of the format, an empty shape meant any shape. */
static void lower_placeholder(tf_lowering *l) {
    tensor_type type = declared_type(l, tf_attr_dtype(l->node, "dtype", THAW_DTYPE_UNKNOWN),
                                     tf_attr_field(l->node, "shape", TF_SHAPE));
    if (type.rank == 0 && l->producer_version < 22)
        type.rank = RANK_UNKNOWN;
    tf_give(l, build_op(l->b, l->op, ATTRS({.type = &type}), l->inputs.items, l->inputs.count));
}

/* A graph that was frozen with its input pipeline is fed where the pipeline ends. */
static void lower_get_next(tf_lowering *l) {
    proto_numbers types = {tf_attr_field(l->node, "output_types", TF_LIST).bytes, TF_TYPE};
    proto_cursor shapes = tf_attr_field(l->node, "output_shapes", TF_LIST).bytes;
    for (uint64_t code; l->b->status == THAW_OK && proto_next_number(&types, &code);) {
        proto_field sizes;
        if (!proto_next_of(&shapes, TF_SHAPE, &sizes))
            sizes = (proto_field){0};
        tensor_type type = declared_type(l, tf_dtype(code), sizes);
        tf_give(l, build_input(l->b, &type));
    }
}

/* Freezing leaves no mark on what was a variable. Floats with a shape may have been. */
static void lower_const(tf_lowering *l) {
    builder *b = l->b;
    tf_tensor t;
    const weight *kept;
    proto_cursor message = tf_attr_field(l->node, "value", TF_TENSOR).bytes;
    b->status = tf_read_tensor(&t, message, b->lasting, b->err);
    if (b->status != THAW_OK)
        return;
    if (dtype_is_float(t.elements.dtype) && t.elements.shape.rank > 0)
        t.elements.name = l->node->name;
    b->status = model_add_weight(&kept, l->model, &t.elements, b->err);
    if (b->status != THAW_OK)
        return;
    tensor_type whole = type_of_shape(kept->dtype, &t.shape);
    tf_give(l, build_broadcast(b, build_constant(b, kept, kept->dtype), &whole));
}

static void lower_identity(tf_lowering *l) {
    for (size_t i = 0; i == 0 || i < l->inputs.count; i++)
        tf_give(l, BUILD(l->b, &op_identity, tf_input(l, i)));
}

static void lower_nothing(tf_lowering *l) {
    (void)l;
}

static void lower_check_numerics(tf_lowering *l) {
    value *x = tf_input(l, 0);
    value *check = BUILD_WITH(l->b, &op_check, ATTRS({.text = "a tensor holds NaN or infinity"}),
                              BUILD(l->b, &op_is_finite, x));
    tf_give(l, BUILD(l->b, &op_identity, x, check));
}

static void lower_variable(tf_lowering *l) {
    builder_fail(l->b, THAW_ERROR_UNSUPPORTED,
                 "the graph is not frozen, so the values of its variables are in a checkpoint; "
                 "freeze the two together with convert_variables_to_constants");
}

const tf_op tf_structure_ops[] = {
    {"Placeholder", lower_placeholder, &op_input, TF_NO_RESULT},
    {"PlaceholderV2", lower_placeholder, &op_input, TF_NO_RESULT},
    {"PlaceholderWithDefault", lower_placeholder, &op_default, TF_NO_RESULT},
    {"IteratorGetNext", lower_get_next, NULL, TF_NO_RESULT},
    {"IteratorGetNextSync", lower_get_next, NULL, TF_NO_RESULT},
    {"Const", lower_const, NULL, TF_NO_RESULT},
    {"Identity", lower_identity},
    {"IdentityN", lower_identity},
    {"Snapshot", lower_identity},
    {"StopGradient", lower_identity},
    {"PreventGradient", lower_identity},
    {"EnsureShape", lower_identity},
    {"NoOp", lower_nothing},
    {"Assert", tf_lower_directly, &op_check, TF_HAS_EFFECT | TF_NO_RESULT},
    {"CheckNumerics", lower_check_numerics, NULL, TF_HAS_EFFECT},
    {"Variable", lower_variable, NULL, TF_NO_RESULT},
    {"VariableV2", lower_variable, NULL, TF_NO_RESULT},
    {"VarHandleOp", lower_variable, NULL, TF_NO_RESULT},
    {0},
};
