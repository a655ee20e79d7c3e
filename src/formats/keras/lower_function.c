/* Functions applied straight to a model's tensors, as in x + y. A row has Keras 3's name for one,
 * with a capital, and TensorFlow's, which Keras 2 records. None passes a mask on. */
#include <string.h>

#include "formats/keras/call.h"

enum { KEEPS_TYPE, TAKES_FLOATS, TAKES_BOOLS };

static value *operand(keras_call *c, const char *name) {
    return keras_tensor_of(c, keras_option(c, name)).value;
}

static value *as_variant_says(keras_call *c, value *x) {
    int variant = c->layer->kind->variant;
    if (variant == TAKES_FLOATS && !dtype_is_float(x->type.dtype))
        return build_cast(c->b, x, THAW_FLOAT32);
    return variant == TAKES_BOOLS ? build_cast(c->b, x, THAW_BOOL) : x;
}

/* A constant takes the type of the tensor beside it, unless that would lose its fraction. */
static thaw_dtype common_type(const value *x, const value *y) {
    thaw_dtype a = x->type.dtype, b = y->type.dtype;
    if (value_is(x, &op_constant) && !value_is(y, &op_constant))
        return common_type(y, x);
    if (a == THAW_DTYPE_UNKNOWN || b == THAW_DTYPE_UNKNOWN)
        return THAW_FLOAT32;
    if (dtype_is_float(a) != dtype_is_float(b))
        return dtype_is_float(a) ? a : b;
    if (a == THAW_BOOL || b == THAW_BOOL)
        return a == THAW_BOOL ? b : a;
    return value_is(y, &op_constant) || dtype_size(a) >= dtype_size(b) ? a : b;
}

static value *combine(keras_call *c, const op_def *op, value *x, value *y) {
    thaw_dtype dtype = common_type(x, y);
    return BUILD(c->b, op, build_cast(c->b, x, dtype), build_cast(c->b, y, dtype));
}

static void lower_unary(keras_call *c) {
    keras_give(c, BUILD(c->b, c->layer->kind->op, as_variant_says(c, operand(c, "x"))));
}

static void lower_binary(keras_call *c) {
    value *x = as_variant_says(c, operand(c, "x"));
    keras_give(c, combine(c, c->layer->kind->op, x, as_variant_says(c, operand(c, "y"))));
}

static void lower_where(keras_call *c) {
    value *condition = build_cast(c->b, operand(c, "condition"), THAW_BOOL);
    value *x = operand(c, "x"), *y = operand(c, "y");
    thaw_dtype dtype = common_type(x, y);
    if (dtype == THAW_INT64 && value_is(x, &op_constant) && value_is(y, &op_constant))
        dtype = THAW_INT32;
    keras_give(c, OP(c, select, condition, build_cast(c->b, x, dtype), build_cast(c->b, y, dtype)));
}

static void lower_clip(keras_call *c) {
    value *capped = combine(c, &op_minimum, operand(c, "x"), operand(c, "x_max"));
    keras_give(c, combine(c, &op_maximum, capped, operand(c, "x_min")));
}

/* Keras 2 has the layer's own `dtype` in its config, so there only the call counts. */
static thaw_dtype read_dtype(keras_call *c, const char *name, thaw_dtype fallback) {
    json_object *given =
        keras_is_3(c) ? keras_option(c, name) : keras_member(c->kwargs, c->layer->kind, name);
    if (!given)
        return fallback;
    const char *text = json_object_get_string(given);
    if (!dtype_is_numeric(dtype_from_name(text)))
        REFUSE(c, "its %s is %s", name, text);
    return dtype_from_name(text);
}

static void lower_cast(keras_call *c) {
    value *x = operand(c, "x");
    keras_give(c, build_cast(c->b, x, read_dtype(c, "dtype", x->type.dtype)));
}

static void lower_identity(keras_call *c) {
    keras_give(c, operand(c, "x"));
}

static void lower_stop_gradient(keras_call *c) {
    keras_give(c, BUILD(c->b, &op_stop_gradient, operand(c, "x")));
}

/* The variant is the number. */
static void lower_full_like(keras_call *c) {
    value *x = operand(c, "x");
    thaw_dtype dtype = read_dtype(c, "dtype", x->type.dtype);
    if (dtype != THAW_DTYPE_UNKNOWN || keras_expect_rank(c, x, 0, THAW_MAX_RANK))
        keras_give(c, build_full_like(c->b, x, dtype, c->layer->kind->variant));
}

