/* Ops that sum up, or just list, what lies under each window. */
#include <math.h>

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

static void add_to(float *restrict y, const float *restrict x, size_t count) {
    for (size_t i = 0; i < count; i++)
        y[i] += x[i];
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
            (averages ? add_to : keep_larger)(y, x + pixel * channels, channels);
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

#define POOL_OP(op)                                                                                \
    const op_def op_##op = {.name = #op,                                                           \
                            .min_inputs = 3,                                                       \
                            .max_inputs = 5,                                                       \
                            .attrs = {{"same", ATTR_INT}},                                         \
                            .infer = infer_pool,                                                   \
                            .eval = eval_pool}

POOL_OP(max_pool);
POOL_OP(average_pool);
POOL_OP(patches);
