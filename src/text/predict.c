/* Texts are split one at a time, and their rows gathered until a batch is full. The batch copies
 * what it needs, so its size bounds the model's memory, however many or long the texts are. */
#include "text/predict.h"

#include <stdlib.h>

#include "base/checked.h"
#include "base/system.h"
#include "text/decode.h"

/* A batch passes these only with a single row. A mask costs a score for every token there is. */
enum { BATCH_TOKENS = 1024, BATCH_MASKS = 64 };

typedef VEC(int32_t) int32_list;

typedef struct batch {
    VEC(scored_row) rows; /* Without `tokens` and `values` until it has run. */
    token_list tokens;
    int32_list ids, segments, positions, offsets, picks, pick_offsets;
    bool failed;
} batch;

typedef struct predictor {
    const text_task *task;
    const text_model *model;
    thaw_session_stats *stats;
    size_t text_count, cut_count;
    split_text split;
    batch batch;
    decoder decoder;
} predictor;

static thaw_status about_text(thaw_status status, const predictor *p, size_t index,
                              thaw_error *err) {
    if (status != THAW_OK && status != THAW_ERROR_MEMORY && p->text_count > 1)
        error_prefix(err, "text %zu", index + 1);
    return status;
}

static void push(batch *b, int32_list *list, size_t value) {
    b->failed |= !VEC_PUSH(list, (int32_t)value);
}

static void batch_clear(batch *b) {
    b->rows.count = b->tokens.count = b->ids.count = b->segments.count = b->positions.count = 0;
    b->offsets.count = b->picks.count = b->pick_offsets.count = 0;
    push(b, &b->offsets, 0);
    push(b, &b->pick_offsets, 0);
}

static void batch_free(batch *b) {
    int32_list *lists[] = {&b->ids,     &b->segments, &b->positions,
                           &b->offsets, &b->picks,    &b->pick_offsets};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        free(lists[i]->items);
    free(b->rows.items);
    free(b->tokens.items);
}

static void push_token(predictor *p, text_token token, size_t segment, size_t row_start) {
    batch *b = &p->batch;
    size_t at = b->tokens.count;
    if (p->task->task == THAW_TASK_FILL ? token.id == p->task->tokenizer->mask_id : at == row_start)
        push(b, &b->picks, at);
    push(b, &b->ids, (size_t)token.id);
    push(b, &b->segments, segment);
    push(b, &b->positions, at - row_start);
    b->failed |= !VEC_PUSH(&b->tokens, token);
}

static void push_segment(predictor *p, const token_list *tokens, token_range range, size_t segment,
                         size_t row_start) {
    for (size_t i = range.from; i < range.to; i++)
        push_token(p, tokens->items[i], segment, row_start);
    push_token(p, (text_token){.id = p->task->tokenizer->sep_id}, segment, row_start);
}

static thaw_status push_row(predictor *p, const row_plan *plan, const thaw_text *text,
                            thaw_error *err) {
    batch *b = &p->batch;
    size_t start = b->tokens.count;
    push_token(p, (text_token){.id = p->task->tokenizer->cls_id}, 0, start);
    push_segment(p, &p->split.first, plan->first, 0, start);
    if (plan->paired)
        push_segment(p, &p->split.second, plan->second, 1, start);
    push(b, &b->offsets, b->tokens.count);
    push(b, &b->pick_offsets, b->picks.count);

    scored_row row = {.text = text->text, .count = row_plan_size(plan), .last = plan->last};
    if (p->task->task == THAW_TASK_TAG) {
        row.own.from = 1 + plan->own.from - plan->first.from;
        row.own.to = row.own.from + range_size(plan->own);
    } else if (p->task->task == THAW_TASK_ANSWER) {
        row.text = text->pair;
        row.own = (token_range){range_size(plan->first) + 2, row.count - 1};
    }
    return !b->failed && VEC_PUSH(&b->rows, row) ? THAW_OK : FAIL_MEMORY(err);
}

static thaw_status decode_batch(predictor *p, const batch_scores *scores, thaw_error *err) {
    const batch *b = &p->batch;
    thaw_task task = p->task->task;
    bool by_token = task == THAW_TASK_TAG || task == THAW_TASK_ANSWER ||
                    (task == THAW_TASK_EMBED && p->task->per_token);
    const int32_t *starts = by_token ? b->offsets.items : b->pick_offsets.items;
    TRY(decoder_expect(&p->decoder, scores->width, err));
    for (size_t i = 0; i < b->rows.count; i++) {
        scored_row row = b->rows.items[i];
        row.tokens = b->tokens.items + b->offsets.items[i];
        row.values = scores->values + (size_t)starts[i] * scores->width;
        size_t text = p->decoder.texts_done;
        TRY(about_text(decode_row(&p->decoder, &row, err), p, text, err));
    }
    return THAW_OK;
}

