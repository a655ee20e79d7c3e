#include "data/lines.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
#include "data/stream.h"

struct line_reader {
    stream *source;
    buffer bytes;
    size_t start;    /* Of the next line. */
    size_t searched; /* How much of it is known to hold no ending. */
    char ending;     /* 0 until the first line has ended. */
    uint64_t number;
};

thaw_status lines_open(line_reader **out, const char *path, thaw_error *err) {
    *out = NULL;
    line_reader *r = calloc(1, sizeof *r);
    if (!r)
        return FAIL_MEMORY(err);
    thaw_status status = stream_open(&r->source, path, err);
    if (status == THAW_OK)
        *out = r;
    else
        free(r);
    return status;
}

void lines_close(line_reader *r) {
    if (!r)
        return;
    stream_close(r->source);
    buffer_free(&r->bytes);
    free(r);
}

static size_t unread(const line_reader *r) {
    return r->bytes.size - r->start;
}

bool lines_ended(const line_reader *r) {
    return stream_ended(r->source) && unread(r) == 0;
}

/* A lone CR ends lines only in a file that shows no LF, as old Macs save it. Elsewhere it is
 * text, so that lines are numbered as other tools number them. */
static void choose_ending(line_reader *r) {
    const char *fresh = r->bytes.data + r->searched;
    if (memchr(fresh, '\n', unread(r) - r->searched))
        r->ending = '\n';
    else if (stream_ended(r->source) || unread(r) > MAX_ROW_SIZE)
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
    thaw_status status = stream_read(r->source, &r->bytes, err);
    if (status != THAW_OK && r->number > 0)
        error_prefix(err, "after line %" PRIu64, r->number);
    return status;
}

/* A NUL is valid UTF-8, but in the first line it is the sign of UTF-16 or of a binary file. */
static thaw_status check_text(const text_line *line, thaw_error *err) {
    size_t valid = utf8_valid_size(line->text, line->size);
    if (line->number == 1)
        valid = strnlen(line->text, valid);
    if (valid == line->size)
        return THAW_OK;
    return FAIL(err, THAW_ERROR_DATA,
                "line %" PRIu64 ": byte %zu (0x%02x) is not UTF-8 text; save the file as UTF-8",
                line->number, valid + 1, (unsigned char)line->text[valid]);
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
    return check_text(line, err);
}

thaw_status lines_next(text_line *line, line_reader *r, bool wait, thaw_error *err) {
    *line = (text_line){0};
    while (!lines_ended(r)) {
        const char *ending = find_ending(r);
        if (ending || stream_ended(r->source))
            return cut_line(line, r, ending, err);
        if (!wait && !stream_ready(r->source))
            break;
        TRY(refill(r, err));
    }
    return THAW_OK;
}
