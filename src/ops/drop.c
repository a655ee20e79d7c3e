/* Dropout that keeps no mask. */
#include "ops/drop.h"

#include "graph/builder.h"
#include "ops/operands.h"
#include "ops/rows.h"
#include "ops/training.h"

thaw_status expect_drop_pattern(const op_typing *t, size_t seed_input, size_t rate_attr) {
    double rate = t->attrs[rate_attr].f;
    if (!(rate >= 0 && rate <= 1))
        return FAIL(t->err, THAW_ERROR_MODEL, "a dropout rate must be from 0 to 1, not %g", rate);
    if (!t->in[seed_input])
        return FAIL(t->err, THAW_ERROR_MODEL, "%s lacks its seed", t->node->op->name);
    TRY(expect_dtype(t, seed_input, THAW_INT64));
    return expect_single(t, seed_input);
}

drop_pattern drop_pattern_of(const op_call *c, size_t seed_input, size_t rate_attr) {
    if (!c->in[seed_input])
        return (drop_pattern){0};
    return (drop_pattern){.seed = (uint64_t)int_at(c->in[seed_input], 0),
                          .stream = (uint64_t)c->attrs[rate_attr + 1].i,
                          .rate = (float)c->attrs[rate_attr].f};
}

static thaw_status infer_drop(const op_typing *t) {
    TRY(expect_dtype(t, DROP_X, THAW_FLOAT32));
    TRY(expect_drop_pattern(t, DROP_SEED, DROP_RATE));
    type_copy_shape(t->out, t->in[DROP_X]);
    return expect_floats_like(t, DROP_RESIDUAL, t->out);
}

static thaw_status eval_drop(const op_call *c) {
    drop_pattern pattern = drop_pattern_of(c, DROP_SEED, DROP_RATE);
    kernel_drop(c->on, &pattern, c->out->data, c->in[DROP_X]->data,
                optional_floats(c, DROP_RESIDUAL), tensor_count(c->out));
    return THAW_OK;
}

static void drop_gradient(const op_backward *g) {
    g->in[DROP_RESIDUAL] = g->out[0];
    if (g->wanted[DROP_X])
        g->in[DROP_X] =
            BUILD_WITH(g->b, &op_drop, g->node->attrs, g->out[0], g->node->inputs[DROP_SEED]);
}

const op_def op_drop = {.name = "drop",
                        .min_inputs = 2,
                        .max_inputs = 3,
                        .attrs = {{"rate", ATTR_FLOAT}, {"stream", ATTR_INT}},
                        .infer = infer_drop,
                        .eval = eval_drop,
                        .gradient = drop_gradient};