static void lower_activation(keras_call *c) {
    const char *name = strrchr(c->layer->type, '.');
    keras_give(c, keras_activate(c, keras_floats(c), name ? name + 1 : c->layer->type));
}

static void lower_gelu(keras_call *c) {
    bool approximate = keras_flag(c, "approximate", keras_is_3(c));
    keras_give(c, BUILD(c->b, approximate ? &op_gelu_tanh : &op_gelu, keras_floats(c)));
}

/* ---- Along axes ---- */

static void lower_softmax(keras_call *c) {
    value *x = keras_floats(c);
    if (keras_is_3(c) && !keras_option(c, "axis"))
        REFUSE(c, "it has no axis");
    keras_give(c, keras_softmax(c, c->layer->kind->op, x, keras_axes(c, x, "axis")));
}

/* The option `name`, or else all the axes of `x`, in order or reversed. */
static value *axes_or_all(keras_call *c, const value *x, const char *name, bool reversed) {
    keras_ints axes = keras_int_list(c, name);
    if (!keras_option(c, name) && keras_expect_rank(c, x, 0, THAW_MAX_RANK))
        for (int axis = 0; axis < x->type.rank; axis++)
            axes.items[axes.count++] = reversed ? x->type.rank - 1 - axis : axis;
    return keras_vector(c, axes);
}

static void lower_reduction(keras_call *c) {
    value *x = operand(c, "x");
    x = keras_is_3(c) ? as_variant_says(c, x) : x;
    keras_give(c, keras_reduce(c, c->layer->kind->op, x, axes_or_all(c, x, "axis", false),
                               keras_flag(c, "keepdims", false)));
}

static void lower_extreme(keras_call *c) {
    if (keras_is_3(c) && !keras_option(c, "axis"))
        REFUSE(c, "it has no axis");
    int64_t axis = keras_int(c, "axis", 0);
    value *y = BUILD(c->b, c->layer->kind->op, operand(c, "x"), build_int(c->b, axis));
    y = build_cast(c->b, y, read_dtype(c, "output_type", keras_is_3(c) ? THAW_INT32 : THAW_INT64));
    keras_give(c, keras_flag(c, "keepdims", false) ? keras_expand(c, y, axis) : y);
}

static void lower_l2_normalize(keras_call *c) {
    value *x = keras_floats(c);
    double epsilon = keras_real(c, "epsilon", keras_is_3(c) ? 1e-7 : 1e-12);
    keras_choice(c, "order", "2");
    keras_give(c, keras_unit_length(c, x, axes_or_all(c, x, "axis", false),
                                    keras_is_3(c) ? epsilon * epsilon : epsilon));
}

static void lower_matmul(keras_call *c) {
    const attr *flips = ATTRS({.i = keras_flag(c, "transpose_a", false)},
                              {.i = keras_flag(c, "transpose_b", false)});
    value *x = operand(c, "x"), *y = operand(c, "y");
    thaw_dtype dtype = common_type(x, y);
    keras_give(c, BUILD_WITH(c->b, &op_matmul, flips, build_cast(c->b, x, dtype),
                             build_cast(c->b, y, dtype)));
}

static void lower_einsum(keras_call *c) {
    const char *equation = json_text(c->layer->config, "subscripts");
    value *operands[] = {operand(c, "x"), keras_option(c, "y") ? operand(c, "y") : NULL};
    keras_give(c, build_einsum(c->b, equation ? equation : "", operands, operands[1] ? 2 : 1));
}

/* ---- Shapes ---- */

static void lower_shape(keras_call *c) {
    keras_give(
        c, build_cast(c->b, OP(c, shape, operand(c, "x")), read_dtype(c, "out_type", THAW_INT32)));
}

/* For an op that takes the tensor and a list. */
static void lower_with_sizes(keras_call *c) {
    value *sizes =
        keras_is_3(c) ? keras_vector(c, keras_int_list(c, "shape")) : operand(c, "shape");
    keras_give(c, BUILD(c->b, c->layer->kind->op, operand(c, "x"), sizes));
}

static void lower_expand_dims(keras_call *c) {
    keras_give(c, keras_expand(c, operand(c, "x"), keras_int(c, "axis", 0)));
}

static void lower_squeeze(keras_call *c) {
    value *axes = keras_option(c, "axis") ? keras_vector(c, keras_int_list(c, "axis")) : NULL;
    keras_give(c, OP(c, squeeze, operand(c, "x"), axes));
}

