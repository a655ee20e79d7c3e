/* The element-wise ops that take elements of any type. */
#include <string.h>

#include "ops/gradients.h"
#include "ops/operands.h"
#include "ops/walk.h"

static thaw_status infer_cast(const op_typing *t) {
    thaw_dtype from = t->in[0]->dtype, to = t->attrs[0].type->dtype;
    if (!dtype_is_numeric(to))
        return refuse_dtype(t, to);
    if (!dtype_is_numeric(from) && from != THAW_DTYPE_UNKNOWN)
        return refuse_dtype(t, from);
    t->out->dtype = to;
    type_copy_shape(t->out, t->in[0]);
    return THAW_OK;
}

static thaw_status eval_cast(const op_call *c) {
    const tensor *x = c->in[0];
    dtype_convert(c->out->data, c->out->dtype, x->data, x->dtype, tensor_count(x));
    return THAW_OK;
}

static void carry_cast(const op_typing *t, dim *out, size_t count) {
    for (size_t i = 0; i < count; i++)
        out[i] = type_element(t->in[0], i);
}

const op_def op_cast = {.name = "cast",
                        .min_inputs = 1,
                        .max_inputs = 1,
                        .attrs = {{"type", ATTR_TYPE}},
                        .flags = OP_ELEMENTWISE | OP_TAKES_UNRANKED,
                        .infer = infer_cast,
                        .eval = eval_cast,
                        .carry_sizes = carry_cast,
                        .gradient = gradient_of_view};

static thaw_status infer_select(const op_typing *t) {
    TRY(expect_dtype(t, 0, THAW_BOOL));
    TRY(expect_dtype(t, 2, t->in[1]->dtype));
    t->out->dtype = t->in[1]->dtype;
    type_copy_shape(t->out, t->in[0]);
    TRY(broadcast_into(t, t->out, t->in[1]));
    return broadcast_into(t, t->out, t->in[2]);
}

/* Inlined with a constant size, the memcpy is one move. */
static inline void select_run(const op_call *c, const walk *w, size_t size) {
    const uint8_t *condition = c->in[0]->data;
    for (size_t i = 0; i < w->length; i++) {
        size_t side = condition[w->offsets[0] + (ptrdiff_t)i * w->steps[0]] ? 1 : 2;
        size_t at = (size_t)(w->offsets[side] + (ptrdiff_t)i * w->steps[side]);
        memcpy((char *)c->out->data + (w->position + i) * size,
               (const char *)c->in[side]->data + at * size, size);
    }
}

static void select_part(const void *context, walk *w) {
    const op_call *c = context;
    while (walk_next(w)) {
        if (c->out->dtype == THAW_FLOAT32)
            select_run(c, w, sizeof(float));
        else
            select_run(c, w, dtype_size(c->out->dtype));
    }
}

static thaw_status eval_select(const op_call *c) {
    const shape *shapes[] = {&c->in[0]->shape, &c->in[1]->shape, &c->in[2]->shape};
    walk w = walk_broadcast(&c->out->shape, shapes, 3);
    walk_in_parts(&w, c->on.threads, select_part, c);
    return THAW_OK;
}

static void select_gradient(const op_backward *g) {
    builder *b = g->b;
    value *const *in = g->node->inputs, *d = g->out[0], *zero = build_scalar(b, THAW_FLOAT32, 0);
    if (g->wanted[1])
        g->in[1] = build_unbroadcast(b, BUILD(b, &op_select, in[0], d, zero), in[1]);
    if (g->wanted[2])
        g->in[2] = build_unbroadcast(b, BUILD(b, &op_select, in[0], zero, d), in[2]);
}

const op_def op_select = {.name = "select",
                          .min_inputs = 3,
                          .max_inputs = 3,
                          .flags = OP_ELEMENTWISE | OP_TAKES_UNRANKED,
                          .infer = infer_select,
                          .eval = eval_select,
                          .gradient = select_gradient};
