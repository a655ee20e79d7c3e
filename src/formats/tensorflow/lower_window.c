/* Convolutions, pools, and the ops that move blocks of pixels. */
#include <string.h>

#include "formats/tensorflow/lower.h"
#include "ops/layers.h"

enum { MOST_AXES = 5 };

/* A node's attributes, as they would be with the channels last. */
typedef struct {
    size_t axes; /* The spatial ones. */
    bool channels_first;
    int64_t sizes[MOST_AXES], strides[MOST_AXES], dilations[MOST_AXES], pads[2 * MOST_AXES];
    window_options options;
} tf_window;

/* Moves the channels' `width` numbers from the second place to the last. */
static void reorder(const tf_window *w, int64_t *list, size_t width) {
    for (size_t i = width; w->channels_first && i < (w->axes + 1) * width; i++) {
        int64_t channels = list[i];
        list[i] = list[i + width];
        list[i + width] = channels;
    }
}

/* A list that is absent is all `fallback`. */
static void read_list(int64_t *out, tf_lowering *l, const tf_window *w, const char *name,
                      size_t width, int64_t fallback) {
    size_t wanted = (w->axes + 2) * width, count = tf_attr_ints(out, wanted, l->node, name);
    for (size_t i = 0; count == 0 && i < wanted; i++)
        out[i] = fallback;
    if (count != 0 && count != wanted)
        builder_fail(l->b, THAW_ERROR_MODEL, "its %s has %zu numbers, not %zu", name, count,
                     wanted);
    reorder(w, out, width);
}

static bool touches_channels(const tf_window *w) {
    size_t last = w->axes + 1;
    return w->sizes[last] != 1 || w->strides[last] != 1 || w->dilations[last] != 1 ||
           w->pads[2 * last] != 0 || w->pads[2 * last + 1] != 0;
}

static void read_window(tf_window *w, tf_lowering *l, size_t axes, const char *sizes,
                        const char *dilations) {
    *w = (tf_window){.axes = axes, .channels_first = tf_channels_first(l)};
    read_list(w->sizes, l, w, sizes, 1, 1);
    read_list(w->strides, l, w, "strides", 1, 1);
    read_list(w->dilations, l, w, dilations, 1, 1);
    read_list(w->pads, l, w, "explicit_paddings", 2, 0);
    bool same = tf_attr_is(l->node, "padding", "SAME");
    bool listed = tf_attr_is(l->node, "padding", "EXPLICIT");
    if (!same && !listed && !tf_attr_is(l->node, "padding", "VALID"))
        builder_fail(l->b, THAW_ERROR_MODEL, "its padding is not SAME, VALID or EXPLICIT");
    if (w->sizes[0] != 1 || w->strides[0] != 1 || w->dilations[0] != 1 || w->pads[0] || w->pads[1])
        builder_fail(l->b, THAW_ERROR_UNSUPPORTED, "its window slides over the batch");
    w->options =
        (window_options){axes, w->strides + 1, w->dilations + 1, listed ? w->pads + 2 : NULL, same};
}

static void read_spatial_window(tf_window *w, tf_lowering *l, size_t axes, const char *sizes,
                                const char *dilations) {
    read_window(w, l, axes, sizes, dilations);
    if (touches_channels(w))
        builder_fail(l->b, THAW_ERROR_UNSUPPORTED, "its window slides over the channels");
}

static value *image_input(tf_lowering *l, size_t index, size_t axes) {
    value *x = tf_input(l, index);
    return tf_channels_first(l) ? build_channels_last(l->b, x, axes) : x;
}

static void give_image(tf_lowering *l, value *y, size_t axes) {
    tf_give(l, tf_channels_first(l) ? build_channels_first(l->b, y, axes) : y);
}

static size_t spatial_axes(const tf_lowering *l) {
    return strstr(l->node->op, "3D") ? 3 : 2;
}

static void lower_conv(tf_lowering *l) {
    tf_window w;
    read_spatial_window(&w, l, spatial_axes(l), "ksize", "dilations");
    give_image(l, build_conv(l->b, image_input(l, 0, w.axes), tf_input(l, 1), &w.options), w.axes);
}

static void lower_depthwise_conv(tf_lowering *l) {
    tf_window w;
    read_spatial_window(&w, l, 2, "ksize", "dilations");
    give_image(l, build_depthwise_conv(l->b, image_input(l, 0, 2), tf_input(l, 1), &w.options), 2);
}

