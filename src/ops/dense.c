/* A layer's product with a weight that changes, and so is packed for each evaluation. */
#include "kernels/backward.h"
#include "ops/gradients.h"
#include "ops/operands.h"
#include "ops/rows.h"
#include "ops/training.h"

/* Packs `right` as the job's `b`, whose sizes are set, and runs the job. */
static thaw_status multiply(const op_call *c, gemm_job job, const float *right, bool transposed) {
    if (c->workspace->precision == THAW_PRECISION_BF16)
        job.b.format = MATRIX_BF16;
    size_t packed_bytes = scratch_part(gemm_packed_bytes(c->on.kernels, &job.b));
    char *scratch = op_scratch(c, size_add(packed_bytes, gemm_scratch_bytes(c->on, &job)));
    if (!scratch)
        return THAW_ERROR_MEMORY;
    job.b.data = scratch;
    gemm_pack(c->on, &job.b, right, transposed ? job.b.depth : job.b.columns, transposed);
    gemm_run(c->on, &job, scratch + packed_bytes);
    return THAW_OK;
}

static thaw_status expect_rows(const op_typing *t, size_t input) {
    TRY(expect_dtype(t, input, THAW_FLOAT32));
    return expect_rank(t, input, 1, THAW_MAX_RANK);
}

static thaw_status infer_outer_sum(const op_typing *t) {
    TRY(expect_rows(t, 0));
    TRY(expect_rows(t, 1));
    tensor_type same_rows = *t->in[0];
    same_rows.dims[same_rows.rank - 1] = type_width(t->in[1]);
    *t->out = (tensor_type){THAW_FLOAT32, 2, {type_width(t->in[0]), type_width(t->in[1])}};
    return expect_shape(t, 1, &same_rows);
}

static thaw_status eval_outer_sum(const op_call *c) {
    const tensor *left = c->in[0], *right = c->in[1];
    gemm_job job = {.rows = row_width(left),
                    .a = left->data,
                    .a_stride = row_width(left),
                    .a_transposed = true,
                    .b = {NULL, row_count(right), row_width(right), MATRIX_FLOAT32},
                    .c = c->out->data,
                    .c_stride = row_width(right)};
    return multiply(c, job, right->data, false);
}

const op_def op_outer_sum = {.name = "outer_sum",
                             .min_inputs = 2,
                             .max_inputs = 2,
                             .infer = infer_outer_sum,
                             .eval = eval_outer_sum};

static thaw_status infer_column_sums(const op_typing *t) {
    *t->out = (tensor_type){THAW_FLOAT32, 1, {type_width(t->in[0])}};
    return expect_rows(t, 0);
}

static thaw_status eval_column_sums(const op_call *c) {
    const tensor *x = c->in[0];
    void *scratch = op_scratch(c, column_sums_scratch_bytes(row_count(x), row_width(x)));
    if (!scratch)
        return THAW_ERROR_MEMORY;
    kernel_column_sums(c->on, c->out->data, x->data, row_count(x), row_width(x), scratch);
    return THAW_OK;
}

const op_def op_column_sums = {.name = "column_sums",
                               .min_inputs = 1,
                               .max_inputs = 1,
                               .infer = infer_column_sums,
                               .eval = eval_column_sums};

static thaw_status infer_activation_gradient(const op_typing *t) {
    TRY(expect_activation(t, 0));
    TRY(expect_dtype(t, 0, THAW_FLOAT32));
    type_copy_shape(t->out, t->in[0]);
    return expect_floats_like(t, 1, t->out);
}

static thaw_status eval_activation_gradient(const op_call *c) {
    kernel_activation_gradient(c->on, (activation)c->attrs[0].i, c->out->data, c->in[0]->data,
                               c->in[1]->data, tensor_count(c->out));
    return THAW_OK;
}

const op_def op_activation_gradient = {.name = "activation_gradient",
                                       .min_inputs = 2,
                                       .max_inputs = 2,
                                       .attrs = {{"activation", ATTR_INT}},
                                       .infer = infer_activation_gradient,
                                       .eval = eval_activation_gradient};

static thaw_status eval_dense(const op_call *c) {
    const tensor *x = c->in[LINEAR_X];
    gemm_job job = {.rows = row_count(x),
                    .a = x->data,
                    .a_stride = row_width(x),
                    .b = {NULL, row_width(x), row_width(c->out), MATRIX_FLOAT32},
                    .bias = optional_floats(c, LINEAR_BIAS),
                    .activation = (activation)c->attrs[LINEAR_ACTIVATION].i,
                    .residual = optional_floats(c, LINEAR_RESIDUAL),
                    .c = c->out->data,
                    .c_stride = row_width(c->out)};
    return multiply(c, job, c->in[LINEAR_WEIGHT]->data, c->attrs[LINEAR_TRANSPOSED].i);
}

/* Whether `x` takes one quick pass to make from what its own gradient keeps anyway. The gradients
 * of ReLU and exp keep their output instead. */
static bool is_cheap_to_remake(const value *x) {
    activation f = op_activation(x->producer->op);
    return value_is(x, &op_layer_norm) ||
           (f != ACTIVATION_NONE && f != ACTIVATION_RELU && f != ACTIVATION_EXP);
}

static value *weight_gradient(builder *b, value *x, value *dy, bool transposed) {
    if (is_cheap_to_remake(x))
        x = build_again(b, x, x->producer->inputs);
    return transposed ? BUILD(b, &op_outer_sum, dy, x) : BUILD(b, &op_outer_sum, x, dy);
}

/* The weight's gradient comes before that of `x`, which can then have the memory that `x` had. */
static void dense_gradient(const op_backward *g) {
    builder *b = g->b;
    value *y = g->node->outputs, *dy = g->out[0];
    value *x = value_input(y, LINEAR_X), *w = value_input(y, LINEAR_WEIGHT);
    bool transposed = g->node->attrs[LINEAR_TRANSPOSED].i;
    activation f = (activation)g->node->attrs[LINEAR_ACTIVATION].i;

    g->in[LINEAR_RESIDUAL] = dy;
    if (f != ACTIVATION_NONE) {
        value *sum =
            BUILD_WITH(b, &op_dense, ATTRS({.i = transposed}), x, w, value_input(y, LINEAR_BIAS));
        dy = build_activation_gradient(b, f, sum, value_input(y, LINEAR_RESIDUAL) ? NULL : y, dy);
    }
    if (g->wanted[LINEAR_BIAS])
        g->in[LINEAR_BIAS] = BUILD(b, &op_column_sums, dy);
    if (g->wanted[LINEAR_WEIGHT])
        g->in[LINEAR_WEIGHT] = weight_gradient(b, x, dy, transposed);
    if (g->wanted[LINEAR_X])
        g->in[LINEAR_X] = BUILD_WITH(b, &op_dense, ATTRS({.i = !transposed}), dy, w);
}

const op_def op_dense = {.name = "dense",
                         .min_inputs = 2,
                         .max_inputs = 4,
                         .attrs = {{"transposed", ATTR_INT}, {"activation", ATTR_INT}},
                         .infer = infer_layer_product,
                         .eval = eval_dense,
                         .gradient = dense_gradient};
