/* Dense layers, embeddings, and the layers that only reshape or only matter in training. */
#include <string.h>

#include "formats/keras/call.h"

static void lower_dense(keras_call *c) {
    value *kernel = keras_weight(c, "kernel");
    keras_expect_width(c, kernel, "units");
    value *y = build_linear(c->b, keras_floats(c), kernel, keras_weight(c, "bias"), false);
    keras_give(c, keras_activation(c, y));
}

static void declare_einsum_dense(keras_layer *layer) {
    keras_declare(layer, "kernel", "", true);
    if (json_text(layer->config, "bias_axes"))
        keras_declare(layer, "bias", "", true);
}

/* Keras shapes the bias so that it broadcasts. */
static void lower_einsum_dense(keras_call *c) {
    const char *equation = json_text(c->layer->config, "equation");
    value *operands[] = {keras_floats(c), keras_weight(c, "kernel")};
    value *product = build_einsum(c->b, equation ? equation : "", operands, COUNT_OF(operands));
    keras_give(c, keras_bias_and_activation(c, product));
}

static void declare_embeddings(keras_layer *layer) {
    keras_declare(layer, "embeddings", "", true);
}

static void lower_embedding(keras_call *c) {
    value *ids = keras_input(c, 0).value, *table = keras_weight(c, "embeddings"), *mask = NULL;
    keras_expect_width(c, table, "output_dim");
    if (ids->type.dtype != THAW_INT64)
        ids = build_cast(c->b, ids, THAW_INT32);
    if (keras_flag(c, "mask_zero", false))
        mask = build_cast(c->b, ids, THAW_BOOL);
    keras_give_masked(c, OP(c, embedding, table, ids), mask);
}

static void lower_masking(keras_call *c) {
    value *x = keras_floats(c);
    value *differs = OP(c, not_equal, x, keras_number(c, keras_real(c, "mask_value", 0)));
    value *mask = keras_reduce(c, &op_reduce_any, differs, BUILD_INTS(c->b, -1), false);
    keras_give_masked(c, keras_where(c, mask, x, keras_number(c, 0)), mask);
}

static void lower_unchanged(keras_call *c) {
    keras_give(c, keras_input(c, 0).value);
}

/* The axes along which a dropout's noise has a size of 1, as bits. */
static int64_t shared_axes(keras_call *c, int rank) {
    int spatial_axes = c->layer->kind->variant;
    if (spatial_axes > 0)
        return (((int64_t)1 << spatial_axes) - 1) << (keras_has_channels_first(c) ? 2 : 1);
    json_object *noise = keras_option(c, "noise_shape");
    int64_t shared = 0;
    int absent = rank - (int)size_min(json_length(noise), THAW_MAX_RANK);
    for (int axis = 0; json_length(noise) > 0 && axis < rank; axis++)
        if (axis < absent ||
            json_object_get_int64(json_object_array_get_idx(noise, (size_t)(axis - absent))) == 1)
            shared |= (int64_t)1 << axis;
    return shared;
}

static void lower_dropout(keras_call *c) {
    value *x = keras_input(c, 0).value;
    double rate = json_object_get_double(keras_option(c, "rate"));
    if (rate > 0 && rate < 1 && x->type.dtype == THAW_FLOAT32 && !c->im->never_trains)
        x = BUILD_WITH(c->b, &op_dropout, ATTRS({.f = rate}, {.i = shared_axes(c, x->type.rank)}),
                       x);
    keras_give(c, x);
}

static void lower_identity(keras_call *c) {
    for (size_t i = 0; i < c->inputs.count; i++)
        keras_give_masked(c, c->inputs.items[i].value,
                          keras_is_3(c) ? c->inputs.items[i].mask : NULL);
}

static void lower_augmentation(keras_call *c) {
    keras_give(c, keras_floats(c));
}

/* ---- Shapes ---- */

static void lower_flatten(keras_call *c) {
    value *x = keras_input(c, 0).value;
    if (keras_has_channels_first(c) && keras_expect_rank(c, x, 1, THAW_MAX_RANK) &&
        x->type.rank > 2)
        x = build_channels_last(c->b, x, (size_t)x->type.rank - 2);
    keras_give(c, keras_reshape_tail(c, x, 1, (keras_ints){{-1}, 1}));
}

