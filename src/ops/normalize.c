/* Ops that rescale each row as a whole. */
#include <math.h>

#include "graph/builder.h"
#include "kernels/backward.h"
#include "ops/operands.h"
#include "ops/rows.h"

/* No rows, if they are empty. */
static size_t rows_of(const tensor *t) {
    return tensor_count(t) > 0 ? row_count(t) : 0;
}

static thaw_status infer_softmax(const op_typing *t) {
    if (!dtype_is_float(t->in[0]->dtype))
        return refuse_dtype(t, t->in[0]->dtype);
    type_copy_shape(t->out, t->in[0]);
    return expect_rank(t, 0, 1, THAW_MAX_RANK);
}

static void softmax_row(double *row, size_t width, bool logarithm) {
    double most = -INFINITY, sum = 0;
    for (size_t i = 0; i < width; i++)
        most = fmax(most, row[i]);
    for (size_t i = 0; i < width; i++)
        sum += exp(row[i] - most);
    for (size_t i = 0; i < width; i++)
        row[i] = logarithm ? row[i] - most - log(sum) : exp(row[i] - most) / sum;
}

static thaw_status eval_softmax(const op_call *c) {
    const tensor *x = c->in[0];
    size_t width = row_width(x), rows = rows_of(x), row_bytes = width * dtype_size(x->dtype);
    bool logarithm = c->node->op == &op_log_softmax;
    if (x->dtype == THAW_FLOAT32 && !logarithm) {
        kernel_softmax(c->on, c->out->data, x->data, rows, width);
        return THAW_OK;
    }
    double *row = op_scratch(c, rows > 0 ? width * sizeof *row : 0);
    if (!row)
        return THAW_ERROR_MEMORY;
    for (size_t i = 0; i < rows; i++) {
        dtype_convert(row, THAW_FLOAT64, (const char *)x->data + i * row_bytes, x->dtype, width);
        softmax_row(row, width, logarithm);
        dtype_convert((char *)c->out->data + i * row_bytes, x->dtype, row, THAW_FLOAT64, width);
    }
    return THAW_OK;
}

static thaw_status infer_softmax_gradient(const op_typing *t) {
    TRY(expect_dtype(t, 0, THAW_FLOAT32));
    TRY(infer_softmax(t));
    return expect_floats_like(t, 1, t->out);
}

static thaw_status eval_softmax_gradient(const op_call *c) {
    kernel_softmax_gradient(c->on, c->attrs[0].i, c->out->data, c->in[0]->data, c->in[1]->data,
                            rows_of(c->out), row_width(c->out));
    return THAW_OK;
}

/* y, dy; logarithm. */
static const op_def op_softmax_gradient = {.name = "softmax_gradient",
                                           .min_inputs = 2,
                                           .max_inputs = 2,
                                           .attrs = {{"logarithm", ATTR_INT}},
                                           .infer = infer_softmax_gradient,
                                           .eval = eval_softmax_gradient};

static void softmax_gradient(const op_backward *g) {
    g->in[0] = BUILD_WITH(g->b, &op_softmax_gradient, ATTRS({.i = g->node->op == &op_log_softmax}),
                          g->node->outputs, g->out[0]);
}

const op_def op_softmax = {.name = "softmax",
                           .min_inputs = 1,
                           .max_inputs = 1,
                           .infer = infer_softmax,
                           .eval = eval_softmax,
                           .gradient = softmax_gradient};

const op_def op_log_softmax = {.name = "log_softmax",
                               .min_inputs = 1,
                               .max_inputs = 1,
                               .infer = infer_softmax,
                               .eval = eval_softmax,
                               .gradient = softmax_gradient};

static thaw_status infer_layer_norm(const op_typing *t) {
    TRY(expect_dtype(t, NORM_X, THAW_FLOAT32));
    TRY(expect_rank(t, NORM_X, 1, THAW_MAX_RANK));
    type_copy_shape(t->out, t->in[NORM_X]);
    tensor_type row = {.rank = 1, .dims = {type_width(t->out)}};
    TRY(expect_floats_like(t, NORM_GAMMA, &row));
    return expect_floats_like(t, NORM_BETA, &row);
}

static thaw_status eval_layer_norm(const op_call *c) {
    const tensor *x = c->in[NORM_X];
    kernel_layer_norm(c->on, c->out->data, x->data, optional_floats(c, NORM_GAMMA),
                      optional_floats(c, NORM_BETA), rows_of(x), row_width(x),
                      (float)c->attrs[NORM_EPSILON].f);
    return THAW_OK;
}

enum { NORM_DY = NORM_BETA + 1 };

static thaw_status infer_norm_gradient(const op_typing *t) {
    TRY(infer_layer_norm(t));
    t->out[NORM_GAMMA] = t->out[NORM_BETA] = (tensor_type){THAW_FLOAT32, 1, {type_width(t->out)}};
    return expect_floats_like(t, NORM_DY, t->out);
}

static thaw_status eval_norm_gradient(const op_call *c) {
    const tensor *x = c->in[NORM_X];
    norm_gradient_job job = {.rows = rows_of(x),
                             .width = row_width(x),
                             .epsilon = (float)c->attrs[NORM_EPSILON].f,
                             .x = x->data,
                             .dy = c->in[NORM_DY]->data,
                             .gamma = optional_floats(c, NORM_GAMMA),
                             .dx = c->out[NORM_X].data,
                             .dgamma = c->out[NORM_GAMMA].data,
                             .dbeta = c->out[NORM_BETA].data};
    void *scratch = op_scratch(c, norm_gradient_scratch_bytes(job.rows, job.width));
    if (!scratch)
        return THAW_ERROR_MEMORY;
    kernel_norm_gradient(c->on, &job, scratch);
    return THAW_OK;
}

static int64_t count_norm_gradients(const attr *attrs) {
    (void)attrs;
    return NORM_BETA + 1;
}

/* x, [gamma], [beta], dy; epsilon. Gives the gradients of the first three. */
static const op_def op_norm_gradient = {.name = "layer_norm_gradient",
                                        .min_inputs = 1,
                                        .max_inputs = 4,
                                        .attrs = {{"epsilon", ATTR_FLOAT}},
                                        .infer = infer_norm_gradient,
                                        .eval = eval_norm_gradient,
                                        .output_count = count_norm_gradients};

static void layer_norm_gradient(const op_backward *g) {
    const value *y = g->node->outputs;
    value *first = BUILD_WITH(g->b, &op_norm_gradient, g->node->attrs, value_input(y, NORM_X),
                              value_input(y, NORM_GAMMA), NULL, g->out[0]);
    for (size_t i = NORM_X; i <= NORM_BETA; i++)
        g->in[i] = build_output(g->b, first, i);
}

const op_def op_layer_norm = {.name = "layer_norm",
                              .min_inputs = 1,
                              .max_inputs = 3,
                              .attrs = {{"epsilon", ATTR_FLOAT}},
                              .infer = infer_layer_norm,
                              .eval = eval_layer_norm,
                              .gradient = layer_norm_gradient};
