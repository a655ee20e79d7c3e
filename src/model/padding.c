#include "model/padding.h"

static size_t row_length(const token_batch *batch, size_t row) {
    return (size_t)(batch->offsets[row + 1] - batch->offsets[row]);
}

/* Where the length is open, a row runs alone at its own: padding might change its answer. */
padded_run padded_run_from(const text_program *text, const token_batch *batch, size_t first) {
    const text_inputs *inputs = &text->inputs;
    bool fixed_length = dim_is_number(inputs->tokens);
    int64_t rows = dim_is_number(inputs->batch) ? inputs->batch.factor : 1;
    int64_t length = fixed_length ? inputs->tokens.factor : (int64_t)row_length(batch, first);
    size_t count = fixed_length ? size_min((size_t)rows, batch->rows - first) : 1;
    return (padded_run){text, batch, first, count, {2, {rows, length}}};
}

/* Rows that the graph's fixed batch has to spare repeat the last real one. */
void padded_run_fill(tensor *to, input_role role, const padded_run *run) {
    const token_batch *batch = run->batch;
    size_t length = (size_t)run->shape.dims[1];
    for (size_t i = 0; i < tensor_count(to); i++) {
        size_t row = run->first + size_min(i / length, run->count - 1);
        size_t token = (size_t)batch->offsets[row] + i % length;
        bool real = i % length < row_length(batch, row);
        int32_t number = real;
        if (role == INPUT_IDS)
            number = real ? batch->ids[token] : tokenizer_pad_id(run->text->task.tokenizer);
        if (role == INPUT_SEGMENTS)
            number = real ? batch->segments[token] : 0;
        dtype_convert((char *)to->data + i * dtype_size(to->dtype), to->dtype, &number, THAW_INT32,
                      1);
    }
}

static bool scores_picks(const text_program *text) {
    return !text->by_token || text->task.task == THAW_TASK_FILL;
}

const int32_t *padded_score_bounds(const text_program *text, const token_batch *batch) {
    return scores_picks(text) ? batch->pick_offsets : batch->offsets;
}

size_t padded_run_place(const padded_run *run, size_t row, size_t score) {
    if (!run->text->by_token)
        return row - run->first;
    size_t token = scores_picks(run->text) ? (size_t)run->batch->picks[score] : score;
    return (row - run->first) * (size_t)run->shape.dims[1] + (size_t)run->batch->positions[token];
}
