/* All examples are tokenized once, into rows as `predict` makes them. A long sentence to tag is
 * several rows, and each of its words has a target in just one of them. */
#include "train/scoring/token_dataset.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "model/text_program.h"
#include "text/rows.h"
#include "train/scoring/label_match.h"

typedef VEC(int32_t) int32_list;

typedef struct token_row {
    size_t start, size;
    size_t second_from; /* Where a pair's second text starts in it, or `size`. */
} token_row;

typedef struct example_rows {
    size_t first_row, row_count, tokens, counted;
} example_rows;

struct token_dataset {
    const thaw_examples *source;
    thaw_task task;
    arena memory;
    label_match labels;
    example_rows *examples;
    VEC(token_row) rows;
    int32_list ids;
    int32_list tags; /* For tagging: the target of each id. */
};

typedef struct preparation {
    token_dataset *out;
    text_task task;
    int64_t vocabulary;
    example_rows *example; /* The one in hand. */
    split_text split, word;
    int32_list piece_tags; /* Of `split.first`. */
    size_t cut_count;
    bool failed;
} preparation;

static void push(preparation *p, int32_t id, int32_t tag) {
    p->failed |= !VEC_PUSH(&p->out->ids, id);
    if (p->out->task != THAW_TASK_TAG)
        return;
    p->failed |= !VEC_PUSH(&p->out->tags, tag);
    p->example->counted += tag != NO_TARGET;
}

/* Makes a row of the last `size` ids. */
static thaw_status end_row(preparation *p, size_t size, size_t second_from, thaw_error *err) {
    token_dataset *d = p->out;
    if (p->failed || !VEC_PUSH(&d->rows, (token_row){d->ids.count - size, size, second_from}))
        return FAIL_MEMORY(err);
    p->example->row_count++;
    p->example->tokens += size;
    for (size_t i = d->ids.count - size; p->vocabulary > 0 && i < d->ids.count; i++)
        if (d->ids.items[i] >= p->vocabulary)
            return FAIL(err, THAW_ERROR_DATA,
                        "it has token %" PRId32 ", but the model knows only %" PRId64
                        "; was it made with another vocabulary?",
                        d->ids.items[i], p->vocabulary);
    return THAW_OK;
}

static thaw_status add_row(preparation *p, const row_plan *plan, thaw_error *err) {
    const thaw_tokenizer *t = p->task.tokenizer;
    push(p, t->cls_id, NO_TARGET);
    for (size_t i = plan->first.from; i < plan->first.to; i++) {
        bool is_own = i >= plan->own.from && i < plan->own.to;
        push(p, p->split.first.items[i].id, is_own ? p->piece_tags.items[i] : NO_TARGET);
    }
    push(p, t->sep_id, NO_TARGET);
    for (size_t i = plan->second.from; i < plan->second.to; i++)
        push(p, p->split.second.items[i].id, NO_TARGET);
    if (plan->paired)
        push(p, t->sep_id, NO_TARGET);
    return end_row(p, row_plan_size(plan), range_size(plan->first) + 2, err);
}

static thaw_status add_split(preparation *p, bool paired, thaw_error *err) {
    row_plan plan;
    TRY(row_plan_first(&plan, &p->task, &p->split, paired, err));
    p->cut_count += plan.cut > 0;
    for (;; row_plan_next(&plan, &p->task, &p->split)) {
        TRY(add_row(p, &plan, err));
        if (plan.last)
            return THAW_OK;
    }
}

static int32_t class_of(const token_dataset *d, int32_t label) {
    return label == NO_LABEL ? NO_TARGET : d->labels.classes[label];
}

static thaw_status add_word(preparation *p, byte_string word, int32_t tag, thaw_error *err) {
    token_list *pieces = &p->word.first;
    TRY(wordpiece_split(&p->word, p->task.tokenizer, &(thaw_text){word.data, word.size}, err));
    /* A word of nothing but control characters still has a tag to get right. */
    if (pieces->count == 0)
        p->failed |= !VEC_PUSH(pieces, (text_token){.id = p->task.tokenizer->unknown_id});
    for (size_t i = 0; i < pieces->count; i++)
        p->failed |= !VEC_PUSH(&p->split.first, pieces->items[i]) ||
                     !VEC_PUSH(&p->piece_tags, i == 0 ? tag : NO_TARGET);
    return p->failed ? FAIL_MEMORY(err) : THAW_OK;
}

