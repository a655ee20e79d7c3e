/* CoNLL: a word on each line, with its tags in further columns, and a blank line after each
 * sentence. Every line must have as many columns as the first, which shows up a missing tag. */
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "data/row_format.h"

enum { MAX_CONLL_COLUMNS = 64, CONLL_U_COLUMNS = 10 };

typedef struct conll_line {
    byte_string cells[MAX_CONLL_COLUMNS];
    size_t count;
    bool tabbed;
} conll_line;

typedef struct conll_state {
    uint64_t first_line; /* With a word. It sets the next four. */
    size_t width, word_at, tag_at;
    bool tabbed;
    VEC(tagged_word) words;
    arena strings;
    bool delivered; /* `words` is a sentence that has ended. */
} conll_state;

static byte_string without_spaces(const char *from, const char *to) {
    while (from < to && *from == ' ')
        from++;
    while (from < to && to[-1] == ' ')
        to--;
    return (byte_string){from, (size_t)(to - from)};
}

/* At tabs if there are any, since a word may then hold a space; otherwise at runs of spaces. */
static void split(conll_line *out, const text_line *line) {
    const char *at = line->text, *end = at + line->size;
    while (end > at && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    out->count = 0;
    out->tabbed = memchr(at, '\t', (size_t)(end - at)) != NULL;
    while (at < end && out->count < MAX_CONLL_COLUMNS) {
        const char *next = memchr(at, out->tabbed ? '\t' : ' ', (size_t)(end - at));
        byte_string cell = without_spaces(at, next ? next : end);
        if (cell.size > 0 || out->tabbed)
            out->cells[out->count++] = cell;
        at = next ? next + 1 : end;
    }
}

static bool starts_with(byte_string text, const char *start) {
    return text.size >= strlen(start) && memcmp(text.data, start, strlen(start)) == 0;
}

static bool is(byte_string text, const char *word) {
    return text.size == strlen(word) && starts_with(text, word);
}

static bool starts_document(const conll_line *l) {
    return l->count > 0 && starts_with(l->cells[0], "-DOCSTART-");
}

bool conll_has_tag(const text_line *line) {
    conll_line l;
    split(&l, line);
    if (l.count < 2 || memchr(l.cells[0].data, ' ', l.cells[0].size))
        return starts_document(&l);
    byte_string tag = l.cells[l.count - 1];
    return is(tag, "O") || starts_with(tag, "B-") || starts_with(tag, "I-");
}

/* "#" is a word too, so a comment must look like nothing else. */
static bool is_comment(const conll_state *s, const text_line *line, const conll_line *l) {
    return s->words.count == 0 && starts_with((byte_string){line->text, line->size}, "# ") &&
           (memchr(line->text, '=', line->size) || (s->tabbed && !l->tabbed));
}

/* CoNLL-U also lists contractions as "1-2", and words that are only implied as "8.1". */
static bool is_beside_words(const conll_state *s, const conll_line *l) {
    byte_string id = l->cells[0];
    return s->width == CONLL_U_COLUMNS && s->word_at == 1 &&
           (memchr(id.data, '-', id.size) || memchr(id.data, '.', id.size));
}

static thaw_status choose_column(size_t *place, const char *given, const char *option, size_t width,
                                 thaw_error *err) {
    if (!given)
        return THAW_OK;
    double number = label_number((byte_string){given, strlen(given)});
    if (!(number >= 1 && number <= (double)width && is_whole(number)))
        return FAIL(err, THAW_ERROR_DATA,
                    "CoNLL has no header, so %s takes a column's number, from 1 to %zu", option,
                    width);
    *place = (size_t)number - 1;
    return THAW_OK;
}

static thaw_status choose_columns(conll_state *s, const column_names *wanted, const conll_line *l,
                                  thaw_error *err) {
    s->width = l->count;
    s->tabbed = l->tabbed;
    s->tag_at = l->count - 1;
    bool numbered = l->count > 2 && (is(l->cells[0], "1") || is(l->cells[0], "1-2"));
    if (numbered && !(wanted->of[COLUMN_TEXT] && wanted->of[COLUMN_LABEL]))
        return FAIL(err, THAW_ERROR_DATA,
                    "the first column may number the words; say which columns to take, as in "
                    "--text-column 2 --label-column %zu",
                    size_min(l->count, 4));
    TRY(choose_column(&s->word_at, wanted->of[COLUMN_TEXT], "--text-column", l->count, err));
    TRY(choose_column(&s->tag_at, wanted->of[COLUMN_LABEL], "--label-column", l->count, err));
    if (s->word_at == s->tag_at)
        return FAIL(err, THAW_ERROR_DATA,
                    "a line of CoNLL needs a word and a tag, in columns of their own");
    return THAW_OK;
}

static thaw_status add_word(conll_state *s, const row_settings *settings, const conll_line *l,
                            uint64_t line, thaw_error *err) {
    if (s->first_line == 0) {
        s->first_line = line;
        TRY(choose_columns(s, &settings->columns, l, err));
    }
    if (l->count != s->width)
        return FAIL(err, THAW_ERROR_DATA,
                    "it has %zu column%s, but line %" PRIu64
                    " has %zu; in CoNLL, each line has one word and its tags",
                    l->count, l->count == 1 ? "" : "s", s->first_line, s->width);
    if (is_beside_words(s, l))
        return THAW_OK;
    byte_string word = l->cells[s->word_at], tag = l->cells[s->tag_at];
    if (word.size == 0)
        return FAIL(err, THAW_ERROR_DATA, "it has a tag, but no word");
    word.data = arena_copy(&s->strings, word.data, word.size);
    tag.data = arena_copy(&s->strings, tag.data, tag.size);
    bool kept = word.data && tag.data && VEC_PUSH(&s->words, (tagged_word){word, tag, line});
    return kept ? THAW_OK : FAIL_MEMORY(err);
}

static thaw_status push(row_step *step, void *state, const row_settings *settings,
                        const text_line *line, thaw_error *err) {
    conll_state *s = state;
    if (s->delivered) {
        s->words.count = 0;
        arena_free(&s->strings);
    }
    conll_line l;
    l.count = 0;
    if (line->text)
        split(&l, line);
    s->delivered = l.count == 0 || starts_document(&l);
    if (s->delivered && s->words.count > 0) {
        step->row.line = s->words.items[0].place;
        step->labels = (row_labels){.words = s->words.items, .word_count = s->words.count};
    }
    if (s->delivered || is_comment(s, line, &l))
        return THAW_OK;
    TRY(line_refuse_cr(line, err));
    thaw_status status = add_word(s, settings, &l, line->number, err);
    if (status != THAW_OK)
        error_prefix(err, "line %" PRIu64, line->number);
    return status;
}

static void clear(void *state) {
    conll_state *s = state;
    free(s->words.items);
    arena_free(&s->strings);
}

const row_format conll_rows = {sizeof(conll_state), push, clear};
