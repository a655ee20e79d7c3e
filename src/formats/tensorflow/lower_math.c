/* Arithmetic, reductions and products. */
#include "formats/tensorflow/lower.h"

static void lower_cast(tf_lowering *l) {
    tensor_type to = {.dtype = tf_attr_dtype(l->node, "DstT", THAW_DTYPE_UNKNOWN)};
    tf_give(l, BUILD_WITH(l->b, &op_cast, ATTRS({.type = &to}), tf_input(l, 0)));
}

/* Strings are joined. */
static void lower_add(tf_lowering *l) {
    builder *b = l->b;
    value *x = tf_input(l, 0), *y = tf_input(l, 1);
    if (tf_attr_dtype(l->node, "T", THAW_DTYPE_UNKNOWN) != THAW_STRING) {
        tf_give(l, BUILD(b, &op_add, x, y));
        return;
    }
    value *sizes = BUILD(b, &op_shape, BUILD(b, &op_equal, x, y));
    tf_give(l, BUILD(b, &op_join, tf_zero(l), BUILD(b, &op_broadcast, x, sizes),
                     BUILD(b, &op_broadcast, y, sizes)));
}

static void lower_add_n(tf_lowering *l) {
    value *sum = tf_input(l, 0);
    for (size_t i = 1; i < l->inputs.count; i++)
        sum = BUILD(l->b, &op_add, sum, tf_input(l, i));
    tf_give(l, sum);
}

static value *clip(builder *b, value *x, value *least, value *most) {
    return BUILD(b, &op_maximum, BUILD(b, &op_minimum, x, most), least);
}

static void lower_clip(tf_lowering *l) {
    tf_give(l, clip(l->b, tf_input(l, 0), tf_input(l, 1), tf_input(l, 2)));
}

static void lower_truncate_div(tf_lowering *l) {
    value *quotient = BUILD(l->b, &op_div, tf_input(l, 0), tf_input(l, 1));
    tf_give(l,
            dtype_is_integer(quotient->type.dtype) ? quotient : BUILD(l->b, &op_trunc, quotient));
}

/* `op` of the two inputs, but 0 wherever `guard` is, even if the other is not finite. */
static void give_guarded(tf_lowering *l, const op_def *op, value *guard) {
    value *zero = tf_number(l, 0), *is_zero = BUILD(l->b, &op_equal, guard, zero);
    tf_give(
        l, BUILD(l->b, &op_select, is_zero, zero, BUILD(l->b, op, tf_input(l, 0), tf_input(l, 1))));
}

static void lower_xdivy(tf_lowering *l) {
    give_guarded(l, &op_div, tf_input(l, 0));
}

static void lower_mul_no_nan(tf_lowering *l) {
    give_guarded(l, &op_mul, tf_input(l, 1));
}

static void lower_approximate_equal(tf_lowering *l) {
    value *distance = BUILD(l->b, &op_abs, BUILD(l->b, &op_sub, tf_input(l, 0), tf_input(l, 1)));
    tf_give(l, BUILD(l->b, &op_less_equal, distance,
                     tf_number(l, tf_attr_float(l->node, "tolerance", 1e-5f))));
}

/* TensorFlow keeps the distance within the element's bits. */
static void lower_shift(tf_lowering *l) {
    thaw_dtype dtype = tf_attr_dtype(l->node, "T", THAW_DTYPE_UNKNOWN);
    value *most = build_int(l->b, 8 * (int64_t)dtype_size(dtype) - 1);
    value *distance =
        clip(l->b, build_cast(l->b, tf_input(l, 1), THAW_INT64), build_int(l->b, 0), most);
    tf_give(l, BUILD(l->b, l->op, tf_input(l, 0), build_cast(l->b, distance, dtype)));
}

static void lower_relu6(tf_lowering *l) {
    tf_give(l, clip(l->b, tf_input(l, 0), tf_number(l, 0), tf_number(l, 6)));
}

/* The graph version of TensorFlow 2.0. That of 1.14 is 38, and that of the later 1.15 is 134. */
enum { VERSION_OF_TF_2_0 = 119 };

