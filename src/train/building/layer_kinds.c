#include "train/building/layer_kinds.h"

#include <math.h>

#include "formats/keras/call.h"
#include "train/building/initializer.h"

/* Keras's defaults. */
#define NORM_EPSILON_DEFAULT 1e-3
#define MOMENTUM_DEFAULT 0.99
#define EMBEDDING_RANGE 0.05
enum { POOL_SIZE_DEFAULT = 2 };

/* The fields of a thaw_layer, as bits. */
enum {
    UNITS = 1 << 0,
    ACTIVATION = 1 << 1,
    NO_BIAS = 1 << 2,
    VOCABULARY = 1 << 3,
    WINDOW = 1 << 4,
    STRIDES = 1 << 5,
    SAME_PADDING = 1 << 6,
    RATE = 1 << 7,
    EPSILON = 1 << 8,
    MOMENTUM = 1 << 9,
    SCALE = 1 << 10,
    OFFSET = 1 << 11,
    ENCODER = 1 << 12,
    PER_TOKEN = 1 << 13
};

typedef struct layer_kind {
    const char *name;
    value *(*build)(layer_stack *s, const thaw_layer *l, const struct layer_kind *kind);
    unsigned needs, takes;
    int axes;          /* Spatial ones. */
    bool mixes_places; /* So an encoder's padding would have a say. */
    const op_def *op;
} layer_kind;

/* ---- Weights ---- */

static value *add_weight(layer_stack *s, const char *part, shape size, distribution from,
                         double scale) {
    const char *name = arena_printf(s->b->lasting, "%s/%s", s->b->name, part);
    return build_new_weight(s->b, s->model, name, size, (initializer){from, scale, s->seed});
}

/* The size of the last axis, which the layer's weights depend on. */
static int64_t channels(layer_stack *s) {
    dim width = type_width(&s->top->type);
    if (s->top->type.rank > 1 && dim_is_number(width))
        return width.factor;
    builder_fail(s->b, THAW_ERROR_ARGUMENT, "the size of its input's last axis must be known");
    return 1;
}

static value *add_vector(layer_stack *s, const char *part, double each) {
    return add_weight(s, part, (shape){1, {channels(s)}}, ALL_EQUAL, each);
}

/* [window..., in, units], by Glorot's uniform rule. */
static value *add_kernel(layer_stack *s, const thaw_layer *l, int axes) {
    shape size = {axes + 2};
    double field = 1;
    for (int i = 0; i < axes; i++)
        field *= (double)(size.dims[i] = l->window[i]);
    size.dims[axes] = channels(s);
    size.dims[axes + 1] = l->units;
    double fans = field * ((double)size.dims[axes] + l->units);
    return add_weight(s, "kernel", size, UNIFORM, sqrt(6 / fans));
}

static value *add_bias(layer_stack *s, const thaw_layer *l) {
    return l->no_bias ? NULL : add_weight(s, "bias", (shape){1, {l->units}}, ALL_EQUAL, 0);
}

/* ---- Layers ---- */

static value *activate(builder *b, value *x, const char *name) {
    keras_importer keras_3 = {.source = &(keras_source){.version = 3}};
    return name ? keras_activate(&(keras_call){.im = &keras_3, .b = b}, x, name) : x;
}

static value *build_dense(layer_stack *s, const thaw_layer *l, const layer_kind *kind) {
    (void)kind;
    value *kernel = add_kernel(s, l, 0);
    return build_linear(s->b, s->top, kernel, add_bias(s, l), false);
}

static value *build_flat(layer_stack *s, const thaw_layer *l, const layer_kind *kind) {
    (void)l, (void)kind;
    dim size = type_span(&s->top->type, 1, s->top->type.rank);
    if (!dim_is_number(size))
        return builder_fail(s->b, THAW_ERROR_ARGUMENT, "the sizes of its input must be known");
    return BUILD(s->b, &op_reshape, s->top, BUILD_INTS(s->b, -1, size.factor));
}

static value *build_dropout(layer_stack *s, const thaw_layer *l, const layer_kind *kind) {
    (void)kind;
    return BUILD_WITH(s->b, &op_dropout, ATTRS({.f = l->rate}), s->top);
}

static value *build_nothing(layer_stack *s, const thaw_layer *l, const layer_kind *kind) {
    (void)l, (void)kind;
    return BUILD(s->b, &op_identity, s->top);
}

static value *build_embedding(layer_stack *s, const thaw_layer *l, const layer_kind *kind) {
    (void)kind;
    shape size = {2, {l->vocabulary, l->units}};
    return BUILD(s->b, &op_embedding, add_weight(s, "embeddings", size, UNIFORM, EMBEDDING_RANGE),
                 s->top);
}

static value *build_convolution(layer_stack *s, const thaw_layer *l, const layer_kind *kind) {
    const int64_t strides[] = {l->strides[0], l->strides[1]};
    window_options window = {(size_t)kind->axes, strides, .same = l->same_padding};
    value *y = build_conv(s->b, s->top, add_kernel(s, l, kind->axes), &window);
    value *bias = add_bias(s, l);
    return bias ? BUILD(s->b, &op_add, y, bias) : y;
}

