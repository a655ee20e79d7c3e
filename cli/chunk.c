#include "chunk.h"

#include <stdlib.h>

#include "heap.h"

static void add_row(chunk *c, const thaw_row *row) {
    thaw_text copy = row->text;
    copy.text = duplicate(copy.text, copy.text_size);
    copy.pair = copy.pair ? duplicate(copy.pair, copy.pair_size) : NULL;
    c->lines[c->count] = row->line;
    c->texts[c->count++] = copy;
}

static void clear(chunk *c) {
    for (size_t i = 0; i < c->count; i++) {
        free((char *)c->texts[i].text);
        free((char *)c->texts[i].pair);
    }
    c->count = 0;
}

/* Waits for one row, and adds those that have already arrived. After a failure, `c` holds the
 * rows before it. */
static thaw_status fill(chunk *c, text_source *source) {
    size_t bytes = 0;
    do {
        thaw_row row;
        TRY(texts_next(&row, source));
        if (!row.text.text)
            break;
        add_row(c, &row);
        bytes += row.text.text_size + row.text.pair_size;
    } while (c->count < CHUNK_ROWS && bytes < CHUNK_BYTES && texts_ready(source));
    return THAW_OK;
}

typedef struct {
    const text_source *source;
    chunk_fn work;
    void *context;
    bool has_answered;
} worker;

/* A failure is narrowed down by halves, which does the rows before the bad one. A model that has
 * answered nothing may fail on any row, so it first gets one alone. */
static thaw_status work_on(worker *w, const chunk *c, size_t first, size_t count) {
    thaw_status status = count > 0 ? w->work(w->context, c, first, count) : THAW_OK;
    w->has_answered |= status == THAW_OK && count > 0;
    if (status == THAW_OK || status == THAW_ERROR_IO || status == THAW_ERROR_MEMORY)
        return status;
    if (count > 1) {
        size_t part = w->has_answered ? count / 2 : 1;
        TRY(work_on(w, c, first, part));
        return work_on(w, c, first + part, count - part);
    }
    /* A model that has answered other rows fails because of this one. */
    if (status == THAW_ERROR_DATA || (status == THAW_ERROR_MODEL && w->has_answered))
        return texts_blame(w->source, c->lines[first], status);
    return status;
}

thaw_status chunks_work_through(text_source *source, chunk_fn work, void *context) {
    worker w = {source, work, context};
    chunk c = {0};
    for (bool more = true; more;) {
        thaw_status reading = fill(&c, source);
        thaw_error reading_error = source->job->error;
        thaw_status working = work_on(&w, &c, 0, c.count);
        more = c.count > 0;
        clear(&c);
        TRY(working);
        source->job->error = reading_error;
        TRY(reading);
    }
    return THAW_OK;
}