/* A list with a number for each axis, or else just the spatial ones, to those alone. */
static value *spatial_part(tf_lowering *l, value *list, size_t axes) {
    if (dim_is(type_count(&list->type), (int64_t)axes))
        return list;
    return BUILD(l->b, &op_slice, list, BUILD_INTS(l->b, tf_channels_first(l) ? 2 : 1),
                 BUILD_INTS(l->b, (int64_t)axes));
}

static void lower_conv_transpose(tf_lowering *l) {
    tf_window w;
    read_spatial_window(&w, l, spatial_axes(l), "ksize", "dilations");
    value *sizes = w.channels_first ? spatial_part(l, tf_input(l, 0), w.axes) : tf_input(l, 0);
    value *x = image_input(l, 2, w.axes);
    give_image(l, build_conv_transpose(l->b, x, tf_input(l, 1), sizes, &w.options), w.axes);
}

static void lower_pool(tf_lowering *l) {
    tf_window w;
    read_window(&w, l, spatial_axes(l), "ksize", "dilations");
    value *x = image_input(l, 0, w.axes), *last = build_int(l->b, -1);
    bool deep = touches_channels(&w); /* Then they count as one more spatial axis. */
    w.options.axes += deep;
    x = deep ? BUILD(l->b, &op_expand_dims, x, last) : x;
    x = build_pool(l->b, l->op, x, w.sizes + 1, &w.options);
    give_image(l, deep ? BUILD(l->b, &op_squeeze, x, last) : x, w.axes);
}

/* The sizes and strides are inputs. The check fails a run in which they are not only spatial. */
static value *computed_list(tf_lowering *l, size_t index) {
    builder *b = l->b;
    value *list = tf_input(l, index), *others = BUILD_INTS(b, 0, tf_channels_first(l) ? 1 : 3);
    value *ones = BUILD(b, &op_equal, BUILD(b, &op_gather, list, others, build_int(b, 0)),
                        build_scalar(b, THAW_INT32, 1));
    value *check =
        BUILD_WITH(b, &op_check, ATTRS({.text = "thaw runs MaxPoolV2 only over height and width"}),
                   ones, list);
    return BUILD(b, &op_identity, spatial_part(l, list, 2), check);
}

static void lower_max_pool_v2(tf_lowering *l) {
    tf_window w;
    read_window(&w, l, 2, "ksize", "dilations");
    give_image(l,
               BUILD_WITH(l->b, &op_max_pool, ATTRS({.i = w.options.same}), image_input(l, 0, 2),
                          computed_list(l, 1), computed_list(l, 2)),
               2);
}

static void lower_patches(tf_lowering *l) {
    tf_window w;
    read_spatial_window(&w, l, 2, "ksizes", "rates");
    tf_give(l, build_pool(l->b, &op_patches, tf_input(l, 0), w.sizes + 1, &w.options));
}

static void lower_depth_blocks(tf_lowering *l) {
    attr size = {.i = tf_attr_int(l->node, "block_size", 0)};
    give_image(l, BUILD_WITH(l->b, l->op, ATTRS(size), image_input(l, 0, 2)), 2);
}

static void lower_square_blocks(tf_lowering *l) {
    int64_t size = tf_attr_int(l->node, "block_size", 0);
    tf_give(l, BUILD(l->b, l->op, tf_input(l, 0), BUILD_INTS(l->b, size, size), tf_input(l, 1)));
}

const tf_op tf_window_ops[] = {
    {"Conv2D", lower_conv},
    {"Conv3D", lower_conv},
    {"DepthwiseConv2dNative", lower_depthwise_conv},
    {"Conv2DBackpropInput", lower_conv_transpose},
    {"Conv3DBackpropInputV2", lower_conv_transpose},
    {"MaxPool", lower_pool, &op_max_pool},
    {"MaxPoolV2", lower_max_pool_v2},
    {"MaxPool3D", lower_pool, &op_max_pool},
    {"AvgPool", lower_pool, &op_average_pool},
    {"AvgPool3D", lower_pool, &op_average_pool},
    {"ExtractImagePatches", lower_patches},
    {"DepthToSpace", lower_depth_blocks, &op_depth_to_space},
    {"SpaceToDepth", lower_depth_blocks, &op_space_to_depth},
    {"SpaceToBatch", lower_square_blocks, &op_space_to_batch},
    {"BatchToSpace", lower_square_blocks, &op_batch_to_space},
    {"SpaceToBatchND", tf_lower_directly, &op_space_to_batch},
    {"BatchToSpaceND", tf_lower_directly, &op_batch_to_space},
    {0},
};