static void lower_leaky_relu(tf_lowering *l) {
    builder *b = l->b;
    double alpha = tf_attr_float(l->node, "alpha", 0.2f);
    value *x = tf_input(l, 0), *leaked = BUILD(b, &op_mul, x, tf_number(l, alpha));
    /* Up to 1.14, TensorFlow takes the larger of the two, which differs only for an alpha above 1.
     */
    if (alpha > 1 && l->producer_version < VERSION_OF_TF_2_0)
        tf_give(l, BUILD(b, &op_maximum, x, leaked));
    else
        tf_give(l, BUILD(b, &op_select, BUILD(b, &op_greater, x, tf_number(l, 0)), x, leaked));
}

/* In the first Select, a vector of conditions picks whole rows. */
static void lower_select(tf_lowering *l) {
    value *condition = BUILD(l->b, &op_align_leading, tf_input(l, 0), tf_input(l, 1));
    tf_give(l, BUILD(l->b, &op_select, condition, tf_input(l, 1), tf_input(l, 2)));
}

static value *reduce(tf_lowering *l, const op_def *op, value *x) {
    return BUILD_WITH(l->b, op, ATTRS({.i = tf_attr_bool(l->node, "keep_dims", false)}), x,
                      tf_input(l, 1));
}

static void lower_reduction(tf_lowering *l) {
    tf_give(l, reduce(l, l->op, tf_input(l, 0)));
}

static void lower_euclidean_norm(tf_lowering *l) {
    builder *b = l->b;
    value *squares = BUILD(b, &op_square, build_cast(b, tf_input(l, 0), THAW_FLOAT64));
    tf_give(l, build_cast(b, BUILD(b, &op_sqrt, reduce(l, &op_reduce_sum, squares)),
                          tf_attr_dtype(l->node, "T", THAW_FLOAT32)));
}

static void give_scan(tf_lowering *l, fold_kind fold) {
    tf_give(l, BUILD_WITH(l->b, &op_scan,
                          ATTRS({.i = fold}, {.i = tf_attr_bool(l->node, "exclusive", false)},
                                {.i = tf_attr_bool(l->node, "reverse", false)}),
                          tf_input(l, 0), tf_input(l, 1)));
}

static void lower_cumsum(tf_lowering *l) {
    give_scan(l, FOLD_ADD);
}

static void lower_cumprod(tf_lowering *l) {
    give_scan(l, FOLD_MUL);
}

static void lower_extreme(tf_lowering *l) {
    tf_give(l, build_cast(l->b, BUILD(l->b, l->op, tf_input(l, 0), tf_input(l, 1)),
                          tf_attr_dtype(l->node, "output_type", THAW_INT64)));
}

static void lower_matmul(tf_lowering *l) {
    const tf_node *n = l->node;
    bool flip_a = tf_attr_bool(n, "transpose_a", false) || tf_attr_bool(n, "adj_x", false);
    bool flip_b = tf_attr_bool(n, "transpose_b", false) || tf_attr_bool(n, "adj_y", false);
    thaw_dtype wider = tf_attr_dtype(n, "Tout", THAW_DTYPE_UNKNOWN);
    value *a = tf_input(l, 0), *b = tf_input(l, 1);
    tf_give(l, BUILD_WITH(l->b, &op_matmul, ATTRS({.i = flip_a}, {.i = flip_b}),
                          wider ? build_cast(l->b, a, wider) : a,
                          wider ? build_cast(l->b, b, wider) : b));
}

static void lower_einsum(tf_lowering *l) {
    const char *equation =
        proto_text(tf_attr_field(l->node, "equation", TF_TEXT).bytes, l->b->lasting);
    tf_give(l, build_einsum(l->b, equation, l->inputs.items, l->inputs.count));
}

