/* What all tasks share, and those that need only one row: classify, regress, fill and embed. */
#include "text/decode.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"

enum { MASK_CANDIDATES = 5 };

static thaw_status check_finite(const float *values, size_t count, thaw_error *err) {
    bool finite = true;
    for (size_t i = 0; i < count; i++)
        finite &= isfinite(values[i]) != 0;
    if (!finite)
        return FAIL(err, THAW_ERROR_MODEL,
                    "the model gave NaN or infinity, so its weights may be damaged; a trace names "
                    "the first op to do so");
    return THAW_OK;
}

static void softmax(float *out, const float *values, size_t count) {
    float most = -INFINITY;
    for (size_t i = 0; i < count; i++)
        most = values[i] > most ? values[i] : most;
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += out[i] = expf(values[i] - most);
    for (size_t i = 0; i < count; i++)
        out[i] = (float)(out[i] / sum);
}

thaw_status to_scores(float *out, const float *values, size_t count, score_kind kind,
                      thaw_error *err) {
    if (kind == SCORES_LOGITS)
        softmax(out, values, count);
    else
        for (size_t i = 0; i < count; i++)
            out[i] = kind == SCORES_BINARY_LOGITS ? 1 / (1 + expf(-values[i])) : values[i];
    return check_finite(out, count, err);
}

thaw_status best_label(size_t *label, float *score, decoder *d, const float *values,
                       thaw_error *err) {
    TRY(to_scores(d->scores.items, values, d->width, d->task->scores, err));
    if (d->task->scores == SCORES_LABEL_IDS) {
        if (*values < 0 || *values >= (float)d->labels.count || *values != floorf(*values))
            return FAIL(err, THAW_ERROR_MODEL,
                        "the model gave label index %g, but the %zu labels are numbered from 0; "
                        "give the labels that it was trained with",
                        (double)*values, d->labels.count);
        *label = (size_t)*values;
        *score = 1;
        return THAW_OK;
    }
    *label = 0;
    for (size_t i = 1; i < d->width; i++)
        *label = values[i] > values[*label] ? i : *label;
    *score = d->scores.items[*label];
    return THAW_OK;
}

thaw_status add_finding(decoder *d, const char *label, float score, text_span span,
                        thaw_error *err) {
    finding f = {.shown = {label, score, span.start, span.end}};
    f.start_point = points_before(&d->counter, span.start);
    f.end_point = points_before(&d->counter, span.end);
    if (d->task->task == THAW_TASK_TAG || d->task->task == THAW_TASK_ANSWER) {
        f.quote =
            arena_copy(&d->results->memory, d->counter.text + span.start, span.end - span.start);
        if (!f.quote)
            return arena_fail(&d->results->memory, err);
    }
    return VEC_PUSH(&d->found, f) ? THAW_OK : FAIL_MEMORY(err);
}

static thaw_status add_token_finding(decoder *d, size_t id, float score, text_span span,
                                     thaw_error *err) {
    const char *label = arena_strdup(&d->results->memory, d->task->tokenizer->spellings[id]);
    return label ? add_finding(d, label, score, span, err) : arena_fail(&d->results->memory, err);
}

/* By value, since large logits that differ can have the same score; then by place. */
static bool ranks_below(const float *values, size_t a, size_t b) {
    return values[a] != values[b] ? values[a] < values[b] : a > b;
}