static value *build_pooling(layer_stack *s, const thaw_layer *l, const layer_kind *kind) {
    const int64_t sizes[] = {l->window[0], l->window[1]},
                  strides[] = {l->strides[0], l->strides[1]};
    return build_pool(s->b, kind->op, s->top, sizes,
                      &(window_options){(size_t)kind->axes, strides, .same = l->same_padding});
}

static value *build_global_pooling(layer_stack *s, const thaw_layer *l, const layer_kind *kind) {
    (void)l;
    static const int64_t spatial[] = {1, 2};
    value *mask = s->real_tokens;
    s->real_tokens = NULL;
    if (!mask)
        return BUILD(s->b, kind->op, s->top, build_ints(s->b, spatial, (size_t)kind->axes));
    return BUILD_WITH(s->b, &op_pool,
                      ATTRS({.i = kind->op == &op_reduce_max ? POOL_MAX : POOL_MEAN}), s->top,
                      mask);
}

static value *build_batch_normalization(layer_stack *s, const thaw_layer *l,
                                        const layer_kind *kind) {
    (void)kind;
    value *gamma = add_vector(s, "gamma", 1), *beta = add_vector(s, "beta", 0);
    value *mean = add_vector(s, "moving_mean", 0), *variance = add_vector(s, "moving_variance", 1);
    return BUILD_WITH(s->b, &op_batch_norm, ATTRS({.f = l->epsilon}, {.f = l->momentum}), s->top,
                      mean, variance, gamma, beta);
}

static value *build_layer_normalization(layer_stack *s, const thaw_layer *l,
                                        const layer_kind *kind) {
    (void)kind;
    value *gamma = add_vector(s, "gamma", 1), *beta = add_vector(s, "beta", 0);
    return BUILD_WITH(s->b, &op_layer_norm, ATTRS({.f = l->epsilon}), s->top, gamma, beta);
}

static value *build_rescaling(layer_stack *s, const thaw_layer *l, const layer_kind *kind) {
    (void)kind;
    value *scaled = BUILD(s->b, &op_mul, s->top, build_scalar(s->b, THAW_FLOAT32, l->scale));
    return BUILD(s->b, &op_add, scaled, build_scalar(s->b, THAW_FLOAT32, l->offset));
}

#define CONV(name, axes)                                                                           \
    {                                                                                              \
        name, build_convolution, UNITS | WINDOW, STRIDES | SAME_PADDING | ACTIVATION | NO_BIAS,    \
            axes, true                                                                             \
    }
#define POOL(name, axes, op)                                                                       \
    { name, build_pooling, 0, WINDOW | STRIDES | SAME_PADDING, axes, true, op }
#define GLOBAL_POOL(name, axes, op)                                                                \
    { name, build_global_pooling, 0, 0, axes, false, op }

static const layer_kind kinds[] = {
    [THAW_LAYER_ENCODER] = {"encoder", NULL, ENCODER, PER_TOKEN},
    [THAW_LAYER_DENSE] = {"dense", build_dense, UNITS, ACTIVATION | NO_BIAS},
    [THAW_LAYER_FLATTEN] = {"flatten", build_flat, .mixes_places = true},
    [THAW_LAYER_DROPOUT] = {"dropout", build_dropout, 0, RATE},
    [THAW_LAYER_ACTIVATION] = {"activation", build_nothing, ACTIVATION},
    [THAW_LAYER_EMBEDDING] = {"embedding", build_embedding, VOCABULARY | UNITS},
    [THAW_LAYER_CONV_1D] = CONV("conv1d", 1),
    [THAW_LAYER_CONV_2D] = CONV("conv2d", 2),
    [THAW_LAYER_MAX_POOLING_1D] = POOL("max_pooling1d", 1, &op_max_pool),
    [THAW_LAYER_MAX_POOLING_2D] = POOL("max_pooling2d", 2, &op_max_pool),
    [THAW_LAYER_AVERAGE_POOLING_1D] = POOL("average_pooling1d", 1, &op_average_pool),
    [THAW_LAYER_AVERAGE_POOLING_2D] = POOL("average_pooling2d", 2, &op_average_pool),
    [THAW_LAYER_GLOBAL_MAX_POOLING_1D] = GLOBAL_POOL("global_max_pooling1d", 1, &op_reduce_max),
    [THAW_LAYER_GLOBAL_MAX_POOLING_2D] = GLOBAL_POOL("global_max_pooling2d", 2, &op_reduce_max),
    [THAW_LAYER_GLOBAL_AVERAGE_POOLING_1D] =
        GLOBAL_POOL("global_average_pooling1d", 1, &op_reduce_mean),
    [THAW_LAYER_GLOBAL_AVERAGE_POOLING_2D] =
        GLOBAL_POOL("global_average_pooling2d", 2, &op_reduce_mean),
    [THAW_LAYER_BATCH_NORMALIZATION] = {"batch_normalization", build_batch_normalization, 0,
                                        EPSILON | MOMENTUM, .mixes_places = true},
    [THAW_LAYER_LAYER_NORMALIZATION] = {"layer_normalization", build_layer_normalization, 0,
                                        EPSILON},
    [THAW_LAYER_RESCALING] = {"rescaling", build_rescaling, SCALE, OFFSET},
};

