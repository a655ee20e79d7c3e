#include "data/cells.h"

#include <stdlib.h>

enum { CELL_GROWTH = 256 * 1024, MAX_COLUMNS = 1 << 20 };

static int is_space(unsigned char c) {
    return c == ' ';
}

static int is_nothing(unsigned char c) {
    (void)c;
    return false;
}

static int is_line_end(unsigned char c) {
    return c == '\n';
}

static void add_cell(void *text, size_t size, void *context) {
    cells *c = context;
    if (c->list.count == MAX_COLUMNS)
        return; /* No header fits such a row, and the rest of it would only cost memory. */
    buffer_append(&c->bytes, text, size);
    c->failed |= !VEC_PUSH(&c->list, (byte_string){NULL, size});
}

static void end_row(int ending, void *context) {
    (void)ending;
    ((cells *)context)->whole = true;
}

split_outcome cells_continue(cells *c, byte_string line) {
    if (csv_parse(&c->parser, line.data, line.size, add_cell, end_row, c) != line.size ||
        csv_parse(&c->parser, "\n", 1, add_cell, end_row, c) != 1)
        return csv_error(&c->parser) == CSV_EPARSE ? SPLIT_BAD_QUOTE : SPLIT_NO_MEMORY;
    const char *next = buffer_extend(&c->bytes, 0) ? c->bytes.data : NULL;
    if (!next || c->failed)
        return SPLIT_NO_MEMORY;
    if (!c->whole)
        return SPLIT_OPEN;
    for (size_t i = 0; i < c->list.count; i++) {
        c->list.items[i].data = next;
        next += c->list.items[i].size;
    }
    return SPLIT_WHOLE;
}

static split_outcome split(cells *c, dialect d, unsigned char quote, byte_string line) {
    c->list.count = c->bytes.size = 0;
    c->whole = false;
    if (c->started)
        csv_fini(&c->parser, NULL, NULL, NULL); /* Forgets any unfinished row. */
    else
        csv_init(&c->parser, CSV_STRICT | CSV_REPALL_NL);
    c->started = true;
    csv_set_delim(&c->parser, (unsigned char)d.delimiter);
    csv_set_quote(&c->parser, quote);
    csv_set_space_func(&c->parser, d.padded ? is_space : is_nothing);
    csv_set_term_func(&c->parser, is_line_end);
    csv_set_blk_size(&c->parser, CELL_GROWTH);
    return cells_continue(c, line);
}

split_outcome cells_split(cells *c, dialect d, byte_string line) {
    return split(c, d, '"', line);
}

split_outcome cells_split_plainly(cells *c, dialect d, byte_string line) {
    return split(c, d, 0xff, line); /* A byte that UTF-8 never holds. */
}

void cells_free(cells *c) {
    csv_free(&c->parser);
    buffer_free(&c->bytes);
    free(c->list.items);
}