/* Restores a heap that has its best label at the top, where only the label `at` is out of place. */
static void sink(size_t *heap, size_t count, size_t at, const float *values) {
    size_t label = heap[at];
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && ranks_below(values, heap[child], heap[child + 1]);
        if (!ranks_below(values, label, heap[child]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = label;
}

static thaw_status decode_classes(decoder *d, const float *values, thaw_error *err) {
    size_t best;
    float score;
    TRY(best_label(&best, &score, d, values, err));
    if (d->task->scores == SCORES_LABEL_IDS)
        return add_finding(d, d->labels.names[best], score, (text_span){0}, err);

    /* Not qsort(), which allocates. */
    if (!VEC_RESERVE(&d->ranks, d->width))
        return FAIL_MEMORY(err);
    size_t *heap = d->ranks.items;
    for (size_t i = d->width; i-- > 0;) {
        heap[i] = i;
        sink(heap, d->width, i, values);
    }
    for (size_t left = d->width; left-- > 0;) {
        TRY(add_finding(d, d->labels.names[*heap], d->scores.items[*heap], (text_span){0}, err));
        *heap = heap[left];
        sink(heap, left, 0, values);
    }
    return THAW_OK;
}

static thaw_status decode_number(decoder *d, const float *value, thaw_error *err) {
    TRY(check_finite(value, 1, err));
    return add_finding(d, "", *value, (text_span){0}, err);
}

/* A model may have more ids than its vocabulary. They share in the softmax, but are not offered. */
static thaw_status decode_mask(decoder *d, text_span span, const float *values, thaw_error *err) {
    const thaw_tokenizer *t = d->task->tokenizer;
    TRY(to_scores(d->scores.items, values, d->width, d->task->scores, err));
    size_t best[MASK_CANDIDATES + 1], count = 0;
    for (size_t id = 0; id < size_min(d->width, t->size); id++) {
        if (!t->spellings[id])
            continue;
        size_t at = count;
        for (; at > 0 && values[id] > values[best[at - 1]]; at--)
            best[at] = best[at - 1];
        best[at] = id;
        count = size_min(count + 1, MASK_CANDIDATES);
    }
    for (size_t i = 0; i < count; i++)
        TRY(add_token_finding(d, best[i], d->scores.items[best[i]], span, err));
    return THAW_OK;
}

static thaw_status decode_masks(decoder *d, const scored_row *row, thaw_error *err) {
    const float *values = row->values;
    for (size_t i = 0; i < row->count; i++) {
        if (row->tokens[i].id != d->task->tokenizer->mask_id)
            continue;
        TRY(decode_mask(d, row->tokens[i].span, values, err));
        values += d->width;
    }
    return THAW_OK;
}

/* Gives it to the last finding. */
static thaw_status add_vector(decoder *d, const float *values, thaw_error *err) {
    TRY(check_finite(values, d->width, err));
    thaw_finding *f = &d->found.items[d->found.count - 1].shown;
    f->vector = arena_copy(&d->results->memory, values, d->width * sizeof *values);
    f->vector_size = d->width;
    return f->vector ? THAW_OK : arena_fail(&d->results->memory, err);
}

static thaw_status decode_vectors(decoder *d, const scored_row *row, thaw_error *err) {
    if (!d->task->per_token) {
        TRY(add_finding(d, "", 0, (text_span){0}, err));
        return add_vector(d, row->values, err);
    }
    for (size_t i = 0; i < row->count; i++) {
        TRY(add_token_finding(d, (size_t)row->tokens[i].id, 0, row->tokens[i].span, err));
        TRY(add_vector(d, row->values + i * d->width, err));
    }
    return THAW_OK;
}

static thaw_status copy_labels(decoder *d, thaw_error *err) {
    const label_list *given = &d->task->labels;
    arena *memory = &d->results->memory;
    size_t count = given->count ? given->count : d->width;
    d->labels = (label_list){arena_alloc(memory, count, sizeof *d->labels.names), count};
    if (!d->labels.names)
        return arena_fail(memory, err);
    for (size_t i = 0; i < count; i++) {
        d->labels.names[i] = given->count ? arena_strdup(memory, given->names[i])
                                          : arena_printf(memory, "LABEL_%zu", i);
        if (!d->labels.names[i])
            return arena_fail(memory, err);
    }
    return THAW_OK;
}

static thaw_status check_label_width(const text_task *task, size_t width, thaw_error *err) {
    size_t labels = task->labels.count;
    if (task->scores == SCORES_LABEL_IDS && width != 1)
        return FAIL(err, THAW_ERROR_MODEL, "the model gives %zu label indexes, not one", width);
    if (task->scores == SCORES_LABEL_IDS && labels == 0)
        return FAIL(err, THAW_ERROR_MODEL, "the model gives only label indexes; give its labels");
    if (task->scores != SCORES_LABEL_IDS && labels > 0 && labels != width)
        return FAIL(err, THAW_ERROR_MODEL,
                    "the model gives %zu scores, but there are %zu labels; give the labels that it "
                    "was trained with%s",
                    width, labels,
                    width == labels + 1 ? " (where 0 is padding, list it first, as [PAD])" : "");
    return THAW_OK;
}

static bool uses_labels(const text_task *task) {
    return task->task == THAW_TASK_CLASSIFY || task->task == THAW_TASK_TAG;
}

static thaw_status check_width(const text_task *task, size_t width, thaw_error *err) {
    if (width == 0)
        return FAIL(err, THAW_ERROR_MODEL, "the model gives no scores");
    if (uses_labels(task))
        return check_label_width(task, width, err);
    if (task->scores == SCORES_LABEL_IDS)
        return FAIL(err, THAW_ERROR_MODEL,
                    "the model gives label indexes, which serve only to classify or tag");
    if (task->task == THAW_TASK_REGRESS && width != 1)
        return FAIL(err, THAW_ERROR_MODEL,
                    "the model gives %zu numbers for a text, but a regression has one", width);
    if (task->task == THAW_TASK_ANSWER && width != 2)
        return FAIL(
            err, THAW_ERROR_MODEL,
            "the model gives %zu scores for a token, but answering needs a start and an end",
            width);
    /* A vocabulary may have gained a few tokens that its model lacks. */
    if (task->task == THAW_TASK_FILL && width < task->tokenizer->pieces.count / 2)
        return FAIL(err, THAW_ERROR_MODEL,
                    "the model gives %zu scores for a mask, but the vocabulary has %zu tokens",
                    width, task->tokenizer->size);
    return THAW_OK;
}

void decoder_start(decoder *d, const text_task *task, thaw_predictions *results) {
    d->found.count = 0;
    answer_pool_clear(&d->pool);
    *d = (decoder){.task = task,
                   .results = results,
                   .scores = d->scores,
                   .ranks = d->ranks,
                   .found = d->found,
                   .pool = d->pool};
}

thaw_status decoder_expect(decoder *d, size_t width, thaw_error *err) {
    if (d->width > 0 && d->width != width)
        return FAIL(err, THAW_ERROR_MODEL,
                    "the model gave %zu numbers for each result, and now gives %zu", d->width,
                    width);
    if (d->width > 0)
        return THAW_OK;
    TRY(check_width(d->task, width, err));
    d->width = width;
    if (!VEC_RESERVE(&d->scores, width))
        return FAIL_MEMORY(err);
    if (uses_labels(d->task))
        TRY(copy_labels(d, err));
    return d->task->task == THAW_TASK_TAG ? prepare_tags(d, err) : THAW_OK;
}

static thaw_status decode_for_task(decoder *d, const scored_row *row, thaw_error *err) {
    switch (d->task->task) {
    case THAW_TASK_CLASSIFY:
        return decode_classes(d, row->values, err);
    case THAW_TASK_REGRESS:
        return decode_number(d, row->values, err);
    case THAW_TASK_TAG:
        return decode_tags(d, row, err);
    case THAW_TASK_ANSWER:
        return decode_answer(d, row, err);
    case THAW_TASK_FILL:
        return decode_masks(d, row, err);
    default:
        return decode_vectors(d, row, err);
    }
}

thaw_status decode_row(decoder *d, const scored_row *row, thaw_error *err) {
    d->counter.text = row->text;
    TRY(decode_for_task(d, row, err));
    if (!row->last)
        return THAW_OK;
    arena *memory = &d->results->memory;
    const finding *kept = arena_copy(memory, d->found.items, d->found.count * sizeof *kept);
    if (!kept)
        return arena_fail(memory, err);
    d->results->rows[d->texts_done++] = (finding_list){kept, d->found.count};
    d->found.count = 0;
    d->counter = (point_counter){0};
    return THAW_OK;
}

void decoder_free(decoder *d) {
    free(d->scores.items);
    free(d->found.items);
    free(d->ranks.items);
    answer_pool_free(&d->pool);
}
