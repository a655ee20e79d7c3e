/* Activation functions, and the layers that are just one. */
#include <string.h>

#include "formats/keras/call.h"

static value *above(keras_call *c, value *x, double threshold, value *otherwise) {
    return OP(c, select, OP(c, greater, x, keras_number(c, threshold)), x, otherwise);
}

static value *leak(keras_call *c, value *x, value *slope) {
    return above(c, x, 0, OP(c, mul, x, slope));
}

static value *linear(keras_call *c, value *x) {
    (void)c;
    return x;
}

static value *relu6(keras_call *c, value *x) {
    return keras_clip(c, x, 0, 6);
}

static value *leaky_relu(keras_call *c, value *x) {
    return leak(c, x, keras_number(c, 0.2));
}

static value *elu(keras_call *c, value *x) {
    return build_elu(c->b, x, THAW_FLOAT32, 1);
}

static value *selu(keras_call *c, value *x) {
    return build_selu(c->b, x, THAW_FLOAT32);
}

static value *softsign(keras_call *c, value *x) {
    return build_softsign(c->b, x, THAW_FLOAT32);
}

static value *swish(keras_call *c, value *x) {
    return OP(c, mul, x, OP(c, sigmoid, x));
}

static value *mish(keras_call *c, value *x) {
    return OP(c, mul, x, OP(c, tanh, OP(c, softplus, x)));
}

static value *log_sigmoid(keras_call *c, value *x) {
    return OP(c, neg, OP(c, softplus, OP(c, neg, x)));
}

/* Keras 3 changed the slope. */
static value *hard_sigmoid(keras_call *c, value *x) {
    value *sloped = OP(c, mul, x, keras_number(c, keras_is_3(c) ? 1.0 / 6 : 0.2));
    return keras_clip(c, OP(c, add, sloped, keras_number(c, 0.5)), 0, 1);
}

static value *hard_swish(keras_call *c, value *x) {
    value *gate = relu6(c, OP(c, add, x, keras_number(c, 3)));
    return OP(c, div, OP(c, mul, x, gate), keras_number(c, 6));
}

static value *hard_tanh(keras_call *c, value *x) {
    return keras_clip(c, x, -1, 1);
}

static value *tanh_shrink(keras_call *c, value *x) {
    return OP(c, sub, x, OP(c, tanh, x));
}

static value *soft_shrink(keras_call *c, value *x) {
    return OP(c, sub, x, keras_clip(c, x, -0.5, 0.5));
}

static value *hard_shrink(keras_call *c, value *x) {
    value *is_large = OP(c, greater, OP(c, abs, x), keras_number(c, 0.5));
    return OP(c, select, is_large, x, keras_number(c, 0));
}

static value *squareplus(keras_call *c, value *x) {
    value *root = OP(c, sqrt, OP(c, add, OP(c, square, x), keras_number(c, 4)));
    return OP(c, mul, OP(c, add, x, root), keras_number(c, 0.5));
}

static value *glu(keras_call *c, value *x) {
    value *halves = BUILD_WITH(c->b, &op_split, ATTRS({.i = 2}), x, build_int(c->b, -1));
    return OP(c, mul, halves, OP(c, sigmoid, build_output(c->b, halves, 1)));
}

static const struct {
    const char *names;
    value *(*build)(keras_call *c, value *x);
    const op_def *op;
} functions[] = {
    {"linear", linear},
    {"relu", NULL, &op_relu},
    {"tanh", NULL, &op_tanh},
    {"sigmoid", NULL, &op_sigmoid},
    {"gelu", NULL, &op_gelu},
    {"softplus", NULL, &op_softplus},
    {"exponential", NULL, &op_exp},
    {"softmax softmax_v2", NULL, &op_softmax},
    {"log_softmax log_softmax_v2", NULL, &op_log_softmax},
    {"relu6 Relu6", relu6},
    {"leaky_relu", leaky_relu},
    {"elu celu", elu},
    {"selu Selu", selu},
    {"softsign Softsign", softsign},
    {"swish silu Silu", swish},
    {"mish Mish", mish},
    {"log_sigmoid LogSigmoid", log_sigmoid},
    {"hard_sigmoid HardSigmoid", hard_sigmoid},
    {"hard_swish hard_silu HardSilu", hard_swish},
    {"hard_tanh HardTanh", hard_tanh},
    {"tanh_shrink", tanh_shrink},
    {"soft_shrink", soft_shrink},
    {"hard_shrink", hard_shrink},
    {"squareplus", squareplus},
    {"glu", glu},
};

