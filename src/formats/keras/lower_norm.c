/* The layers that scale and shift. */
#include "formats/keras/call.h"

/* Applies the layer's gamma and beta, which lie along `axes`. */
static value *scale_and_shift(keras_call *c, value *y, const value *x, keras_ints axes) {
    value *gamma = keras_along(c, keras_weight(c, "gamma"), x, axes);
    value *beta = keras_along(c, keras_weight(c, "beta"), x, axes);
    y = gamma ? OP(c, mul, y, gamma) : y;
    return beta ? OP(c, add, y, beta) : y;
}

static value *centre(keras_call *c, value *x, value *axes) {
    return OP(c, sub, x, keras_reduce(c, &op_reduce_mean, x, axes, true));
}

/* `x` over the root mean square of `spread`. */
static value *divide_by_spread(keras_call *c, value *x, value *spread, value *axes) {
    value *square = keras_reduce(c, &op_reduce_mean, OP(c, square, spread), axes, true);
    value *epsilon = keras_number(c, keras_real(c, "epsilon", 1e-3));
    return OP(c, mul, x, OP(c, rsqrt, OP(c, add, square, epsilon)));
}

static void declare_gamma_and_beta(keras_layer *layer) {
    bool only_scales = keras_setting(layer, "rms_scaling", false);
    if (only_scales || keras_setting(layer, "scale", true))
        keras_declare(layer, "gamma", "", true);
    if (!only_scales && keras_setting(layer, "center", true))
        keras_declare(layer, "beta", "", true);
}

static void declare_batch_norm(keras_layer *layer) {
    declare_gamma_and_beta(layer);
    keras_declare(layer, "moving_mean", "", false);
    keras_declare(layer, "moving_variance", "", false);
    if (!keras_setting(layer, "renorm", false))
        return;
    keras_declare(layer, "moving_stddev", "", false);
    keras_declare(layer, "renorm_mean", "", false);
    keras_declare(layer, "renorm_stddev", "", false);
}

/* Takes axis `from` of `x` out, and puts it in as axis `to`. */
static value *move_axis(keras_call *c, value *x, int rank, int64_t from, int64_t to) {
    keras_ints order = {.count = (size_t)rank};
    for (int64_t axis = 0, next = 0; axis < rank; axis++) {
        next += next == from;
        order.items[axis] = axis == to ? from : next++;
    }
    return from == to ? x : OP(c, transpose, x, keras_vector(c, order));
}

/* As in Keras, a layer that is frozen keeps to its stored statistics. */
static bool tracks_statistics(keras_call *c, const value *x, keras_ints axes) {
    return !c->layer->is_frozen && !c->im->never_trains && axes.count == 1 &&
           keras_weight(c, "moving_mean")->type.rank == 1 && x->type.rank > 1 &&
           !keras_flag(c, "renorm", false);
}

static void lower_tracking_norm(keras_call *c, value *x, int64_t axis) {
    int rank = x->type.rank;
    const attr *attrs =
        ATTRS({.f = keras_real(c, "epsilon", 1e-3)}, {.f = keras_real(c, "momentum", 0.99)});
    value *y = BUILD_WITH(c->b, &op_batch_norm, attrs, move_axis(c, x, rank, axis, rank - 1),
                          keras_weight(c, "moving_mean"), keras_weight(c, "moving_variance"),
                          keras_weight(c, "gamma"), keras_weight(c, "beta"));
    keras_give(c, move_axis(c, y, rank, rank - 1, axis));
    c->layer->tracks_statistics = true;
}

static void lower_batch_norm(keras_call *c) {
    static const char *const names[] = {"moving_mean", "moving_variance", "gamma", "beta"};
    value *x = keras_floats(c), *weights[COUNT_OF(names)];
    keras_ints axes = keras_axes(c, x, "axis");
    keras_choice(c, "mode", "0"); /* Keras 1's other modes use each batch's own statistics. */
    if (tracks_statistics(c, x, axes)) {
        lower_tracking_norm(c, x, axes.items[0]);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(names); i++)
        weights[i] = keras_along(c, keras_weight(c, names[i]), x, axes);
    keras_give(c, build_batch_norm(c->b, x, weights[0], weights[1], weights[2], weights[3],
                                   keras_real(c, "epsilon", 1e-3)));
}

static void lower_layer_norm(keras_call *c) {
    value *x = keras_floats(c);
    keras_ints axes = keras_axes(c, x, "axis");
    bool only_scales = keras_flag(c, "rms_scaling", false);
    if (!only_scales && axes.count == 1 && axes.items[0] == x->type.rank - 1) {
        keras_give(c, BUILD_WITH(c->b, &op_layer_norm, ATTRS({.f = keras_real(c, "epsilon", 1e-3)}),
                                 x, keras_weight(c, "gamma"), keras_weight(c, "beta")));
        return;
    }
    value *over = keras_vector(c, axes), *centred = centre(c, x, over);
    keras_give(c, scale_and_shift(c, divide_by_spread(c, only_scales ? x : centred, centred, over),
                                  x, axes));
}

