#include "model/text_program.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "model/program_cache.h"
#include "model/text_reach.h"
#include "passes/match.h"

typedef struct {
    text_program *out;
    graph *graph;
    const thaw_model *model;
    arena *lasting;
    const reporter *reporter;
    port_list candidates;
} planning;

static value *input_for(const planning *p, input_role role) {
    int index = p->out->inputs.feed_of[role];
    return index < 0 ? NULL : p->graph->inputs.items[index];
}

/* Makes the head's scores the graph's one output. */
static thaw_status cut_at_head(planning *p, thaw_error *err) {
    builder b;
    builder_start(&b, p->graph, p->lasting, err);
    head_search search = {p->model,       &p->out->inputs,         &b,
                          &p->candidates, input_for(p, INPUT_IDS), input_for(p, INPUT_MASK),
                          p->reporter};
    text_head head;
    thaw_status status = text_head_find(&head, &search, err);
    if (status == THAW_OK) {
        p->graph->outputs.count = 0;
        builder_list(&b, &p->graph->outputs, head.scores);
    }
    TRY(builder_finish(&b));
    TRY(status);
    p->out->width = head.width;
    p->out->by_token = head.by_token;
    p->out->pooling = head.pooling;
    p->out->task = (text_task){.task = head.task,
                               .tokenizer = p->model->text.tokenizer,
                               .labels = p->model->text.labels,
                               .scores = head.kind,
                               .per_token = head.task == THAW_TASK_EMBED && head.by_token};
    return passes_optimize(p->graph, p->lasting, err);
}

/* The rows of a table that `v` takes one of for each position, or 0. */
static int64_t position_rows(const value *v, dim tokens) {
    slice_plan plan;
    if (value_is(v, &op_embedding) && value_is(skip_reshapes(value_input(v, 1)), &op_range))
        return value_input(v, 0)->type.dims[0].factor;
    if (!slice_plan_of(&plan, v) || !value_is(value_input(v, 0), &op_constant))
        return 0;
    const tensor_type *table = &value_input(v, 0)->type;
    for (int axis = 0; axis < table->rank; axis++)
        if (dim_equal(plan.length[axis], tokens))
            return table->dims[axis].factor;
    return 0;
}

static thaw_status settle_length(planning *p, thaw_error *err) {
    dim tokens = p->out->inputs.tokens;
    int64_t most = dim_is_number(tokens) ? tokens.factor : 0, stated = p->model->text.max_tokens;
    for (size_t i = 0; most == 0 && i < p->graph->nodes.count; i++)
        most = position_rows(p->graph->nodes.items[i]->outputs, tokens);
    if (most > 0 && stated > most)
        return FAIL(err, THAW_ERROR_DATA,
                    "the model takes at most %" PRId64
                    " tokens, so --max-tokens cannot be %" PRId64,
                    most, stated);
    int usual = p->model->text.tokenizer ? tokenizer_max_tokens(p->model->text.tokenizer) : 0;
    if (stated == 0 && usual > 0 && usual < most)
        stated = usual;
    p->out->task.max_tokens = (size_t)(stated > 0 ? stated : most > 0 ? most : 512);
    p->out->task.max_tokens_chosen = stated > 0 && stated != most;
    return THAW_OK;
}

static thaw_status number_labels(planning *p, thaw_error *err) {
    label_list *labels = &p->out->task.labels;
    *labels = (label_list){arena_alloc(p->lasting, p->out->width, sizeof(char *)), p->out->width};
    for (size_t i = 0; i < labels->count; i++)
        if (!labels->names || !(labels->names[i] = arena_printf(p->lasting, "LABEL_%zu", i)))
            return arena_fail(p->lasting, err);
    report_notice(p->reporter, "the model does not name its labels, so they are numbered; "
                               "--labels FILE gives their names, one a line");
    return THAW_OK;
}

static thaw_status settle_labels(planning *p, thaw_error *err) {
    const text_task *task = &p->out->task;
    if (task->task != THAW_TASK_CLASSIFY && task->task != THAW_TASK_TAG)
        return THAW_OK;
    if (task->scores == SCORES_LABEL_IDS)
        return task->labels.count > 0
                   ? THAW_OK
                   : FAIL(err, THAW_ERROR_MODEL,
                          "the model gives labels by number; name them with --labels FILE");
    if (task->labels.count == 0)
        return number_labels(p, err);
    if (task->labels.count != p->out->width)
        return FAIL(err, THAW_ERROR_MODEL,
                    "there are %zu labels, but the model's head has %zu scores; --labels needs one "
                    "line for each, in the order they had in training",
                    task->labels.count, p->out->width);
    return THAW_OK;
}

/* A few tokens over may be added ones that no text uses; a batch that has one is refused. */
static thaw_status check_vocabulary(const planning *p, thaw_error *err) {
    size_t rows = (size_t)p->out->inputs.vocabulary;
    if (rows == 0 || !p->model->text.tokenizer)
        return THAW_OK;
    size_t size = tokenizer_size(p->model->text.tokenizer);
    if (size > rows + rows / 100)
        return FAIL(err, THAW_ERROR_MODEL,
                    "the vocabulary has %zu tokens, but the model knows only %zu; use the one that "
                    "it was trained with",
                    size, rows);
    if (size < rows - rows / 100)
        report_notice(p->reporter,
                      "the vocabulary has %zu tokens and the model knows %zu; is it the one that "
                      "the model was trained with?",
                      size, rows);
    return THAW_OK;
}

