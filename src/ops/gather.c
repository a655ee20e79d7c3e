/* Ops that go by indices. */
#include <string.h>

#include "graph/narrowing.h"
#include "ops/gradients.h"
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

/* The source is `blocks` runs of `size` rows, and the result as many runs of `picks` rows. */
typedef struct {
    const tensor *indices;
    size_t blocks, blocks_per_batch, size, picks, width;
} gathering;

static gathering gathering_of(const op_call *c, const shape *source) {
    const shape *indices = &c->in[1]->shape;
    int axis = axis_at(c->in[2], 0, source->rank), batch = batch_axes(c->attrs, indices->rank);
    return (gathering){.indices = c->in[1],
                       .blocks = shape_span(source, 0, axis),
                       .blocks_per_batch = shape_span(source, batch, axis),
                       .size = (size_t)source->dims[axis],
                       .picks = shape_span(indices, batch, indices->rank),
                       .width = shape_span(source, axis + 1, source->rank)};
}

static int64_t index_for_row(const gathering *g, size_t row) {
    return int_at(g->indices, row / g->picks / g->blocks_per_batch * g->picks + row % g->picks);
}

static thaw_status eval_gather(const op_call *c) {
    gathering g = gathering_of(c, &c->in[0]->shape);
    size_t bytes = g.width * dtype_size(c->out->dtype);
    for (size_t row = 0; bytes > 0 && row < g.blocks * g.picks; row++) {
        int64_t index = index_for_row(&g, row);
        if ((uint64_t)index >= g.size)
            return refuse_index(c, "index", index, g.size);
        memcpy((char *)c->out->data + row * bytes,
               (const char *)c->in[0]->data + (row / g.picks * g.size + (size_t)index) * bytes,
               bytes);
    }
    return THAW_OK;
}

enum { UNGATHER_SIZES = 3 };

static thaw_status infer_ungather(const op_typing *t) {
    TRY(infer_from_sizes(t, UNGATHER_SIZES));
    if (t->out->rank == RANK_UNKNOWN)
        return THAW_OK;
    tensor_type picked = {.rank = RANK_UNKNOWN};
    const tensor_type *in[OP_PADDED_INPUTS] = {t->out, t->in[1], t->in[2]};
    TRY(infer_gather(&(op_typing){t->node, t->attrs, in, &picked, t->err}));
    return expect_shape(t, 0, &picked);
}

/* One thread adds the rows, in their order, so a row that is picked often has one sum. */
static thaw_status eval_ungather(const op_call *c) {
    gathering g = gathering_of(c, &c->out->shape);
    clear_output(c);
    for (size_t row = 0; g.width > 0 && row < g.blocks * g.picks; row++) {
        size_t index = (size_t)index_for_row(&g, row);
        if (index < g.size)
            accumulate((float *)c->out->data + (row / g.picks * g.size + index) * g.width,
                       (const float *)c->in[0]->data + row * g.width, g.width);
    }
    return THAW_OK;
}

/* rows, indices, axis, sizes; batch_dims. Adds each row to where a gather would take it from. */
static const op_def op_ungather = {.name = "ungather",
                                   .min_inputs = 4,
                                   .max_inputs = 4,
                                   .attrs = {{"batch_dims", ATTR_INT}},
                                   .infer = infer_ungather,
                                   .eval = eval_ungather};

value *build_rows_gradient(builder *b, value *dy, value *indices, value *table) {
    return BUILD(b, &op_ungather, dy, indices, build_int(b, 0), build_shape_of(b, table));
}

static void gather_gradient(const op_backward *g) {
    value *const *in = g->node->inputs;
    g->in[0] = BUILD_WITH(g->b, &op_ungather, g->node->attrs, g->out[0], in[1], in[2],
                          build_shape_of(g->b, in[0]));
}

const op_def op_gather = {.name = "gather",
                          .min_inputs = 3,
                          .max_inputs = 3,
                          .attrs = {{"batch_dims", ATTR_INT}},
                          .flags = OP_MOVES_FIRST,
                          .infer = infer_gather,
                          .eval = eval_gather,
                          .gradient = gather_gradient};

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

static thaw_status read_row(float *out, const weight_table *table, size_t row, size_t width,
                            thaw_error *err) {
    TRY(weight_read(&table->rows, row * width, width, THAW_FLOAT32, out, err));
    return table->rounding ? weight_round_row(out, width, table->rounding, &table->rows, err)
                           : THAW_OK;
}

static thaw_status eval_embedding(const op_call *c) {
    const weight_table *table = c->in[0]->data;
    size_t rows = (size_t)c->in[0]->shape.dims[0], width = (size_t)c->in[0]->shape.dims[1];
    size_t last_seen[1024] = {0}; /* Half of a text's tokens repeat, and a read is a system call. */
    for (size_t i = 0, count = tensor_count(c->in[1]); i < count; i++) {
        float *out = (float *)c->out->data + i * width;
        int64_t id = int_at(c->in[1], i);
        size_t twin = last_seen[(uint64_t)id % COUNT_OF(last_seen)];
        last_seen[(uint64_t)id % COUNT_OF(last_seen)] = i;
        if (twin < i && int_at(c->in[1], twin) == id)
            memcpy(out, (float *)c->out->data + twin * width, width * sizeof *out);
        else if ((uint64_t)id < rows)
            TRY(read_row(out, table, (size_t)id, width, c->err));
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

static void embedding_gradient(const op_backward *g) {
    g->in[0] = build_rows_gradient(g->b, g->out[0], g->node->inputs[1], g->node->inputs[0]);
}

const op_def op_embedding = {.name = "embedding",
                             .min_inputs = 2,
                             .max_inputs = 2,
                             .attrs = {{"zero_outside", ATTR_INT}},
                             .infer = infer_embedding,
                             .eval = eval_embedding,
                             .form_of = embedding_form,
                             .gradient = embedding_gradient};
