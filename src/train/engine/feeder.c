#include "train/engine/feeder.h"

#include <stdlib.h>
#include <string.h>

#include "model/padding.h"

static tensor *run_input(const feeder *f, size_t which) {
    return &f->inputs[f->forward->input_count + which];
}

static size_t row_bytes(const tensor *t) {
    return shape_span(&t->shape, 1, t->shape.rank) * dtype_size(t->dtype);
}

static tensor some_rows(tensor t, size_t first, size_t count) {
    t.data = (char *)t.data + first * row_bytes(&t);
    t.shape.dims[0] = (int64_t)count;
    return t;
}

/* The caller fills in `rows`, if the graph pads. */
static thaw_status take_targets(feeder *f, const batch *b, size_t first, size_t count,
                                thaw_error *err) {
    if (!VEC_RESERVE(&f->rows, count + 1))
        return FAIL_MEMORY(err);
    *run_input(f, RUN_TARGETS) = some_rows(b->targets, first, count);
    *run_input(f, RUN_ROWS) = (tensor){THAW_INT32, {1, {(int64_t)count}}, f->rows.items};
    return THAW_OK;
}

static size_t words_in(const tensor *t) {
    return size_divide_up(tensor_bytes(t), sizeof(uint64_t));
}

/* Gives the forward graph's inputs memory of the feeder's, for the shapes that they have. */
static thaw_status make_room(feeder *f, thaw_error *err) {
    size_t words = 0;
    for (size_t i = 0; i < f->forward->input_count; i++)
        words += words_in(&f->inputs[i]);
    if (!VEC_RESERVE(&f->padded, words + 1))
        return FAIL_MEMORY(err);
    for (size_t i = 0, at = 0; i < f->forward->input_count; at += words_in(&f->inputs[i++]))
        f->inputs[i].data = f->padded.items + at;
    return THAW_OK;
}

static thaw_status feed_padded_tokens(size_t *next, feeder *f, const batch *b, thaw_error *err) {
    const text_program *text = &f->forward->text;
    padded_run run = padded_run_from(text, &b->tokens, *next);
    *next += run.count;
    for (size_t i = 0; i < f->forward->input_count; i++)
        f->inputs[i] = (tensor){text->inputs.feeds[i].type.dtype, run.shape};
    TRY(make_room(f, err));
    for (input_role role = 0; role < INPUT_ROLES; role++)
        if (text->inputs.feed_of[role] >= 0)
            padded_run_fill(&f->inputs[text->inputs.feed_of[role]], role, &run);
    const int32_t *bounds = padded_score_bounds(text, &b->tokens);
    size_t first = (size_t)bounds[run.first];
    TRY(take_targets(f, b, first, (size_t)bounds[*next] - first, err));
    for (size_t row = run.first; row < *next; row++)
        for (size_t k = (size_t)bounds[row]; k < (size_t)bounds[row + 1]; k++)
            f->rows.items[k - first] = (int32_t)padded_run_place(&run, row, k);
    return THAW_OK;
}

static const tensor *given_tensor(const feeder *f, const batch *b, size_t input) {
    return &b->inputs[f->forward->ports[input]];
}

/* Rows that the model's fixed batch has to spare repeat the real ones. */
static thaw_status feed_fixed_tensors(size_t *next, feeder *f, const batch *b, thaw_error *err) {
    size_t first = *next, fixed = f->forward->fixed_examples;
    size_t count = size_min(fixed, b->examples - first);
    *next += count;
    for (size_t i = 0; i < f->forward->input_count; i++)
        f->inputs[i] = some_rows(*given_tensor(f, b, i), 0, fixed);
    TRY(make_room(f, err));
    for (size_t i = 0; i < f->forward->input_count; i++)
        for (size_t row = 0; row < fixed; row++)
            memcpy(some_rows(f->inputs[i], row, 1).data,
                   some_rows(*given_tensor(f, b, i), first + row % count, 1).data,
                   row_bytes(&f->inputs[i]));
    size_t each = (size_t)b->targets.shape.dims[0] / b->examples;
    TRY(take_targets(f, b, first * each, count * each, err));
    for (size_t row = 0; row < count * each; row++)
        f->rows.items[row] = (int32_t)row;
    return THAW_OK;
}

thaw_status feeder_next(size_t *next, feeder *f, const batch *b, thaw_error *err) {
    switch (f->forward->feeding) {
    case FEED_PADDED_TOKENS:
        return feed_padded_tokens(next, f, b, err);
    case FEED_FIXED_TENSORS:
        return feed_fixed_tensors(next, f, b, err);
    case FEED_PACKED_TOKENS:
        text_program_packed_inputs(f->inputs, &b->tokens);
        break;
    case FEED_TENSORS:
        for (size_t i = 0; i < f->forward->input_count; i++)
            f->inputs[i] = *given_tensor(f, b, i);
        break;
    }
    *next = b->examples;
    return take_targets(f, b, 0, (size_t)b->targets.shape.dims[0], err);
}

void feeder_free(feeder *f) {
    free(f->padded.items);
    free(f->rows.items);
}
