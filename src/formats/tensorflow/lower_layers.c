/* Biases, normalisations, activations and losses, all composed of simpler ops. */
#include "formats/tensorflow/lower.h"
#include "ops/layers.h"

static thaw_dtype element_type(tf_lowering *l) {
    return tf_attr_dtype(l->node, "T", tf_input(l, 0)->type.dtype);
}

/* A vector for each channel, shaped to broadcast over the first input. */
static value *along_channels(tf_lowering *l, value *vector) {
    if (!tf_channels_first(l))
        return vector;
    value *row = BUILD(l->b, &op_expand_dims, vector, build_int(l->b, 0));
    return BUILD(l->b, &op_align_leading, row, tf_input(l, 0));
}

static void lower_bias_add(tf_lowering *l) {
    tf_give(l, BUILD(l->b, &op_add, tf_input(l, 0), along_channels(l, tf_input(l, 1))));
}

enum { BATCH_X, BATCH_SCALE, BATCH_OFFSET, BATCH_MEAN, BATCH_VARIANCE };

static double epsilon_of(const tf_lowering *l) {
    return tf_attr_float(l->node, "epsilon", 0.0001f);
}

static bool is_stored_vector(const value *v) {
    while (value_is(v, &op_identity))
        v = value_input(v, 0);
    return value_is(v, &op_constant) && v->type.rank == 1 && v->type.dtype == THAW_FLOAT32;
}

/* Stored statistics are marked as such, so that training moves them and does not learn them. A
 * graph for inference does not say how fast, so that is Keras's default. */
static value *build_by_given(tf_lowering *l, value *x, value *mean, value *variance) {
    value *scale = tf_input(l, BATCH_SCALE), *offset = tf_input(l, BATCH_OFFSET);
    if (!tf_channels_first(l) && is_stored_vector(mean) && is_stored_vector(variance))
        return BUILD_WITH(l->b, &op_batch_norm, ATTRS({.f = epsilon_of(l)}, {.f = 0.99}), x, mean,
                          variance, scale, offset);
    return build_batch_norm(l->b, x, along_channels(l, mean), along_channels(l, variance),
                            along_channels(l, scale), along_channels(l, offset), epsilon_of(l));
}

static void normalize_by_given(tf_lowering *l, value *x) {
    value *mean = tf_input(l, BATCH_MEAN), *variance = tf_input(l, BATCH_VARIANCE);
    tf_give(l, build_cast(l->b, build_by_given(l, x, mean, variance), element_type(l)));
    for (int twice = 0; twice < 2; twice++) {
        tf_give(l, mean);
        tf_give(l, variance);
    }
}

/* Exchanges the channels with the first axis. */
static value *swap_channels(tf_lowering *l, value *x) {
    bool volume = x->type.rank == 5 || tf_attr_is(l->node, "data_format", "NDHWC") ||
                  tf_attr_is(l->node, "data_format", "NCDHW");
    int64_t order[] = {0, 1, 2, 3, 4};
    size_t rank = volume ? 5 : 4, channels = tf_channels_first(l) ? 1 : rank - 1;
    order[0] = (int64_t)channels;
    order[channels] = 0;
    return BUILD(l->b, &op_transpose, x, build_ints(l->b, order, rank));
}

static value *row_mean(builder *b, value *rows) {
    return BUILD_WITH(b, &op_reduce_mean, ATTRS({.i = true}), rows, build_int(b, -1));
}

static value *moving_average(tf_lowering *l, size_t old, value *fresh) {
    builder *b = l->b;
    double rate = tf_attr_float(l->node, "exponential_avg_factor", 1);
    if (rate == 1)
        return fresh;
    return BUILD(b, &op_add,
                 BUILD(b, &op_mul, tf_input(l, old), build_scalar(b, THAW_FLOAT32, 1 - rate)),
                 BUILD(b, &op_mul, fresh, build_scalar(b, THAW_FLOAT32, rate)));
}

