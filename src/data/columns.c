#include "data/columns.h"

#include <stdio.h>
#include <string.h>

#include "base/checked.h"
#include "base/utf8.h"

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

/* For words and labels too, the first of these wins, */
static const char *const usual_words[] = {"tokens", "words", "text", "sentence"};
static const char *const usual_labels[] = {"label", "labels", "gold_label", "ner_tags", "tags"};

/* and of these there must be just one. */
static const char *const likely_labels[] = {
    "target", "class", "category", "sentiment",    "polarity", "star_rating", "stars", "rating",
    "score",  "y",     "intent",   "is_duplicate", "tag",      "pos_tags",    "upos"};

static const char text_advice[] = "--text-column and, for a second text, --pair-column";
static const char label_advice[] = "--label-column";

enum { NAMES_LISTED = 20, NAME_SHOWN = 40 };

typedef struct header {
    const byte_string *names;
    size_t count;
    const char *advice; /* The options that would settle a doubt. */
} header;

/* Spreadsheets and web pages leave no-break and zero-width spaces, and joined files their marks. */
static bool is_filler(int32_t point) {
    return point < 0x80 ? point >= 0 && strchr(" \t_-", point)
                        : point == 0xa0 || point == 0x200b || point == 0xfeff;
}

/* The next character that counts, in lower case, or 0 at the end. */
static int32_t next_letter(byte_string *name) {
    for (size_t length; name->size > 0;) {
        int32_t point = utf8_decode(name->data, name->size, &length);
        if (point < 0)
            point = -(unsigned char)*name->data;
        *name = (byte_string){name->data + length, name->size - length};
        if (!is_filler(point))
            return utf8_lower(point);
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
    error_append(err, "%s; choose with %s",
                 h->count == 0 ? "none" : (h->count > NAMES_LISTED ? ", ..." : ""), h->advice);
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

static const char *first_present(const header *h, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (has(h, names[i]))
            return names[i];
    return NULL;
}

/* `what` is "text" or "label". */
static thaw_status only_present(const char **out, const header *h, const char *what,
                                const char *const *names, size_t count, thaw_error *err) {
    *out = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!has(h, names[i]))
            continue;
        if (*out) {
            char cause[2 * NAME_SHOWN];
            snprintf(cause, sizeof cause, "the %s may be in more columns than", what);
            return fail_listing(h, cause, names[i], err);
        }
        *out = names[i];
    }
    return *out ? THAW_OK : fail_listing(h, "no column is named", what, err);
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
    return only_present(&chosen->of[COLUMN_TEXT], h, "text", likely, COUNT_OF(likely), err);
}

thaw_status columns_find(column_places *out, const column_names *wanted, const byte_string *names,
                         size_t count, thaw_error *err) {
    const header h = {names, count, text_advice};
    column_names chosen = {{wanted->of[COLUMN_TEXT], wanted->of[COLUMN_PAIR]}};
    if (!chosen.of[COLUMN_TEXT])
        TRY(guess(&chosen, &h, err));
    for (int role = 0; role < COLUMN_ROLES; role++)
        TRY(locate(&out->of[role], &h, chosen.of[role], err));
    if (out->of[COLUMN_TEXT] == out->of[COLUMN_PAIR])
        return fail_listing(&h, "the text and its pair are both", chosen.of[COLUMN_PAIR], err);
    return THAW_OK;
}

thaw_status columns_find_words(column_places *out, const column_names *wanted,
                               const byte_string *names, size_t count, thaw_error *err) {
    const header h = {names, count, "--text-column"};
    const char *name = wanted->of[COLUMN_TEXT];
    if (!name)
        name = first_present(&h, usual_words, COUNT_OF(usual_words));
    *out = (column_places){{NO_COLUMN, NO_COLUMN, NO_COLUMN}};
    return locate(&out->of[COLUMN_TEXT], &h, name ? name : usual_words[0], err);
}

thaw_status columns_find_label(size_t *place, const column_names *wanted, const byte_string *names,
                               size_t count, thaw_error *err) {
    const header h = {names, count, label_advice};
    const char *name = wanted->of[COLUMN_LABEL];
    if (!name)
        name = first_present(&h, usual_labels, COUNT_OF(usual_labels));
    if (!name)
        TRY(only_present(&name, &h, "label", likely_labels, COUNT_OF(likely_labels), err));
    return locate(place, &h, name, err);
}

static thaw_status keep_name(buffer *first, byte_string name, thaw_error *err) {
    if (!first->data)
        buffer_append(first, name.data, name.size);
    if (first->failed)
        return FAIL_MEMORY(err);
    if (alike((byte_string){first->data, first->size}, name))
        return THAW_OK;
    return FAIL(err, THAW_ERROR_DATA,
                "it has \"%.*s\" where the first example has \"%s\"; name them alike, or choose "
                "with --text-column and --label-column",
                (int)size_min(name.size, NAME_SHOWN), name.data, first->data);
}

thaw_status column_choice_keep(column_choice *first, const column_places *places,
                               const byte_string *names, thaw_error *err) {
    size_t label = places->of[COLUMN_LABEL];
    if (label == places->of[COLUMN_TEXT] || label == places->of[COLUMN_PAIR])
        return FAIL(err, THAW_ERROR_DATA,
                    "the text and the label are both \"%.*s\"; choose with --text-column and "
                    "--label-column",
                    (int)size_min(names[label].size, NAME_SHOWN), names[label].data);
    TRY(keep_name(&first->text, names[places->of[COLUMN_TEXT]], err));
    return keep_name(&first->label, names[label], err);
}

void column_choice_free(column_choice *c) {
    buffer_free(&c->text);
    buffer_free(&c->label);
}
