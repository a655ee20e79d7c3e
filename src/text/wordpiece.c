/* The stages, each of which hands the next what it has not claimed: added tokens in the text as it
 * came; normalizing; added tokens in the normalized text; words; pieces. */
#include "text/wordpiece.h"

#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/utf8.h"
#include "text/unicode.h"

/* Text is normalized this much at a time, since each byte of it then takes nine. */
enum { STRETCH_SIZE = 4096 };

typedef struct splitter {
    const thaw_tokenizer *t;
    token_list *tokens;
    normal_text *normal;
    char *candidate; /* Holds the prefix, and has room for any piece after it. */
    size_t prefix_size;
    bool failed;
} splitter;

static void add_token(splitter *s, int32_t id, text_span span, bool continues) {
    s->failed |= !VEC_PUSH(s->tokens, (text_token){id, span, continues});
}

/* Where bytes `from` to `to` of the normalized text came from. */
static text_span source_of(const splitter *s, size_t from, size_t to) {
    const text_span *sources = s->normal->sources.items;
    return (text_span){sources[from].start, sources[to - 1].end};
}

/* The longest piece that starts `rest`, or NO_TOKEN. */
static int32_t longest_piece(const splitter *s, const char *rest, size_t size, bool continues,
                             size_t *length) {
    size_t most = size_min(size, s->t->pieces.longest);
    size_t prefix_size = continues ? s->prefix_size : 0;
    if (continues)
        memcpy(s->candidate + prefix_size, rest, most);
    for (*length = most; *length > 0; --*length) {
        if (*length < size && (rest[*length] & 0xc0) == 0x80)
            continue;
        int32_t id =
            vocabulary_find(&s->t->pieces, continues ? s->candidate : rest, prefix_size + *length);
        if (id != NO_TOKEN)
            return id;
    }
    return NO_TOKEN;
}

static bool add_pieces(splitter *s, size_t from, size_t to) {
    const char *bytes = s->normal->bytes.items;
    if (to - from > s->t->max_word && utf8_count(bytes + from, to - from) > s->t->max_word)
        return false;
    for (size_t at = from, length; at < to; at += length) {
        int32_t id = longest_piece(s, bytes + at, to - at, at > from, &length);
        if (id == NO_TOKEN)
            return false;
        add_token(s, id, source_of(s, at, at + length), at > from);
    }
    return true;
}

static void add_word(splitter *s, size_t from, size_t to) {
    size_t before = s->tokens->count;
    if (from == to || add_pieces(s, from, to))
        return;
    s->tokens->count = before;
    add_token(s, s->t->unknown_id, source_of(s, from, to), false);
}

static void add_words(splitter *s, size_t from, size_t to) {
    const char *bytes = s->normal->bytes.items;
    size_t word = from;
    for (size_t at = from, length; at < to; at += length) {
        unsigned flags = unicode_flags_at(bytes + at, to - at, &length);
        if (!(flags & (CHARACTER_SPACE | CHARACTER_PUNCTUATION)))
            continue;
        add_word(s, word, at);
        word = at + length;
        if (flags & CHARACTER_PUNCTUATION)
            add_word(s, at, word);
    }
    add_word(s, word, to);
}

static void add_normalized(splitter *s) {
    token_search search = {&s->t->normal_matcher, s->normal->bytes.items, s->normal->bytes.count};
    token_match match;
    while (token_search_next(&search, &match)) {
        add_words(s, match.plain_start, match.plain_end);
        add_token(s, match.id, source_of(s, match.start, match.end), false);
    }
    add_words(s, match.plain_start, match.plain_end);
}

static void add_plain(splitter *s, const char *text, size_t from, size_t to) {
    /* A normalized token may hold or take in spaces, so with one there is no safe place to stop. */
    size_t enough = s->t->normal_matcher.count > 0 ? SIZE_MAX : STRETCH_SIZE;
    for (text_span rest = {(uint32_t)from, (uint32_t)to}; rest.start < rest.end && !s->failed;) {
        rest.start = normalize(s->normal, &s->t->form, text, rest, enough);
        s->failed = s->normal->failed;
        if (!s->failed)
            add_normalized(s);
    }
}

static thaw_status check_text(const char *text, size_t size, const char *which, thaw_error *err) {
    if (!text && size > 0)
        return FAIL(err, THAW_ERROR_ARGUMENT, "%s is NULL, but its size is %zu", which, size);
    if (size > MAX_TEXT_SIZE)
        return FAIL(err, THAW_ERROR_DATA, "%s is 2 GiB or more; divide it", which);
    size_t valid = utf8_valid_size(text, size);
    if (valid < size)
        return FAIL(err, THAW_ERROR_DATA, "%s is not UTF-8 at byte %zu (0x%02x); convert it", which,
                    valid + 1, (uint8_t)text[valid]);
    return THAW_OK;
}

static void add_text(splitter *s, token_list *tokens, const char *text, size_t size) {
    s->tokens = tokens;
    tokens->count = 0;
    token_search search = {&s->t->raw_matcher, text, size};
    token_match match;
    while (token_search_next(&search, &match)) {
        add_plain(s, text, match.plain_start, match.plain_end);
        add_token(s, match.id, (text_span){(uint32_t)match.start, (uint32_t)match.end}, false);
    }
    add_plain(s, text, match.plain_start, match.plain_end);
}

thaw_status wordpiece_split(split_text *out, const thaw_tokenizer *t, const thaw_text *text,
                            thaw_error *err) {
    size_t pair_size = text->pair ? text->pair_size : 0;
    TRY(check_text(text->text, text->text_size, text->pair ? "the first text" : "the text", err));
    TRY(check_text(text->pair, pair_size, "the second text", err));

    splitter s = {.t = t, .normal = &out->normal, .prefix_size = strlen(t->prefix)};
    if (!VEC_RESERVE(&out->candidate, s.prefix_size + t->pieces.longest))
        return FAIL_MEMORY(err);
    s.candidate = memcpy(out->candidate.items, t->prefix, s.prefix_size);
    add_text(&s, &out->first, text->text, text->text_size);
    add_text(&s, &out->second, text->pair, pair_size);
    return s.failed ? FAIL_MEMORY(err) : THAW_OK;
}

void split_text_free(split_text *s) {
    free(s->first.items);
    free(s->second.items);
    free(s->candidate.items);
    normal_text_free(&s->normal);
    *s = (split_text){0};
}
