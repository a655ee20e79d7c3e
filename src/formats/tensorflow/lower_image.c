/* Decoding, encoding and resizing images. */
#include "formats/tensorflow/lower.h"

/* As in TensorFlow, the bytes say which format it is, whatever the op's name. */
static value *decode(tf_lowering *l) {
    const tf_node *n = l->node;
    tensor_type type = {.dtype = tf_attr_dtype(n, "dtype", THAW_UINT8)};
    const attr *attrs = ATTRS({.i = tf_attr_int(n, "channels", 0)}, {.type = &type},
                              {.i = tf_attr_int(n, "ratio", 1)},
                              {.i = tf_attr_is(n, "dct_method", "INTEGER_ACCURATE")},
                              {.i = tf_attr_bool(n, "fancy_upscaling", true)},
                              {.i = tf_attr_bool(n, "try_recover_truncated", false)});
    return BUILD_WITH(l->b, &op_decode_image, attrs, tf_input(l, 0));
}

static void lower_decode(tf_lowering *l) {
    tf_give(l, decode(l));
}

static void lower_decode_frames(tf_lowering *l) {
    tf_give(l, BUILD(l->b, &op_expand_dims, decode(l), build_int(l->b, 0)));
}

static void lower_encode_png(tf_lowering *l) {
    value *level = build_int(l->b, tf_attr_int(l->node, "compression", -1));
    tf_give(l, BUILD(l->b, &op_encode_png, tf_input(l, 0), level));
}

static const char *read_xmp(tf_lowering *l) {
    return proto_text(tf_attr_field(l->node, "xmp_metadata", TF_TEXT).bytes, l->b->lasting);
}

static void lower_encode_jpeg(tf_lowering *l) {
    const tf_node *n = l->node;
    value *quality =
        l->inputs.count > 1 ? tf_input(l, 1) : build_int(l->b, tf_attr_int(n, "quality", 95));
    const attr *attrs =
        ATTRS({.i = tf_attr_bool(n, "progressive", false)},
              {.i = tf_attr_bool(n, "optimize_size", false)},
              {.i = tf_attr_bool(n, "chroma_downsampling", true)},
              {.i = tf_attr_is(n, "density_unit", "cm")}, {.i = tf_attr_int(n, "x_density", 300)},
              {.i = tf_attr_int(n, "y_density", 300)}, {.text = read_xmp(l)});
    tf_give(l, BUILD_WITH(l->b, &op_encode_jpeg, attrs, tf_input(l, 0), quality));
}

static void give_resized(tf_lowering *l, value *x, int64_t method) {
    const attr *attrs = ATTRS({.i = method}, {.i = tf_attr_bool(l->node, "align_corners", false)},
                              {.i = tf_attr_bool(l->node, "half_pixel_centers", false)});
    tf_give(l, BUILD_WITH(l->b, &op_resize, attrs, x, tf_input(l, 1)));
}

static void lower_nearest(tf_lowering *l) {
    give_resized(l, tf_input(l, 0), RESIZE_NEAREST);
}

static void lower_bilinear(tf_lowering *l) {
    give_resized(l, build_cast(l->b, tf_input(l, 0), THAW_FLOAT32), RESIZE_BILINEAR);
}

static void lower_bicubic(tf_lowering *l) {
    give_resized(l, build_cast(l->b, tf_input(l, 0), THAW_FLOAT32), RESIZE_BICUBIC);
}

const tf_op tf_image_ops[] = {
    {"DecodeImage", lower_decode},
    {"DecodePng", lower_decode},
    {"DecodeJpeg", lower_decode},
    /* TensorFlow 1's decode_image has a branch for each of these two. Such files are refused when
     * they come, so that its graphs run on the others. */
    {"DecodeBmp", lower_decode},
    {"DecodeGif", lower_decode_frames},
    {"EncodePng", lower_encode_png},
    {"EncodeJpeg", lower_encode_jpeg},
    {"EncodeJpegVariableQuality", lower_encode_jpeg},
    {"ResizeNearestNeighbor", lower_nearest},
    {"ResizeBilinear", lower_bilinear},
    {"ResizeBicubic", lower_bicubic},
    {0},
};
