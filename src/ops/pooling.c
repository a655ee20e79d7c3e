/* Ops that sum up, or just list, what lies under each window. */
#include <math.h>
#include <string.h>

#include "ops/gradients.h"
#include "ops/window.h"

static thaw_status infer_pool(const op_typing *t) {
    const tensor_type *x = t->in[WINDOW_X];
    if (t->node->op == &op_average_pool && !dtype_is_float(x->dtype))
        return refuse_dtype(t, x->dtype);
    window_typing w;
    TRY(window_read(&w, t, false));
    TRY(window_slide(t->out, t, &w, x));
    dim channels = type_width(x);
    for (int axis = 0; t->node->op == &op_patches && axis < w.axes; axis++)
        channels = dim_mul(channels, w.sizes[axis]);
    t->out->dims[x->rank - 1] = channels;
    return THAW_OK;
}

static void keep_larger(float *restrict y, const float *restrict x, size_t count) {
    for (size_t i = 0; i < count; i++) {
        float larger = x[i] > y[i] ? x[i] : y[i];
        y[i] = isnan(x[i]) ? x[i] : larger;
    }
}

static void pool_floats(const op_call *c, const window *w, size_t stop) {
    bool averages = c->node->op == &op_average_pool;
    size_t channels = channels_of(&c->out->shape);
    const float *x = c->in[WINDOW_X]->data;
    float *y = (float *)c->out->data + stop * channels;
    for (size_t i = 0; i < channels; i++)
        y[i] = averages ? 0 : -INFINITY;
    window_run run = window_at(w, stop);
    while (window_next(&run))
        for (size_t pixel = run.pixel; pixel < run.pixel + run.length; pixel++)
            (averages ? accumulate : keep_larger)(y, x + pixel * channels, channels);
    for (size_t i = 0; averages && i < channels; i++)
        y[i] /= (float)run.inside;
}

/* Models hardly pool any type but float32, so this is plain. */
static void pool_slowly(const op_call *c, const window *w, size_t stop) {
    const tensor *x = c->in[WINDOW_X];
    size_t channels = channels_of(&x->shape);
    for (size_t channel = 0; channel < channels; channel++) {
        double sum = 0, largest = -INFINITY;
        window_run run = window_at(w, stop);
        while (window_next(&run)) {
            for (size_t pixel = run.pixel; pixel < run.pixel + run.length; pixel++) {
                double next = dtype_read_double(x->data, x->dtype, pixel * channels + channel);
                sum += next;
                largest = next > largest || isnan(next) ? next : largest;
            }
        }
        double result = c->node->op == &op_average_pool ? sum / (double)run.inside : largest;
        dtype_convert((char *)c->out->data + (stop * channels + channel) * dtype_size(x->dtype),
                      x->dtype, &result, THAW_FLOAT64, 1);
    }
}

static void list_patch(const op_call *c, const window *w, size_t stop) {
    const tensor *x = c->in[WINDOW_X];
    size_t size = channels_of(&x->shape) * dtype_size(x->dtype);
    window_gather((char *)c->out->data + stop * w->taps * size, w, stop, x->data, size, size);
}

static thaw_status eval_pool(const op_call *c) {
    const tensor *x = c->in[WINDOW_X];
    window w = window_of(c, false, &x->shape, &c->out->shape);
    if (c->node->op == &op_patches)
        window_for_each(c, &w, channels_of(&x->shape), list_patch);
    else
        window_for_each(c, &w, channels_of(&x->shape),
                        x->dtype == THAW_FLOAT32 ? pool_floats : pool_slowly);
    return THAW_OK;
}

/* ---- Gradients: each stop adds to the pixels under its window ---- */

enum { UNPOOL_SIZES = WINDOW_PADS + 1, UNPOOL_X, UNPOOL_Y };
enum { CHANNELS_AT_ONCE = 256 };

