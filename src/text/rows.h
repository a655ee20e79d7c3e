/* Fitting a text's tokens into rows that the model takes: by cutting, or by windows. */
#ifndef THAW_TEXT_ROWS_H
#define THAW_TEXT_ROWS_H

#include "text/predict.h"
#include "text/wordpiece.h"

typedef struct token_range {
    size_t from, to;
} token_range;

/* One row: [CLS] `first` [SEP], and for a pair `second` [SEP]. */
typedef struct row_plan {
    token_range first, second;
    token_range own; /* For tag: the part of `first` that no other row sees with more context. */
    size_t cut;      /* The tokens that are left out, and that no other row has. */
    bool paired;
    bool last; /* Of its text. */
} row_plan;

/* Plans a text's first row, or says why the task cannot take the text. */
thaw_status row_plan_first(row_plan *row, const text_task *task, const split_text *split,
                           bool paired, thaw_error *err);

/* Moves on from a row that is not the last. */
void row_plan_next(row_plan *row, const text_task *task, const split_text *split);

static inline size_t range_size(token_range range) {
    return range.to - range.from;
}

static inline size_t row_plan_size(const row_plan *row) {
    return range_size(row->first) + 2 + (row->paired ? range_size(row->second) + 1 : 0);
}

#endif
