#include "ops/layers.h"

/* `last` is the input after the window's own, or NULL. */
static value *build_windowed(builder *b, const op_def *op, value *x, value *kernel, value *last,
                             bool depthwise, const window_options *w) {
    return BUILD_WITH(b, op, ATTRS({.i = w->same}, {.i = depthwise}), x, kernel,
                      build_ints(b, w->strides, w->axes),
                      w->dilations ? build_ints(b, w->dilations, w->axes) : NULL,
                      w->pads ? build_ints(b, w->pads, 2 * w->axes) : NULL, last);
}

/* 16-bit floats are widened, since only float32 has fast kernels. */
static value *build_filtered(builder *b, const op_def *op, value *x, value *filter, value *last,
                             bool depthwise, const window_options *w) {
    thaw_dtype dtype = filter->type.dtype;
    if (dtype != THAW_FLOAT16 && dtype != THAW_BFLOAT16)
        return build_windowed(b, op, x, filter, last, depthwise, w);
    x = build_cast(b, x, THAW_FLOAT32);
    filter = build_cast(b, filter, THAW_FLOAT32);
    return build_cast(b, build_windowed(b, op, x, filter, last, depthwise, w), dtype);
}

value *build_conv(builder *b, value *x, value *filter, const window_options *window) {
    return build_filtered(b, &op_conv, x, filter, NULL, false, window);
}

value *build_depthwise_conv(builder *b, value *x, value *filter, const window_options *window) {
    return build_filtered(b, &op_conv, x, filter, NULL, true, window);
}

value *build_conv_transpose(builder *b, value *x, value *filter, value *sizes,
                            const window_options *window) {
    return build_filtered(b, &op_conv_transpose, x, filter, sizes, false, window);
}

value *build_pool(builder *b, const op_def *op, value *x, const int64_t *sizes,
                  const window_options *window) {
    return build_windowed(b, op, x, build_ints(b, sizes, window->axes), NULL, false, window);
}

/* Rotates all the axes but the first, so that the one `shift` further on takes each place. */
static value *rotate_axes(builder *b, value *x, size_t spatial_axes, size_t shift) {
    int64_t order[THAW_MAX_RANK] = {0};
    if (spatial_axes > THAW_MAX_RANK - 2)
        return builder_fail(b, THAW_ERROR_UNSUPPORTED, "it has more than %d axes", THAW_MAX_RANK);
    for (size_t i = 0; i <= spatial_axes; i++)
        order[i + 1] = (int64_t)((i + shift) % (spatial_axes + 1)) + 1;
    return BUILD(b, &op_transpose, x, build_ints(b, order, spatial_axes + 2));
}

value *build_channels_last(builder *b, value *x, size_t spatial_axes) {
    return rotate_axes(b, x, spatial_axes, 1);
}

value *build_channels_first(builder *b, value *x, size_t spatial_axes) {
    return rotate_axes(b, x, spatial_axes, spatial_axes);
}

/* Grouped so that constant statistics fold into one scale and one shift. */
value *build_batch_norm(builder *b, value *x, value *mean, value *variance, value *gamma,
                        value *beta, double epsilon) {
    value *padded = BUILD(b, &op_add, variance, build_scalar(b, variance->type.dtype, epsilon));
    value *scale = BUILD(b, &op_rsqrt, padded);
    if (gamma)
        scale = BUILD(b, &op_mul, scale, gamma);
    value *centre = BUILD(b, &op_mul, mean, scale);
    value *shift = beta ? BUILD(b, &op_sub, beta, centre) : BUILD(b, &op_neg, centre);
    return BUILD(b, &op_add, BUILD(b, &op_mul, x, scale), shift);
}

value *build_elu(builder *b, value *x, thaw_dtype dtype, double alpha) {
    value *below = BUILD(b, &op_expm1, x);
    if (alpha != 1)
        below = BUILD(b, &op_mul, below, build_scalar(b, dtype, alpha));
    return BUILD(b, &op_select, BUILD(b, &op_less, x, build_scalar(b, dtype, 0)), below, x);
}

value *build_selu(builder *b, value *x, thaw_dtype dtype) {
    value *elu = build_elu(b, x, dtype, SELU_ALPHA);
    return BUILD(b, &op_mul, elu, build_scalar(b, dtype, SELU_SCALE));
}

value *build_softsign(builder *b, value *x, thaw_dtype dtype) {
    value *size = BUILD(b, &op_abs, x);
    return BUILD(b, &op_div, x, BUILD(b, &op_add, size, build_scalar(b, dtype, 1)));
}

value *build_recurrent(builder *b, value *x, const recurrent_layer *layer) {
    value *gates = BUILD(b, &op_matmul, x, layer->input_weight);
    if (layer->input_bias)
        gates = BUILD(b, &op_add, gates, layer->input_bias);
    const attr *attrs =
        ATTRS({.i = layer->cell}, {.i = layer->function}, {.i = layer->gate_function},
              {.i = layer->reverse}, {.i = layer->zero_masked}, {.f = layer->forget_bias},
              {.f = layer->clip}, {.i = layer->every_c});
    return BUILD_WITH(b, &op_recurrent, attrs, gates, layer->state_weight, layer->state_bias,
                      layer->mask, layer->h, layer->c, layer->peepholes);
}
