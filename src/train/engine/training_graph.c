/* Nothing here merges equal nodes: gradients compute some values again, rather than keep them. */
#include "train/engine/training_graph.h"

#include <stdlib.h>

#include "ops/build.h"
#include "ops/training.h"
#include "passes/gradient.h"
#include "passes/match.h"
#include "train/engine/dropout.h"
#include "train/engine/gradient_sum.h"
#include "train/scoring/tensor_head.h"

size_t training_graph_find(const training_graph *t, const trainable *wanted) {
    size_t i = 0;
    while (i < t->weights.count && t->weights.items[i].weight != wanted)
        i++;
    return i;
}

/* Returns its index. */
static size_t add_input(builder *b, const tensor_type *type) {
    builder_list(b, &b->graph->inputs, build_input(b, type));
    return b->graph->inputs.count - 1;
}

static size_t add_input_like(builder *b, const trainable *w) {
    tensor_type type = type_of_shape(THAW_FLOAT32, &w->source->shape);
    return add_input(b, &type);
}

static value *input_at(builder *b, size_t index) {
    return b->status == THAW_OK ? b->graph->inputs.items[index] : &b->stand_in;
}

static value *run_input(builder *b, const training_graph *t, size_t which) {
    return input_at(b, t->forward.input_count + which);
}

/* The targets count rows that the forward graph has a size for too, if under another symbol. */
static thaw_status add_run_inputs(training_graph *t, thaw_loss loss, thaw_error *err) {
    dim rows = dim_symbol(MAX_SYMBOLS - 1), width = dim_of((int64_t)t->forward.width);
    tensor_type classes = {THAW_INT32, 1, {rows}}, numbers = {THAW_FLOAT32, 2, {rows, width}};
    const tensor_type types[RUN_INPUTS] = {
        [RUN_SEED] = {THAW_INT64},
        [RUN_TARGETS] = loss == THAW_LOSS_SPARSE_CATEGORICAL_CROSSENTROPY ? classes : numbers,
        [RUN_ROWS] = classes,
        [RUN_SCALE] = {THAW_FLOAT32},
        [RUN_ADDS] = {THAW_BOOL}};
    builder b;
    builder_start(&b, &t->graph, &t->memory, err);
    for (size_t i = 0; i < RUN_INPUTS; i++)
        add_input(&b, &types[i]);
    return builder_finish(&b);
}

/* All the uses of a weight read one input, so that their gradients are summed. */
static value *feed_stand_in(void *context, builder *b, const value *old, value *copy) {
    (void)old;
    training_graph *t = context;
    if (dropout_is_seed(copy))
        return run_input(b, t, RUN_SEED);
    const trainable *w = trainable_of(copy);
    if (!w)
        return copy;
    size_t index = training_graph_find(t, w);
    if (index == t->weights.count &&
        !VEC_PUSH(&t->weights, (weight_places){w, add_input_like(b, w), NO_PLACE}))
        return builder_fail_memory(b);
    value *values = input_at(b, t->weights.items[index].values);
    return build_cast(b, build_reshape(b, values, &copy->type), copy->type.dtype);
}

static thaw_status list_statistics(training_graph *t, thaw_error *err) {
    for (size_t i = 0; i < t->statistics.count; i++) {
        const trainable *w = t->statistics.items[i].weight;
        if (training_graph_find(t, w) == t->weights.count &&
            !VEC_PUSH(&t->weights, (weight_places){w, NO_PLACE, NO_PLACE}))
            return FAIL_MEMORY(err);
    }
    return THAW_OK;
}

/* The scores before a last op that the loss does better itself; and whether they are logits. */
static value *skip_normaliser(bool *from_logits, value *scores, thaw_loss loss) {
    value *v = scores;
    while (match_row_reshape(v) || (match_reshape(v) && value_is(skip_reshapes(v), &op_sigmoid)))
        v = value_input(v, 0);
    bool is_softmax = value_is(v, &op_softmax);
    bool is_sigmoid = value_is(v, &op_sigmoid);
    bool categorical = loss == THAW_LOSS_SPARSE_CATEGORICAL_CROSSENTROPY ||
                       loss == THAW_LOSS_CATEGORICAL_CROSSENTROPY;
    bool skips = categorical ? is_softmax : loss == THAW_LOSS_BINARY_CROSSENTROPY && is_sigmoid;
    *from_logits = skips || head_ending_of(scores) == ENDS_PLAINLY;
    return skips ? value_input(v, 0) : scores;
}

