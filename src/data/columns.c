#include "data/columns.h"

#include <string.h>

#include "base/checked.h"

/* The first entry whose names are all there wins. */
static const column_names usual[] = {
    {{"text", "text_pair"}},
    {{"question", "context"}},
    {{"sentence1", "sentence2"}},
    {{"sentence_a", "sentence_b"}},
    {{"text1", "text2"}},
    {{"text_a", "text_b"}},
    {{"premise", "hypothesis"}},
    {{"question1", "question2"}},
    {{"question", "sentence"}},
    {{"question", "passage"}},
    {{"query", "passage"}},
    {{"text"}},
    {{"sentence"}},
};

/* These are taken only where there is just one of them. */
static const char *const likely[] = {"review",  "review_body",  "review_text", "comment",
                                     "content", "comment_text", "body",        "message",
                                     "tweet",   "document",     "question",    "utterance"};

enum { NAMES_LISTED = 20, NAME_SHOWN = 40 };

typedef struct header {
    const byte_string *names;
    size_t count;
} header;

/* The next character that counts, in lower case, or 0 at the end. */
static int next_letter(byte_string *name) {
    while (name->size > 0) {
        int c = (unsigned char)*name->data++;
        name->size--;
        if (!strchr(" \t_-", c))
            return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
    }
    return 0;
}

static bool alike(byte_string a, byte_string b) {
    for (int letter; (letter = next_letter(&a)) == next_letter(&b);)
        if (letter == 0)
            return true;
    return false;
}

static bool same(byte_string a, byte_string b) {
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

/* How many columns match. `*place` is the last of them, and is left alone if there is none. */
static size_t match(size_t *place, const header *h, const char *name,
                    bool (*equal)(byte_string, byte_string)) {
    size_t matches = 0;
    for (size_t i = 0; i < h->count; i++)
        if (equal(h->names[i], (byte_string){name, strlen(name)})) {
            *place = i;
            matches++;
        }
    return matches;
}

static bool has(const header *h, const char *name) {
    size_t place;
    return match(&place, h, name, alike) > 0;
}

static thaw_status fail_listing(const header *h, const char *cause, const char *name,
                                thaw_error *err) {
    error_set(err, THAW_ERROR_DATA, "%s \"%s\" among ", cause, name);
    for (size_t i = 0; i < size_min(h->count, NAMES_LISTED); i++)
        error_append(err, "%s\"%.*s\"", i ? ", " : "", (int)size_min(h->names[i].size, NAME_SHOWN),
                     h->names[i].data);
    error_append(err, "%s; choose with --text-column and, for a second text, --pair-column",
                 h->count == 0 ? "none" : (h->count > NAMES_LISTED ? ", ..." : ""));
    return THAW_ERROR_DATA;
}

static thaw_status locate(size_t *place, const header *h, const char *name, thaw_error *err) {
    *place = NO_COLUMN;
    if (!name || match(place, h, name, same) == 1)
        return THAW_OK;
    size_t matches = match(place, h, name, alike);
    if (matches == 1)
        return THAW_OK;
    return fail_listing(h, matches ? "more than one column is named" : "no column is named", name,
                        err);
}

/* Fills in the text's name and, unless the user gave one, its pair's. */
static thaw_status guess(column_names *chosen, const header *h, thaw_error *err) {
    const char *given_pair = chosen->of[COLUMN_PAIR];
    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        const char *text = usual[i].of[COLUMN_TEXT], *pair = usual[i].of[COLUMN_PAIR];
        if (has(h, text) && (!pair || has(h, pair))) {
            chosen->of[COLUMN_TEXT] = text;
            chosen->of[COLUMN_PAIR] = given_pair ? given_pair : pair;
            return THAW_OK;
        }
    }
    for (size_t i = 0; i < COUNT_OF(likely); i++) {
        if (!has(h, likely[i]))
            continue;
        if (chosen->of[COLUMN_TEXT])
            return fail_listing(h, "the text may be in more columns than", likely[i], err);
        chosen->of[COLUMN_TEXT] = likely[i];
    }
    return chosen->of[COLUMN_TEXT] ? THAW_OK : fail_listing(h, "no column is named", "text", err);
}

thaw_status columns_find(column_places *out, const column_names *wanted, const byte_string *names,
                         size_t count, thaw_error *err) {
    const header h = {names, count};
    column_names chosen = *wanted;
    if (!chosen.of[COLUMN_TEXT])
        TRY(guess(&chosen, &h, err));
    for (int role = 0; role < COLUMN_ROLES; role++)
        TRY(locate(&out->of[role], &h, chosen.of[role], err));
    if (out->of[COLUMN_TEXT] == out->of[COLUMN_PAIR])
        return fail_listing(&h, "the text and its pair are both", chosen.of[COLUMN_PAIR], err);
    return THAW_OK;
}