static void report_doubts(const planning *p) {
    const text_inputs *inputs = &p->out->inputs;
    for (input_role role = INPUT_MASK; role < INPUT_ROLES; role++)
        if (inputs->is_guessed[role])
            report_notice(
                p->reporter, "the input \"%s\" is taken for the %s; --role %s=NAME settles it",
                inputs->names[inputs->feed_of[role]], input_role_name(role), input_role_name(role));
    for (size_t i = 0; i < p->graph->nodes.count; i++) {
        const node *n = p->graph->nodes.items[i];
        if (n->op != &op_random_uniform)
            continue;
        report_notice(p->reporter,
                      "the answers depend on random numbers, from \"%s\"; if that is dropout, "
                      "freeze the graph again with is_training=False",
                      value_label(n->outputs));
        return;
    }
}

static thaw_status plan(planning *p, const graph_preparation *first, thaw_error *err) {
    TRY(check_vocabulary(p, err));
    TRY(text_reach_cut(p->graph, &p->candidates, p->model, &p->out->inputs, p->lasting, err));
    if (first)
        TRY(first->apply(first->context, p->graph, err));
    TRY(passes_optimize(p->graph, p->lasting, err));
    TRY(cut_at_head(p, err));
    report_doubts(p);
    TRY(settle_length(p, err));
    TRY(settle_labels(p, err));
    const text_task *task = &p->out->task;
    wanted_rows of_tokens = task->task == THAW_TASK_FILL ? WANT_PICKED_TOKENS : WANT_ALL_TOKENS;
    packing how = {.ids = input_for(p, INPUT_IDS),
                   .mask = input_for(p, INPUT_MASK),
                   .segments = input_for(p, INPUT_SEGMENTS),
                   .wanted = p->out->by_token ? of_tokens : WANT_SEQUENCES,
                   .pad_id = task->tokenizer ? tokenizer_pad_id(task->tokenizer) : 0};
    return passes_pack_rows(&p->out->packed, p->graph, &how, p->lasting, err);
}

thaw_status text_program_plan(text_program *out, graph *g, const thaw_model *m, arena *lasting,
                              const reporter *to, thaw_error *err) {
    return text_program_plan_prepared(out, g, m, NULL, lasting, to, err);
}

thaw_status text_program_plan_prepared(text_program *out, graph *g, const thaw_model *m,
                                       const graph_preparation *first, arena *lasting,
                                       const reporter *to, thaw_error *err) {
    *out = (text_program){0};
    TRY(text_inputs_find(&out->inputs, m, err));
    planning p = {out, g, m, lasting, to};
    thaw_status status = plan(&p, first, err);
    free(p.candidates.items);
    return error_at(error_blame(status, THAW_ERROR_DATA, THAW_ERROR_MODEL, err), err, m->name);
}

static tensor vector_of(const int32_t *numbers, size_t count) {
    return (tensor){THAW_INT32, {1, {(int64_t)count}}, (void *)numbers};
}

void text_program_packed_inputs(tensor out[PACKED_INPUTS], const token_batch *batch) {
    out[PACKED_IDS] = vector_of(batch->ids, batch->tokens);
    out[PACKED_SEGMENTS] = vector_of(batch->segments, batch->tokens);
    out[PACKED_POSITIONS] = vector_of(batch->positions, batch->tokens);
    out[PACKED_OFFSETS] = vector_of(batch->offsets, batch->rows + 1);
    out[PACKED_PICKS] = vector_of(batch->picks, batch->pick_count);
    out[PACKED_PICK_OFFSETS] = vector_of(batch->pick_offsets, batch->rows + 1);
}

static thaw_status compile(const thaw_model *m, const reporter *to, thaw_error *err) {
    program_cache *cache = m->programs;
    graph g = {0};
    arena lasting = {.meter = m->meter};
    text_program *text = arena_alloc(&lasting, 1, sizeof *text);
    thaw_status status =
        text ? text_program_plan(text, &g, m, &lasting, to, err) : arena_fail(&lasting, err);
    if (status == THAW_OK) {
        arena_adopt(&cache->memory, &lasting);
        status = program_cache_add(&text->program, cache, &g, err);
    }
    cache->text = status == THAW_OK ? text : NULL;
    graph_free(&g);
    arena_free(&lasting);
    return status;
}

static void hold_notice(void *held, const char *message) {
    buffer_append(held, message, strlen(message) + 1);
}

/* Notices wait until the lock is free, since the caller's callback may use the model. */
thaw_status text_program_get(const text_program **out, const thaw_model *m, const reporter *to,
                             thaw_error *err) {
    if (!m->text.tokenizer)
        return FAIL(err, THAW_ERROR_MODEL,
                    "%s holds no vocabulary; give the one it was trained with as --vocab vocab.txt",
                    m->name);
    program_cache *cache = m->programs;
    buffer held = {0};
    reporter later = {.notice = hold_notice, .user = &held};
    pthread_mutex_lock(&cache->lock);
    thaw_status status = cache->text ? THAW_OK : compile(m, &later, err);
    *out = cache->text;
    pthread_mutex_unlock(&cache->lock);
    for (size_t at = 0; at < held.size; at += strlen(held.data + at) + 1)
        report_notice(to, "%s", held.data + at);
    if (status == THAW_OK && held.failed)
        status = FAIL_MEMORY(err);
    buffer_free(&held);
    return status;
}
