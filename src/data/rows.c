#include "data/rows.h"

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/c_locale.h"
#include "base/checked.h"
#include "data/row_format.h"

struct thaw_rows {
    arena memory;
    row_settings settings;
    line_reader *lines;
    const row_format *format; /* NULL until the first line. */
    void *state;
    text_line line;
    row_step step;
    bool waiting; /* `step` holds a row that the caller has not had. */
    bool ended, told_of_cr;
    thaw_error fault;
};

bool line_is_blank(const text_line *line, const char *filler) {
    for (size_t i = 0; i < line->size; i++)
        if (line->text[i] != ' ' && !(line->text[i] && strchr(filler, line->text[i])))
            return false;
    return true;
}

static bool holds_cr(const text_line *line) {
    return line->text && memchr(line->text, '\r', line->size);
}

thaw_status line_refuse_cr(const text_line *line, thaw_error *err) {
    if (!holds_cr(line))
        return THAW_OK;
    return FAIL_LINE(
        err, line->number,
        "some lines end in CR and others in LF; save the file with one kind of line ending");
}

/* Every line is a row, a blank one too, so that a program that sends n lines gets n answers. */
static thaw_status push_plain(row_step *step, void *state, const row_settings *settings,
                              const text_line *line, thaw_error *err) {
    (void)state, (void)settings, (void)err;
    step->row = (thaw_row){{line->text, line->size}, line->number};
    return THAW_OK;
}

static const row_format plain_rows = {.push = push_plain};

static bool ends_with(const char *path, size_t size, const char *ending) {
    size_t length = strlen(ending);
    return size >= length && ascii_ncasecmp(path + size - length, ending, length) == 0;
}

static bool name_ends_with(const char *path, const char *ending) {
    size_t size = strlen(path);
    return ends_with(path, ends_with(path, size, ".gz") ? size - strlen(".gz") : size, ending);
}

static thaw_rows_format format_of_name(const char *path) {
    static const struct {
        const char *ending;
        thaw_rows_format format;
    } known[] = {{".jsonl", THAW_ROWS_JSON_LINES}, {".ndjson", THAW_ROWS_JSON_LINES},
                 {".json", THAW_ROWS_JSON_LINES},  {".csv", THAW_ROWS_CSV},
                 {".tsv", THAW_ROWS_TSV},          {".tab", THAW_ROWS_TSV}};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (name_ends_with(path, known[i].ending))
            return known[i].format;
    return THAW_ROWS_AUTO;
}

