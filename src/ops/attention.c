/* Attention of many heads, with and without dropout. */
#include <string.h>

#include "graph/builder.h"
#include "ops/drop.h"
#include "ops/rows.h"
#include "ops/sequence.h"
#include "ops/training.h"

static thaw_status infer_attention(const op_typing *t) {
    const tensor_type *q = t->in[ATTENTION_Q], *k = t->in[ATTENTION_K];
    bool packed = t->in[QUERY_OFFSETS] != NULL;
    TRY(expect_tokens(t, ATTENTION_Q, QUERY_OFFSETS));
    TRY(expect_tokens(t, ATTENTION_K, KEY_OFFSETS));
    TRY(expect_floats_like(t, ATTENTION_V, k));
    TRY(expect_token_mask(t, ATTENTION_MASK, k));
    int64_t heads = t->attrs[ATTENTION_HEADS].i;
    dim width = type_width(q);
    if (q->rank != k->rank || dim_differs(width, type_width(k)) || heads < 1 ||
        (dim_is_number(width) && width.factor % heads != 0) ||
        dim_differs(t->in[packed ? QUERY_OFFSETS : ATTENTION_Q]->dims[0],
                    t->in[packed ? KEY_OFFSETS : ATTENTION_K]->dims[0]))
        return MISFIT(t, "queries %s and keys %s do not fit attention with %" PRId64 " heads",
                      type_text(q).text, type_text(k).text, heads);
    type_copy_shape(t->out, q);
    return THAW_OK;
}

/* A job, and the scratch memory for its kernel. */
typedef struct prepared_attention {
    attention_job job;
    void *scratch;
} prepared_attention;

static thaw_status prepare_attention(prepared_attention *out, const op_call *c,
                                     size_t (*scratch_bytes)(compute, size_t, size_t)) {
    const tensor *q = c->in[ATTENTION_Q], *k = c->in[ATTENTION_K];
    size_t width = row_width(q), longest;
    size_t heads = (size_t)c->attrs[ATTENTION_HEADS].i,
           rows = sequence_count(q, c->in[QUERY_OFFSETS]);
    TRY(sequence_measure(&longest, c, q, c->in[QUERY_OFFSETS]));
    TRY(sequence_measure(&longest, c, k, c->in[KEY_OFFSETS]));
    size_t offsets_bytes = scratch_part(2 * (rows + 1) * sizeof(int32_t));
    int32_t *offsets =
        op_scratch(c, size_add(offsets_bytes, scratch_bytes(c->on, longest, width / heads)));
    if (!offsets)
        return THAW_ERROR_MEMORY;
    for (size_t row = 0; row <= rows; row++) {
        offsets[row] = (int32_t)sequence_start(q, c->in[QUERY_OFFSETS], row);
        offsets[rows + 1 + row] = (int32_t)sequence_start(k, c->in[KEY_OFFSETS], row);
    }
    out->scratch = (char *)offsets + offsets_bytes;
    out->job = (attention_job){.sequences = rows,
                               .heads = heads,
                               .head_size = width / heads,
                               .query_offsets = offsets,
                               .key_offsets = offsets + rows + 1,
                               .q = q->data,
                               .k = k->data,
                               .v = c->in[ATTENTION_V]->data,
                               .q_stride = width,
                               .k_stride = width,
                               .v_stride = width,
                               .mask = optional_floats(c, ATTENTION_MASK),
                               .mask_value = (float)c->attrs[ATTENTION_MASK_VALUE].f,
                               .scale = (float)c->attrs[ATTENTION_SCALE].f,
                               .out = c->out->data};
    return THAW_OK;
}

static thaw_status eval_attention(const op_call *c) {
    if (tensor_count(c->out) == 0)
        return THAW_OK;
    prepared_attention a;
    TRY(prepare_attention(&a, c, attention_scratch_bytes));
    attention_run(c->on, &a.job, a.scratch);
    return THAW_OK;
}

static thaw_status infer_drop_attention(const op_typing *t) {
    TRY(expect_drop_pattern(t, DROP_ATTENTION_SEED, DROP_ATTENTION_RATE));
    return infer_attention(t);
}

