/* Texts are split one at a time, and their rows wait in a queue that batches are taken from. The
 * queue is short, so memory does not grow with the texts; but it holds several batches, so that the
 * last of them can share what is left evenly, and none is nearly empty. */
#include "text/predict.h"

#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/system.h"
#include "text/decode.h"

/* A batch passes BATCH_MASKS only with a single row. A mask costs a score for every token there is.
 */
enum { QUEUE_TOKENS = 8 * BATCH_TOKENS, BATCH_MASKS = 64 };

typedef struct queued_row {
    scored_row scored;  /* Without `tokens` and `values`. */
    size_t first_count; /* The tokens in the first segment. */
    size_t masks;       /* For fill. */
} queued_row;

struct text_workspace {
    split_text split;
    VEC(queued_row) rows;
    token_list tokens;    /* Of those rows, end to end. */
    VEC(int32_t) numbers; /* The arrays of the batch in hand. */
    decoder decoder;
};

typedef struct predictor {
    const text_task *task;
    const text_model *model;
    thaw_session_stats *stats;
    size_t text_count, cut_count;
    text_workspace *work;
} predictor;

void text_workspace_free(text_workspace *w) {
    if (!w)
        return;
    split_text_free(&w->split);
    free(w->rows.items);
    free(w->tokens.items);
    free(w->numbers.items);
    decoder_free(&w->decoder);
    free(w);
}

static thaw_status about_text(thaw_status status, const predictor *p, size_t index,
                              thaw_error *err) {
    if (status != THAW_OK && status != THAW_ERROR_MEMORY && p->text_count > 1)
        error_prefix(err, "text %zu", index + 1);
    return status;
}

static bool is_mask(const predictor *p, text_token token) {
    return p->task->task == THAW_TASK_FILL && token.id == p->task->tokenizer->mask_id;
}

/* There is room for them. Returns how many are masks to fill. */
static size_t queue_segment(predictor *p, const token_list *from, token_range range) {
    token_list *to = &p->work->tokens;
    size_t masks = 0;
    for (size_t i = range.from; i < range.to; i++) {
        masks += is_mask(p, from->items[i]);
        to->items[to->count++] = from->items[i];
    }
    to->items[to->count++] = (text_token){.id = p->task->tokenizer->sep_id};
    return masks;
}

static scored_row describe_row(const predictor *p, const row_plan *plan, const thaw_text *text) {
    scored_row row = {.text = text->text, .count = row_plan_size(plan), .last = plan->last};
    if (p->task->task == THAW_TASK_TAG) {
        row.own.from = 1 + plan->own.from - plan->first.from;
        row.own.to = row.own.from + range_size(plan->own);
    } else if (p->task->task == THAW_TASK_ANSWER) {
        row.text = text->pair;
        row.own = (token_range){range_size(plan->first) + 2, row.count - 1};
    }
    return row;
}

static thaw_status queue_row(predictor *p, const row_plan *plan, const thaw_text *text,
                             thaw_error *err) {
    text_workspace *w = p->work;
    queued_row row = {describe_row(p, plan, text), range_size(plan->first) + 2};
    if (!VEC_RESERVE(&w->tokens, w->tokens.count + row.scored.count))
        return FAIL_MEMORY(err);
    w->tokens.items[w->tokens.count++] = (text_token){.id = p->task->tokenizer->cls_id};
    row.masks = queue_segment(p, &w->split.first, plan->first);
    if (plan->paired)
        queue_segment(p, &w->split.second, plan->second);
    return VEC_PUSH(&w->rows, row) ? THAW_OK : FAIL_MEMORY(err);
}

/* Sets the rows and tokens of a batch from the front of the queue, as near `target` tokens as the
 * limits allow. */
static token_batch measure_batch(const text_workspace *w, size_t target) {
    token_batch b = {0};
    for (size_t masks = 0; b.rows < w->rows.count; b.rows++) {
        const queued_row *row = &w->rows.items[b.rows];
        size_t size = row->scored.count;
        masks += row->masks;
        if (b.rows > 0 &&
            (b.tokens + size > BATCH_TOKENS || b.tokens + size / 2 > target || masks > BATCH_MASKS))
            break;
        b.tokens += size;
    }
    return b;
}

static thaw_status fill_batch(token_batch *b, const predictor *p, thaw_error *err) {
    text_workspace *w = p->work;
    if (!VEC_RESERVE(&w->numbers, 4 * b->tokens + 2 * (b->rows + 1)))
        return FAIL_MEMORY(err);
    int32_t *ids = w->numbers.items, *segments = ids + b->tokens;
    int32_t *positions = segments + b->tokens, *picks = positions + b->tokens;
    int32_t *offsets = picks + b->tokens, *pick_offsets = offsets + b->rows + 1;
    int32_t at = offsets[0] = 0, picked = pick_offsets[0] = 0;
    for (size_t r = 0; r < b->rows; r++) {
        const queued_row *row = &w->rows.items[r];
        for (size_t i = 0; i < row->scored.count; i++, at++) {
            ids[at] = w->tokens.items[at].id;
            segments[at] = i >= row->first_count;
            positions[at] = (int32_t)i;
            if (p->task->task == THAW_TASK_FILL ? is_mask(p, w->tokens.items[at]) : i == 0)
                picks[picked++] = at;
        }
        offsets[r + 1] = at;
        pick_offsets[r + 1] = picked;
    }
    *b = (token_batch){b->rows,   b->tokens, (size_t)picked, ids,         segments,
                       positions, offsets,   picks,          pick_offsets};
    return THAW_OK;
}

