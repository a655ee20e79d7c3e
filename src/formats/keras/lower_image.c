/* Padding, cropping and resizing. */
#include "formats/keras/call.h"

static size_t spatial_axes(const keras_call *c) {
    return (size_t)c->layer->kind->variant;
}

bool keras_has_channels_first(keras_call *c) {
    return keras_choice(c, "data_format", "channels_last|tf channels_first|th");
}

value *keras_image(keras_call *c, value *x) {
    int rank = (int)spatial_axes(c) + 2;
    if (x->type.rank != RANK_UNKNOWN)
        keras_expect_rank(c, x, rank, rank);
    return keras_has_channels_first(c) ? build_channels_last(c->b, x, spatial_axes(c)) : x;
}

void keras_give_image(keras_call *c, value *y) {
    keras_give(c, keras_has_channels_first(c) ? build_channels_first(c->b, y, spatial_axes(c)) : y);
}

/* Before and after each axis, the batch and the channels included. */
static keras_ints read_margins(keras_call *c, const char *name) {
    size_t axes = spatial_axes(c);
    bool is_symmetric = keras_int_list(c, name).count == axes; /* As Keras 1 writes it. */
    keras_ints given = keras_int_each(c, name, is_symmetric ? axes : 2 * axes, 0);
    keras_ints margins = {.count = 2 * (axes + 2)};
    for (size_t i = 0; i < 2 * axes; i++) {
        margins.items[2 + i] = given.items[is_symmetric ? i / 2 : i];
        if (margins.items[2 + i] < 0)
            REFUSE(c, "its %s is negative", name);
    }
    return margins;
}

static void lower_zero_padding(keras_call *c) {
    keras_ints margins = read_margins(c, "padding");
    tensor amounts = {THAW_INT64, {2, {(int64_t)margins.count / 2, 2}}, margins.items};
    keras_give_image(
        c, OP(c, pad, keras_image(c, keras_input(c, 0).value), build_literal(c->b, &amounts)));
}

static void lower_cropping(keras_call *c) {
    keras_ints margins = read_margins(c, "cropping");
    keras_ints begin = {.count = margins.count / 2}, end = begin, steps = begin;
    int64_t open_ends = 0;
    for (size_t i = 0; i < begin.count; i++) {
        begin.items[i] = margins.items[2 * i];
        end.items[i] = -margins.items[2 * i + 1];
        steps.items[i] = 1;
        open_ends |= (int64_t)(end.items[i] == 0) << i;
    }
    keras_give_image(c, BUILD_WITH(c->b, &op_strided_slice, ATTRS({.i = 0}, {.i = open_ends}),
                                   keras_image(c, keras_input(c, 0).value), keras_vector(c, begin),
                                   keras_vector(c, end), keras_vector(c, steps)));
}

static value *resize(keras_call *c, value *x, value *sizes, int method) {
    return BUILD_WITH(c->b, &op_resize, ATTRS({.i = method}, {.i = false}, {.i = true}), x, sizes);
}

#define METHODS "nearest bilinear bicubic"

/* `count` ones, but for `number` at `index`. */
static value *ones_but(keras_call *c, size_t count, size_t index, int64_t number) {
    keras_ints numbers = {.count = count};
    for (size_t i = 0; i < count; i++)
        numbers.items[i] = i == index ? number : 1;
    return keras_vector(c, numbers);
}

static void lower_up_sampling(keras_call *c) {
    size_t axes = spatial_axes(c);
    keras_ints factors = keras_int_each(c, "size", axes, 2);
    int method = keras_choice(c, "interpolation", METHODS);
    value *x = keras_image(c, keras_input(c, 0).value);
    if (method != RESIZE_NEAREST) {
        value *sizes = OP(c, mul, keras_sizes(c, x, 1, 3), keras_vector(c, factors));
        keras_give_image(c, resize(c, build_cast(c->b, x, THAW_FLOAT32), sizes, method));
        return;
    }
    for (size_t axis = 1; axis <= axes; axis++) {
        int64_t factor = factors.items[axis - 1];
        value *copies = OP(c, tile, keras_expand(c, x, (int64_t)axis + 1),
                           ones_but(c, axes + 3, axis + 1, factor));
        x = OP(c, reshape, copies,
               OP(c, mul, OP(c, shape, x), ones_but(c, axes + 2, axis, factor)));
    }
    keras_give_image(c, x);
}

static void lower_resizing(keras_call *c) {
    value *sizes = BUILD_INTS(c->b, keras_int(c, "height", 0), keras_int(c, "width", 0));
    keras_give_image(c, resize(c, keras_image(c, keras_floats(c)), sizes,
                               keras_choice(c, "interpolation", METHODS)));
}

const keras_kind keras_image_layers[] = {
    IN_1D_TO_3D("ZeroPadding", lower_zero_padding, "padding " DATA_FORMAT),
    IN_1D_TO_3D("Cropping", lower_cropping, "cropping " DATA_FORMAT),
    IN_1D_TO_3D("UpSampling", lower_up_sampling, "size|length interpolation " DATA_FORMAT),
    {"Resizing", lower_resizing, "height width interpolation fill_mode fill_value " DATA_FORMAT,
     .variant = 2},
    {0},
};
