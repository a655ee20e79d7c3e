/* Ops that go by indices. */
#include <string.h>

#include "ops/operands.h"

static thaw_status refuse_index(const op_call *c, const char *what, int64_t index, size_t size) {
    return MISFIT(c, "%s %" PRId64 " is out of range: it must be from 0 to %" PRId64, what, index,
                  (int64_t)size - 1);
}

static int batch_axes(const attr *attrs, int index_rank) {
    int64_t given = attrs[GATHER_BATCH_DIMS].i;
    if (given < -index_rank || given > index_rank)
        return -1;
    return (int)(given < 0 ? given + index_rank : given);
}

static thaw_status infer_gather(const op_typing *t) {
    const tensor_type *x = t->in[0], *indices = t->in[1];
    int axis, batch = batch_axes(t->attrs, indices->rank);
    TRY(expect_integers(t, 1));
    TRY(read_axis(&axis, t, 2, x->rank));
    if (axis == AXIS_UNKNOWN)
        return THAW_OK;
    bool fits = batch >= 0 && batch <= axis;
    for (int i = 0; fits && i < batch; i++)
        fits = !dim_differs(x->dims[i], indices->dims[i]);
    if (!fits)
        return MISFIT(t, "the batch axes of the shapes %s and %s do not fit in gather",
                      type_text(x).text, type_text(indices).text);
    t->out->rank = 0;
    TRY(append_axes(t, t->out, x, 0, axis));
    TRY(append_axes(t, t->out, indices, batch, indices->rank));
    return append_axes(t, t->out, x, axis + 1, x->rank);
}

static thaw_status eval_gather(const op_call *c) {
    const tensor *x = c->in[0], *indices = c->in[1];
    int axis = axis_at(c->in[2], 0, x->shape.rank);
    int batch = batch_axes(c->attrs, indices->shape.rank);
    size_t blocks = shape_span(&x->shape, 0, axis), size = (size_t)x->shape.dims[axis];
    size_t blocks_per_batch = shape_span(&x->shape, batch, axis);
    size_t picks = shape_span(&indices->shape, batch, indices->shape.rank);
    size_t row = shape_span(&x->shape, axis + 1, x->shape.rank) * dtype_size(x->dtype);
    for (size_t i = 0; tensor_count(c->out) > 0 && i < blocks * picks; i++) {
        size_t block = i / picks;
        int64_t index = int_at(indices, block / blocks_per_batch * picks + i % picks);
        if ((uint64_t)index >= size)
            return refuse_index(c, "index", index, size);
        memcpy((char *)c->out->data + i * row,
               (const char *)x->data + (block * size + (size_t)index) * row, row);
    }
    return THAW_OK;
}

const op_def op_gather = {.name = "gather",
                          .min_inputs = 3,
                          .max_inputs = 3,
                          .attrs = {{"batch_dims", ATTR_INT}},
                          .flags = OP_MOVES_FIRST,
                          .infer = infer_gather,
                          .eval = eval_gather};

static thaw_status infer_one_hot(const op_typing *t) {
    const tensor_type *indices = t->in[0];
    t->out->dtype = t->in[2]->dtype;
    TRY(expect_integers(t, 0));
    TRY(expect_integers(t, 1));
    TRY(expect_dtype(t, 3, t->out->dtype));
    for (size_t input = 1; input < 4; input++)
        TRY(expect_single(t, input));
    if (indices->rank == RANK_UNKNOWN)
        return THAW_OK;
    int axis;
    TRY(resolve_axis(&axis, t, t->attrs[ONE_HOT_AXIS].i, indices->rank + 1));
    t->out->rank = 0;
    TRY(append_axes(t, t->out, indices, 0, axis));
    TRY(append_axis(t, t->out, type_element(t->in[1], 0)));
    return append_axes(t, t->out, indices, axis, indices->rank);
}

static thaw_status eval_one_hot(const op_call *c) {
    const tensor *indices = c->in[0];
    int64_t given = c->attrs[ONE_HOT_AXIS].i;
    int axis = (int)(given < 0 ? given + c->out->shape.rank : given);
    size_t depth = (size_t)c->out->shape.dims[axis], size = dtype_size(c->out->dtype);
    size_t inner = shape_span(&indices->shape, axis, indices->shape.rank);
    char *out = c->out->data;
    for (size_t i = 0, count = tensor_count(c->out); i < count; i++)
        memcpy(out + i * size, c->in[3]->data, size);
    for (size_t i = 0, count = tensor_count(indices); i < count; i++) {
        size_t index = (size_t)int_at(indices, i);
        if (index < depth)
            memcpy(out + ((i / inner * depth + index) * inner + i % inner) * size, c->in[2]->data,
                   size);
    }
    return THAW_OK;
}

const op_def op_one_hot = {.name = "one_hot",
                           .min_inputs = 4,
                           .max_inputs = 4,
                           .attrs = {{"axis", ATTR_INT}},
                           .flags = OP_TAKES_UNRANKED,
                           .infer = infer_one_hot,
                           .eval = eval_one_hot};

static thaw_status infer_embedding(const op_typing *t) {
    if (!value_is(t->node->inputs[0], &op_constant))
        return FAIL(t->err, THAW_ERROR_MODEL, "the table of an embedding must be a constant");
    TRY(expect_dtype(t, 0, THAW_FLOAT32));
    TRY(expect_rank(t, 0, 2, 2));
    TRY(expect_integers(t, 1));
    type_copy_shape(t->out, t->in[1]);
    return append_axis(t, t->out, t->in[0]->dims[1]);
}

static thaw_status eval_embedding(const op_call *c) {
    const weight *table = c->in[0]->data;
    size_t rows = (size_t)c->in[0]->shape.dims[0], width = (size_t)c->in[0]->shape.dims[1];
    for (size_t i = 0, count = tensor_count(c->in[1]); i < count; i++) {
        float *out = (float *)c->out->data + i * width;
        int64_t id = int_at(c->in[1], i);
        if ((uint64_t)id < rows)
            TRY(weight_read(table, (size_t)id * width, width, THAW_FLOAT32, out, c->err));
        else if (c->attrs[EMBEDDING_ZERO_OUTSIDE].i)
            memset(out, 0, width * sizeof *out);
        else
            return refuse_index(c, "id", id, rows);
    }
    return THAW_OK;
}

static weight_form embedding_form(const node *n, size_t input) {
    (void)n;
    return input == 0 ? FORM_TABLE : FORM_PLAIN;
}

const op_def op_embedding = {.name = "embedding",
                             .min_inputs = 2,
                             .max_inputs = 2,
                             .attrs = {{"zero_outside", ATTR_INT}},
                             .infer = infer_embedding,
                             .eval = eval_embedding,
                             .form_of = embedding_form};