static thaw_status decode_batch(predictor *p, const token_batch *b, const batch_scores *scores,
                                thaw_error *err) {
    thaw_task task = p->task->task;
    bool by_token = task == THAW_TASK_TAG || task == THAW_TASK_ANSWER ||
                    (task == THAW_TASK_EMBED && p->task->per_token);
    const int32_t *starts = by_token ? b->offsets : b->pick_offsets;
    TRY(decoder_expect(&p->work->decoder, scores->width, err));
    for (size_t i = 0; i < b->rows; i++) {
        scored_row row = p->work->rows.items[i].scored;
        row.tokens = p->work->tokens.items + b->offsets[i];
        row.values = scores->values + (size_t)starts[i] * scores->width;
        size_t text = p->work->decoder.texts_done;
        TRY(about_text(decode_row(&p->work->decoder, &row, err), p, text, err));
    }
    return THAW_OK;
}

static void drop_batch(text_workspace *w, const token_batch *b) {
    w->rows.count -= b->rows;
    w->tokens.count -= b->tokens;
    memmove(w->rows.items, w->rows.items + b->rows, w->rows.count * sizeof *w->rows.items);
    memmove(w->tokens.items, w->tokens.items + b->tokens,
            w->tokens.count * sizeof *w->tokens.items);
}

static thaw_status run_batch(predictor *p, size_t target, thaw_error *err) {
    token_batch batch = measure_batch(p->work, target);
    TRY(fill_batch(&batch, p, err));
    batch_scores scores = {0};
    TRY(p->model->run(p->model->context, &batch, &scores, err));
    p->stats->tokens += batch.tokens;

    double started = system_seconds();
    thaw_status status = decode_batch(p, &batch, &scores, err);
    p->stats->decode_seconds += system_seconds() - started;
    drop_batch(p->work, &batch);
    return status;
}

static thaw_status start_text(row_plan *plan, thaw_coverage *coverage, predictor *p,
                              const thaw_text *text, thaw_error *err) {
    split_text *split = &p->work->split;
    double started = system_seconds();
    TRY(wordpiece_split(split, p->task->tokenizer, text, err));
    p->stats->tokenize_seconds += system_seconds() - started;
    TRY(row_plan_first(plan, p->task, split, text->pair != NULL, err));
    size_t tokens = split->first.count + 2 + (plan->paired ? split->second.count + 1 : 0);
    *coverage = (thaw_coverage){tokens - plan->cut, plan->cut};
    p->cut_count += plan->cut > 0;
    return THAW_OK;
}

static thaw_status add_rows(predictor *p, row_plan *plan, const thaw_text *text, thaw_error *err) {
    for (;; row_plan_next(plan, p->task, &p->work->split)) {
        TRY(queue_row(p, plan, text, err));
        while (p->work->tokens.count > QUEUE_TOKENS)
            TRY(run_batch(p, BATCH_TOKENS, err));
        if (plan->last)
            return THAW_OK;
    }
}

static thaw_status empty_queue(predictor *p, thaw_error *err) {
    while (p->work->rows.count > 0) {
        size_t left = p->work->tokens.count;
        TRY(run_batch(p, size_divide_up(left, size_divide_up(left, BATCH_TOKENS)), err));
    }
    return THAW_OK;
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

static thaw_status predict_all(predictor *p, const thaw_text *texts, thaw_predictions *results,
                               thaw_error *err) {
    if (!p->work)
        return FAIL_MEMORY(err);
    p->work->rows.count = p->work->tokens.count = 0;
    decoder_start(&p->work->decoder, p->task, results);
    for (size_t i = 0; i < p->text_count; i++) {
        row_plan plan;
        TRY(about_text(start_text(&plan, &results->coverage[i], p, &texts[i], err), p, i, err));
        TRY(add_rows(p, &plan, &texts[i], err));
    }
    TRY(empty_queue(p, err));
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
    text_workspace *own = NULL, **work = model->workspace ? model->workspace : &own;
    if (!*work)
        *work = calloc(1, sizeof **work);
    predictor p = {.task = task,
                   .model = model,
                   .stats = model->stats ? model->stats : &unwanted,
                   .text_count = count,
                   .work = *work};
    thaw_status status = predict_all(&p, texts, results, err);
    text_workspace_free(own);
    if (status == THAW_OK)
        *out = results;
    else
        predictions_free(results);
    return status;
}
