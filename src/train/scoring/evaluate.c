#include "train/scoring/evaluate.h"

#include "train/scoring/batch_scores.h"
#include "train/scoring/label_match.h"
#include "train/scoring/tensor_dataset.h"

/* The most examples in a batch of tensors. One of tokens follows BATCH_TOKENS. */
enum { BATCH_TENSORS = 32 };

typedef struct evaluator {
    thaw_session *session;
    const goal *goal;
    dataset *data;
    const text_program *text; /* NULL for a model on tensors. */
    size_t most_examples;     /* In a batch. */
    bool fixed_batch;         /* The model takes no fewer. */
    arena memory, batch_memory;
    label_list classes;
    tally tally; /* Started by the first scores, whose width a graph may not declare. */
    entity_tally entities;
} evaluator;

/* ---- What the scores are ---- */

static void describe_text_scores(evaluator *v) {
    tally *t = &v->tally;
    score_kind kind = v->text->task.scores;
    t->form = kind == SCORES_LABEL_IDS ? FORM_DECISIONS
              : kind == SCORES_FINAL   ? FORM_PROBABILITIES
                                       : FORM_LOGITS;
    if (kind == SCORES_BINARY_LOGITS && v->goal->task != THAW_TASK_REGRESS)
        t->loss = THAW_LOSS_BINARY_CROSSENTROPY;
    v->classes = v->goal->labels;
}

static thaw_status describe_tensor_scores(evaluator *v, thaw_error *err) {
    tally *t = &v->tally;
    t->form =
        dataset_tensor_head(v->data)->ending == ENDS_PLAINLY ? FORM_LOGITS : FORM_PROBABILITIES;
    t->independent = t->loss == THAW_LOSS_BINARY_CROSSENTROPY && t->width > 1;
    if (t->loss == THAW_LOSS_MEAN_SQUARED_ERROR || t->loss == THAW_LOSS_MEAN_ABSOLUTE_ERROR)
        return THAW_OK;
    size_t count = size_max(t->width, 2);
    v->classes = v->session->model->text.labels;
    return v->classes.count == count ? THAW_OK : labels_number(&v->classes, &v->memory, count, err);
}

static thaw_status start_tally(evaluator *v, size_t width, thaw_error *err) {
    v->tally = (tally){.loss = v->goal->loss, .width = width};
    if (v->text)
        describe_text_scores(v);
    else
        TRY(describe_tensor_scores(v, err));
    v->tally.class_count = v->classes.count;
    if (v->goal->task == THAW_TASK_TAG)
        TRY(entity_tally_start(&v->entities, &v->memory, &v->classes, err));
    return tally_start(&v->tally, &v->memory, err);
}

/* ---- Counting ---- */

static thaw_status check_row(const evaluator *v, const float *scores, thaw_error *err) {
    const tally *t = &v->tally;
    for (size_t i = 0; i < t->width; i++)
        if (isnan(scores[i]))
            return FAIL(err, THAW_ERROR_MODEL, "%s gives NaN; --trace names the op that first does",
                        v->session->model->name);
    if (t->form == FORM_DECISIONS && !(scores[0] >= 0 && scores[0] < (float)t->class_count))
        return FAIL(err, THAW_ERROR_MODEL,
                    "%s gives label number %.0f, but has only %zu labels; --labels needs them all",
                    v->session->model->name, scores[0], t->class_count);
    return THAW_OK;
}

static thaw_status count_class(evaluator *v, const float *scores, size_t truth, thaw_error *err) {
    if (truth >= v->tally.class_count)
        return FAIL(err, THAW_ERROR_DATA, "a target is %zu, but the model has only %zu classes",
                    truth, v->tally.class_count);
    tally_add_loss(&v->tally, scores, truth);
    if (v->entities.tags && v->entities.tags[truth].filler)
        return THAW_OK;
    size_t choice = tally_choose(&v->tally, scores);
    tally_add_choice(&v->tally, truth, choice);
    if (v->entities.tags)
        entity_tally_add_word(&v->entities, truth, choice);
    return THAW_OK;
}

/* Counts one example, whose rows of scores start at `*row`, and moves that past them. */
static thaw_status count_example(evaluator *v, size_t *row, size_t index, const batch *b,
                                 const float *all_scores, thaw_error *err) {
    size_t width = v->tally.width;
    const int32_t *classes = b->targets.dtype == THAW_INT32 ? b->targets.data : NULL;
    size_t end = *row + (v->entities.tags ? dataset_tokens : dataset_counted)(v->data, index);
    for (; *row < end; ++*row) {
        if (classes && classes[*row] == NO_TARGET)
            continue;
        const float *scores = all_scores + *row * width;
        TRY(check_row(v, scores, err));
        if (classes)
            TRY(count_class(v, scores, (size_t)classes[*row], err));
        else
            tally_add_dense(&v->tally, scores, (const float *)b->targets.data + *row * width);
    }
    if (v->entities.tags)
        entity_tally_end_sentence(&v->entities);
    return THAW_OK;
}

/* ---- Batches ---- */

/* A graph that tokenizes pads a batch to its longest text, which may change an answer. */
static void settle_tensor_batches(evaluator *v) {
    const port_list *inputs = &model_signature(v->session->model)->inputs;
    v->most_examples = BATCH_TENSORS;
    for (size_t i = 0; i < inputs->count && !v->fixed_batch; i++) {
        const tensor_type *t = &inputs->items[i].value->type;
        v->fixed_batch = t->rank > 0 && dim_is_number(t->dims[0]) && t->dims[0].factor > 0;
        if (v->fixed_batch)
            v->most_examples = (size_t)t->dims[0].factor;
        else if (t->dtype == THAW_STRING)
            v->most_examples = 1;
    }
}