static void lower_reshape(keras_call *c) {
    keras_give(
        c, keras_reshape_tail(c, keras_input(c, 0).value, 1, keras_int_list(c, "target_shape")));
}

static void lower_permute(keras_call *c) {
    value *order = OP(c, concat, BUILD_INTS(c->b, 0), keras_vector(c, keras_int_list(c, "dims")),
                      build_int(c->b, 0));
    keras_give(c, OP(c, transpose, keras_input(c, 0).value, order));
}

static void lower_repeat_vector(keras_call *c) {
    value *once = keras_expand(c, keras_input(c, 0).value, 1);
    keras_give(c, OP(c, tile, once, BUILD_INTS(c->b, 1, keras_int(c, "n", 1), 1)));
}

/* ---- TimeDistributed: the inner layer sees batch and time as one axis ---- */

static value *merge_time(keras_call *c, value *x) {
    value *sizes = OP(c, concat, BUILD_INTS(c->b, -1), keras_sizes(c, x, 2, 0), build_int(c->b, 0));
    return OP(c, reshape, x, sizes);
}

static value *split_time(keras_call *c, value *y, value *like) {
    value *sizes =
        OP(c, concat, keras_sizes(c, like, 0, 2), keras_sizes(c, y, 1, 0), build_int(c->b, 0));
    return OP(c, reshape, y, sizes);
}

/* Where the inner layer makes no mask, a step counts if any of its positions does. */
static value *mask_of_steps(keras_call *c, value *mask) {
    while (mask && mask->type.rank > 2)
        mask = keras_reduce(c, &op_reduce_any, mask, BUILD_INTS(c->b, -1), false);
    return mask;
}

static void lower_time_distributed(keras_call *c) {
    keras_layer *inner = keras_part(c->layer, "layer");
    keras_tensor x = keras_input(c, 0);
    if (!inner || c->inputs.count != 1) {
        REFUSE(c, "it does not apply one layer to one tensor");
        return;
    }
    bool has_inner_mask = x.mask && x.mask->type.rank > 2;
    keras_tensor step = {merge_time(c, x.value), has_inner_mask ? merge_time(c, x.mask) : NULL};
    keras_tensors outputs = keras_apply_part(c, inner, (keras_tensors){&step, 1});
    for (size_t i = 0; i < outputs.count; i++) {
        keras_tensor y = outputs.items[i];
        if (keras_is_3(c))
            y.mask = keras_since(c, SEQUENCES_DROP_MASKS) ? NULL : x.mask;
        else
            y.mask = y.mask ? split_time(c, y.mask, x.value) : mask_of_steps(c, x.mask);
        y.value = split_time(c, y.value, x.value);
        keras_append(c->im, &c->outputs, y);
    }
}

const keras_kind keras_core_layers[] = {
    {"Dense", lower_dense, "units|output_dim activation use_bias|bias",
     keras_declare_kernel_and_bias, KEEPS_MASK},
    {"EinsumDense", lower_einsum_dense, "equation output_shape activation bias_axes",
     declare_einsum_dense},
    {"Embedding", lower_embedding, "output_dim mask_zero dropout use_one_hot_matmul",
     declare_embeddings},
    {"Masking", lower_masking, "mask_value"},
    {"Identity", lower_identity},
    {"Dropout", lower_dropout, "rate|p noise_shape", .traits = ANY_OPTIONS | KEEPS_MASK},
    IN_1D_TO_3D("SpatialDropout", lower_dropout, "rate|p " DATA_FORMAT,
                .traits = ANY_OPTIONS | KEEPS_MASK),
    {"AlphaDropout GaussianDropout GaussianNoise ActivityRegularization", lower_unchanged,
     .traits = ANY_OPTIONS | KEEPS_MASK | IDLE_IN_TRAINING},
    {"RandomFlip RandomRotation RandomZoom RandomTranslation RandomContrast RandomBrightness",
     lower_augmentation, .traits = ANY_OPTIONS | IDLE_IN_TRAINING},
    {"Flatten", lower_flatten, "data_format"},
    {"Reshape", lower_reshape, "target_shape"},
    {"Permute", lower_permute, "dims"},
    {"RepeatVector", lower_repeat_vector, "n"},
    {"TimeDistributed", lower_time_distributed, "layer"},
    {0},
};