static void give_statistics(tf_lowering *l, value *mean, value *variance, value *count) {
    builder *b = l->b;
    value *one = build_scalar(b, THAW_FLOAT32, 1), *n = build_cast(b, count, THAW_FLOAT32);
    value *bessel = BUILD(b, &op_div, n, BUILD(b, &op_maximum, BUILD(b, &op_sub, n, one), one));
    mean = BUILD(b, &op_squeeze, mean, build_int(b, -1));
    variance = BUILD(b, &op_squeeze, variance, build_int(b, -1));
    tf_give(l, moving_average(l, BATCH_MEAN, mean));
    tf_give(l, moving_average(l, BATCH_VARIANCE, BUILD(b, &op_mul, variance, bessel)));
    tf_give(l, mean);
    tf_give(l, variance);
}

/* With a row for each channel this is a layer norm, which is what Keras uses it for. */
static void normalize_by_own(tf_lowering *l, value *x) {
    builder *b = l->b;
    value *swapped = swap_channels(l, x), *sizes = BUILD(b, &op_shape, swapped);
    value *zero = BUILD_INTS(b, 0), *one = BUILD_INTS(b, 1);
    value *count = BUILD_WITH(b, &op_reduce_prod, ATTRS({.i = true}),
                              BUILD(b, &op_slice, sizes, one, BUILD_INTS(b, -1)), zero);
    value *rows = BUILD(b, &op_reshape, swapped,
                        BUILD(b, &op_concat, BUILD(b, &op_slice, sizes, zero, one), count, zero));
    value *mean = row_mean(b, rows);
    value *variance = row_mean(b, BUILD(b, &op_squared_difference, rows, mean));
    value *padded = BUILD(b, &op_add, variance, build_scalar(b, THAW_FLOAT32, epsilon_of(l)));
    value *y = BUILD(b, &op_mul, BUILD(b, &op_sub, rows, mean), BUILD(b, &op_rsqrt, padded));
    y = swap_channels(l, BUILD(b, &op_reshape, y, sizes));
    y = BUILD(b, &op_mul, y, along_channels(l, tf_input(l, BATCH_SCALE)));
    y = BUILD(b, &op_add, y, along_channels(l, tf_input(l, BATCH_OFFSET)));
    tf_give(l, build_cast(b, y, element_type(l)));
    give_statistics(l, mean, variance, count);
}

static void lower_batch_norm(tf_lowering *l) {
    value *x = tf_input(l, BATCH_X);
    if (element_type(l) != THAW_FLOAT32)
        x = build_cast(l->b, x, THAW_FLOAT32);
    if (tf_attr_bool(l->node, "is_training", true))
        normalize_by_own(l, x);
    else
        normalize_by_given(l, x);
}

/* The sixth output is room that only a GPU uses. */
static void lower_batch_norm_v3(tf_lowering *l) {
    lower_batch_norm(l);
    tf_give(l, build_scalar(l->b, THAW_FLOAT32, 0));
}

/* What graphs had before FusedBatchNorm; the first Inception models do. */
static void lower_global_batch_norm(tf_lowering *l) {
    bool scales = tf_attr_bool(l->node, "scale_after_normalization", false);
    tf_give(l, build_batch_norm(l->b, tf_input(l, 0), tf_input(l, 1), tf_input(l, 2),
                                scales ? tf_input(l, 4) : NULL, tf_input(l, 3),
                                tf_attr_float(l->node, "variance_epsilon", 0)));
}

enum { LRN_MOST_RADIUS = 1 << 12 };