static bool is_named_conll(const char *path) {
    static const char *const endings[] = {".conll", ".conllu", ".iob", ".iob2", ".bio", ".bmes"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (name_ends_with(path, endings[i]))
            return true;
    return false;
}

static bool names_columns(const row_settings *settings) {
    return settings->columns.of[COLUMN_TEXT] || settings->columns.of[COLUMN_PAIR];
}

static bool starts_an_object(const text_line *line) {
    const char *quote = line->text && line->size > 1 ? memchr(line->text, '"', line->size) : NULL;
    return quote && line->text[0] == '{' &&
           line_is_blank(&(text_line){line->text + 1, (size_t)(quote - line->text) - 1}, "");
}

static thaw_status format_of_content(const row_format **out, const row_settings *settings,
                                     const text_line *first, thaw_error *err) {
    *out = starts_an_object(first) ? &json_rows : names_columns(settings) ? &table_rows : NULL;
    if (*out)
        return THAW_OK;
    bool has_header = false;
    if (first->text)
        TRY(table_has_header(&has_header, settings, first, err));
    if (has_header)
        report_notice(
            &settings->reporter,
            "%s: line 1 is taken as a table's header; if it is text, pass --data-format lines",
            settings->name);
    *out = has_header ? &table_rows : &plain_rows;
    return THAW_OK;
}

/* CoNLL goes by many names, `.tsv` among them. It is never a mere guess, since a table of texts
 * that has no header could pass for one long sentence. */
static const row_format *format_of_labelled(const row_settings *settings, const text_line *first) {
    if (settings->format == THAW_ROWS_JSON_LINES || starts_an_object(first))
        return &json_rows;
    bool is_conll = is_named_conll(settings->name) ||
                    (first->text && settings->format != THAW_ROWS_CSV && conll_has_tag(first));
    return is_conll ? &conll_rows : &table_rows;
}

static thaw_status choose_format(thaw_rows *r, thaw_error *err) {
    if (!r->settings.labelled && !r->settings.format && is_named_conll(r->settings.name))
        return FAIL(err, THAW_ERROR_DATA,
                    "CoNLL has a word on each line, and only train and eval read it; if each line "
                    "here is a text, pass --data-format lines");
    static const row_format *const formats[] = {[THAW_ROWS_LINES] = &plain_rows,
                                                [THAW_ROWS_JSON_LINES] = &json_rows,
                                                [THAW_ROWS_CSV] = &table_rows,
                                                [THAW_ROWS_TSV] = &table_rows};
    const row_format *format = r->settings.labelled ? format_of_labelled(&r->settings, &r->line)
                                                    : formats[r->settings.format];
    if (!format)
        TRY(format_of_content(&format, &r->settings, &r->line, err));
    r->format = format;
    r->state = arena_alloc(&r->memory, 1, size_max(r->format->state_size, 1));
    return r->state ? THAW_OK : arena_fail(&r->memory, err);
}

static void tell_of_cr(thaw_rows *r) {
    if (r->told_of_cr || !holds_cr(&r->line))
        return;
    r->told_of_cr = true;
    report_notice(&r->settings.reporter,
                  "%s: line %" PRIu64 " holds a CR, which ends no line in a file that has LFs",
                  r->settings.name, r->line.number);
}

/* Reads until there is a row, or the end, or, unless `wait`, until that would mean waiting. */
static thaw_status advance(thaw_rows *r, bool wait, thaw_error *err) {
    while (!r->waiting && !r->ended) {
        if (!r->step.line_again)
            TRY(lines_next(&r->line, r->lines, wait, err));
        if (!r->line.text && !lines_ended(r->lines))
            break;
        if (!r->format && r->settings.labelled && r->line.text && line_is_blank(&r->line, "\t"))
            continue;
        if (!r->format)
            TRY(choose_format(r, err));
        r->step = (row_step){0};
        TRY(r->format->push(&r->step, r->state, &r->settings, &r->line, err));
        tell_of_cr(r);
        r->waiting = r->step.row.line > 0;
        r->ended = !r->line.text;
    }
    return THAW_OK;
}

static bool look_ahead(thaw_rows *r, bool wait) {
    if (r->fault.status == THAW_OK)
        r->fault.status = error_at(advance(r, wait, &r->fault), &r->fault, r->settings.name);
    return r->waiting || r->ended || r->fault.status != THAW_OK;
}

bool rows_ready(thaw_rows *rows) {
    return look_ahead(rows, false);
}

thaw_status rows_next(const thaw_row **row, thaw_rows *rows, thaw_error *err) {
    look_ahead(rows, true);
    *row = rows->waiting ? &rows->step.row : NULL;
    rows->waiting = false;
    if (rows->fault.status != THAW_OK && err)
        *err = rows->fault;
    return rows->fault.status;
}

static bool keep(const char **copy, thaw_rows *r, const char *text) {
    *copy = text ? arena_strdup(&r->memory, text) : NULL;
    return *copy || !text;
}

static thaw_status start(thaw_rows *r, const char *path, const thaw_rows_options *options,
                         thaw_error *err) {
    row_settings *s = &r->settings;
    if ((unsigned)options->format > THAW_ROWS_TSV)
        return FAIL(err, THAW_ERROR_ARGUMENT, "%d is not a format of rows", (int)options->format);
    s->format = options->format != THAW_ROWS_AUTO ? options->format : format_of_name(path);
    s->reporter = (reporter){.notice = options->notice, .user = options->user};
    if (!keep(&s->name, r, strcmp(path, "-") == 0 ? "standard input" : path) ||
        !keep(&s->columns.of[COLUMN_TEXT], r, options->text_column) ||
        !keep(&s->columns.of[COLUMN_PAIR], r, options->pair_column))
        return arena_fail(&r->memory, err);
    if (s->format == THAW_ROWS_LINES && names_columns(s))
        return FAIL(err, THAW_ERROR_ARGUMENT, "plain lines have no columns to choose from");
    return error_at(lines_open(&r->lines, path, options->encoding, err), err, s->name);
}

thaw_status rows_open(thaw_rows **out, const char *path, const thaw_rows_options *options,
                      thaw_error *err) {
    *out = NULL;
    thaw_rows *r = calloc(1, sizeof *r);
    if (!r)
        return FAIL_MEMORY(err);
    thaw_status status = start(r, path, options, err);
    if (status == THAW_OK)
        *out = r;
    else
        rows_free(r);
    return status;
}

thaw_status rows_open_labelled(thaw_rows **out, const char *path,
                               const thaw_examples_options *options, thaw_error *err) {
    thaw_rows_options of_texts = {.text_column = options->text_column,
                                  .pair_column = options->pair_column,
                                  .notice = options->notice,
                                  .user = options->user,
                                  .encoding = options->encoding};
    TRY(rows_open(out, path, &of_texts, err));
    row_settings *s = &(*out)->settings;
    s->labelled = true;
    if (keep(&s->columns.of[COLUMN_LABEL], *out, options->label_column))
        return THAW_OK;
    rows_free(*out);
    *out = NULL;
    return FAIL_MEMORY(err);
}

const row_labels *rows_labels(const thaw_rows *rows) {
    return &rows->step.labels;
}

void rows_free(thaw_rows *rows) {
    if (!rows)
        return;
    if (rows->state && rows->format->clear)
        rows->format->clear(rows->state);
    lines_close(rows->lines);
    arena_free(&rows->memory);
    free(rows);
}
