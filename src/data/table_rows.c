/* CSV and TSV. Every row must be as wide as the header, which is what shows up a row that a
 * delimiter, a line break or a quote has shifted.
 *
 * Spreadsheets quote TSV cells by the CSV rules, while most data sets leave quotes as they are.
 * So a line is read by the CSV rules if that makes a row of it, and otherwise plainly. */
#include <string.h>

#include "data/table_header.h"

/* A row whose quoted cell goes on in the next line. */
typedef struct open_row {
    uint64_t line;        /* Where it starts; 0 if there is no such row. */
    uint64_t first_blank; /* Of its later lines. */
    size_t size;
    bool grown; /* A later line was not blank. */
} open_row;

typedef struct table_state {
    header_search search;
    table_header header;
    cells cells;
    open_row open;
    buffer stray; /* The open row's first line, if that is also a whole row when read plainly. */
    uint64_t empty_line; /* The first empty row. */
    bool told_of_empty;
} table_state;

static void keep_first(uint64_t *first, uint64_t line) {
    if (*first == 0)
        *first = line;
}

static bool fits(const table_state *s, size_t width) {
    return width >= s->header.named && width <= s->header.width;
}

static bool fits_plainly(const table_state *s, const text_line *line) {
    size_t width = 1;
    for (size_t i = 0; i < line->size; i++)
        width += line->text[i] == s->header.dialect.delimiter;
    return fits(s, width);
}

static bool starts_a_cell_with_quote(const table_state *s, const text_line *line) {
    bool at_start = true;
    for (size_t i = 0; i < line->size; i++) {
        char c = line->text[i];
        if (at_start && c == '"')
            return true;
        at_start = c == s->header.dialect.delimiter || (at_start && c == ' ');
    }
    return false;
}

static thaw_status fail_quote(uint64_t line, const char *fault, thaw_error *err) {
    return FAIL_LINE(err, line, "%s; put the cell in quotes, and double each quote inside it",
                     fault);
}

static bool holds(byte_string cell, const buffer *name) {
    return cell.size == name->size && memcmp(cell.data, name->data, cell.size) == 0;
}

/* Makes a row of what the last split gave, or notes that it is still open. */
static thaw_status conclude(row_step *step, table_state *s, split_outcome outcome, uint64_t line,
                            thaw_error *err) {
    s->open.line = outcome == SPLIT_OPEN ? line : 0;
    if (outcome == SPLIT_NO_MEMORY)
        return FAIL_MEMORY(err);
    if (outcome == SPLIT_BAD_QUOTE)
        return fail_quote(line, "a quote in this row is out of place", err);
    if (outcome == SPLIT_OPEN)
        return THAW_OK;
    if (!fits(s, s->cells.list.count))
        return FAIL_LINE(err, line,
                         "the row has %zu cell%s, but the header on line %" PRIu64
                         " has %zu; a cell that holds the delimiter or a line break needs quotes",
                         s->cells.list.count, s->cells.list.count == 1 ? "" : "s", s->header.line,
                         s->header.width);
    const size_t *place = s->header.places.of;
    byte_string text = s->cells.list.items[place[COLUMN_TEXT]], pair = {0};
    if (place[COLUMN_PAIR] != NO_COLUMN)
        pair = s->cells.list.items[place[COLUMN_PAIR]];
    step->row = (thaw_row){{text.data, text.size, pair.data, pair.size}, line};
    if (place[COLUMN_LABEL] == NO_COLUMN)
        return THAW_OK;
    step->labels.label = s->cells.list.items[place[COLUMN_LABEL]];
    if (holds(step->labels.label, &s->search.found.label) && holds(text, &s->search.found.text))
        return FAIL_LINE(err, line,
                         "the header is repeated, as where files were joined; take it out");
    return THAW_OK;
}

static thaw_status start_row(row_step *step, table_state *s, const text_line *line,
                             thaw_error *err) {
    byte_string text = {line->text, line->size};
    dialect d = s->header.dialect;
    s->stray.size = 0;
    s->open = (open_row){0};
    split_outcome outcome = cells_split(&s->cells, d, text);
    if (outcome == SPLIT_WHOLE && fits(s, s->cells.list.count))
        return conclude(step, s, outcome, line->number, err);

    bool quotes_may_be_text = d.delimiter == '\t' || !starts_a_cell_with_quote(s, line);
    if (quotes_may_be_text && fits_plainly(s, line)) {
        if (outcome == SPLIT_OPEN)
            buffer_append(&s->stray, text.data, text.size); /* The next line will tell. */
        else
            outcome = cells_split_plainly(&s->cells, d, text);
    }
    return conclude(step, s, s->stray.failed ? SPLIT_NO_MEMORY : outcome, line->number, err);
}

static thaw_status continue_row(row_step *step, table_state *s, const text_line *line,
                                thaw_error *err) {
    bool blank = line->text && line_is_blank(line, "\t");
    if (s->stray.size > 0 && !blank && (!line->text || fits_plainly(s, line))) {
        /* Two whole rows with a quote left open between them: the quote is text. */
        if (s->open.grown || (line->text && s->header.named == 1))
            return fail_quote(s->open.line, "a quote may be text, or may open a cell", err);
        step->line_again = true;
        keep_first(&s->empty_line, s->open.first_blank);
        byte_string first = {s->stray.data, s->stray.size};
        return conclude(step, s, cells_split_plainly(&s->cells, s->header.dialect, first),
                        s->open.line, err);
    }
    s->open.grown |= !blank;
    keep_first(&s->open.first_blank, blank ? line->number : 0);
    s->open.size += line->size + 1;
    if (!line->text || s->open.size > MAX_ROW_SIZE)
        return fail_quote(s->open.line, "a quote opens a cell that never closes", err);
    return conclude(step, s, cells_continue(&s->cells, (byte_string){line->text, line->size}),
                    s->open.line, err);
}

static thaw_status push(row_step *step, void *state, const row_settings *settings,
                        const text_line *line, thaw_error *err) {
    table_state *s = state;
    if (s->header.line == 0)
        return header_search_push(&s->header, &s->search, &s->cells, settings, line, err);
    if (s->open.line > 0)
        return continue_row(step, s, line, err);
    if (!line->text)
        return THAW_OK;
    if (line_is_blank(line, (char[]){s->header.dialect.delimiter, '\0'})) {
        keep_first(&s->empty_line, line->number);
        return THAW_OK;
    }
    if (s->empty_line > 0 && !s->told_of_empty) { /* Those at the end shift nothing. */
        s->told_of_empty = true;
        report_notice(&settings->reporter, "%s: empty rows are skipped, the first on line %" PRIu64,
                      settings->name, s->empty_line);
    }
    return start_row(step, s, line, err);
}

static void clear(void *state) {
    table_state *s = state;
    cells_free(&s->cells);
    column_choice_free(&s->search.found);
    buffer_free(&s->stray);
}

const row_format table_rows = {sizeof(table_state), push, clear};
