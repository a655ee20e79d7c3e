/* The texts that a command is given: its own words, a data file or standard input. */
#ifndef THAW_CLI_TEXTS_H
#define THAW_CLI_TEXTS_H

#include "job.h"

typedef struct text_source {
    job *job;
    thaw_rows *rows; /* NULL when the texts are words of the command line. */
    size_t taken;
} text_source;

/* Checks TEXT_OPTIONS against each other, as command.check does. */
const char *texts_check(const arguments *args);

thaw_status texts_open(text_source *source, job *j);
void texts_close(text_source *source);

/* `row->text.text` is NULL at the end; otherwise the row is valid until the next call on `source`.
 * Before it waits for input, it sends all that has been printed. */
thaw_status texts_next(thaw_row *row, text_source *source);
bool texts_ready(text_source *source);

/* "reviews.csv: lines 7 to 9" or "text 2". Use as `texts_place(source, line, line).text`. */
typedef struct place_string {
    char text[1024];
} place_string;
place_string texts_place(const text_source *source, uint64_t first, uint64_t last);

/* Passes `status` on, naming the row in the job's error if it is a failure. */
thaw_status texts_blame(const text_source *source, uint64_t line, thaw_status status);

#endif