static thaw_status add_words(preparation *p, const labelled_example *x, thaw_error *err) {
    p->split.first.count = p->piece_tags.count = 0;
    for (size_t i = 0; i < x->length; i++)
        TRY(add_word(p, x->words[i], class_of(p->out, x->tags[i]), err));
    return add_split(p, false, err);
}

static thaw_status add_ids(preparation *p, const labelled_example *x, thaw_error *err) {
    if (x->length > p->task.max_tokens)
        return FAIL(err, THAW_ERROR_DATA,
                    "it has %zu tokens, but the model takes at most %zu; write shorter ones, or "
                    "raise --max-tokens if the model allows",
                    x->length, p->task.max_tokens);
    for (size_t i = 0; i < x->length; i++)
        push(p, x->ids[i], x->tags ? class_of(p->out, x->tags[i]) : NO_TARGET);
    return end_row(p, x->length, x->second_from, err);
}

static thaw_status add_example(preparation *p, const labelled_example *x, thaw_error *err) {
    *p->example = (example_rows){p->out->rows.count, .counted = p->out->task != THAW_TASK_TAG};
    if (x->ids)
        return add_ids(p, x, err);
    if (x->words)
        return add_words(p, x, err);
    TRY(wordpiece_split(&p->split, p->task.tokenizer, &x->text, err));
    return add_split(p, x->text.pair != NULL, err);
}

static thaw_status add_examples(preparation *p, const reporter *to, thaw_error *err) {
    const thaw_examples *e = p->out->source;
    for (size_t i = 0; i < e->count; i++) {
        p->example = &p->out->examples[i];
        TRY(examples_blame(add_example(p, &e->list.items[i], err), e, e->list.items[i].place, err));
    }
    if (p->cut_count > 0)
        report_notice(to, "%s: %zu of %zu texts %s cut to %zu tokens", examples_name(e),
                      p->cut_count, e->count, p->cut_count == 1 ? "was" : "were",
                      p->task.max_tokens);
    return THAW_OK;
}

static thaw_status check_amounts(const thaw_examples *e, thaw_error *err) {
    for (size_t i = 0; i < e->labels.list.count; i++) {
        const seen_label *label = &e->labels.list.items[i];
        if (!isfinite((float)label->number))
            return FAIL_EXAMPLE(err, e, label->place,
                                "the label \"%.80s\" is not a number that a regression can give; "
                                "write it with digits and a point alone",
                                label->name);
    }
    return THAW_OK;
}

thaw_status token_dataset_create(token_dataset **out, const thaw_examples *e, const thaw_model *m,
                                 const goal *g, const reporter *to, thaw_error *err) {
    token_dataset *d = *out = calloc(1, sizeof *d);
    if (!d || !(d->examples = arena_alloc(&d->memory, e->count, sizeof *d->examples)))
        return FAIL_MEMORY(err);
    d->source = e;
    d->task = g->task;
    if (e->kind == EXAMPLES_TENSORS || examples_are_tagged(e) != (g->task == THAW_TASK_TAG))
        return FAIL_EXAMPLE(err, e, 0, "these examples are not of a kind to %s",
                            task_name(g->task));
    TRY(g->task == THAW_TASK_REGRESS
            ? check_amounts(e, err)
            : labels_match_all(&d->labels, &d->memory, e, &g->labels, to, err));
    const text_program *text;
    TRY(text_program_get(&text, m, to, err));
    preparation p = {d, text->task, text->inputs.vocabulary};
    p.task.task = g->task;
    thaw_status status = add_examples(&p, to, err);
    split_text_free(&p.split);
    split_text_free(&p.word);
    free(p.piece_tags.items);
    return status;
}