static thaw_status run_batch(predictor *p, thaw_error *err) {
    batch *b = &p->batch;
    if (b->rows.count == 0)
        return THAW_OK;
    token_batch inputs = {.rows = b->rows.count,
                          .tokens = b->tokens.count,
                          .pick_count = b->picks.count,
                          .ids = b->ids.items,
                          .segments = b->segments.items,
                          .positions = b->positions.items,
                          .offsets = b->offsets.items,
                          .picks = b->picks.items,
                          .pick_offsets = b->pick_offsets.items};
    batch_scores scores = {0};
    TRY(p->model->run(p->model->context, &inputs, &scores, err));
    p->stats->tokens += inputs.tokens;

    double started = system_seconds();
    thaw_status status = decode_batch(p, &scores, err);
    p->stats->decode_seconds += system_seconds() - started;
    batch_clear(b);
    return status;
}

static bool batch_has_room(const predictor *p, const row_plan *plan) {
    if (p->batch.tokens.count + row_plan_size(plan) > BATCH_TOKENS)
        return false;
    if (p->task->task != THAW_TASK_FILL)
        return true;
    size_t masks = p->batch.picks.count;
    for (size_t i = plan->first.from; i < plan->first.to; i++)
        masks += p->split.first.items[i].id == p->task->tokenizer->mask_id;
    return masks <= BATCH_MASKS;
}

static thaw_status start_text(row_plan *plan, predictor *p, const thaw_text *text,
                              thaw_error *err) {
    double started = system_seconds();
    TRY(wordpiece_split(&p->split, p->task->tokenizer, text, err));
    p->stats->tokenize_seconds += system_seconds() - started;
    TRY(row_plan_first(plan, p->task, &p->split, text->pair != NULL, err));
    p->cut_count += plan->cut;
    return THAW_OK;
}

static thaw_status add_rows(predictor *p, row_plan *plan, const thaw_text *text, thaw_error *err) {
    for (;; row_plan_next(plan, p->task, &p->split)) {
        if (!batch_has_room(p, plan))
            TRY(run_batch(p, err));
        TRY(push_row(p, plan, text, err));
        if (plan->last)
            return THAW_OK;
    }
}

static void report_cuts(const predictor *p) {
    if (p->cut_count == 0)
        return;
    if (p->text_count == 1)
        report_notice(p->model->reporter, "the text was cut to %zu tokens", p->task->max_tokens);
    else
        report_notice(p->model->reporter, "%zu of %zu texts %s cut to %zu tokens", p->cut_count,
                      p->text_count, p->cut_count == 1 ? "was" : "were", p->task->max_tokens);
}

static thaw_status predict_all(predictor *p, const thaw_text *texts, thaw_error *err) {
    batch_clear(&p->batch);
    for (size_t i = 0; i < p->text_count; i++) {
        row_plan plan;
        TRY(about_text(start_text(&plan, p, &texts[i], err), p, i, err));
        TRY(add_rows(p, &plan, &texts[i], err));
    }
    TRY(run_batch(p, err));
    p->stats->texts += p->text_count;
    report_cuts(p);
    return THAW_OK;
}

thaw_status text_predict(thaw_predictions **out, const text_task *task, const text_model *model,
                         const thaw_text *texts, size_t count, thaw_error *err) {
    *out = NULL;
    if (task->task < THAW_TASK_CLASSIFY || task->task > THAW_TASK_REGRESS)
        return FAIL(err, THAW_ERROR_ARGUMENT, "there is no task number %d to do", (int)task->task);
    thaw_predictions *results;
    TRY(predictions_create(&results, model->meter, task->task, count, err));
    results->per_token = task->per_token;

    thaw_session_stats unwanted = {0};
    predictor p = {.task = task,
                   .model = model,
                   .stats = model->stats ? model->stats : &unwanted,
                   .text_count = count,
                   .decoder = {.task = task, .results = results}};
    thaw_status status = predict_all(&p, texts, err);
    split_text_free(&p.split);
    batch_free(&p.batch);
    decoder_free(&p.decoder);
    if (status == THAW_OK)
        *out = results;
    else
        predictions_free(results);
    return status;
}
