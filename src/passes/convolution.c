/* Fuses the bias and the activation that follow a convolution. */
#include "passes/match.h"
#include "passes/rewrite.h"

static bool is_open(const value *v) {
    return value_is(v, &op_conv) && v->uses <= 1 && is_float32(v) &&
           v->producer->attrs[CONV_ACTIVATION].i == ACTIVATION_NONE;
}

static value *fuse_bias(builder *b, value *v) {
    value *conv, *bias;
    if (!match_either(&conv, &bias, v, &op_add, is_open) || value_input(conv, CONV_BIAS) ||
        !value_is(bias, &op_constant) || !match_row_vector(bias, type_width(&conv->type)) ||
        bias->type.rank > conv->type.rank)
        return NULL;
    tensor_type vector = {.rank = 1, .dims = {type_width(&bias->type)}};
    return build_with_input(b, conv, CONV_BIAS, build_reshape(b, bias, &vector));
}

static value *fuse_activation(builder *b, value *v) {
    activation f = op_activation(v->producer->op);
    if (f == ACTIVATION_NONE || !is_open(value_input(v, 0)))
        return NULL;
    const node *conv = value_input(v, 0)->producer;
    const attr *attrs = ATTRS(conv->attrs[WINDOW_SAME], conv->attrs[CONV_DEPTHWISE], {.i = f});
    return build_op(b, &op_conv, attrs, conv->inputs, conv->input_count);
}

const rule convolution_rules[] = {fuse_bias, fuse_activation, NULL};