#define DIRECT(name, op)                                                                           \
    { name, tf_lower_directly, &op_##op }

const tf_op tf_math_ops[] = {
    DIRECT("Abs", abs),
    DIRECT("Neg", neg),
    DIRECT("Sign", sign),
    DIRECT("Square", square),
    DIRECT("Sqrt", sqrt),
    DIRECT("Rsqrt", rsqrt),
    DIRECT("Reciprocal", reciprocal),
    DIRECT("Inv", reciprocal),
    DIRECT("Exp", exp),
    DIRECT("Expm1", expm1),
    DIRECT("Log", log),
    DIRECT("Log1p", log1p),
    DIRECT("Sin", sin),
    DIRECT("Cos", cos),
    DIRECT("Tan", tan),
    DIRECT("Asin", asin),
    DIRECT("Acos", acos),
    DIRECT("Atan", atan),
    DIRECT("Atan2", atan2),
    DIRECT("Sinh", sinh),
    DIRECT("Cosh", cosh),
    DIRECT("Asinh", asinh),
    DIRECT("Acosh", acosh),
    DIRECT("Atanh", atanh),
    DIRECT("Lgamma", lgamma),
    DIRECT("Xlogy", xlogy),
    DIRECT("Xlog1py", xlog1py),
    DIRECT("Erf", erf),
    DIRECT("Erfc", erfc),
    DIRECT("Tanh", tanh),
    DIRECT("Sigmoid", sigmoid),
    DIRECT("Softplus", softplus),
    DIRECT("Relu", relu),
    DIRECT("Floor", floor),
    DIRECT("Ceil", ceil),
    DIRECT("Round", round),
    DIRECT("Rint", round),
    DIRECT("IsNan", is_nan),
    DIRECT("IsInf", is_inf),
    DIRECT("IsFinite", is_finite),
    DIRECT("LogicalNot", not ),
    {"Add", lower_add},
    {"AddV2", lower_add},
    DIRECT("Sub", sub),
    DIRECT("Mul", mul),
    DIRECT("Div", div),
    DIRECT("RealDiv", div),
    DIRECT("DivNoNan", div_no_nan),
    DIRECT("FloorDiv", floor_div),
    DIRECT("FloorMod", floor_mod),
    DIRECT("Mod", mod),
    DIRECT("TruncateMod", mod),
    DIRECT("Pow", pow),
    DIRECT("Maximum", maximum),
    DIRECT("Minimum", minimum),
    DIRECT("SquaredDifference", squared_difference),
    DIRECT("Equal", equal),
    DIRECT("NotEqual", not_equal),
    DIRECT("Less", less),
    DIRECT("LessEqual", less_equal),
    DIRECT("Greater", greater),
    DIRECT("GreaterEqual", greater_equal),
    DIRECT("LogicalAnd", and),
    DIRECT("LogicalOr", or),
    DIRECT("Invert", bit_not),
    DIRECT("BitwiseAnd", bit_and),
    DIRECT("BitwiseOr", bit_or),
    DIRECT("BitwiseXor", bit_xor),
    DIRECT("SelectV2", select),
    DIRECT("Softmax", softmax),
    DIRECT("LogSoftmax", log_softmax),
    {"Cast", lower_cast},
    {"AddN", lower_add_n},
    {"AccumulateNV2", lower_add_n},
    {"TruncateDiv", lower_truncate_div},
    {"Xdivy", lower_xdivy},
    {"MulNoNan", lower_mul_no_nan},
    {"ApproximateEqual", lower_approximate_equal},
    {"LeftShift", lower_shift, &op_shift_left},
    {"RightShift", lower_shift, &op_shift_right},
    {"ClipByValue", lower_clip},
    {"Relu6", lower_relu6},
    {"LeakyRelu", lower_leaky_relu},
    {"Select", lower_select},
    {"Sum", lower_reduction, &op_reduce_sum},
    {"Mean", lower_reduction, &op_reduce_mean},
    {"Prod", lower_reduction, &op_reduce_prod},
    {"Max", lower_reduction, &op_reduce_max},
    {"Min", lower_reduction, &op_reduce_min},
    {"All", lower_reduction, &op_reduce_all},
    {"Any", lower_reduction, &op_reduce_any},
    {"EuclideanNorm", lower_euclidean_norm},
    {"Cumsum", lower_cumsum},
    {"Cumprod", lower_cumprod},
    {"ArgMax", lower_extreme, &op_argmax},
    {"ArgMin", lower_extreme, &op_argmin},
    {"Einsum", lower_einsum},
    {"MatMul", lower_matmul},
    {"BatchMatMul", lower_matmul},
    {"BatchMatMulV2", lower_matmul},
    {"BatchMatMulV3", lower_matmul},
    {0},
};
