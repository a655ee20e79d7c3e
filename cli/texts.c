#include "texts.h"

#include <inttypes.h>
#include <string.h>

#include "terminal.h"

#define COLUMN_OPTIONS WITH(TEXT_COLUMN), WITH(PAIR_COLUMN)

static bool has_words(const arguments *args) {
    return args->words.count > WORD_TEXTS;
}

static bool reads_stdin(const arguments *args) {
    return !has_words(args) && (!args->data || strcmp(args->data, "-") == 0);
}

const char *texts_check(const arguments *args) {
    if (has_words(args) && args->data)
        return "give either texts or --data, not both";
    if (has_words(args) && ANY_GIVEN(args, COLUMN_OPTIONS, WITH(DATA_FORMAT)))
        return "--data-format, --text-column and --pair-column are for --data, not for texts";
    if (GIVEN(args, PAIR) + GIVEN(args, CONTEXT) + GIVEN(args, PAIR_COLUMN) > 1)
        return "give only one of --pair, --context and --pair-column";
    if (args->data_format == THAW_ROWS_LINES && ANY_GIVEN(args, COLUMN_OPTIONS))
        return "--data-format lines has no columns to choose from";
    return NULL;
}

thaw_status texts_open(text_source *source, job *j) {
    const arguments *args = j->args;
    *source = (text_source){j};
    if (has_words(args))
        return THAW_OK;
    thaw_rows_options options = THAW_ROWS_OPTIONS_INIT;
    options.format = (thaw_rows_format)args->data_format;
    if (!ANY_GIVEN(args, WITH(DATA), WITH(DATA_FORMAT), COLUMN_OPTIONS))
        options.format = THAW_ROWS_LINES;
    options.text_column = args->text_column;
    options.pair_column = args->pair_column;
    options.encoding = args->encodings[FILE_DATA];
    options.notice = monitor_notice;
    options.user = &j->monitor;
    return thaw_rows_open(&source->rows, args->data ? args->data : "-", &options, &j->error);
}

void texts_close(text_source *source) {
    thaw_rows_free(source->rows);
}

bool texts_ready(text_source *source) {
    return !source->rows || thaw_rows_ready(source->rows);
}

static thaw_status read_row(thaw_row *row, text_source *source) {
    job *j = source->job;
    if (source->taken == 0 && reads_stdin(j->args) && is_terminal(stdin))
        say("type one text a line; Ctrl-D ends");
    if (!texts_ready(source))
        TRY(job_flush(j));
    const thaw_row *next;
    TRY(thaw_rows_next(&next, source->rows, &j->error));
    if (next)
        *row = *next;
    return THAW_OK;
}

thaw_status texts_next(thaw_row *row, text_source *source) {
    const arguments *args = source->job->args;
    *row = (thaw_row){0};
    if (source->rows) {
        TRY(read_row(row, source));
    } else if (WORD_TEXTS + source->taken < args->words.count) {
        const char *word = args->words.items[WORD_TEXTS + source->taken];
        *row = (thaw_row){{word, strlen(word)}, source->taken + 1};
    }
    source->taken++;
    if (!args->pair)
        return THAW_OK;
    if (row->text.pair)
        return job_fail(source->job, THAW_ERROR_DATA,
                        "%s: the row has a second text of its own; leave out --pair or --context, "
                        "or name just one column with --text-column",
                        texts_place(source, row->line, row->line).text);
    row->text.pair = args->pair;
    row->text.pair_size = strlen(args->pair);
    return THAW_OK;
}

place_string texts_place(const text_source *source, uint64_t first, uint64_t last) {
    const arguments *args = source->job->args;
    const char *file = reads_stdin(args) ? "standard input" : args->data;
    place_string out;
    int used = source->rows ? snprintf(out.text, sizeof out.text, "%.900s: line", file)
                            : snprintf(out.text, sizeof out.text, "text");
    size_t room = sizeof out.text - (size_t)used;
    if (first == last)
        snprintf(out.text + used, room, " %" PRIu64, first);
    else
        snprintf(out.text + used, room, "s %" PRIu64 " to %" PRIu64, first, last);
    return out;
}

thaw_status texts_blame(const text_source *source, uint64_t line, thaw_status status) {
    if (status == THAW_OK)
        return status;
    return job_fail(source->job, status, "%s: %s", texts_place(source, line, line).text,
                    source->job->error.message);
}
