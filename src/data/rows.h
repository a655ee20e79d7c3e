/* Rows of text from a data file. include/thaw/data.h gives the contract. */
#ifndef THAW_DATA_ROWS_H
#define THAW_DATA_ROWS_H

#include <thaw/data.h>

#include "data/examples.h"

/* What a row of labelled data has besides its text: a label, or else words in the text's place. */
typedef struct row_labels {
    byte_string label;
    const tagged_word *words;
    size_t word_count;
} row_labels;

thaw_status rows_open(thaw_rows **out, const char *path, const thaw_rows_options *options,
                      thaw_error *err);
void rows_free(thaw_rows *rows);
thaw_status rows_next(const thaw_row **row, thaw_rows *rows, thaw_error *err);
bool rows_ready(thaw_rows *rows);

/* For rows that must have labels. The second gives those of the row that rows_next() last gave. */
thaw_status rows_open_labelled(thaw_rows **out, const char *path,
                               const thaw_examples_options *options, thaw_error *err);
const row_labels *rows_labels(const thaw_rows *rows);

#endif
