#include "data/lines.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/encoding.h"
#include "base/utf8.h"
#include "data/stream.h"

struct line_reader {
    stream *source;
    decoder *decoder;
    buffer bytes;
    size_t start;    /* Of the next line. */
    size_t searched; /* How much of it is known to hold no ending. */
    char ending;     /* 0 until the first line has ended. */
    uint64_t number;
};

thaw_status lines_open(line_reader **out, const char *path, const char *encoding, thaw_error *err) {
    *out = NULL;
    line_reader *r = calloc(1, sizeof *r);
    if (!r)
        return FAIL_MEMORY(err);
    thaw_status status = decoder_open(&r->decoder, data_encoding(encoding), err);
    if (status == THAW_OK)
        status = stream_open(&r->source, path, err);
    if (status == THAW_OK)
        *out = r;
    else
        lines_close(r);
    return status;
}

void lines_close(line_reader *r) {
    if (!r)
        return;
    if (r->source)
        stream_close(r->source);
    decoder_close(r->decoder);
    buffer_free(&r->bytes);
    free(r);
}

static bool has_all(const line_reader *r) {
    return stream_ended(r->source) || decoder_has_stopped(r->decoder);
}

static size_t unread(const line_reader *r) {
    return r->bytes.size - r->start;
}

bool lines_ended(const line_reader *r) {
    return has_all(r) && unread(r) == 0;
}

/* A lone CR ends lines only in a file that shows no LF, as old Macs save it. Elsewhere it is
 * text, so that lines are numbered as other tools number them. */
static void choose_ending(line_reader *r) {
    const char *fresh = r->bytes.data + r->searched;
    if (memchr(fresh, '\n', unread(r) - r->searched))
        r->ending = '\n';
    else if (has_all(r) || unread(r) > MAX_ROW_SIZE)
        r->ending = '\r';
    if (r->ending)
        r->searched = 0;
}

static const char *find_ending(line_reader *r) {
    if (unread(r) == 0)
        return NULL;
    if (!r->ending)
        choose_ending(r);
    const char *fresh = r->bytes.data + r->start + r->searched;
    const char *found = r->ending ? memchr(fresh, r->ending, unread(r) - r->searched) : NULL;
    r->searched = found ? 0 : unread(r);
    return found;
}

static thaw_status refill(line_reader *r, thaw_error *err) {
    if (unread(r) > MAX_ROW_SIZE)
        return FAIL(err, THAW_ERROR_DATA, "line %" PRIu64 ": longer than the limit of %d MiB",
                    r->number + 1, MAX_ROW_SIZE >> 20);
    if (r->start > 0) {
        memmove(r->bytes.data, r->bytes.data + r->start, unread(r));
        r->bytes.size -= r->start;
        r->start = 0;
    }
    size_t fresh = r->bytes.size;
    thaw_status status = stream_read(r->source, &r->bytes, err);
    if (status == THAW_OK)
        status = decoder_convert(r->decoder, &r->bytes, fresh, stream_ended(r->source), err);
    if (status != THAW_OK && r->number > 0)
        error_prefix(err, "after line %" PRIu64, r->number);
    return status;
}

/* `ending` is NULL for a last line that has none. */
static thaw_status cut_line(text_line *line, line_reader *r, const char *ending, thaw_error *err) {
    const char *text = r->bytes.data + r->start;
    size_t size = ending ? (size_t)(ending - text) : unread(r);
    r->start += size + (ending != NULL);
    size_t mark = r->number == 0 ? utf8_bom_size(text, size) : 0;
    if (!ending && size == mark)
        return THAW_OK;
    while (size > mark && text[size - 1] == '\r')
        size--;
    *line = (text_line){text + mark, size - mark, ++r->number};
    return decoder_check(r->decoder, line->text, line->size, line->number, err);
}

thaw_status lines_next(text_line *line, line_reader *r, bool wait, thaw_error *err) {
    *line = (text_line){0};
    while (!lines_ended(r)) {
        const char *ending = find_ending(r);
        if (ending || has_all(r))
            return cut_line(line, r, ending, err);
        if (!wait && !stream_ready(r->source))
            break;
        TRY(refill(r, err));
    }
    return THAW_OK;
}
