/* Ops that rescale each row as a whole. */
#include <math.h>

#include "ops/operands.h"

static size_t width_of(const tensor *t) {
    return (size_t)t->shape.dims[t->shape.rank - 1];
}

static size_t rows_of(const tensor *t) {
    return tensor_count(t) > 0 ? tensor_count(t) / width_of(t) : 0;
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
    size_t width = width_of(x), rows = rows_of(x), row_bytes = width * dtype_size(x->dtype);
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

const op_def op_softmax = {.name = "softmax",
                           .min_inputs = 1,
                           .max_inputs = 1,
                           .infer = infer_softmax,
                           .eval = eval_softmax};

const op_def op_log_softmax = {.name = "log_softmax",
                               .min_inputs = 1,
                               .max_inputs = 1,
                               .infer = infer_softmax,
                               .eval = eval_softmax};

static thaw_status infer_layer_norm(const op_typing *t) {
    TRY(expect_dtype(t, NORM_X, THAW_FLOAT32));
    TRY(expect_rank(t, NORM_X, 1, THAW_MAX_RANK));
    type_copy_shape(t->out, t->in[NORM_X]);
    tensor_type row = {.rank = 1, .dims = {type_width(t->out)}};
    TRY(expect_floats_like(t, NORM_GAMMA, &row));
    return expect_floats_like(t, NORM_BETA, &row);
}

static thaw_status eval_layer_norm(const op_call *c) {
    const tensor *x = c->in[NORM_X], *gamma = c->in[NORM_GAMMA], *beta = c->in[NORM_BETA];
    kernel_layer_norm(c->on, c->out->data, x->data, gamma ? gamma->data : NULL,
                      beta ? beta->data : NULL, rows_of(x), width_of(x),
                      (float)c->attrs[NORM_EPSILON].f);
    return THAW_OK;
}

const op_def op_layer_norm = {.name = "layer_norm",
                              .min_inputs = 1,
                              .max_inputs = 3,
                              .attrs = {{"epsilon", ATTR_FLOAT}},
                              .infer = infer_layer_norm,
                              .eval = eval_layer_norm};