static void lower_transpose(keras_call *c) {
    value *x = operand(c, "x");
    keras_give(c, OP(c, transpose, x, axes_or_all(c, x, "axes", true)));
}

static void lower_swap_axes(keras_call *c) {
    value *x = operand(c, "x");
    int64_t a = keras_axes(c, x, "axis1").items[0], b = keras_axes(c, x, "axis2").items[0];
    keras_ints order = {0};
    for (int axis = 0; axis < x->type.rank; axis++)
        order.items[order.count++] = axis == a ? b : axis == b ? a : axis;
    keras_give(c, OP(c, transpose, x, keras_vector(c, order)));
}

/* The variant says whether the axis is a new one. */
static void lower_join(keras_call *c) {
    if (!keras_is_reference(c->first) && c->inputs.count != json_length(c->first))
        REFUSE(c, "it joins tensors with constants");
    int64_t axis = keras_int(c, "axis", 0);
    keras_give(c, c->layer->kind->variant ? keras_stack(c, c->inputs, axis)
                                          : keras_concat(c, c->inputs, axis));
}

static void lower_split(keras_call *c) {
    bool has_sizes = json_object_is_type(keras_option(c, "parts"), json_type_array);
    keras_ints sizes = keras_int_list(c, "parts");
    if (has_sizes && keras_is_3(c))
        REFUSE(c, "it splits at indices");
    int64_t count = has_sizes ? (int64_t)sizes.count : sizes.items[0];
    keras_spend(c->im, count > 0 && count <= OP_MAX_OUTPUTS ? (size_t)count : 0);
    value *first = BUILD_WITH(c->b, &op_split, ATTRS({.i = count}), operand(c, "x"),
                              build_int(c->b, keras_int(c, "axis", 0)),
                              has_sizes ? keras_vector(c, sizes) : NULL);
    for (size_t i = 0; i < first->producer->output_count; i++)
        keras_give(c, first + i);
}

#define TAKES(names, lower, ...)                                                                   \
    { names, lower, NULL, NULL, 0, __VA_ARGS__ }