void token_dataset_free(token_dataset *d) {
    if (!d)
        return;
    arena_free(&d->memory);
    free(d->rows.items);
    free(d->ids.items);
    free(d->tags.items);
    free(d);
}

size_t token_dataset_counted(const token_dataset *d, size_t index) {
    return d->examples[index].counted;
}

size_t token_dataset_tokens(const token_dataset *d, size_t index) {
    return d->examples[index].tokens;
}

/* The arrays of a token_batch, while they are filled. */
typedef struct batch_arrays {
    int32_t *ids, *segments, *positions, *offsets, *pick_offsets;
    int32_t *tags; /* NULL unless tagging. */
    size_t rows;
} batch_arrays;

static void copy_row(batch_arrays *a, const token_dataset *d, const token_row *row) {
    size_t at = (size_t)a->offsets[a->rows++];
    memcpy(a->ids + at, d->ids.items + row->start, row->size * sizeof *a->ids);
    if (a->tags)
        memcpy(a->tags + at, d->tags.items + row->start, row->size * sizeof *a->tags);
    for (size_t i = 0; i < row->size; i++) {
        a->segments[at + i] = i >= row->second_from;
        a->positions[at + i] = (int32_t)i;
    }
    a->offsets[a->rows] = (int32_t)(at + row->size);
    a->pick_offsets[a->rows] = (int32_t)a->rows;
}

static tensor shape_targets(const token_dataset *d, const batch *b) {
    if (d->task == THAW_TASK_REGRESS)
        return (tensor){THAW_FLOAT32, {2, {(int64_t)b->examples, 1}}};
    size_t count = d->task == THAW_TASK_TAG ? b->tokens.tokens : b->examples;
    return (tensor){THAW_INT32, {1, {(int64_t)count}}};
}

static void copy_example(batch_arrays *a, tensor *targets, size_t place, const token_dataset *d,
                         size_t index) {
    const example_rows *x = &d->examples[index];
    int32_t label = d->source->list.items[index].label;
    for (size_t row = 0; row < x->row_count; row++)
        copy_row(a, d, &d->rows.items[x->first_row + row]);
    if (d->task == THAW_TASK_REGRESS)
        ((float *)targets->data)[place] = (float)d->source->labels.list.items[label].number;
    if (d->task == THAW_TASK_CLASSIFY)
        ((int32_t *)targets->data)[place] = class_of(d, label);
}

thaw_status token_dataset_batch(batch *out, arena *memory, const token_dataset *d,
                                const size_t *indices, size_t count, thaw_error *err) {
    size_t rows = 0, tokens = 0;
    for (size_t i = 0; i < count; i++) {
        rows += d->examples[indices[i]].row_count;
        tokens += d->examples[indices[i]].tokens;
    }
    if (tokens > INT32_MAX)
        return FAIL(err, THAW_ERROR_ARGUMENT, "a batch of %zu tokens is too large", tokens);
    int32_t *space = arena_alloc(memory, 3 * tokens + 2 * (rows + 1), sizeof *space);
    if (!space)
        return arena_fail(memory, err);
    batch_arrays a = {space, space + tokens, space + 2 * tokens, space + 3 * tokens,
                      space + 3 * tokens + rows + 1};
    out->tokens = (token_batch){.rows = rows,
                                .tokens = tokens,
                                .pick_count = rows,
                                .ids = a.ids,
                                .segments = a.segments,
                                .positions = a.positions,
                                .offsets = a.offsets,
                                .picks = a.offsets,
                                .pick_offsets = a.pick_offsets};
    out->targets = shape_targets(d, out);
    out->targets.data = arena_alloc(memory, tensor_bytes(&out->targets), 1);
    if (!out->targets.data)
        return arena_fail(memory, err);
    a.tags = d->task == THAW_TASK_TAG ? out->targets.data : NULL;
    for (size_t i = 0; i < count; i++)
        copy_example(&a, &out->targets, i, d, indices[i]);
    return THAW_OK;
}