static void declare_scale(keras_layer *layer) {
    keras_declare(layer, "scale", "", true);
}

static void lower_rms_norm(keras_call *c) {
    value *x = keras_floats(c);
    keras_ints axes = keras_axes(c, x, "axis");
    keras_give(c, OP(c, mul, divide_by_spread(c, x, x, keras_vector(c, axes)),
                     keras_along(c, keras_weight(c, "scale"), x, axes)));
}

static void lower_group_norm(keras_call *c) {
    value *x = keras_floats(c);
    keras_ints axes = keras_axes(c, x, "axis");
    dim channels = type_width(&x->type);
    int64_t groups = keras_int(c, "groups", 32);
    groups = groups == -1 ? channels.factor : groups;
    if (axes.count != 1 || axes.items[0] != x->type.rank - 1 || keras_input(c, 0).mask)
        REFUSE(c, "it is masked, or its channels are not last");
    if (!dim_is_number(channels) || groups < 1 || channels.factor % groups != 0) {
        REFUSE(c, "its groups do not divide its channels");
        return;
    }
    value *grouped =
        keras_reshape_tail(c, x, 1, (keras_ints){{-1, groups, channels.factor / groups}, 3});
    value *over = BUILD_INTS(c->b, 1, 3), *centred = centre(c, grouped, over);
    value *y = OP(c, reshape, divide_by_spread(c, centred, centred, over), OP(c, shape, x));
    keras_give(c, scale_and_shift(c, y, x, axes));
}

static void lower_unit_norm(keras_call *c) {
    value *x = keras_floats(c);
    keras_give(c, keras_unit_length(c, x, keras_vector(c, keras_axes(c, x, "axis")),
                                    keras_is_3(c) ? 1e-24 : 1e-12));
}

/* ---- Preprocessing ---- */

/* An option that is a number or an array of them. */
static value *float_option(keras_call *c, const char *name, double fallback) {
    value *given = keras_argument(c, name).value;
    return given ? build_cast(c->b, given, THAW_FLOAT32) : keras_number(c, fallback);
}

static void declare_statistics(keras_layer *layer) {
    if (keras_member(layer->config, layer->kind, "mean"))
        return;
    keras_declare(layer, "mean", "", false);
    keras_declare(layer, "variance", "", false);
    keras_declare(layer, "count", "", false);
}

static value *statistic(keras_call *c, const char *name, const value *x) {
    value *stored = keras_weight(c, name), *v = stored ? stored : float_option(c, name, 0);
    bool is_one_number = dim_is(type_count(&v->type), 1);
    return is_one_number ? v : keras_along(c, v, x, keras_axes(c, x, "axis"));
}

static void lower_normalization(keras_call *c) {
    value *x = keras_floats(c), *mean = statistic(c, "mean", x);
    value *spread = OP(c, maximum, OP(c, sqrt, statistic(c, "variance", x)), keras_number(c, 1e-7));
    value *y = keras_flag(c, "invert", false) ? OP(c, add, mean, OP(c, mul, x, spread))
                                              : OP(c, div, OP(c, sub, x, mean), spread);
    keras_give_masked(c, y, keras_is_3(c) ? keras_input(c, 0).mask : NULL);
}

static void lower_rescaling(keras_call *c) {
    value *scaled = OP(c, mul, keras_floats(c), float_option(c, "scale", 1));
    keras_give_masked(c, OP(c, add, scaled, float_option(c, "offset", 0)),
                      keras_is_3(c) ? keras_input(c, 0).mask : NULL);
}

const keras_kind keras_norm_layers[] = {
    {"BatchNormalization BatchNormalizationV1 BatchNormalizationV2 SyncBatchNormalization",
     lower_batch_norm,
     "axis epsilon center scale mode momentum synchronized fused renorm renorm_clipping "
     "renorm_momentum",
     declare_batch_norm, KEEPS_MASK},
    {"LayerNormalization", lower_layer_norm, "axis epsilon center scale rms_scaling",
     declare_gamma_and_beta, KEEPS_MASK},
    {"RMSNormalization", lower_rms_norm, "axis epsilon", declare_scale},
    {"GroupNormalization", lower_group_norm, "groups axis epsilon center scale",
     declare_gamma_and_beta},
    {"UnitNormalization", lower_unit_norm, "axis", NULL, KEEPS_MASK},
    {"Normalization", lower_normalization, "axis invert mean variance", declare_statistics},
    {"Rescaling", lower_rescaling, "scale offset"},
    {0},
};
