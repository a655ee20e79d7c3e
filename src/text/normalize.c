#include "text/normalize.h"

#include <stdlib.h>

#include "base/utf8.h"
#include "text/unicode.h"

typedef struct waiting_mark {
    int32_t point;
    int combining_class;
    size_t place;
    bool leads; /* It is a character of the text, or the first part of one. */
} waiting_mark;

static bool make_room(normal_text *out, size_t more) {
    size_t wanted = out->bytes.count + more;
    if (wanted > out->bytes.capacity || wanted > out->sources.capacity)
        out->failed |= !VEC_RESERVE(&out->bytes, wanted) || !VEC_RESERVE(&out->sources, wanted);
    return !out->failed;
}

static void put_byte(normal_text *out, char byte, text_span source) {
    if (!make_room(out, 1))
        return;
    out->bytes.items[out->bytes.count++] = byte;
    out->sources.items[out->sources.count++] = source;
}

static void put_cased(normal_text *out, const normal_form *form, int32_t point, text_span source) {
    int32_t parts[UNICODE_MAX_PARTS] = {point};
    size_t count = form->lower_case ? unicode_lower(parts, point) : 1;
    for (size_t i = 0; i < count; i++) {
        char bytes[4];
        size_t size = unicode_encode(bytes, parts[i]);
        for (size_t j = 0; j < size; j++)
            put_byte(out, bytes[j], source);
    }
}

static int compare_marks(const void *left, const void *right) {
    const waiting_mark *a = left, *b = right;
    if (a->combining_class != b->combining_class)
        return a->combining_class - b->combining_class;
    return (a->place > b->place) - (a->place < b->place);
}

/* As in the reference, the marks move and their sources do not: the first to lead after sorting
 * takes the first source, whichever character it came from. */
static void put_marks(normal_text *out, const normal_form *form) {
    if (out->marks.count == 0 || out->failed)
        return;
    qsort(out->marks.items, out->marks.count, sizeof *out->marks.items, compare_marks);
    text_span source = out->before_marks;
    for (size_t i = 0, led = 0; i < out->marks.count; i++) {
        const waiting_mark *mark = &out->marks.items[i];
        if (mark->leads)
            source = out->mark_sources.items[led++];
        if (!(unicode_flags(mark->point) & CHARACTER_ACCENT))
            put_cased(out, form, mark->point, source);
    }
    out->marks.count = out->mark_sources.count = 0;
}

static void hold_mark(normal_text *out, int32_t point, bool leads, text_span source) {
    waiting_mark mark = {point, unicode_combining_class(point), out->marks.count, leads};
    if (out->marks.count == 0)
        out->before_marks = source;
    out->failed |= !VEC_PUSH(&out->marks, mark) || (leads && !VEC_PUSH(&out->mark_sources, source));
}

static void put_without_accents(normal_text *out, const normal_form *form, int32_t point,
                                text_span source) {
    int32_t parts[UNICODE_MAX_PARTS];
    size_t count = unicode_decompose(parts, point);
    for (size_t i = 0; i < count; i++) {
        unsigned flags = unicode_flags(parts[i]);
        if (flags & CHARACTER_COMBINES) {
            hold_mark(out, parts[i], i == 0, source);
            continue;
        }
        put_marks(out, form);
        if (!(flags & CHARACTER_ACCENT))
            put_cased(out, form, parts[i], source);
    }
}

/* For a character that no step but the last can change. */
static void put_ascii(normal_text *out, const normal_form *form, char c, text_span source) {
    put_marks(out, form);
    bool lowered = form->lower_case && c >= 'A' && c <= 'Z';
    put_byte(out, (char)(lowered ? c - 'A' + 'a' : c), source);
}

static void put_character(normal_text *out, const normal_form *form, int32_t point,
                          text_span source) {
    unsigned flags = unicode_flags(point);
    if (form->clean && (flags & (CHARACTER_VANISHES | CHARACTER_SPACE))) {
        if (!(flags & CHARACTER_VANISHES))
            put_ascii(out, form, ' ', source);
        return;
    }
    bool spaced = form->space_chinese && (flags & CHARACTER_CHINESE);
    if (spaced)
        put_ascii(out, form, ' ', source);
    if (form->strip_accents)
        put_without_accents(out, form, point, source);
    else
        put_cased(out, form, point, source);
    if (spaced)
        put_ascii(out, form, ' ', source);
}

static bool has_enough(const normal_text *out, size_t enough) {
    size_t size = out->bytes.count;
    return size > enough && out->bytes.items[size - 1] == ' ' && out->marks.count == 0;
}

uint32_t normalize(normal_text *out, const normal_form *form, const char *text, text_span part,
                   size_t enough) {
    out->bytes.count = out->sources.count = out->marks.count = out->mark_sources.count = 0;
    out->failed = false;
    uint32_t at = part.start;
    while (at < part.end && !out->failed && !has_enough(out, enough)) {
        size_t length = 1;
        if (text[at] >= ' ' && text[at] <= '~') {
            put_ascii(out, form, text[at], (text_span){at, at + 1});
        } else {
            int32_t point = utf8_decode(text + at, part.end - at, &length);
            put_character(out, form, point, (text_span){at, at + (uint32_t)length});
        }
        at += (uint32_t)length;
    }
    put_marks(out, form);
    return at;
}

void normal_text_free(normal_text *t) {
    free(t->bytes.items);
    free(t->sources.items);
    free(t->marks.items);
    free(t->mark_sources.items);
    *t = (normal_text){0};
}