static value *build_losses(builder *b, const training_graph *t, thaw_loss loss) {
    bool from_logits;
    value *scores = skip_normaliser(&from_logits, b->graph->outputs.items[0], loss);
    scores = BUILD(b, &op_reshape, scores, BUILD_INTS(b, -1, (int64_t)t->forward.width));
    if (forward_pads(&t->forward))
        scores = BUILD(b, &op_gather, scores, run_input(b, t, RUN_ROWS), build_int(b, 0));
    return BUILD_WITH(b, &op_loss, ATTRS({.i = loss}, {.i = from_logits}), scores,
                      run_input(b, t, RUN_TARGETS));
}

typedef struct {
    training_graph *t;
    size_t count;      /* Of the weights that a run reads. They are listed first. */
    value **gradients; /* For each; NULL where there is none. */
    value **new_norms; /* The same, in the graph that is being made. */
} summing;

/* Leaves the gradients as the graph's last outputs. */
static thaw_status differentiate(summing *s, thaw_loss loss, thaw_error *err) {
    training_graph *t = s->t;
    value **values = arena_alloc(&t->memory, s->count, sizeof *values);
    if (!values)
        return arena_fail(&t->memory, err);
    for (size_t i = 0; i < s->count; i++)
        values[i] = t->graph.inputs.items[t->weights.items[i].values];
    builder b;
    builder_start(&b, &t->graph, &t->memory, err);
    b.name = "loss";
    value *losses = build_losses(&b, t, loss);
    value *scaled = BUILD(&b, &op_mul, losses, run_input(&b, t, RUN_SCALE));
    t->graph.outputs.items[RUN_LOSSES] = losses;
    if (b.status == THAW_OK)
        passes_differentiate(s->gradients, &b, scaled, values, s->count);
    for (size_t i = 0; b.status == THAW_OK && i < s->count; i++) {
        if (t->weights.items[i].weight->is_statistic)
            s->gradients[i] = NULL;
        if (!s->gradients[i])
            continue;
        builder_list(&b, &t->graph.outputs, s->gradients[i]);
        t->weights.items[i].gradient = add_input_like(&b, t->weights.items[i].weight);
    }
    return builder_finish(&b);
}

static value *sum_at_once(void *context, builder *b, const value *old, value *copy) {
    const summing *s = context;
    for (size_t i = 0; i < s->count; i++) {
        if (s->gradients[i] != old)
            continue;
        value *sum = input_at(b, s->t->weights.items[i].gradient);
        s->new_norms[i] = BUILD(b, &op_gradient_sum, copy, sum, run_input(b, s->t, RUN_ADDS));
    }
    return copy;
}

static thaw_status add_gradients(training_graph *t, thaw_loss loss, thaw_error *err) {
    size_t count = t->weights.count, first = t->graph.outputs.count;
    summing s = {t, count, arena_alloc(&t->memory, count, sizeof *s.gradients),
                 arena_alloc(&t->memory, count, sizeof *s.new_norms)};
    if (!s.gradients || !s.new_norms)
        return arena_fail(&t->memory, err);
    TRY(differentiate(&s, loss, err));
    if (t->graph.outputs.count == first)
        return FAIL(
            err, THAW_ERROR_MODEL,
            "there is nothing to train: no float32 weight that is not frozen has a gradient");
    TRY(passes_edit(&t->graph, &(graph_editor){sum_at_once, &s}, &t->memory, err));
    for (size_t i = 0; i < count; i++)
        if (s.new_norms[i])
            t->graph.outputs.items[first++] = s.new_norms[i];
    return THAW_OK;
}

static thaw_status add_backward(training_graph *t, thaw_loss loss, thaw_error *err) {
    TRY(unfuse_for_training(&t->statistics, &t->graph, &t->memory, err));
    TRY(add_run_inputs(t, loss, err));
    TRY(passes_edit(&t->graph, &(graph_editor){feed_stand_in, t}, &t->memory, err));
    TRY(add_gradients(t, loss, err));
    return list_statistics(t, err);
}

thaw_status training_graph_build(training_graph *out, const thaw_model *m,
                                 const engine_settings *settings, thaw_error *err) {
    *out = (training_graph){.memory.meter = m->meter};
    TRY(forward_plan(&out->forward, &out->graph, m, settings, &out->memory, err));
    return error_at(add_backward(out, settings->goal->loss, err), err, m->name);
}

void training_graph_free(training_graph *t) {
    graph_free(&t->graph);
    arena_free(&t->memory);
    free(t->weights.items);
    free(t->statistics.items);
}
