/* Matrix products: of any two tensors, and of rows with a weight that is packed once. */
#include "ops/gradients.h"
#include "ops/operands.h"
#include "ops/rows.h"
#include "ops/walk.h"

/* The size of a matrix's rows (`side` 0) or columns (1), after any transposing. */
static dim side_of(const tensor_type *t, int side, bool transposed) {
    return t->dims[t->rank - 2 + (side != transposed)];
}

static thaw_status refuse_product(const op_typing *t) {
    return MISFIT(t, "the shapes %s and %s cannot be multiplied", type_text(t->in[0]).text,
                  type_text(t->in[1]).text);
}

static thaw_status infer_matmul(const op_typing *t) {
    const tensor_type *a = t->in[0], *b = t->in[1];
    bool flip_a = t->attrs[MATMUL_TRANSPOSE_A].i, flip_b = t->attrs[MATMUL_TRANSPOSE_B].i;
    if (!dtype_is_float(a->dtype) && !dtype_is_integer(a->dtype))
        return refuse_dtype(t, a->dtype);
    TRY(expect_dtype(t, 1, a->dtype));
    if (a->rank < 2 || b->rank < 2 || dim_differs(side_of(a, 1, flip_a), side_of(b, 0, flip_b)))
        return refuse_product(t);
    tensor_type batch_of_b = *b;
    batch_of_b.rank -= 2;
    type_copy_shape(t->out, a);
    t->out->rank -= 2;
    TRY(broadcast_into(t, t->out, &batch_of_b));
    TRY(append_axis(t, t->out, side_of(a, 0, flip_a)));
    return append_axis(t, t->out, side_of(b, 1, flip_b));
}

/* One product of a batch. The places count elements. */
typedef struct {
    size_t rows, depth, columns;
    bool flip_a, flip_b;
    size_t a, b, out;
} product;

static thaw_status multiply_floats(const op_call *c, const product *p) {
    gemm_job job = {.rows = p->rows,
                    .a = (const float *)c->in[0]->data + p->a,
                    .a_stride = p->flip_a ? p->rows : p->depth,
                    .a_transposed = p->flip_a,
                    .b = {.depth = p->depth, .columns = p->columns},
                    .c = (float *)c->out->data + p->out,
                    .c_stride = p->columns};
    size_t b_bytes = scratch_part(gemm_packed_bytes(c->on.kernels, &job.b));
    char *scratch = op_scratch(c, b_bytes + gemm_scratch_bytes(c->on, &job));
    if (!scratch)
        return THAW_ERROR_MEMORY;
    job.b.data = scratch;
    gemm_pack(c->on, &job.b, (const float *)c->in[1]->data + p->b,
              p->flip_b ? p->depth : p->columns, p->flip_b);
    gemm_run(c->on, &job, scratch + b_bytes);
    return THAW_OK;
}

/* One output element of any type but float32. Models hardly use them, so this is plain. */
static void multiply_slowly(const op_call *c, const product *p, size_t row, size_t column) {
    thaw_dtype dtype = c->out->dtype;
    double real = 0;
    uint64_t whole = 0;
    for (size_t k = 0; k < p->depth; k++) {
        size_t a = p->a + (p->flip_a ? k * p->rows + row : row * p->depth + k);
        size_t b = p->b + (p->flip_b ? column * p->depth + k : k * p->columns + column);
        if (dtype_is_float(dtype))
            real += dtype_read_double(c->in[0]->data, dtype, a) *
                    dtype_read_double(c->in[1]->data, dtype, b);
        else
            whole += (uint64_t)int_at(c->in[0], a) * (uint64_t)int_at(c->in[1], b);
    }
    char *out = (char *)c->out->data + (p->out + row * p->columns + column) * dtype_size(dtype);
    if (dtype_is_float(dtype))
        dtype_convert(out, dtype, &real, THAW_FLOAT64, 1);
    else
        dtype_convert(out, dtype, &whole, THAW_UINT64, 1);
}

static thaw_status multiply(const op_call *c, const product *p) {
    if (c->out->dtype == THAW_FLOAT32)
        return multiply_floats(c, p);
    for (size_t i = 0; i < p->rows * p->columns; i++)
        multiply_slowly(c, p, i / p->columns, i % p->columns);
    return THAW_OK;
}