value *keras_activate(keras_call *c, value *x, const char *name) {
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (keras_word_index(functions[i].names, name) >= 0)
            return functions[i].op ? BUILD(c->b, functions[i].op, x) : functions[i].build(c, x);
    return REFUSE(c, "its activation is %s", name);
}

const char *keras_function_name(keras_call *c, const char *option) {
    json_object *function = keras_option(c, option);
    if (!json_object_is_type(function, json_type_object))
        return function ? json_object_get_string(function) : "linear";
    const char *name = json_text(function, "config"), *module = json_text(function, "module");
    if (!name || !module ||
        (strncmp(module, "tensorflow.", 11) != 0 && strncmp(module, "keras.", 6) != 0))
        REFUSE(c, "its %s is the custom function %s", option, name ? name : "of an object");
    return name ? name : "linear";
}

value *keras_activation(keras_call *c, value *x) {
    keras_layer *layer = keras_part(c->layer, "activation");
    if (!layer)
        return keras_activate(c, x, keras_function_name(c, "activation"));
    keras_tensors outputs = keras_apply_part(c, layer, (keras_tensors){&(keras_tensor){x}, 1});
    return outputs.count > 0 ? outputs.items[0].value : x;
}

value *keras_bias_and_activation(keras_call *c, value *x) {
    value *bias = keras_weight(c, "bias");
    return keras_activation(c, bias ? OP(c, add, x, bias) : x);
}

/* ---- Layers ---- */

static void lower_activation(keras_call *c) {
    keras_give(c, keras_activation(c, keras_floats(c)));
}

void keras_lower_relu(keras_call *c) {
    double slope = keras_real(c, "negative_slope", 0), threshold = keras_real(c, "threshold", 0);
    value *x = keras_floats(c);
    value *y = threshold != 0 ? above(c, x, threshold, keras_number(c, 0)) : OP(c, relu, x);
    if (keras_option(c, "max_value"))
        y = keras_clip(c, y, 0, keras_real(c, "max_value", 0));
    if (slope != 0) {
        value *shortfall = OP(c, relu, OP(c, sub, keras_number(c, threshold), x));
        y = OP(c, sub, y, OP(c, mul, shortfall, keras_number(c, slope)));
    }
    keras_give(c, y);
}

static void lower_thresholded_relu(keras_call *c) {
    keras_give(c, above(c, keras_floats(c), keras_real(c, "theta", 1), keras_number(c, 0)));
}

/* Only the function can come without its slope. */
void keras_lower_leaky_relu(keras_call *c) {
    keras_give(c, leak(c, keras_floats(c), keras_number(c, keras_real(c, "alpha", 0.2))));
}

void keras_lower_elu(keras_call *c) {
    keras_give(c, build_elu(c->b, keras_floats(c), THAW_FLOAT32, keras_real(c, "alpha", 1)));
}

static void declare_alpha(keras_layer *layer) {
    keras_declare(layer, "alpha", "", true);
}

static void lower_prelu(keras_call *c) {
    keras_give(c, leak(c, keras_floats(c), keras_weight(c, "alpha")));
}

static void lower_softmax(keras_call *c) {
    value *x = keras_floats(c), *mask = keras_input(c, 0).mask;
    keras_ints axes = keras_axes(c, x, "axis");
    if (mask)
        x = OP(c, select, mask, x, keras_number(c, -1e9));
    value *y = keras_softmax(c, &op_softmax, x, axes);
    keras_give(c, mask && keras_since(c, SOFTMAX_ZEROES_MASKED)
                      ? OP(c, select, mask, y, keras_number(c, 0))
                      : y);
}

const keras_kind keras_activation_layers[] = {
    {"Activation", lower_activation, "activation", NULL, KEEPS_MASK},
    {"ReLU", keras_lower_relu, "max_value negative_slope threshold", NULL, KEEPS_MASK},
    {"ThresholdedReLU", lower_thresholded_relu, "theta", NULL, KEEPS_MASK},
    {"LeakyReLU", keras_lower_leaky_relu, "alpha|negative_slope", NULL, KEEPS_MASK},
    {"ELU", keras_lower_elu, "alpha", NULL, KEEPS_MASK},
    {"PReLU", lower_prelu, "shared_axes", declare_alpha, KEEPS_MASK},
    {"Softmax", lower_softmax, "axis", NULL, KEEPS_MASK},
    {0},
};
