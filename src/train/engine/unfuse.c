#include "train/engine/unfuse.h"

#include <stdlib.h>

#include "ops/build.h"
#include "ops/training.h"
#include "passes/match.h"
#include "passes/passes.h"

typedef struct {
    bool *learns; /* By value id: whether it depends on a weight that trains. */
    statistic_list *statistics;
    value_list batch_statistics;
} unfusing;

/* The activation stands apart, since its gradient needs its input. */
static value *unfuse_linear(builder *b, const value *v) {
    const op_def *activate = match_fused_activation(v);
    value *residual = value_input(v, LINEAR_RESIDUAL);
    value *y = BUILD_WITH(b, &op_dense, ATTRS(v->producer->attrs[LINEAR_TRANSPOSED]),
                          value_input(v, LINEAR_X), value_input(v, LINEAR_WEIGHT),
                          value_input(v, LINEAR_BIAS), activate ? NULL : residual);
    if (!activate)
        return y;
    y = BUILD(b, activate, y);
    return residual ? BUILD(b, &op_add, y, residual) : y;
}

static value *unfuse_conv(builder *b, value *v) {
    const op_def *activate = match_fused_activation(v);
    const node *n = v->producer;
    if (!activate)
        return v;
    const attr *attrs = ATTRS(n->attrs[WINDOW_SAME], n->attrs[CONV_DEPTHWISE]);
    return BUILD(b, activate, build_op(b, &op_conv, attrs, n->inputs, n->input_count));
}

static value *unfuse_embedding(builder *b, const value *v) {
    value *table = value_input(v, 0), *ids = value_input(v, 1), *zero = build_int(b, 0);
    if (!v->producer->attrs[EMBEDDING_ZERO_OUTSIDE].i)
        return BUILD(b, &op_gather, table, ids, zero);
    ids = build_cast(b, ids, THAW_INT64);
    value *inside = BUILD(b, &op_and, BUILD(b, &op_greater_equal, ids, zero),
                          BUILD(b, &op_less, ids, build_int(b, table->type.dims[0].factor)));
    value *rows = BUILD(b, &op_gather, table, BUILD(b, &op_select, inside, ids, zero), zero);
    return BUILD(b, &op_mul, rows,
                 BUILD(b, &op_expand_dims, build_cast(b, inside, THAW_FLOAT32), build_int(b, -1)));
}

static void note_statistic(unfusing *u, builder *b, const node *n, size_t input, value *of_batch) {
    moving_statistic s = {trainable_of(n->inputs[input]), n->attrs[BATCH_NORM_MOMENTUM].f};
    if (!VEC_PUSH(u->statistics, s))
        builder_fail_memory(b);
    builder_list(b, &u->batch_statistics, of_batch);
}

/* As in Keras, the variance is the batch's own, with no correction for its size. */
static value *normalise_by_batch(unfusing *u, builder *b, const value *v) {
    const node *n = v->producer;
    value *x = n->inputs[BATCH_NORM_X], *first_axis = build_int(b, 0);
    value *gamma = value_input(v, BATCH_NORM_GAMMA), *beta = value_input(v, BATCH_NORM_BETA);
    int64_t channels = type_count(&n->inputs[BATCH_NORM_MEAN]->type).factor;
    value *rows = BUILD(b, &op_reshape, x, BUILD_INTS(b, -1, channels));
    value *mean = BUILD(b, &op_reduce_mean, rows, first_axis);
    value *centred = BUILD(b, &op_sub, rows, mean);
    value *variance = BUILD(b, &op_reduce_mean, BUILD(b, &op_square, centred), first_axis);
    note_statistic(u, b, n, BATCH_NORM_MEAN, mean);
    note_statistic(u, b, n, BATCH_NORM_VARIANCE, variance);
    value *epsilon = build_scalar(b, x->type.dtype, n->attrs[BATCH_NORM_EPSILON].f);
    value *scale = BUILD(b, &op_rsqrt, BUILD(b, &op_add, variance, epsilon));
    value *y = BUILD(b, &op_mul, centred, gamma ? BUILD(b, &op_mul, scale, gamma) : scale);
    return BUILD(b, &op_reshape, beta ? BUILD(b, &op_add, y, beta) : y, BUILD(b, &op_shape, x));
}

static value *unfuse(void *context, builder *b, const value *old, value *copy) {
    unfusing *u = context;
    if (b->status != THAW_OK || !u->learns[old->id])
        return copy;
    if (value_is(copy, &op_linear))
        return unfuse_linear(b, copy);
    if (value_is(copy, &op_conv))
        return unfuse_conv(b, copy);
    if (value_is(copy, &op_embedding) && trainable_of(value_input(copy, 0)))
        return unfuse_embedding(b, copy);
    return value_is(copy, &op_batch_norm) ? normalise_by_batch(u, b, copy) : copy;
}

static void find_learners(bool *learns, const graph *g) {
    for (size_t i = 0; i < g->nodes.count; i++) {
        const node *n = g->nodes.items[i];
        bool any = trainable_of(n->outputs) != NULL;
        for (size_t k = 0; k < n->input_count; k++)
            any |= n->inputs[k] && learns[n->inputs[k]->id];
        for (size_t k = 0; k < n->output_count; k++)
            learns[n->outputs[k].id] = any;
    }
}

static void find_trainable(void *context, const node *n, bool needed) {
    (void)needed;
    const trainable **found = context;
    *found = *found ? *found : trainable_of(n->outputs);
}

/* The passes move constants into subgraphs, where differentiation would not see them. */
static thaw_status refuse_nested_weights(const graph *g, thaw_error *err) {
    for (size_t i = 0; i < g->nodes.count; i++) {
        const node *n = g->nodes.items[i];
        const trainable *found = NULL;
        for (size_t k = 0; k < op_subgraph_count(n->op); k++)
            if (!graph_visit(n->attrs[k].graph, NULL, NULL, find_trainable, &found))
                return FAIL_MEMORY(err);
        if (found)
            return FAIL(err, THAW_ERROR_UNSUPPORTED,
                        "the weight \"%s\" is used inside \"%s\", and %s has no gradient; --freeze "
                        "that weight and all below it",
                        found->source->name, value_label(n->outputs), n->op->name);
    }
    return THAW_OK;
}

thaw_status unfuse_for_training(statistic_list *statistics, graph *g, arena *lasting,
                                thaw_error *err) {
    TRY(refuse_nested_weights(g, err));
    unfusing u = {calloc(g->value_count + 1, sizeof *u.learns), statistics};
    if (!u.learns)
        return FAIL_MEMORY(err);
    find_learners(u.learns, g);
    thaw_status status = passes_edit(g, &(graph_editor){unfuse, &u}, lasting, err);
    for (size_t i = 0; status == THAW_OK && i < u.batch_statistics.count; i++)
        if (!VEC_PUSH(&g->outputs, u.batch_statistics.items[i]))
            status = FAIL_MEMORY(err);
    free(u.learns);
    free(u.batch_statistics.items);
    return status;
}
