#include "data/table_header.h"

#include <string.h>

#include "base/checked.h"

enum { MAX_TITLE_LINES = 20 };

static const char delimiters[] = ",\t;|";

/* One way to read a line as a header. */
typedef struct reading {
    table_header header; /* Its line is 0 if it lacks the wanted columns. */
    size_t filled;
    thaw_error complaint;
} reading;

static bool is_padded(byte_string line, char delimiter) {
    for (size_t i = 1; i < line.size; i++)
        if ((line.data[i - 1] == delimiter && line.data[i] == ' ') ||
            (line.data[i - 1] == ' ' && line.data[i] == delimiter))
            return true;
    return false;
}

static thaw_status split_header(cells *c, dialect d, const text_line *line, thaw_error *err) {
    byte_string text = {line->text, line->size};
    if (cells_split(c, d, text) == SPLIT_WHOLE || cells_split_plainly(c, d, text) == SPLIT_WHOLE)
        return THAW_OK;
    return FAIL_MEMORY(err);
}

static thaw_status read_with(reading *out, char delimiter, cells *c, const row_settings *settings,
                             const text_line *line, thaw_error *err) {
    dialect d = {delimiter, is_padded((byte_string){line->text, line->size}, delimiter)};
    TRY(split_header(c, d, line, err));
    *out = (reading){.header = {.dialect = d, .width = c->list.count}};
    for (size_t i = 0; i < c->list.count; i++)
        if (c->list.items[i].size > 0) {
            out->filled++;
            out->header.named = i + 1;
        }
    if (columns_find(&out->header.places, &settings->columns, c->list.items, c->list.count,
                     &out->complaint) == THAW_OK)
        out->header.line = line->number;
    else
        error_prefix(&out->complaint, "line %" PRIu64, line->number);
    return THAW_OK;
}

static bool is_better(const table_header *a, const table_header *b) {
    return (a->line > 0) != (b->line > 0) ? a->line > 0 : a->width > b->width;
}

/* People save all delimiters under all names, so the format only settles a tie. */
static thaw_status read_best(reading *best, cells *c, const row_settings *settings,
                             const text_line *line, thaw_error *err) {
    TRY(read_with(best, settings->format == THAW_ROWS_TSV ? '\t' : ',', c, settings, line, err));
    for (const char *delimiter = delimiters; *delimiter; delimiter++) {
        reading other;
        TRY(read_with(&other, *delimiter, c, settings, line, err));
        if (is_better(&other.header, &best->header))
            *best = other;
    }
    return THAW_OK;
}

thaw_status table_has_header(bool *out, const row_settings *settings, const text_line *line,
                             thaw_error *err) {
    cells c = {0};
    reading r;
    thaw_status status = read_best(&r, &c, settings, line, err);
    *out = status == THAW_OK && r.header.line > 0 && r.header.width > 1 &&
           (r.header.dialect.delimiter == '\t' || !r.header.dialect.padded);
    cells_free(&c);
    return status;
}

static thaw_status give_up(const header_search *search, const row_settings *settings,
                           thaw_error *err) {
    return FAIL(err, THAW_ERROR_DATA, "%s. %s", search->complaint.message,
                settings->labelled ? "A table needs a header, and CoNLL a name that ends in .conll"
                                   : "Bare texts with no header need --data-format lines");
}

static thaw_status find_label(table_header *header, header_search *search, cells *c,
                              const row_settings *settings, const text_line *line,
                              thaw_error *err) {
    TRY(split_header(c, header->dialect, line, err));
    thaw_status status = columns_find_label(&header->places.of[COLUMN_LABEL], &settings->columns,
                                            c->list.items, c->list.count, err);
    if (status == THAW_OK)
        status = column_choice_keep(&search->found, &header->places, c->list.items, err);
    if (status != THAW_OK)
        error_prefix(err, "line %" PRIu64, line->number);
    return status;
}

thaw_status header_search_push(table_header *header, header_search *search, cells *c,
                               const row_settings *settings, const text_line *line,
                               thaw_error *err) {
    if (!line->text)
        return search->titles > 0 ? give_up(search, settings, err) : THAW_OK;
    if (line_is_blank(line, delimiters))
        return THAW_OK;
    reading r;
    TRY(read_best(&r, c, settings, line, err));
    if (r.header.line == 0) {
        if (search->titles++ == 0 || (search->widest <= 1 && r.filled > 1))
            search->complaint = r.complaint;
        search->widest = size_max(search->widest, r.filled);
        return search->titles > MAX_TITLE_LINES ? give_up(search, settings, err) : THAW_OK;
    }
    /* A title is narrower than its table. Otherwise this is a row with a header's word in it. */
    if (search->widest > 1 && search->widest >= r.filled) {
        thaw_status status = give_up(search, settings, err);
        error_append(err, ". If line %" PRIu64 " is the header, take out what is above it",
                     line->number);
        return status;
    }
    if (search->titles > 0)
        report_notice(&settings->reporter,
                      "%s: line %" PRIu64 " is taken as the header; what is above it is skipped",
                      settings->name, line->number);
    TRY(line_refuse_cr(line, err));
    *header = r.header;
    return settings->labelled ? find_label(header, search, c, settings, line, err) : THAW_OK;
}