static thaw_status settle_text_batches(evaluator *v, thaw_error *err) {
    thaw_session *s = v->session;
    TRY(text_program_get(&v->text, s->model, &s->reporter, err));
    v->most_examples = BATCH_TOKENS;
    size_t classes = v->goal->labels.count, width = v->text->width;
    bool fits =
        v->text->task.scores == SCORES_LABEL_IDS || (width == 1 ? classes <= 2 : classes == width);
    if (fits && v->text->by_token == (v->goal->task == THAW_TASK_TAG))
        return THAW_OK;
    return FAIL(err, THAW_ERROR_MODEL, "%s: its head does not fit these examples", s->model->name);
}

/* How many of the examples make the next batch. */
static size_t batch_size(const evaluator *v, const size_t *indices, size_t count) {
    size_t size = 1, tokens = dataset_tokens(v->data, indices[0]);
    while (size < size_min(count, v->most_examples) &&
           (tokens += dataset_tokens(v->data, indices[size])) <= BATCH_TOKENS)
        size++;
    return size;
}

/* Rows that a fixed batch has to spare repeat the last example, and are not counted. */
static thaw_status make_batch(batch *out, evaluator *v, const size_t *indices, size_t count,
                              thaw_error *err) {
    size_t size = v->fixed_batch ? v->most_examples : count;
    size_t *filled = arena_alloc(&v->batch_memory, size, sizeof *filled);
    if (!filled)
        return arena_fail(&v->batch_memory, err);
    for (size_t i = 0; i < size; i++)
        filled[i] = indices[size_min(i, count - 1)];
    return dataset_batch(out, v->data, filled, size, err);
}

static thaw_status count_batch(evaluator *v, const size_t *indices, size_t count, thaw_error *err) {
    batch b = {0};
    batch_scores scores;
    arena_free(&v->batch_memory);
    TRY(make_batch(&b, v, indices, count, err));
    TRY(v->text ? score_tokens(&scores, v->session, v->text, &b, err)
                : score_tensors(&scores, &v->batch_memory, v->session, &b, err));
    if (v->tally.width == 0)
        TRY(start_tally(v, scores.width, err));
    if (scores.width != v->tally.width)
        return FAIL(err, THAW_ERROR_MODEL,
                    "%s gives %zu scores for some examples and %zu for others",
                    v->session->model->name, v->tally.width, scores.width);
    for (size_t i = 0, row = 0; i < count; i++)
        TRY(count_example(v, &row, indices[i], &b, scores.values, err));
    return THAW_OK;
}

static thaw_status count_all(evaluator *v, const size_t *indices, size_t count, const reporter *to,
                             thaw_error *err) {
    if (v->goal->task == THAW_TASK_AUTO)
        settle_tensor_batches(v);
    else
        TRY(settle_text_batches(v, err));
    for (size_t done = 0; done < count;) {
        size_t size = batch_size(v, indices + done, count - done);
        TRY(count_batch(v, indices + done, size, err));
        done += size;
        if (!report_progress(to, "evaluating", done, count))
            return FAIL(err, THAW_ERROR_CANCELLED, "the evaluation was cancelled");
    }
    return THAW_OK;
}

static const size_t *all_indices(arena *memory, size_t count) {
    size_t *indices = arena_alloc(memory, count, sizeof *indices);
    for (size_t i = 0; indices && i < count; i++)
        indices[i] = i;
    return indices;
}

thaw_status evaluate_dataset(thaw_evaluation **out, thaw_session *s, const goal *g, dataset *d,
                             const size_t *indices, size_t count, const reporter *to,
                             thaw_error *err) {
    *out = NULL;
    if (indices && count == 0)
        return FAIL(err, THAW_ERROR_DATA, "there are no examples to evaluate on");
    evaluator v = {s, g, d, .batch_memory = {.meter = s->model->meter, .use = THAW_MEMORY_BUFFERS}};
    if (!indices) {
        count = dataset_count(d);
        indices = all_indices(&v.memory, count);
    }
    thaw_status status = indices ? count_all(&v, indices, count, to, err) : FAIL_MEMORY(err);
    if (status == THAW_OK)
        status = evaluation_create(out, count, &v.tally, &v.classes,
                                   v.entities.tags ? &v.entities : NULL, err);
    arena_free(&v.memory);
    arena_free(&v.batch_memory);
    return status;
}

thaw_status evaluate_examples(thaw_evaluation **out, thaw_session *s, const thaw_examples *e,
                              thaw_loss loss, const reporter *progress, thaw_error *err) {
    *out = NULL;
    /* A text program gives its notices to whoever asks for it first. */
    const text_program *text;
    if (e->count > 0 && !tensor_dataset_serves(e, s->model))
        TRY(text_program_get(&text, s->model, &s->reporter, err));
    arena memory = {0};
    goal g;
    dataset *d = NULL;
    thaw_status status = goal_from_model(&g, &memory, s->model, e, loss, err);
    if (status == THAW_OK)
        status = dataset_create(&d, e, s->model, &g, &s->reporter, err);
    if (status == THAW_OK)
        status = evaluate_dataset(out, s, &g, d, NULL, 0, progress, err);
    dataset_free(d);
    arena_free(&memory);
    return status;
}
