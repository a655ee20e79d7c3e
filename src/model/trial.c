#include "model/trial.h"

#include <stdlib.h>

#include "model/text_program.h"
#include "ops/ops.h"

/* An open first axis is taken for the batch, and any other for the tokens. */
static bool add_declared_feed(trial *t, value *input) {
    feed f = {input, input->type};
    for (int axis = 0; axis < f.type.rank; axis++)
        f.type.dims[axis] = dim_merge(f.type.dims[axis], dim_symbol(axis == 0 ? 1 : 2));
    bool is_optional = value_is(input, &op_default) || value_is(input, &op_constant);
    return is_optional || VEC_PUSH(&t->feeds, f);
}

static thaw_status choose_feeds(trial *t, const thaw_model *m, thaw_error *err) {
    const port_list *inputs = &model_signature(m)->inputs;
    text_inputs text;
    if (text_inputs_find(&text, m, NULL) != THAW_OK)
        text = (text_inputs){0};
    bool room = true;
    for (size_t i = 0; i < text.feed_count; i++)
        room &= VEC_PUSH(&t->feeds, text.feeds[i]);
    for (size_t i = 0; i < inputs->count; i++) {
        bool fed = false;
        for (size_t k = 0; k < text.feed_count; k++)
            fed |= text.feeds[k].source == inputs->items[i].value;
        room &= fed || add_declared_feed(t, inputs->items[i].value);
    }
    if (text.feed_count > 0) {
        t->symbols[1] = dim_bind(text.batch, t->symbols).factor;
        t->symbols[2] = dim_bind(text.tokens, t->symbols).factor;
    }
    return room ? THAW_OK : FAIL_MEMORY(err);
}

thaw_status trial_choose_cut(trial *t, const thaw_model *m, const thaw_inspect_options *options,
                             thaw_error *err) {
    *t = (trial){.weights = {.kernels = m->programs->weights.kernels, .precision = m->precision},
                 .symbols = {0, options->batch > 0 ? options->batch : 1,
                             options->tokens > 0 ? options->tokens : 128}};
    TRY(model_check_graph(m, err));
    TRY(model_require_signature(m, err));
    const port_list *outputs = &model_signature(m)->outputs;
    for (size_t i = 0; i < outputs->count; i++)
        if (!VEC_PUSH(&t->outputs, outputs->items[i].value))
            return FAIL_MEMORY(err);
    return choose_feeds(t, m, err);
}

graph_cut trial_cut(const trial *t) {
    return (graph_cut){t->feeds.items, t->feeds.count, t->outputs.items, t->outputs.count};
}

thaw_status trial_compile(trial *t, const thaw_model *m, const thaw_inspect_options *options,
                          thaw_error *err) {
    TRY(trial_choose_cut(t, m, options, err));
    graph g = {0};
    graph_cut cut = trial_cut(t);
    thaw_status status = passes_specialize(&g, &m->graph, &cut, &t->lasting, err);
    if (status == THAW_OK)
        status = passes_optimize(&g, &t->lasting, err);
    if (status == THAW_OK)
        status = program_create(&t->program, &g, &t->weights, err);
    graph_free(&g);
    return status;
}

thaw_status trial_compile_for_text(trial *t, const thaw_model *m, thaw_error *err) {
    TRY(model_check_graph(m, err));
    TRY(model_require_signature(m, err));
    graph g = {0};
    program *p = NULL;
    thaw_status status = text_program_plan(&(text_program){0}, &g, m, &t->lasting, NULL, err);
    if (status == THAW_OK)
        status = program_create(&p, &g, &t->weights, err);
    program_free(p);
    graph_free(&g);
    return status;
}

void trial_free(trial *t) {
    program_free(t->program);
    weight_store_free(&t->weights);
    arena_free(&t->lasting);
    free(t->outputs.items);
    free(t->feeds.items);
}