static void spread_average(const op_call *c, const window *w, size_t stop) {
    size_t channels = channels_of(&c->out->shape);
    const float *dy = (const float *)c->in[0]->data + stop * channels;
    float *dx = c->out->data;
    for (window_run run = window_at(w, stop); window_next(&run);)
        for (size_t pixel = run.pixel; pixel < run.pixel + run.length; pixel++)
            for (size_t i = 0; i < channels; i++)
                dx[pixel * channels + i] += dy[i] / (float)run.inside;
}

/* Moves what is `left` of each channel's gradient to a pixel, if that holds the maximum. */
static void give_if_largest(float *restrict dx, float *restrict left, const float *x,
                            const float *largest, size_t count) {
    for (size_t i = 0; i < count; i++) {
        float rest = left[i], given = x[i] == largest[i] ? rest : 0;
        dx[i] += given;
        left[i] = rest - given;
    }
}

/* As in TensorFlow, the first of equal maxima takes it all. */
static void spread_maximum(const op_call *c, const window *w, size_t stop) {
    size_t channels = channels_of(&c->out->shape);
    const float *x = c->in[UNPOOL_X]->data, *y = c->in[UNPOOL_Y]->data, *dy = c->in[0]->data;
    for (size_t first = 0; first < channels; first += CHANNELS_AT_ONCE) {
        size_t count = size_min(channels - first, CHANNELS_AT_ONCE);
        float left[CHANNELS_AT_ONCE];
        memcpy(left, dy + stop * channels + first, count * sizeof *left);
        for (window_run run = window_at(w, stop); window_next(&run);)
            for (size_t pixel = run.pixel; pixel < run.pixel + run.length; pixel++)
                give_if_largest((float *)c->out->data + pixel * channels + first, left,
                                x + pixel * channels + first, y + stop * channels + first, count);
    }
}

static void spread_patch(const op_call *c, const window *w, size_t stop) {
    size_t channels = channels_of(&c->out->shape);
    window_scatter(c->out->data, w, stop, (const float *)c->in[0]->data + stop * w->taps * channels,
                   channels, channels);
}

static thaw_status infer_unpool(const op_typing *t) {
    return infer_from_sizes(t, UNPOOL_SIZES);
}

static thaw_status eval_unpool(const op_call *c) {
    const stop_fn *spread = c->node->op->row;
    window w = window_of(c, false, &c->out->shape, &c->in[0]->shape);
    clear_output(c);
    window_for_each_in_order(c, &w, channels_of(&c->out->shape), *spread);
    return THAW_OK;
}

/* The `row` of a pool is the op that gives its gradient. That takes the output's gradient in place
 * of `x`, and after the window's inputs the sizes of `x`, and for a maximum `x` and the output. */
static void pool_gradient(const op_backward *g) {
    value *y = g->node->outputs, *x = value_input(y, WINDOW_X);
    bool compares = g->node->op == &op_max_pool;
    g->in[WINDOW_X] = BUILD_WITH(g->b, g->node->op->row, g->node->attrs, g->out[0], WINDOW_OF(y),
                                 build_shape_of(g->b, x), compares ? x : NULL, compares ? y : NULL);
}

#define POOL_OP(op, spread)                                                                        \
    static const op_def op##_backward = {.name = #op "_gradient",                                  \
                                         .min_inputs = 3,                                          \
                                         .max_inputs = UNPOOL_Y + 1,                               \
                                         .attrs = {{"same", ATTR_INT}},                            \
                                         .infer = infer_unpool,                                    \
                                         .eval = eval_unpool,                                      \
                                         .row = &(const stop_fn){spread}};                         \
    const op_def op_##op = {.name = #op,                                                           \
                            .min_inputs = 3,                                                       \
                            .max_inputs = 5,                                                       \
                            .attrs = {{"same", ATTR_INT}},                                         \
                            .infer = infer_pool,                                                   \
                            .eval = eval_pool,                                                     \
                            .gradient = pool_gradient,                                             \
                            .row = &op##_backward}

POOL_OP(max_pool, spread_maximum);
POOL_OP(average_pool, spread_average);
POOL_OP(patches, spread_patch);
