#include "text/added_tokens.h"

#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "text/unicode.h"

typedef struct token_pattern {
    const char *bytes; /* Ends in its only NUL. */
    const added_token *token;
} token_pattern;

/* Of tokens that normalize alike, a special one wins, and then the earlier. */
static int compare_patterns(const void *left, const void *right) {
    const token_pattern *a = left, *b = right;
    int order = strcmp(a->bytes, b->bytes);
    if (order == 0)
        order = b->token->special - a->token->special;
    return order ? order : (a->token > b->token) - (a->token < b->token);
}

static const char *normal_copy(arena *memory, const char *text, const normal_form *form) {
    normal_text normal = {0};
    normalize(&normal, form, text, (text_span){0, (uint32_t)strlen(text)}, SIZE_MAX);
    char *copy = normal.failed ? NULL : arena_copy(memory, normal.bytes.items, normal.bytes.count);
    normal_text_free(&normal);
    return copy;
}

thaw_status token_matcher_make(token_matcher *out, arena *memory, const added_token *tokens,
                               size_t count, const normal_form *form, thaw_error *err) {
    *out = (token_matcher){.patterns = arena_alloc(memory, count, sizeof *out->patterns)};
    if (!out->patterns)
        return arena_fail(memory, err);
    for (size_t i = 0; i < count; i++) {
        if (tokens[i].normalized != (form != NULL))
            continue;
        const char *bytes = form ? normal_copy(memory, tokens[i].content, form) : tokens[i].content;
        if (!bytes)
            return arena_fail(memory, err);
        if (bytes[0] == '\0')
            continue;
        out->patterns[out->count++] = (token_pattern){bytes, &tokens[i]};
        out->starts_pattern[(uint8_t)bytes[0]] = true;
    }
    qsort(out->patterns, out->count, sizeof *out->patterns, compare_patterns);
    return THAW_OK;
}

/* Among patterns that agree before `depth`, the first whose byte there is at least `byte`. */
static size_t first_from(const token_pattern *patterns, size_t low, size_t high, size_t depth,
                         unsigned byte) {
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if ((uint8_t)patterns[middle].bytes[depth] < byte)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Walks the sorted patterns as a trie. */
static const added_token *longest_at(const token_matcher *matcher, const char *text, size_t size,
                                     size_t *length) {
    const added_token *found = NULL;
    size_t low = 0, high = matcher->count;
    for (size_t depth = 0; depth < size && text[depth] != '\0'; depth++) {
        unsigned byte = (uint8_t)text[depth];
        low = first_from(matcher->patterns, low, high, depth, byte);
        high = first_from(matcher->patterns, low, high, depth, byte + 1);
        if (low == high)
            break;
        if (matcher->patterns[low].bytes[depth + 1] == '\0') {
            found = matcher->patterns[low].token;
            *length = depth + 1;
        }
    }
    return found;
}

/* The length of the character that ends at, or starts at, `at` if it has the flag; otherwise 0. */
static size_t flagged_before(const token_search *s, size_t at, character_flag flag) {
    size_t length;
    return at > 0 && (unicode_flags_before(s->text, at, &length) & flag) ? length : 0;
}

static size_t flagged_after(const token_search *s, size_t at, character_flag flag) {
    size_t length;
    if (at == s->size)
        return 0;
    return unicode_flags_at(s->text + at, s->size - at, &length) & flag ? length : 0;
}

static void take_spaces(const token_search *s, const added_token *token, token_match *match) {
    size_t length;
    if (token->lstrip) {
        match->start = size_max(match->start, s->taken);
        while (match->start > s->taken &&
               (length = flagged_before(s, match->start, CHARACTER_SPACE)) > 0)
            match->start -= length;
    }
    if (token->rstrip) {
        match->end = size_max(match->end, s->taken);
        while ((length = flagged_after(s, match->end, CHARACTER_SPACE)) > 0)
            match->end += length;
    }
}

bool token_search_next(token_search *s, token_match *out) {
    while (s->matcher->count > 0 && s->next < s->size) {
        size_t start = s->next, length = 1;
        const added_token *token = NULL;
        if (s->matcher->starts_pattern[(uint8_t)s->text[start]])
            token = longest_at(s->matcher, s->text + start, s->size - start, &length);
        s->next += length;
        if (!token || (token->single_word && (flagged_before(s, start, CHARACTER_IN_WORDS) ||
                                              flagged_after(s, s->next, CHARACTER_IN_WORDS))))
            continue;
        *out = (token_match){s->taken, .start = start, .end = s->next, .id = token->id};
        take_spaces(s, token, out);
        if (out->start >= out->end) /* A token of spaces, which the one before has taken. */
            continue;
        out->plain_end = size_max(out->start, s->taken);
        s->taken = size_max(out->end, s->taken);
        return true;
    }
    *out = (token_match){.plain_start = s->taken, .plain_end = s->size};
    return false;
}
