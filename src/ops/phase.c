/* The layers that act otherwise in training. Run as they stand, they act as in inference. */
#include <math.h>
#include <string.h>

#include "ops/layers.h"
#include "ops/operands.h"
#include "ops/training.h"

static thaw_status infer_dropout(const op_typing *t) {
    double rate = t->attrs[DROPOUT_RATE].f;
    if (!(rate >= 0 && rate < 1))
        return FAIL(t->err, THAW_ERROR_MODEL, "dropout needs a rate from 0 to below 1");
    type_copy_shape(t->out, t->in[0]);
    return expect_dtype(t, 0, THAW_FLOAT32);
}

static thaw_status eval_copy(const op_call *c) {
    if (tensor_count(c->out) > 0)
        memcpy(c->out->data, c->in[0]->data, tensor_bytes(c->out));
    return THAW_OK;
}

/* Unpredictable, so that two on one tensor stay two. */
const op_def op_dropout = {.name = "dropout",
                           .min_inputs = 1,
                           .max_inputs = 1,
                           .attrs = {{"rate", ATTR_FLOAT}, {"shared_axes", ATTR_INT}},
                           .flags = OP_UNPREDICTABLE | OP_TAKES_UNRANKED,
                           .infer = infer_dropout,
                           .eval = eval_copy};

static thaw_status infer_stop_gradient(const op_typing *t) {
    *t->out = *t->in[0];
    return THAW_OK;
}

const op_def op_stop_gradient = {.name = "stop_gradient",
                                 .min_inputs = 1,
                                 .max_inputs = 1,
                                 .flags = OP_VIEW | OP_TAKES_UNRANKED,
                                 .infer = infer_stop_gradient};

static thaw_status infer_detach(const op_typing *t) {
    type_copy_shape(t->out, t->in[0]);
    return THAW_OK;
}

/* No view, which the passes would take for a reshape. */
const op_def op_detach = {.name = "detach",
                          .min_inputs = 1,
                          .max_inputs = 1,
                          .flags = OP_ELEMENTWISE,
                          .infer = infer_detach,
                          .eval = eval_copy};

static thaw_status infer_batch_norm(const op_typing *t) {
    TRY(expect_dtype(t, BATCH_NORM_X, THAW_FLOAT32));
    TRY(expect_rank(t, BATCH_NORM_X, 1, THAW_MAX_RANK));
    tensor_type channels = {.rank = 1, .dims = {type_width(t->in[BATCH_NORM_X])}};
    for (size_t input = BATCH_NORM_MEAN; input <= BATCH_NORM_BETA; input++)
        TRY(expect_floats_like(t, input, &channels));
    type_copy_shape(t->out, t->in[BATCH_NORM_X]);
    t->out->dims[t->out->rank - 1] =
        dim_merge(channels.dims[0], type_width(t->in[BATCH_NORM_MEAN]));
    return THAW_OK;
}

static float of_channel(const op_call *c, size_t input, size_t channel, float fallback) {
    return c->in[input] ? ((const float *)c->in[input]->data)[channel] : fallback;
}

static thaw_status eval_batch_norm(const op_call *c) {
    size_t channels = tensor_count(c->in[BATCH_NORM_MEAN]);
    float *scale = op_scratch(c, 2 * channels * sizeof *scale);
    if (!scale)
        return THAW_ERROR_MEMORY;
    float *shift = scale + channels, epsilon = (float)c->attrs[BATCH_NORM_EPSILON].f;
    for (size_t i = 0; i < channels; i++) {
        scale[i] = of_channel(c, BATCH_NORM_GAMMA, i, 1) /
                   sqrtf(of_channel(c, BATCH_NORM_VARIANCE, i, 1) + epsilon);
        shift[i] =
            of_channel(c, BATCH_NORM_BETA, i, 0) - of_channel(c, BATCH_NORM_MEAN, i, 0) * scale[i];
    }
    const float *x = c->in[BATCH_NORM_X]->data;
    float *y = c->out->data;
    for (size_t row = 0, count = tensor_count(c->out); row < count; row += channels)
        for (size_t i = 0; i < channels; i++)
            y[row + i] = x[row + i] * scale[i] + shift[i];
    return THAW_OK;
}

const op_def op_batch_norm = {.name = "batch_norm",
                              .min_inputs = 3,
                              .max_inputs = 5,
                              .attrs = {{"epsilon", ATTR_FLOAT}, {"momentum", ATTR_FLOAT}},
                              .infer = infer_batch_norm,
                              .eval = eval_batch_norm};

value *build_inference_form(builder *b, value *v) {
    if (value_is(v, &op_dropout) || value_is(v, &op_stop_gradient))
        return value_input(v, 0);
    if (!value_is(v, &op_batch_norm))
        return NULL;
    return build_batch_norm(b, value_input(v, BATCH_NORM_X), value_input(v, BATCH_NORM_MEAN),
                            value_input(v, BATCH_NORM_VARIANCE), value_input(v, BATCH_NORM_GAMMA),
                            value_input(v, BATCH_NORM_BETA),
                            v->producer->attrs[BATCH_NORM_EPSILON].f);
}
