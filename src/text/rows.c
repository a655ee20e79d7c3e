#include "text/rows.h"

#include "base/checked.h"

/* Those of the question-answering pipeline of `transformers`. */
enum { ANSWER_WINDOW = 384, MAX_OVERLAP = 128 };

static token_range keep(const text_task *task, size_t count, size_t kept) {
    return task->tokenizer->cuts_start ? (token_range){count - kept, count}
                                       : (token_range){0, kept};
}

/* The longer text gives way first. Once both must, the odd token goes to the longer one. */
static void plan_cut(row_plan *row, const text_task *task, const split_text *split) {
    size_t room = task->max_tokens - (row->paired ? 3 : 2);
    size_t first = split->first.count, second = split->second.count;
    size_t shorter = size_min(size_min(first, second), room / 2);
    size_t longer = size_min(size_max(first, second), room - shorter);
    row->first = keep(task, first, first > second ? longer : shorter);
    row->second = keep(task, second, first > second ? shorter : longer);
    row->cut = first + second - shorter - longer;
    row->last = true;
}

static thaw_status check_masks(const row_plan *row, const text_task *task, const token_list *tokens,
                               thaw_error *err) {
    const thaw_tokenizer *t = task->tokenizer;
    if (t->mask_id == NO_TOKEN)
        return FAIL(err, THAW_ERROR_MODEL, "the vocabulary has no [MASK] token to fill");
    const char *mask = t->spellings[t->mask_id];
    bool found = false;
    for (size_t i = 0; i < tokens->count; i++) {
        if (tokens->items[i].id != t->mask_id)
            continue;
        if (i < row->first.from || i >= row->first.to)
            return FAIL(err, THAW_ERROR_DATA,
                        "a %s would be cut off: the text has %zu tokens, and the model takes %zu; "
                        "shorten it",
                        mask, tokens->count + 2, task->max_tokens);
        found = true;
    }
    if (!found)
        return FAIL(err, THAW_ERROR_DATA,
                    "there is no %s to fill; put one in the text, spelled just so", mask);
    return THAW_OK;
}

/* Every window is full: the last one moves back to end with the text. */
static size_t next_tag_window(size_t start, size_t room, size_t count) {
    return size_min(start + room - size_min(room / 2, MAX_OVERLAP), count - room);
}

/* Between windows of one size, the middle of their overlap is where the better context changes. */
static void plan_tag_window(row_plan *row, size_t start, size_t room, size_t count) {
    row->first = (token_range){start, size_min(size_add(start, room), count)};
    row->last = row->first.to == count;
    row->own.from = row->own.to;
    row->own.to = row->last ? count : (next_tag_window(start, room, count) + row->first.to + 1) / 2;
}

static size_t answer_window(const text_task *task) {
    return task->max_tokens_chosen ? task->max_tokens : size_min(task->max_tokens, ANSWER_WINDOW);
}

static void plan_answer_window(row_plan *row, size_t start, size_t room, size_t count) {
    row->second = (token_range){start, size_min(size_add(start, room), count)};
    row->last = row->second.to == count;
}

static thaw_status plan_question(row_plan *row, const text_task *task, const split_text *split,
                                 thaw_error *err) {
    if (!row->paired)
        return FAIL(err, THAW_ERROR_DATA,
                    "answering needs a question and its context, and the context is missing");
    size_t window = answer_window(task), question = split->first.count;
    size_t least_room = size_min(split->second.count, size_divide_up(window - 3, 4));
    if (question > window - 3 - least_room)
        return FAIL(err, THAW_ERROR_DATA,
                    "the question has %zu tokens, which leaves too few of the %zu in a row for its "
                    "context; shorten it to %zu",
                    question, window, window - 3 - least_room);
    row->first = (token_range){0, question};
    plan_answer_window(row, 0, window - 3 - question, split->second.count);
    return THAW_OK;
}

static bool takes_pairs(const text_task *task) {
    return task->task == THAW_TASK_CLASSIFY || task->task == THAW_TASK_REGRESS ||
           task->task == THAW_TASK_ANSWER || (task->task == THAW_TASK_EMBED && !task->per_token);
}

thaw_status row_plan_first(row_plan *row, const text_task *task, const split_text *split,
                           bool paired, thaw_error *err) {
    *row = (row_plan){.paired = paired};
    if (paired && !takes_pairs(task))
        return FAIL(err, THAW_ERROR_DATA, "the model's task takes one text, not a pair");
    size_t least = paired ? 5 : 3;
    if (task->max_tokens < least)
        return FAIL(err, THAW_ERROR_ARGUMENT,
                    "a row of %zu tokens has no room for text; it needs at least %zu",
                    task->max_tokens, least);
    if (task->task == THAW_TASK_ANSWER)
        return plan_question(row, task, split, err);
    if (task->task == THAW_TASK_TAG)
        plan_tag_window(row, 0, task->max_tokens - 2, split->first.count);
    else
        plan_cut(row, task, split);
    return task->task == THAW_TASK_FILL ? check_masks(row, task, &split->first, err) : THAW_OK;
}

void row_plan_next(row_plan *row, const text_task *task, const split_text *split) {
    if (task->task == THAW_TASK_TAG) {
        size_t room = range_size(row->first), count = split->first.count;
        plan_tag_window(row, next_tag_window(row->first.from, room, count), room, count);
        return;
    }
    size_t room = range_size(row->second);
    size_t overlap = size_min(answer_window(task) / 2, MAX_OVERLAP);
    if (overlap >= room) /* The reference gives up here. */
        overlap = room / 2;
    plan_answer_window(row, row->second.to - overlap, room, split->second.count);
}