const char *layer_kind_name(thaw_layer_kind kind) {
    return (size_t)kind < COUNT_OF(kinds) ? kinds[kind].name : NULL;
}

void layer_build(layer_stack *s, const thaw_layer *l) {
    const layer_kind *kind = &kinds[l->kind];
    if (s->real_tokens && kind->mixes_places)
        builder_fail(s->b, THAW_ERROR_UNSUPPORTED,
                     "it would mix an encoder's tokens with padding; put a global pooling first");
    if (kind->axes > 0 && s->top->type.rank != kind->axes + 2)
        builder_fail(s->b, THAW_ERROR_ARGUMENT, "it takes [batch, %s, channels]",
                     kind->axes == 1 ? "steps" : "height, width");
    if (s->b->status != THAW_OK)
        return;
    s->top = activate(s->b, kind->build(s, l, kind), l->activation);
    if (dim_is(type_count(&s->top->type), 0))
        builder_fail(s->b, THAW_ERROR_ARGUMENT, "its window is larger than its input");
}

/* ---- Settings ---- */

static bool are_sizes(const int sizes[2], int axes) {
    return sizes[0] > 0 && sizes[1] >= 0 && (axes == 2 || sizes[1] == 0);
}

static bool is_activation(const char *name) {
    graph g = {0};
    arena memory = {0};
    builder b;
    builder_start(&b, &g, &memory, NULL);
    activate(&b, build_input(&b, &(tensor_type){THAW_FLOAT32, RANK_UNKNOWN}), name);
    bool is_known = builder_finish(&b) != THAW_ERROR_UNSUPPORTED;
    graph_free(&g);
    arena_free(&memory);
    return is_known;
}

static thaw_status check_fields(const thaw_layer *l, const layer_kind *kind, thaw_error *err) {
    static const char count[] = "1 or more", fraction[] = "from 0 to below 1";
    const char *sizes = kind->axes == 1 ? "one size of 1 or more" : "sizes of 1 or more";
    const struct {
        const char *name;
        unsigned bit;
        bool is_set, is_valid;
        const char *range;
    } fields[] = {
        {"units", UNITS, l->units != 0, l->units > 0, count},
        {"activation", ACTIVATION, l->activation != NULL, is_activation(l->activation),
         "one of Keras's, such as \"relu\" or \"softmax\""},
        {"no_bias", NO_BIAS, l->no_bias, true},
        {"vocabulary", VOCABULARY, l->vocabulary != 0, l->vocabulary > 0, count},
        {"window", WINDOW, l->window[0] || l->window[1], are_sizes(l->window, kind->axes), sizes},
        {"strides", STRIDES, l->strides[0] || l->strides[1], are_sizes(l->strides, kind->axes),
         sizes},
        {"same_padding", SAME_PADDING, l->same_padding, true},
        {"rate", RATE, l->rate != 0, l->rate > 0 && l->rate < 1, fraction},
        {"epsilon", EPSILON, l->epsilon != 0, l->epsilon > 0 && isfinite(l->epsilon), "above 0"},
        {"momentum", MOMENTUM, l->momentum != 0, l->momentum > 0 && l->momentum < 1, fraction},
        {"scale", SCALE, l->scale != 0, isfinite(l->scale), "finite"},
        {"offset", OFFSET, l->offset != 0, isfinite(l->offset), "finite"},
        {"encoder", ENCODER, l->encoder != NULL, true},
        {"per_token", PER_TOKEN, l->per_token, true},
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (!fields[i].is_set && (kind->needs & fields[i].bit))
            return FAIL(err, THAW_ERROR_ARGUMENT, "it needs its `%s`", fields[i].name);
        if (fields[i].is_set && !((kind->needs | kind->takes) & fields[i].bit))
            return FAIL(err, THAW_ERROR_ARGUMENT, "its kind has no `%s`", fields[i].name);
        if (fields[i].is_set && !fields[i].is_valid)
            return FAIL(err, THAW_ERROR_ARGUMENT, "its `%s` must be %s", fields[i].name,
                        fields[i].range);
    }
    return THAW_OK;
}

static void settle_sizes(int sizes[2], const int usual[2]) {
    sizes[1] = sizes[1] ? sizes[1] : sizes[0] ? sizes[0] : usual[1];
    sizes[0] = sizes[0] ? sizes[0] : usual[0];
}

thaw_status layer_settle(thaw_layer *l, thaw_error *err) {
    const layer_kind *kind = &kinds[l->kind];
    TRY(check_fields(l, kind, err));
    settle_sizes(l->window, (const int[]){POOL_SIZE_DEFAULT, POOL_SIZE_DEFAULT});
    settle_sizes(l->strides, kind->build == build_pooling ? l->window : (const int[]){1, 1});
    l->epsilon = l->epsilon != 0 ? l->epsilon : NORM_EPSILON_DEFAULT;
    l->momentum = l->momentum != 0 ? l->momentum : MOMENTUM_DEFAULT;
    return THAW_OK;
}
