/* The ops that mix a row's tokens. They alone need to know where rows start, so they alone differ
 * between padded and packed tokens. */
#include <math.h>

#include "ops/operands.h"

static thaw_status expect_tokens(const op_typing *t, size_t input, size_t offsets) {
    int rank = t->in[offsets] ? 2 : 3;
    TRY(expect_dtype(t, input, THAW_FLOAT32));
    TRY(expect_rank(t, input, rank, rank));
    if (type_span(t->in[input], 0, rank - 1).factor > INT32_MAX)
        return MISFIT(t, "%s is given too many tokens", t->node->op->name);
    if (!t->in[offsets])
        return THAW_OK;
    TRY(expect_dtype(t, offsets, THAW_INT32));
    TRY(expect_rank(t, offsets, 1, 1));
    return dim_is(t->in[offsets]->dims[0], 0) ? MISFIT(t, "the offsets are empty") : THAW_OK;
}

static thaw_status expect_mask(const op_typing *t, size_t input, const tensor_type *tokens) {
    tensor_type one_each = *tokens;
    one_each.rank--;
    return expect_floats_like(t, input, &one_each);
}

static size_t count_rows(const tensor *tokens, const tensor *offsets) {
    return offsets ? tensor_count(offsets) - 1 : (size_t)tokens->shape.dims[0];
}

static size_t row_start(const tensor *tokens, const tensor *offsets, size_t row) {
    return offsets ? (size_t)int_at(offsets, row) : row * (size_t)tokens->shape.dims[1];
}

/* Checks that the rows cover the tokens in order, and finds the longest. */
static thaw_status measure_rows(size_t *longest, const op_call *c, const tensor *tokens,
                                const tensor *offsets) {
    size_t rows = count_rows(tokens, offsets);
    bool sound =
        row_start(tokens, offsets, 0) == 0 &&
        row_start(tokens, offsets, rows) == shape_span(&tokens->shape, 0, tokens->shape.rank - 1);
    *longest = 0;
    for (size_t row = 0; sound && row < rows; row++) {
        size_t start = row_start(tokens, offsets, row), end = row_start(tokens, offsets, row + 1);
        sound = start <= end;
        *longest = size_max(*longest, end - start);
    }
    return sound ? THAW_OK : MISFIT(c, "the offsets of the rows do not fit the tokens");
}

static thaw_status infer_attention(const op_typing *t) {
    const tensor_type *q = t->in[ATTENTION_Q], *k = t->in[ATTENTION_K];
    bool packed = t->in[QUERY_OFFSETS] != NULL;
    TRY(expect_tokens(t, ATTENTION_Q, QUERY_OFFSETS));
    TRY(expect_tokens(t, ATTENTION_K, KEY_OFFSETS));
    TRY(expect_floats_like(t, ATTENTION_V, k));
    TRY(expect_mask(t, ATTENTION_MASK, k));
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

static thaw_status eval_attention(const op_call *c) {
    const tensor *q = c->in[ATTENTION_Q], *k = c->in[ATTENTION_K], *mask = c->in[ATTENTION_MASK];
    if (tensor_count(q) == 0)
        return THAW_OK;
    size_t width = (size_t)q->shape.dims[q->shape.rank - 1], longest;
    size_t heads = (size_t)c->attrs[ATTENTION_HEADS].i, rows = count_rows(q, c->in[QUERY_OFFSETS]);
    TRY(measure_rows(&longest, c, q, c->in[QUERY_OFFSETS]));
    TRY(measure_rows(&longest, c, k, c->in[KEY_OFFSETS]));
    size_t offsets_bytes = size_round_up(2 * (rows + 1) * sizeof(int32_t), METER_ALIGNMENT);
    int32_t *offsets =
        op_scratch(c, offsets_bytes + attention_scratch_bytes(c->on, longest, width / heads));
    if (!offsets)
        return THAW_ERROR_MEMORY;
    for (size_t row = 0; row <= rows; row++) {
        offsets[row] = (int32_t)row_start(q, c->in[QUERY_OFFSETS], row);
        offsets[rows + 1 + row] = (int32_t)row_start(k, c->in[KEY_OFFSETS], row);
    }
    attention_job job = {.sequences = rows,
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
                         .mask = mask ? mask->data : NULL,
                         .mask_value = (float)c->attrs[ATTENTION_MASK_VALUE].f,
                         .scale = (float)c->attrs[ATTENTION_SCALE].f,
                         .out = c->out->data};
    attention_run(c->on, &job, (char *)offsets + offsets_bytes);
    return THAW_OK;
}

const op_def op_attention = {
    .name = "attention",
    .min_inputs = 3,
    .max_inputs = 6,
    .attrs = {{"heads", ATTR_INT}, {"scale", ATTR_FLOAT}, {"mask_value", ATTR_FLOAT}},
    .infer = infer_attention,
    .eval = eval_attention};

static thaw_status infer_pool(const op_typing *t) {
    const tensor_type *x = t->in[POOL_X], *offsets = t->in[POOL_OFFSETS];
    if ((uint64_t)t->attrs[POOL_MODE].i > POOL_SUM_OVER_ROOT)
        return FAIL(t->err, THAW_ERROR_MODEL, "pool has an unknown mode");
    TRY(expect_tokens(t, POOL_X, POOL_OFFSETS));
    TRY(expect_mask(t, POOL_MASK, x));
    dim rows = offsets ? dim_add(offsets->dims[0], dim_of(-1)) : x->dims[0];
    *t->out = (tensor_type){THAW_FLOAT32, 2, {rows, type_width(x)}};
    return THAW_OK;
}

/* A row with every token masked gives what sentence-transformers does: 0, or -1e9 for a maximum. */
static void pool_row(const op_call *c, float *out, size_t width, size_t start, size_t end) {
    const float *mask = c->in[POOL_MASK] ? c->in[POOL_MASK]->data : NULL;
    int64_t mode = c->attrs[POOL_MODE].i;
    float count = 0;
    for (size_t i = 0; i < width; i++)
        out[i] = mode == POOL_MAX ? -1e9f : 0;
    for (size_t token = start; token < end; token++) {
        const float *x = (const float *)c->in[POOL_X]->data + token * width;
        float share = mask ? mask[token] : 1;
        for (size_t i = 0; share != 0 && i < width; i++)
            out[i] = mode != POOL_MAX ? out[i] + share * x[i] : x[i] <= out[i] ? out[i] : x[i];
        count += share;
    }
    count = fmaxf(count, 1e-9f);
    for (size_t i = 0; mode != POOL_MAX && i < width; i++)
        out[i] /= mode == POOL_MEAN ? count : sqrtf(count);
}

static thaw_status eval_pool(const op_call *c) {
    const tensor *x = c->in[POOL_X], *offsets = c->in[POOL_OFFSETS];
    size_t width = (size_t)c->out->shape.dims[1], longest;
    if (width == 0)
        return THAW_OK;
    TRY(measure_rows(&longest, c, x, offsets));
    for (size_t row = 0; row < count_rows(x, offsets); row++)
        pool_row(c, (float *)c->out->data + row * width, width, row_start(x, offsets, row),
                 row_start(x, offsets, row + 1));
    return THAW_OK;
}

const op_def op_pool = {.name = "pool",
                        .min_inputs = 1,
                        .max_inputs = 3,
                        .attrs = {{"mode", ATTR_INT}},
                        .infer = infer_pool,
                        .eval = eval_pool};