/* The sum over neighbouring channels is a convolution along them, with ones. */
static void lower_lrn(tf_lowering *l) {
    builder *b = l->b;
    int64_t radius = tf_attr_int(l->node, "depth_radius", 5);
    if (radius < 0 || radius > LRN_MOST_RADIUS) {
        builder_fail(b, THAW_ERROR_UNSUPPORTED, "its radius is not from 0 to %d", LRN_MOST_RADIUS);
        return;
    }
    value *x = tf_input(l, 0), *last = build_int(b, -1);
    value *ones =
        BUILD(b, &op_broadcast, tf_number(l, 1), BUILD_INTS(b, 1, 1, 2 * radius + 1, 1, 1));
    window_options along = {.axes = 3, .strides = (const int64_t[]){1, 1, 1}, .same = true};
    value *squares = BUILD(b, &op_expand_dims, BUILD(b, &op_square, x), last);
    value *sums = BUILD(b, &op_squeeze, build_conv(b, squares, ones, &along), last);
    value *base = BUILD(b, &op_mul, sums, tf_number(l, tf_attr_float(l->node, "alpha", 1)));
    base = BUILD(b, &op_add, base, tf_number(l, tf_attr_float(l->node, "bias", 1)));
    value *power = tf_number(l, -tf_attr_float(l->node, "beta", 0.5));
    tf_give(l, BUILD(b, &op_mul, x, BUILD(b, &op_pow, base, power)));
}

static void lower_elu(tf_lowering *l) {
    tf_give(l, build_elu(l->b, tf_input(l, 0), element_type(l), 1));
}

static void lower_selu(tf_lowering *l) {
    tf_give(l, build_selu(l->b, tf_input(l, 0), element_type(l)));
}

static void lower_softsign(tf_lowering *l) {
    tf_give(l, build_softsign(l->b, tf_input(l, 0), element_type(l)));
}

static void lower_l2_loss(tf_lowering *l) {
    builder *b = l->b;
    value *flat = BUILD(b, &op_reshape, tf_input(l, 0), BUILD_INTS(b, -1));
    value *sum = BUILD(b, &op_reduce_sum, BUILD(b, &op_square, flat), build_int(b, 0));
    tf_give(l, BUILD(b, &op_mul, sum, tf_number(l, 0.5)));
}

/* The second output is the loss's gradient. */
static void give_cross_entropy(tf_lowering *l, value *likelihood, value *wanted) {
    tf_give(l, BUILD(l->b, &op_neg, likelihood));
    tf_give(l, BUILD(l->b, &op_sub, BUILD(l->b, &op_softmax, tf_input(l, 0)), wanted));
}

static void lower_cross_entropy(tf_lowering *l) {
    builder *b = l->b;
    value *terms = BUILD(b, &op_mul, tf_input(l, 1), BUILD(b, &op_log_softmax, tf_input(l, 0)));
    give_cross_entropy(l, BUILD(b, &op_reduce_sum, terms, build_int(b, -1)), tf_input(l, 1));
}

static void lower_sparse_cross_entropy(tf_lowering *l) {
    builder *b = l->b;
    value *logits = tf_input(l, 0), *labels = tf_input(l, 1);
    value *likelihood = BUILD_WITH(b, &op_gather, ATTRS({.i = 1}),
                                   BUILD(b, &op_log_softmax, logits), labels, build_int(b, 1));
    value *classes = build_take(b, BUILD(b, &op_shape, logits), 0, 1);
    give_cross_entropy(l, likelihood,
                       BUILD_WITH(b, &op_one_hot, ATTRS({.i = -1}), labels, classes,
                                  tf_number(l, 1), tf_number(l, 0)));
}

const tf_op tf_layer_ops[] = {
    {"BiasAdd", lower_bias_add},
    {"BiasAddV1", lower_bias_add},
    {"FusedBatchNorm", lower_batch_norm},
    {"FusedBatchNormV2", lower_batch_norm},
    {"FusedBatchNormV3", lower_batch_norm_v3},
    {"BatchNormWithGlobalNormalization", lower_global_batch_norm},
    {"LRN", lower_lrn},
    {"Elu", lower_elu},
    {"Selu", lower_selu},
    {"Softsign", lower_softsign},
    {"L2Loss", lower_l2_loss},
    {"SoftmaxCrossEntropyWithLogits", lower_cross_entropy},
    {"SparseSoftmaxCrossEntropyWithLogits", lower_sparse_cross_entropy},
    {0},
};