static thaw_status eval_drop_attention(const op_call *c) {
    if (tensor_count(c->out) == 0)
        return THAW_OK;
    prepared_attention a;
    TRY(prepare_attention(&a, c, drop_attention_scratch_bytes));
    drop_pattern pattern = drop_pattern_of(c, DROP_ATTENTION_SEED, DROP_ATTENTION_RATE);
    drop_attention_run(c->on, &a.job, &pattern, a.scratch);
    return THAW_OK;
}

enum { ATTENTION_DY = DROP_ATTENTION_SEED + 1 };

static thaw_status infer_attention_gradient(const op_typing *t) {
    TRY(infer_attention(t));
    type_copy_shape(&t->out[ATTENTION_K], t->in[ATTENTION_K]);
    type_copy_shape(&t->out[ATTENTION_V], t->in[ATTENTION_V]);
    return expect_floats_like(t, ATTENTION_DY, t->out);
}

static thaw_status eval_attention_gradient(const op_call *c) {
    if (tensor_count(&c->out[ATTENTION_Q]) == 0 && tensor_count(&c->out[ATTENTION_K]) == 0)
        return THAW_OK;
    prepared_attention a;
    TRY(prepare_attention(&a, c, drop_attention_scratch_bytes));
    drop_pattern pattern = drop_pattern_of(c, DROP_ATTENTION_SEED, DROP_ATTENTION_RATE);
    attention_gradients gradients = {.dout = c->in[ATTENTION_DY]->data,
                                     .dq = c->out[ATTENTION_Q].data,
                                     .dk = c->out[ATTENTION_K].data,
                                     .dv = c->out[ATTENTION_V].data};
    drop_attention_gradient(c->on, &a.job, &pattern, &gradients, a.scratch);
    return THAW_OK;
}

static int64_t count_attention_gradients(const attr *attrs) {
    (void)attrs;
    return ATTENTION_V + 1;
}

#define ATTENTION_ATTRS                                                                            \
    {"heads", ATTR_INT}, {"scale", ATTR_FLOAT}, {                                                  \
        "mask_value", ATTR_FLOAT                                                                   \
    }
#define DROP_ATTENTION_ATTRS                                                                       \
    ATTENTION_ATTRS, {"rate", ATTR_FLOAT}, {                                                       \
        "stream", ATTR_INT                                                                         \
    }

/* As op_drop_attention, whose seed it may lack, and then dy. Gives the gradients of q, k and v. */
static const op_def op_attention_gradient = {.name = "attention_gradient",
                                             .min_inputs = 3,
                                             .max_inputs = ATTENTION_DY + 1,
                                             .attrs = {DROP_ATTENTION_ATTRS},
                                             .infer = infer_attention_gradient,
                                             .eval = eval_attention_gradient,
                                             .output_count = count_attention_gradients};

static void attention_gradient(const op_backward *g) {
    refuse_varying_mask(g, ATTENTION_MASK);
    attr attrs[OP_MAX_ATTRS] = {{0}};
    memcpy(attrs, g->node->attrs, op_attr_count(g->node->op) * sizeof *attrs);
    value *inputs[] = {[ATTENTION_DY] = g->out[0]};
    memcpy(inputs, g->node->inputs, g->node->input_count * sizeof *inputs);
    value *first = build_op(g->b, &op_attention_gradient, attrs, inputs, COUNT_OF(inputs));
    for (size_t i = ATTENTION_Q; i <= ATTENTION_V; i++)
        g->in[i] = build_output(g->b, first, i);
}

const op_def op_attention = {.name = "attention",
                             .min_inputs = 3,
                             .max_inputs = 6,
                             .attrs = {ATTENTION_ATTRS},
                             .infer = infer_attention,
                             .eval = eval_attention,
                             .gradient = attention_gradient};

const op_def op_drop_attention = {.name = "drop_attention",
                                  .min_inputs = 3,
                                  .max_inputs = 7,
                                  .attrs = {DROP_ATTENTION_ATTRS},
                                  .infer = infer_drop_attention,
                                  .eval = eval_drop_attention,
                                  .gradient = attention_gradient};