static thaw_status eval_matmul(const op_call *c) {
    if (tensor_count(c->out) == 0)
        return THAW_OK;
    shape a = c->in[0]->shape, b = c->in[1]->shape, out = c->out->shape;
    a.rank -= 2, b.rank -= 2, out.rank -= 2;
    product p = {.flip_a = c->attrs[MATMUL_TRANSPOSE_A].i,
                 .flip_b = c->attrs[MATMUL_TRANSPOSE_B].i,
                 .rows = (size_t)out.dims[out.rank],
                 .columns = (size_t)out.dims[out.rank + 1]};
    p.depth = (size_t)a.dims[a.rank + !p.flip_a];
    for (walk w = walk_broadcast(&out, (const shape *[]){&a, &b}, 2); walk_next(&w);) {
        for (size_t i = 0; i < w.length; i++) {
            p.a = (size_t)(w.offsets[0] + (ptrdiff_t)i * w.steps[0]) * p.rows * p.depth;
            p.b = (size_t)(w.offsets[1] + (ptrdiff_t)i * w.steps[1]) * p.depth * p.columns;
            p.out = (w.position + i) * p.rows * p.columns;
            TRY(multiply(c, &p));
        }
    }
    return THAW_OK;
}

static value *build_product(builder *b, value *left, bool flip_left, value *right,
                            bool flip_right) {
    return BUILD_WITH(b, &op_matmul, ATTRS({.i = flip_left}, {.i = flip_right}), left, right);
}

/* All the vectors along the last axis of `x`, as one matrix. */
static value *as_rows(builder *b, value *x) {
    int last = x->type.rank - 1;
    if (last == 1)
        return x;
    value *sizes = build_shape_of(b, x), *axis = build_int(b, 0);
    value *leading = BUILD(b, &op_slice, sizes, BUILD_INTS(b, 0), BUILD_INTS(b, last));
    value *rows = BUILD_WITH(b, &op_reduce_prod, ATTRS({.i = true}), leading, axis);
    value *width = BUILD(b, &op_gather, sizes, BUILD_INTS(b, last), axis);
    return BUILD(b, &op_reshape, x, BUILD(b, &op_concat, rows, width, axis));
}

/* Where one matrix serves a whole batch, its gradient is one product and not a sum of many. */
static void shared_matrix_gradient(const op_backward *g, value *d, bool transposed) {
    builder *b = g->b;
    value *x = g->node->inputs[0], *matrix = g->node->inputs[1];
    value *rows = as_rows(b, x), *d_rows = build_reshape_as(b, d, as_rows(b, g->node->outputs));
    if (g->wanted[1])
        g->in[1] = transposed ? build_product(b, d_rows, true, rows, false)
                              : build_product(b, rows, true, d_rows, false);
    if (g->wanted[0])
        g->in[0] = build_reshape_as(b, build_product(b, d_rows, false, matrix, !transposed), x);
}

static void matmul_gradient(const op_backward *g) {
    builder *b = g->b;
    value *left = g->node->inputs[0], *right = g->node->inputs[1], *d = g->out[0];
    bool flip_left = g->node->attrs[MATMUL_TRANSPOSE_A].i;
    bool flip_right = g->node->attrs[MATMUL_TRANSPOSE_B].i;
    if (right->type.rank == 2 && left->type.rank != RANK_UNKNOWN && !flip_left) {
        shared_matrix_gradient(g, d, flip_right);
        return;
    }
    if (g->wanted[1])
        g->in[1] = build_unbroadcast(b,
                                     flip_right ? build_product(b, d, true, left, flip_left)
                                                : build_product(b, left, !flip_left, d, false),
                                     right);
    if (g->wanted[0])
        g->in[0] = build_unbroadcast(b,
                                     flip_left ? build_product(b, right, flip_right, d, true)
                                               : build_product(b, d, false, right, !flip_right),
                                     left);
}

const op_def op_matmul = {.name = "matmul",
                          .min_inputs = 2,
                          .max_inputs = 2,
                          .attrs = {{"transpose_a", ATTR_INT}, {"transpose_b", ATTR_INT}},
                          .infer = infer_matmul,
                          .eval = eval_matmul,
                          .gradient = matmul_gradient};