#define UNARY(names, op, variant) TAKES(names, lower_unary, "x", &op_##op, variant)
#define BINARY(names, op, variant) TAKES(names, lower_binary, "x|x1 y|x2", &op_##op, variant)
#define REDUCTION(names, op, variant)                                                              \
    TAKES(names, lower_reduction, "x axis keepdims", &op_reduce_##op, variant)

/* clang-format off */
const keras_kind keras_functions[] = {
    UNARY("Absolute Abs abs", abs, KEEPS_TYPE),
    UNARY("Negative negative", neg, KEEPS_TYPE),
    UNARY("Sign sign", sign, KEEPS_TYPE),
    UNARY("Square square", square, KEEPS_TYPE),
    UNARY("Sqrt sqrt", sqrt, TAKES_FLOATS),
    UNARY("Rsqrt rsqrt", rsqrt, TAKES_FLOATS),
    UNARY("Reciprocal reciprocal", reciprocal, TAKES_FLOATS),
    UNARY("Exp exp", exp, TAKES_FLOATS),
    UNARY("Expm1 expm1", expm1, TAKES_FLOATS),
    UNARY("Log log", log, TAKES_FLOATS),
    UNARY("Log1p log1p", log1p, TAKES_FLOATS),
    UNARY("Sin sin", sin, TAKES_FLOATS),
    UNARY("Cos cos", cos, TAKES_FLOATS),
    UNARY("Erf erf", erf, TAKES_FLOATS),
    UNARY("Floor floor", floor, TAKES_FLOATS),
    UNARY("Ceil ceil", ceil, TAKES_FLOATS),
    UNARY("Tanh tanh", tanh, TAKES_FLOATS),
    UNARY("Sigmoid sigmoid", sigmoid, TAKES_FLOATS),
    UNARY("Softplus softplus", softplus, TAKES_FLOATS),
    UNARY("Relu relu", relu, TAKES_FLOATS),
    UNARY("LogicalNot logical_not", not, TAKES_BOOLS),
    BINARY("Add add", add, KEEPS_TYPE),
    BINARY("Subtract subtract", sub, KEEPS_TYPE),
    BINARY("Multiply multiply", mul, KEEPS_TYPE),
    BINARY("TrueDivide Divide truediv divide", div, TAKES_FLOATS),
    BINARY("DivideNoNan divide_no_nan", div_no_nan, TAKES_FLOATS),
    BINARY("FloorDivide floor_div floordiv", floor_div, KEEPS_TYPE),
    BINARY("Mod floormod", floor_mod, KEEPS_TYPE),
    BINARY("Power pow", pow, KEEPS_TYPE),
    BINARY("Maximum maximum", maximum, KEEPS_TYPE),
    BINARY("Minimum minimum", minimum, KEEPS_TYPE),
    BINARY("squared_difference", squared_difference, KEEPS_TYPE),
    BINARY("Equal equal eq", equal, KEEPS_TYPE),
    BINARY("NotEqual not_equal ne", not_equal, KEEPS_TYPE),
    BINARY("Less less", less, KEEPS_TYPE),
    BINARY("LessEqual less_equal", less_equal, KEEPS_TYPE),
    BINARY("Greater greater", greater, KEEPS_TYPE),
    BINARY("GreaterEqual greater_equal", greater_equal, KEEPS_TYPE),
    BINARY("LogicalAnd logical_and", and, TAKES_BOOLS),
    BINARY("LogicalOr logical_or", or, TAKES_BOOLS),
    REDUCTION("Sum reduce_sum", sum, KEEPS_TYPE),
    REDUCTION("Mean reduce_mean", mean, TAKES_FLOATS),
    REDUCTION("Prod reduce_prod", prod, KEEPS_TYPE),
    REDUCTION("Max Amax reduce_max", max, KEEPS_TYPE),
    REDUCTION("Min Amin reduce_min", min, KEEPS_TYPE),
    REDUCTION("All reduce_all", all, TAKES_BOOLS),
    REDUCTION("Any reduce_any", any, TAKES_BOOLS),
    TAKES("Argmax argmax", lower_extreme, "x axis keepdims output_type", &op_argmax),
    TAKES("Argmin argmin", lower_extreme, "x axis keepdims output_type", &op_argmin),
    TAKES("Where where", lower_where, "condition x|x1 y|x2"),
    TAKES("Clip clip_by_value", lower_clip, "x x_min|clip_value_min x_max|clip_value_max"),
    TAKES("Cast cast ConvertToTensor convert_to_tensor", lower_cast, "x dtype"),
    TAKES("StopGradient stop_gradient", lower_stop_gradient, "x"),
    TAKES("identity", lower_identity, "x"),
    TAKES("ZerosLike zeros_like", lower_full_like, "x dtype"),
    TAKES("OnesLike ones_like", lower_full_like, "x dtype", .variant = 1),
    TAKES("Relu6 relu6 Selu selu Silu silu Softsign softsign LogSigmoid log_sigmoid HardSigmoid "
          "HardSilu HardTanh Mish", lower_activation, "x"),
    TAKES("ReLU", keras_lower_relu, "x negative_slope max_value threshold"),
    TAKES("LeakyRelu leaky_relu", keras_lower_leaky_relu, "x alpha|negative_slope"),
    TAKES("Elu elu", keras_lower_elu, "x alpha"),
    TAKES("Gelu gelu", lower_gelu, "x approximate"),
    TAKES("Softmax softmax", lower_softmax, "x axis", &op_softmax),
    TAKES("LogSoftmax log_softmax", lower_softmax, "x axis", &op_log_softmax),
    TAKES("Normalize l2_normalize", lower_l2_normalize, "x axis order epsilon"),
    TAKES("Matmul matmul", lower_matmul, "x|x1 y|x2|b transpose_a transpose_b"),
    {"Einsum", lower_einsum, "subscripts", .arguments = "x y"},
    TAKES("shape", lower_shape, "x out_type"),
    TAKES("Reshape reshape", lower_with_sizes, "x shape|newshape", &op_reshape),
    TAKES("BroadcastTo broadcast_to", lower_with_sizes, "x shape", &op_broadcast),
    TAKES("Tile tile", lower_with_sizes, "x shape|repeats|multiples", &op_tile),
    TAKES("ExpandDims expand_dims", lower_expand_dims, "x axis"),
    TAKES("Squeeze squeeze", lower_squeeze, "x axis"),
    TAKES("Transpose transpose", lower_transpose, "x axes|perm"),
    TAKES("Swapaxes", lower_swap_axes, "x axis1 axis2"),
    TAKES("Concatenate concat", lower_join, "xs axis"),
    TAKES("Stack stack", lower_join, "x axis", .variant = true),
    TAKES("Split split", lower_split, "x parts|indices_or_sections|num_or_size_splits axis"),
    TAKES("GetItem getitem", keras_lower_subscript, "x key|slice_spec"),
    {0},
};
/* clang-format on */
