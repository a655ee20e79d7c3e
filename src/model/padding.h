/* A batch of tokens as runs of a graph whose rows could not be packed. */
#ifndef THAW_MODEL_PADDING_H
#define THAW_MODEL_PADDING_H

#include "model/text_program.h"

/* `count` rows of a batch, from `first` on, in inputs of that shape. */
typedef struct padded_run {
    const text_program *text;
    const token_batch *batch;
    size_t first, count;
    shape shape;
} padded_run;

padded_run padded_run_from(const text_program *text, const token_batch *batch, size_t first);

/* Fills a tensor of the run's shape. */
void padded_run_fill(tensor *to, input_role role, const padded_run *run);

/* Row r of the batch has the scores from bounds[r] to bounds[r + 1], as a packed run gives them. */
const int32_t *padded_score_bounds(const text_program *text, const token_batch *batch);

/* Where one of those, of that row of the batch, is among the rows of the run's output. */
size_t padded_run_place(const padded_run *run, size_t row, size_t score);

#endif
