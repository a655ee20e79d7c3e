#include "train/engine/dropout.h"

#include <stdlib.h>

#include "ops/build.h"
#include "ops/training.h"
#include "passes/match.h"
#include "passes/passes.h"

#define BERT_RATE 0.1

static const weight seed_stand_in = {.name = "dropout seed", .dtype = THAW_INT64};

bool dropout_is_seed(const value *v) {
    return value_is(v, &op_constant) &&
           v->producer->attrs[CONSTANT_WEIGHT].weight == &seed_stand_in;
}

dropout_plan dropout_plan_for(const training_hints *hints, double rate) {
    bool spares = hints->spares_attention_output;
    if (rate == THAW_DEFAULT && hints->states_dropout)
        return (dropout_plan){hints->hidden_dropout, hints->attention_dropout, hints->head_dropout,
                              spares};
    rate = rate == THAW_DEFAULT ? BERT_RATE : rate;
    return (dropout_plan){rate, rate, rate, spares};
}

static value *build_seed(builder *b) {
    return build_constant(b, &seed_stand_in, THAW_INT64);
}

static value *build_drop(builder *b, dropout_plan *plan, value *x, double rate, value *residual) {
    return BUILD_WITH(b, &op_drop, ATTRS({.f = rate}, {.i = plan->streams++}), x, build_seed(b),
                      residual);
}

/* Ones in the shape of `x`, but for a size of 1 on the shared axes. */
static value *build_unshared_ones(builder *b, value *x, int64_t shared_axes) {
    if (x->type.rank == RANK_UNKNOWN)
        return builder_fail(b, THAW_ERROR_UNSUPPORTED,
                            "the dropout \"%s\" cannot train on a tensor of unknown rank",
                            b->name ? b->name : "");
    value *parts[THAW_MAX_RANK + 1];
    for (int axis = 0; axis < x->type.rank; axis++)
        parts[axis] = (uint64_t)shared_axes >> axis & 1 ? BUILD_INTS(b, 1)
                                                        : build_flatten(b, build_size(b, x, axis));
    parts[x->type.rank] = build_int(b, 0);
    value *sizes = build_op(b, &op_concat, NULL, parts, (size_t)x->type.rank + 1);
    return BUILD(b, &op_broadcast, build_scalar(b, THAW_FLOAT32, 1), sizes);
}

static value *switch_on(void *context, builder *b, const value *old, value *copy) {
    (void)old;
    if (!value_is(copy, &op_dropout))
        return copy;
    value *x = value_input(copy, 0);
    double rate = copy->producer->attrs[DROPOUT_RATE].f;
    int64_t shared_axes = copy->producer->attrs[DROPOUT_SHARED_AXES].i;
    if (rate == 0)
        return x;
    if (shared_axes == 0)
        return build_drop(b, context, x, rate, NULL);
    value *ones = build_unshared_ones(b, x, shared_axes);
    return BUILD(b, &op_mul, x, build_drop(b, context, ones, rate, NULL));
}

thaw_status dropout_switch_on(dropout_plan *plan, graph *g, arena *lasting, thaw_error *err) {
    return passes_edit(g, &(graph_editor){switch_on, plan}, lasting, err);
}

/* What lies between the inputs and a value's node, or reads the value. */
enum {
    AFTER_LOOKUP = 1,
    AFTER_NORM = 2,
    AFTER_ATTENTION = 4,
    JUST_AFTER_ATTENTION = 8, /* With no layer in between. */
    IS_DROPPED = 16
};

typedef struct {
    dropout_plan *plan;
    uint8_t *places; /* By value id. */
    bool has_attention;
    const value *last_layer;
} encoder;

static unsigned place_after(const encoder *e, const value *v) {
    unsigned own = value_is(v, &op_embedding)    ? AFTER_LOOKUP
                   : value_is(v, &op_layer_norm) ? AFTER_NORM
                   : value_is(v, &op_attention)  ? AFTER_ATTENTION | JUST_AFTER_ATTENTION
                                                 : 0;
    unsigned ended = IS_DROPPED | (value_is(v, &op_linear) ? JUST_AFTER_ATTENTION : 0);
    return (e->places[v->id] & ~ended) | own;
}

static void survey(encoder *e, const graph *g) {
    for (size_t i = 0; i < g->nodes.count; i++) {
        const node *n = g->nodes.items[i];
        for (size_t k = 0; k < n->input_count; k++)
            for (size_t out = 0; n->inputs[k] && out < n->output_count; out++)
                e->places[n->outputs[out].id] |= (uint8_t)place_after(e, n->inputs[k]);
        if (n->op == &op_drop)
            e->places[skip_reshapes(n->inputs[DROP_X])->id] |= IS_DROPPED;
        e->has_attention |= n->op == &op_attention;
    }
    e->last_layer = skip_reshapes(g->outputs.items[0]);
}

static value *drop_attention(builder *b, dropout_plan *plan, const node *n) {
    value *inputs[DROP_ATTENTION_SEED + 1] = {[DROP_ATTENTION_SEED] = build_seed(b)};
    for (size_t i = 0; i < n->input_count; i++)
        inputs[i] = n->inputs[i];
    const attr *attrs =
        ATTRS(n->attrs[ATTENTION_HEADS], n->attrs[ATTENTION_SCALE], n->attrs[ATTENTION_MASK_VALUE],
              {.f = plan->attention}, {.i = plan->streams++});
    return build_op(b, &op_drop_attention, attrs, inputs, COUNT_OF(inputs));
}

static value *drop_around_linear(builder *b, const encoder *e, const value *old, value *copy) {
    dropout_plan *plan = e->plan;
    value *x = value_input(copy, LINEAR_X), *residual = value_input(copy, LINEAR_RESIDUAL);
    bool spared = plan->spares_attention_output && (e->places[old->id] & JUST_AFTER_ATTENTION);
    if (residual && plan->hidden > 0 && !spared)
        return build_drop(b, plan, build_with_input(b, copy, LINEAR_RESIDUAL, NULL), plan->hidden,
                          residual);
    if (old == e->last_layer && plan->head > 0 && !value_is(skip_reshapes(x), &op_drop))
        return build_with_input(b, copy, LINEAR_X, build_drop(b, plan, x, plan->head, NULL));
    return copy;
}

static value *add_dropout(void *context, builder *b, const value *old, value *copy) {
    const encoder *e = context;
    unsigned place = e->places[old->id];
    if (value_is(copy, &op_layer_norm) && place == AFTER_LOOKUP && e->plan->hidden > 0)
        return build_drop(b, e->plan, copy, e->plan->hidden, NULL);
    if (value_is(copy, &op_attention) && e->plan->attention > 0)
        return drop_attention(b, e->plan, copy->producer);
    if (value_is(copy, &op_linear) && (place & AFTER_ATTENTION))
        return drop_around_linear(b, e, old, copy);
    return copy;
}

thaw_status dropout_add_to_encoder(dropout_plan *plan, graph *g, arena *lasting, thaw_error *err) {
    encoder e = {plan, calloc(g->value_count + 1, sizeof *e.places)};
    if (!e.places)
        return FAIL_MEMORY(err);
    survey(&e, g);
    thaw_status status =
        e.has_attention ? passes_edit(g, &(graph_editor){add_dropout, &e}, lasting, err) : THAW_OK;
    free(e.places);
    return status;
}
