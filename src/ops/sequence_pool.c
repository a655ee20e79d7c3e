/* One vector from a row's tokens, as a sentence embedding is made. */
#include <math.h>
#include <string.h>

#include "base/pool.h"
#include "graph/builder.h"
#include "ops/rows.h"
#include "ops/sequence.h"

static thaw_status infer_pool(const op_typing *t) {
    const tensor_type *x = t->in[POOL_X], *offsets = t->in[POOL_OFFSETS];
    if ((uint64_t)t->attrs[POOL_MODE].i > POOL_SUM_OVER_ROOT)
        return FAIL(t->err, THAW_ERROR_MODEL, "pool has an unknown mode");
    TRY(expect_tokens(t, POOL_X, POOL_OFFSETS));
    TRY(expect_token_mask(t, POOL_MASK, x));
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
    TRY(sequence_measure(&longest, c, x, offsets));
    for (size_t row = 0; row < sequence_count(x, offsets); row++)
        pool_row(c, (float *)c->out->data + row * width, width, sequence_start(x, offsets, row),
                 sequence_start(x, offsets, row + 1));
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
    size_t start = sequence_start(x, offsets, row), end = sequence_start(x, offsets, row + 1);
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
    TRY(sequence_measure(&longest, c, x, offsets));
    pool_run(c->on.threads, sequence_count(x, offsets), pool_gradient_task, (void *)c);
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
