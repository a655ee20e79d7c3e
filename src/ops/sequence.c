/* The ops that mix a row's tokens. They alone need to know where rows start, so they alone differ
 * between padded and packed tokens. */
#include <math.h>
#include <string.h>

#include "base/pool.h"
#include "graph/builder.h"
#include "ops/drop.h"
#include "ops/operands.h"
#include "ops/rows.h"
#include "ops/training.h"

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

static void refuse_varying_mask(const op_backward *g, size_t input) {
    if (g->wanted[input])
        builder_fail(g->b, THAW_ERROR_UNSUPPORTED,
                     "its mask has no gradient, so every weight before the mask must be frozen");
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

/* A job, and the scratch memory for its kernel. */
typedef struct prepared_attention {
    attention_job job;
    void *scratch;
} prepared_attention;

static thaw_status prepare_attention(prepared_attention *out, const op_call *c,
                                     size_t (*scratch_bytes)(compute, size_t, size_t)) {
    const tensor *q = c->in[ATTENTION_Q], *k = c->in[ATTENTION_K];
    size_t width = row_width(q), longest;
    size_t heads = (size_t)c->attrs[ATTENTION_HEADS].i, rows = count_rows(q, c->in[QUERY_OFFSETS]);
    TRY(measure_rows(&longest, c, q, c->in[QUERY_OFFSETS]));
    TRY(measure_rows(&longest, c, k, c->in[KEY_OFFSETS]));
    size_t offsets_bytes = scratch_part(2 * (rows + 1) * sizeof(int32_t));
    int32_t *offsets =
        op_scratch(c, size_add(offsets_bytes, scratch_bytes(c->on, longest, width / heads)));
    if (!offsets)
        return THAW_ERROR_MEMORY;
    for (size_t row = 0; row <= rows; row++) {
        offsets[row] = (int32_t)row_start(q, c->in[QUERY_OFFSETS], row);
        offsets[rows + 1 + row] = (int32_t)row_start(k, c->in[KEY_OFFSETS], row);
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

/* What a row's sum is divided by, in the modes that sum. */
static float pool_divisor(const op_call *c, size_t start, size_t end) {
    const float *mask = optional_floats(c, POOL_MASK);
    float count = 0;
    for (size_t token = start; token < end; token++)
        count += mask ? mask[token] : 1;
    count = fmaxf(count, 1e-9f);
    return c->attrs[POOL_MODE].i == POOL_MEAN ? count : sqrtf(count);
}

/* A row with every token masked gives what sentence-transformers does: 0, or this maximum. */
#define POOL_FLOOR (-1e9f)

static void pool_row(const op_call *c, float *out, size_t width, size_t start, size_t end) {
    const float *mask = optional_floats(c, POOL_MASK);
    int64_t mode = c->attrs[POOL_MODE].i;
    for (size_t i = 0; i < width; i++)
        out[i] = mode == POOL_MAX ? POOL_FLOOR : 0;
    for (size_t token = start; token < end; token++) {
        const float *x = (const float *)c->in[POOL_X]->data + token * width;
        float share = mask ? mask[token] : 1;
        for (size_t i = 0; share != 0 && i < width; i++)
            out[i] = mode != POOL_MAX ? out[i] + share * x[i] : x[i] <= out[i] ? out[i] : x[i];
    }
    float divisor = pool_divisor(c, start, end);
    for (size_t i = 0; mode != POOL_MAX && i < width; i++)
        out[i] /= divisor;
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

enum { POOL_DY = POOL_OFFSETS + 1 };

static thaw_status infer_pool_gradient(const op_typing *t) {
    TRY(infer_pool(t));
    TRY(expect_floats_like(t, POOL_DY, t->out));
    type_copy_shape(t->out, t->in[POOL_X]);
    return THAW_OK;
}

static void share_among_tokens(const op_call *c, const float *dy, size_t start, size_t end) {
    const float *mask = optional_floats(c, POOL_MASK);
    size_t width = row_width(c->out);
    float divisor = pool_divisor(c, start, end);
    for (size_t token = start; token < end; token++) {
        float *dx = (float *)c->out->data + token * width;
        float share = (mask ? mask[token] : 1) / divisor;
        for (size_t i = 0; i < width; i++)
            dx[i] = share * dy[i];
    }
}

/* Of equal maxima the first takes it all, as in PyTorch. */
static void give_to_largest(const op_call *c, const float *dy, size_t start, size_t end) {
    const float *x = c->in[POOL_X]->data, *mask = optional_floats(c, POOL_MASK);
    float *dx = c->out->data;
    size_t width = row_width(c->out);
    memset(dx + start * width, 0, (end - start) * width * sizeof *dx);
    for (size_t i = 0; i < width; i++) {
        float most = POOL_FLOOR;
        size_t best = end;
        for (size_t token = start; token < end; token++) {
            if ((!mask || mask[token] != 0) && x[token * width + i] > most) {
                most = x[token * width + i];
                best = token;
            }
        }
        if (best < end)
            dx[best * width + i] = dy[i];
    }
}

static void pool_gradient_task(void *context, size_t row, int seat) {
    (void)seat;
    const op_call *c = context;
    const tensor *x = c->in[POOL_X], *offsets = c->in[POOL_OFFSETS];
    const float *dy = (const float *)c->in[POOL_DY]->data + row * row_width(x);
    size_t start = row_start(x, offsets, row), end = row_start(x, offsets, row + 1);
    if (c->attrs[POOL_MODE].i == POOL_MAX)
        give_to_largest(c, dy, start, end);
    else
        share_among_tokens(c, dy, start, end);
}

static thaw_status eval_pool_gradient(const op_call *c) {
    const tensor *x = c->in[POOL_X], *offsets = c->in[POOL_OFFSETS];
    size_t longest;
    if (tensor_count(x) == 0)
        return THAW_OK;
    TRY(measure_rows(&longest, c, x, offsets));
    pool_run(c->on.threads, count_rows(x, offsets), pool_gradient_task, (void *)c);
    return THAW_OK;
}

/* x, [mask], [offsets], dy; mode. */
static const op_def op_pool_gradient = {.name = "pool_gradient",
                                        .min_inputs = 1,
                                        .max_inputs = 4,
                                        .attrs = {{"mode", ATTR_INT}},
                                        .infer = infer_pool_gradient,
                                        .eval = eval_pool_gradient};

static void pool_gradient(const op_backward *g) {
    const value *y = g->node->outputs;
    refuse_varying_mask(g, POOL_MASK);
    g->in[POOL_X] = BUILD_WITH(g->b, &op_pool_gradient, g->node->attrs, value_input(y, POOL_X),
                               value_input(y, POOL_MASK), value_input(y, POOL_OFFSETS), g->out[0]);
}

const op_def op_pool = {.name = "pool",
                        .min_inputs = 1,
                        .max_inputs = 3,
                        .attrs = {{"mode", ATTR_INT}},
                        .infer = infer_pool,
                        .eval = eval_pool,
                        .gradient = pool_gradient};
