/* What a format of rows provides. Lines are pushed in, so that no format ever waits for input. */
#ifndef THAW_DATA_ROW_FORMAT_H
#define THAW_DATA_ROW_FORMAT_H

#include <inttypes.h>

#include "base/reporter.h"
#include "data/columns.h"
#include "data/lines.h"
#include "data/rows.h"

typedef struct row_settings {
    const char *name; /* Of the file, for notices. */
    thaw_rows_format format;
    column_names columns;
    bool labelled;
    reporter reporter;
} row_settings;

typedef struct row_step {
    thaw_row row; /* Its line is 0 if there is no row yet. Valid until the next step. */
    row_labels labels;
    bool line_again; /* The line only showed that the row before it had ended: push it again. */
} row_step;

typedef struct row_format {
    size_t state_size; /* The state starts zeroed. */

    /* Takes the next line or, at the end, one without text. `step` starts zeroed. */
    thaw_status (*push)(row_step *step, void *state, const row_settings *settings,
                        const text_line *line, thaw_error *err);
    void (*clear)(void *state);
} row_format;

extern const row_format conll_rows, json_rows, table_rows;

/* Whether a first line is a table's header beyond reasonable doubt, and not a sentence. */
thaw_status table_has_header(bool *out, const row_settings *settings, const text_line *line,
                             thaw_error *err);

/* Whether a first line is CoNLL beyond reasonable doubt: a word and an entity's tag. */
bool conll_has_tag(const text_line *line);

/* Whether the line holds nothing but spaces and the characters of `filler`. */
bool line_is_blank(const text_line *line, const char *filler);

/* For a line in which a CR cannot be text, and would make many rows pass for its columns. */
thaw_status line_refuse_cr(const text_line *line, thaw_error *err);

#define FAIL_LINE(err, line, ...)                                                                  \
    (error_set((err), THAW_ERROR_DATA, __VA_ARGS__), error_prefix((err), "line %" PRIu64, (line)), \
     THAW_ERROR_DATA)

#endif