thaw_status expect_activation(const op_typing *t, size_t attribute) {
    if ((uint64_t)t->attrs[attribute].i < ACTIVATION_COUNT)
        return THAW_OK;
    return FAIL(t->err, THAW_ERROR_MODEL, "%s has an unknown activation", t->node->op->name);
}

thaw_status infer_layer_product(const op_typing *t) {
    const tensor_type *x = t->in[LINEAR_X], *w = t->in[LINEAR_WEIGHT];
    bool transposed = t->attrs[LINEAR_TRANSPOSED].i;
    TRY(expect_activation(t, LINEAR_ACTIVATION));
    TRY(expect_dtype(t, LINEAR_X, THAW_FLOAT32));
    TRY(expect_dtype(t, LINEAR_WEIGHT, THAW_FLOAT32));
    if (x->rank < 1 || w->rank != 2 || dim_differs(type_width(x), side_of(w, 0, transposed)))
        return refuse_product(t);
    dim columns = side_of(w, 1, transposed);
    type_copy_shape(t->out, x);
    t->out->dims[x->rank - 1] = columns;
    TRY(expect_floats_like(t, LINEAR_BIAS, &(tensor_type){.rank = 1, .dims = {columns}}));
    return expect_floats_like(t, LINEAR_RESIDUAL, t->out);
}

static thaw_status infer_linear(const op_typing *t) {
    if (!value_is(t->node->inputs[LINEAR_WEIGHT], &op_constant))
        return FAIL(t->err, THAW_ERROR_MODEL, "linear needs a constant");
    return infer_layer_product(t);
}

static thaw_status eval_linear(const op_call *c) {
    const tensor *x = c->in[LINEAR_X], *bias = c->in[LINEAR_BIAS];
    const tensor *residual = c->in[LINEAR_RESIDUAL];
    int last = x->shape.rank - 1;
    size_t depth = (size_t)x->shape.dims[last], columns = (size_t)c->out->shape.dims[last];
    gemm_job job = {.rows = shape_span(&x->shape, 0, last),
                    .a = x->data,
                    .a_stride = depth,
                    .b = *(const packed_matrix *)c->in[LINEAR_WEIGHT]->data,
                    .bias = bias ? bias->data : NULL,
                    .activation = (activation)c->attrs[LINEAR_ACTIVATION].i,
                    .residual = residual ? residual->data : NULL,
                    .c = c->out->data,
                    .c_stride = columns};
    void *scratch = op_scratch(c, gemm_scratch_bytes(c->on, &job));
    if (!scratch)
        return THAW_ERROR_MEMORY;
    gemm_run(c->on, &job, scratch);
    return THAW_OK;
}

static weight_form linear_form(const node *n, size_t input) {
    if (input != LINEAR_WEIGHT)
        return FORM_PLAIN;
    return n->attrs[LINEAR_TRANSPOSED].i ? FORM_LAYER_TRANSPOSED : FORM_LAYER;
}

static void linear_gradient(const op_backward *g) {
    builder *b = g->b;
    value *y = g->node->outputs, *x = value_input(y, LINEAR_X), *bias = value_input(y, LINEAR_BIAS);
    bool transposed = g->node->attrs[LINEAR_TRANSPOSED].i;
    if (x->type.rank == RANK_UNKNOWN) {
        builder_fail(b, THAW_ERROR_UNSUPPORTED, "the rank of its input must be known");
        return;
    }
    value *sum = build_linear(b, x, value_input(y, LINEAR_WEIGHT), bias, transposed);
    value *d = build_activation_gradient(b, (activation)g->node->attrs[LINEAR_ACTIVATION].i, sum,
                                         value_input(y, LINEAR_RESIDUAL) ? NULL : y, g->out[0]);
    g->in[LINEAR_RESIDUAL] = g->out[0];
    if (g->wanted[LINEAR_BIAS])
        g->in[LINEAR_BIAS] = build_unbroadcast(b, d, bias);
    shared_matrix_gradient(g, d, transposed);
}

const op_def op_linear = {.name = "linear",
                          .min_inputs = 2,
                          .max_inputs = 4,
                          .attrs = {{"transposed", ATTR_INT}, {"activation", ATTR_INT}},
                          .infer = infer_linear,
                          .eval = eval_linear,
                          .form_of = linear_form,
                          .gradient = linear_gradient};
