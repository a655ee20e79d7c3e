/* Inputs, constants, checks and the ops that only pass a tensor on. */
#include "formats/tensorflow/scope.h"

static tensor_type declared_type(tf_lowering *l, thaw_dtype dtype, proto_field sizes) {
    tensor_type type = {.dtype = dtype, .rank = RANK_UNKNOWN};
    if (dtype == THAW_DTYPE_UNKNOWN)
        builder_fail(l->b, THAW_ERROR_UNSUPPORTED, "thaw has no tensors of its type");
    if (sizes.number && !tf_read_shape(&type, sizes.bytes))
        builder_fail(l->b, THAW_ERROR_UNSUPPORTED, "it has more than %d axes", THAW_MAX_RANK);
    if (l->b->depth > 0)
        builder_fail(l->b, THAW_ERROR_UNSUPPORTED, "an input cannot be inside a branch or a loop");
    return type;
}

/* Before version 22 of the format, an empty shape meant any shape. */
static void lower_placeholder(tf_lowering *l) {
    if (l->op == &op_default && l->b->depth > 0) { /* Nobody can feed it there. */
        tf_give(l, tf_input(l, 0));
        return;
    }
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
static thaw_status read_constant(const tf_constant **out, tf_lowering *l, proto_cursor message) {
    tf_importer *im = l->scope->im;
    thaw_error *err = l->b->err;
    tf_tensor t;
    TRY(tf_read_tensor(&t, message, l->b->lasting, err));
    if (dtype_is_float(t.elements.dtype) && t.elements.shape.rank > 0)
        t.elements.name = l->b->name;
    tf_constant *c = arena_alloc(&im->library.memory, 1, sizeof *c);
    if (!c)
        return arena_fail(&im->library.memory, err);
    *c = (tf_constant){message.at, .shape = t.shape};
    *out = c;
    TRY(model_add_weight(&c->elements, l->model, &t.elements, err));
    if (!VEC_PUSH(&im->constants, c) || !name_table_put(&im->constant_index, (char *)&c->place,
                                                        sizeof c->place, im->constants.count - 1))
        return FAIL_MEMORY(err);
    return THAW_OK;
}

static void lower_const(tf_lowering *l) {
    builder *b = l->b;
    const tf_importer *im = l->scope->im;
    proto_cursor message = tf_attr_field(l->node, "value", TF_TENSOR).bytes;
    size_t index = name_table_get(&im->constant_index, (char *)&message.at, sizeof message.at);
    const tf_constant *c = index == NAME_ABSENT ? NULL : im->constants.items[index];
    if (!c)
        b->status = read_constant(&c, l, message);
    if (b->status != THAW_OK)
        return;
    tensor_type whole = type_of_shape(c->elements->dtype, &c->shape);
    tf_give(l, build_broadcast(b, build_constant(b, c->elements, whole.dtype), &whole));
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

/* A resource handle is the variable's value. */
static void lower_read(tf_lowering *l) {
    tf_give(l, BUILD(l->b, &op_identity, tf_input(l, 0)));
}

static void lower_resource_gather(tf_lowering *l) {
    int64_t batch = tf_attr_int(l->node, "batch_dims", 0);
    tf_give(l, BUILD_WITH(l->b, &op_gather, ATTRS({.i = batch}), tf_input(l, 0), tf_input(l, 1),
                          build_int(l->b, batch)));
}

static void lower_variable_shape(tf_lowering *l) {
    tf_give(l, build_cast(l->b, BUILD(l->b, &op_shape, tf_input(l, 0)),
                          tf_attr_dtype(l->node, "out_type", THAW_INT32)));
}

static void lower_is_initialized(tf_lowering *l) {
    tf_give(l, build_scalar(l->b, THAW_BOOL, 1));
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
    {"RefIdentity", lower_identity},
    {"Snapshot", lower_identity},
    {"StopGradient", tf_lower_directly, &op_stop_gradient},
    {"PreventGradient", tf_lower_directly, &op_stop_gradient},
    {"EnsureShape", lower_identity},
    {"NoOp", lower_nothing},
    {"Print", lower_read},
    {"PrintV2", lower_nothing},
    {"Assert", tf_lower_directly, &op_check, TF_HAS_EFFECT | TF_NO_RESULT},
    {"CheckNumerics", lower_check_numerics, NULL, TF_HAS_EFFECT},
    {"ReadVariableOp", lower_read},
    {"_ReadVariablesOp", lower_identity},
    {"DisableCopyOnRead", lower_nothing},
    {"ResourceGather", lower_resource_gather},
    {"ResourceGatherNd", tf_lower_directly, &op_gather_nd},
    {"VariableShape", lower_variable_shape},
    {"VarIsInitializedOp", lower_is_initialized, NULL, TF_NO_RESULT},
    {"IsVariableInitialized", lower_is_initialized, NULL, TF_NO_RESULT},
    {"Variable", lower_variable, NULL, TF_NO_RESULT},
    {"VariableV2", lower_variable, NULL, TF_NO_RESULT},
    {"VarHandleOp", lower_variable, NULL, TF_NO_RESULT},
    {0},
};
