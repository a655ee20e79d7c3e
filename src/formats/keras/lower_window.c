/* Convolutions and pools. The weights' shapes give the sizes of the windows, and the groups. */
#include "formats/keras/call.h"

enum { PADDING_VALID, PADDING_SAME, PADDING_CAUSAL };

typedef struct {
    keras_ints strides, dilations;
    int64_t pads[2];
    window_options options;
} conv_window;

/* How many positions a dilated window covers along an axis. */
static int64_t reach(const value *filter, const conv_window *w, size_t axis) {
    return dim_mul(dim_of(filter->type.dims[axis].factor - 1), dim_of(w->dilations.items[axis]))
               .factor +
           1;
}

static bool read_window(conv_window *w, keras_call *c, const value *filter) {
    size_t axes = (size_t)c->layer->kind->variant;
    int padding = keras_choice(c, "padding", axes == 1 ? "valid same causal" : "valid same");
    *w = (conv_window){keras_int_each(c, "strides", axes, 1),
                       keras_int_each(c, "dilation_rate", axes, 1)};
    w->options =
        (window_options){axes, w->strides.items, w->dilations.items, NULL, padding == PADDING_SAME};
    if (c->im->source->is_theano)
        REFUSE(c, "it was trained with Theano, whose convolutions are mirrored");
    if (!keras_expect_rank(c, filter, (int)axes + 2, (int)axes + 2))
        return false;
    if (padding == PADDING_CAUSAL) {
        w->pads[0] = reach(filter, w, 0) - 1;
        w->options.pads = w->pads;
    }
    return true;
}

static void give_convolved(keras_call *c, value *y) {
    value *bias = keras_weight(c, "bias");
    y = bias ? OP(c, add, y, bias) : y;
    if (keras_has_channels_first(c)) /* Before the activation, which may be a softmax. */
        y = build_channels_first(c->b, y, (size_t)c->layer->kind->variant);
    keras_give(c, keras_activation(c, y));
}

static void lower_conv(keras_call *c) {
    value *filter = keras_weight(c, "kernel");
    conv_window w;
    keras_expect_width(c, filter, "filters");
    if (read_window(&w, c, filter))
        give_convolved(c, build_conv(c->b, keras_image(c, keras_floats(c)), filter, &w.options));
}

static void declare_depthwise(keras_layer *layer) {
    keras_declare(layer, "depthwise_kernel", "", true);
    keras_declare_bias(layer, "bias", "");
}

static void declare_separable(keras_layer *layer) {
    keras_declare(layer, "depthwise_kernel", "", true);
    keras_declare(layer, "pointwise_kernel", "", true);
    keras_declare_bias(layer, "bias", "");
}

/* A separable convolution is a depthwise one, and then a pointwise one. */
static void lower_depthwise(keras_call *c) {
    static const int64_t ones[] = {1, 1, 1};
    value *filter = keras_weight(c, "depthwise_kernel"),
          *mixer = keras_weight(c, "pointwise_kernel");
    conv_window w;
    keras_expect_width(c, filter, "depth_multiplier");
    if (!read_window(&w, c, filter))
        return;
    value *y = build_depthwise_conv(c->b, keras_image(c, keras_floats(c)), filter, &w.options);
    give_convolved(c,
                   mixer ? build_conv(c->b, y, mixer, &(window_options){w.options.axes, ones}) : y);
}

/* The spatial sizes that an `output_padding` asks for. */
static value *padded_sizes(keras_call *c, value *x, const value *filter, const conv_window *w) {
    size_t axes = w->options.axes;
    keras_ints extra = keras_int_each(c, "output_padding", axes, 0);
    for (size_t i = 0; i < axes; i++) {
        int64_t covered = reach(filter, w, i);
        extra.items[i] += (w->options.same ? covered % 2 : covered) - w->strides.items[i];
    }
    value *spread =
        OP(c, mul, keras_sizes(c, x, 1, (int64_t)axes + 1), keras_vector(c, w->strides));
    return OP(c, add, spread, keras_vector(c, extra));
}

static void lower_conv_transpose(keras_call *c) {
    value *filter = keras_weight(c, "kernel"), *x = keras_image(c, keras_floats(c));
    conv_window w;
    if (!read_window(&w, c, filter))
        return;
    value *sizes = keras_option(c, "output_padding") ? padded_sizes(c, x, filter, &w) : NULL;
    give_convolved(c, build_conv_transpose(c->b, x, filter, sizes, &w.options));
}

static void lower_pool(keras_call *c) {
    size_t axes = (size_t)c->layer->kind->variant;
    keras_ints sizes = keras_int_each(c, "pool_size", axes, 2);
    keras_ints strides = keras_option(c, "strides") ? keras_int_each(c, "strides", axes, 1) : sizes;
    window_options w = {axes, strides.items, .same = keras_choice(c, "padding", "valid same")};
    keras_give_image(
        c, build_pool(c->b, c->layer->kind->op, keras_image(c, keras_floats(c)), sizes.items, &w));
}

/* Only the average of a sequence obeys a mask. */
static void lower_global_pool(keras_call *c) {
    static const int64_t spatial[] = {1, 2, 3};
    const keras_kind *kind = c->layer->kind;
    value *x = keras_image(c, keras_floats(c)), *mask = keras_input(c, 0).mask, *y;
    value *axes = build_ints(c->b, spatial, (size_t)kind->variant);
    bool keep = keras_flag(c, "keepdims", false);
    if (mask && kind->variant == 1 && kind->op == &op_reduce_mean) {
        value *shares = keras_expand(c, build_cast(c->b, mask, THAW_FLOAT32), -1);
        y = OP(c, div, keras_reduce(c, &op_reduce_sum, OP(c, mul, x, shares), axes, keep),
               keras_reduce(c, &op_reduce_sum, shares, axes, keep));
    } else {
        y = keras_reduce(c, kind->op, x, axes, keep);
    }
    if (keep)
        keras_give_image(c, y);
    else
        keras_give(c, y);
}

#define WINDOW "padding|border_mode strides|subsample|subsample_length|stride " DATA_FORMAT
#define CONV WINDOW " filters|nb_filter kernel_size dilation_rate groups activation use_bias|bias"
#define POOL WINDOW " pool_size|pool_length"

const keras_kind keras_window_layers[] = {
    IN_1D_TO_3D("Conv", lower_conv, CONV, keras_declare_kernel_and_bias),
    IN_1D_TO_3D("DepthwiseConv", lower_depthwise, CONV " depth_multiplier", declare_depthwise),
    IN_1D_TO_3D("SeparableConv", lower_depthwise, CONV " depth_multiplier", declare_separable),
    {"Conv1DTranspose", lower_conv_transpose, CONV " output_padding", keras_declare_kernel_and_bias,
     .variant = 1},
    {"Conv2DTranspose", lower_conv_transpose, CONV " output_padding", keras_declare_kernel_and_bias,
     .variant = 2},
    {"Conv3DTranspose", lower_conv_transpose, CONV " output_padding", keras_declare_kernel_and_bias,
     .variant = 3},
    IN_1D_TO_3D("MaxPooling", lower_pool, POOL, .op = &op_max_pool),
    IN_1D_TO_3D("AveragePooling", lower_pool, POOL, .op = &op_average_pool),
    IN_1D_TO_3D("GlobalMaxPooling", lower_global_pool, "keepdims " DATA_FORMAT,
                .op = &op_reduce_max),
    IN_1D_TO_3D("GlobalAveragePooling", lower_global_pool, "keepdims " DATA_FORMAT,
                .op = &op_reduce_mean),
    {0},
};
