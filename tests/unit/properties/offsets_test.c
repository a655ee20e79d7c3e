/* Offsets index the caller's text: in bytes in C, and in code points in JSON. */
#include <string.h>

#include <json.h>

#include "base/buffer.h"
#include "random_text.h"

static thaw_tokenizer *open_tokenizer(const char *vocab, thaw_casing casing) {
    thaw_open_options options = THAW_OPEN_OPTIONS_INIT;
    options.casing = casing;
    thaw_tokenizer *tokenizer;
    assert_ok(thaw_tokenizer_open(&tokenizer, vocab, &options, &test_error));
    return tokenizer;
}

static thaw_tokens *tokenize(const thaw_tokenizer *tokenizer, thaw_text text) {
    thaw_tokens *tokens;
    assert_ok(thaw_tokenize(&tokens, tokenizer, &text, &test_error));
    return tokens;
}

/* ---- Texts that are written token by token, so that each token's place is known ---- */

enum { MOST_WORDS = 60, MOST_LETTERS = 5 };

typedef struct {
    buffer text;
    thaw_token tokens[MOST_WORDS * MOST_LETTERS];
    size_t count;
} script;

static void write_text(script *s, const char *text) {
    buffer_append(&s->text, text, strlen(text));
}

static void write_token(script *s, const char *token, const char *spelling) {
    size_t start = s->text.size;
    write_text(s, spelling);
    s->tokens[s->count++] = (thaw_token){token, .start = start, .end = s->text.size};
}

/* What leaves no trace: controls, zero-width characters and accents. */
static void write_nothing(script *s) {
    while (one_in(4))
        write_text(s, ONE_OF(const char *, "\1", "\u200d", "\ufeff", "\ufffd", "\u00ad", "\u0301",
                             "\U000e0001", "\U0001d167"));
    if (one_in(20))
        buffer_append(&s->text, "", 1);
}

/* The vocabulary has letters and no words, so each letter is a token, unless one is unknown. */
static void write_word(script *s) {
    static const struct {
        const char *token, *spellings[4];
    } letters[] = {{"##a", {"a", "A", "á", "\u212b"}},
                   {"##i", {"i", "İ", "ï", "Ị"}},
                   {"##ω", {"ω", "Ω", "\u2126", "ᾧ"}},
                   {"##𐐨", {"𐐨", "𐐀", "𐐨", "𐐀"}}};
    size_t first = s->count;
    bool is_known = true;
    for (int i = 0, count = between(1, MOST_LETTERS); i < count; i++) {
        int letter = below(COUNT_OF(letters));
        bool is_strange = one_in(15);
        is_known &= !is_strange;
        write_token(s, letters[letter].token + (i == 0 ? 2 : 0),
                    is_strange ? ONE_OF(const char *, "😀", "한", "ß", "z")
                               : letters[letter].spellings[below(4)]);
        write_nothing(s);
    }
    if (!is_known) {
        s->tokens[first].text = "[UNK]";
        s->tokens[first].end = s->tokens[s->count - 1].end;
        s->count = first + 1;
    }
}

/* Spaces, or a token that needs none around it. */
static void write_break(script *s) {
    static const char *const marks[][2] = {{"!", "!"},       {"[UNK]", "—"},  {"北", "北"},
                                           {"北", "\uf963"}, {"[UNK]", "𠀀"}, {"[MASK]", "[MASK]"}};
    const char *const *mark = marks[below(COUNT_OF(marks))];
    if (one_in(3))
        write_token(s, mark[0], mark[1]);
    else
        write_text(s, ONE_OF(const char *, " ", "  ", "\t", "\r\n", "\u00a0", "\u2028", "\u3000"));
    write_nothing(s);
}

static void tokens_lie_where_they_were_written(void) {
    static const char vocab[] = "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n!\n北\n"
                                "a\ni\nω\n𐐨\n##a\n##i\n##ω\n##𐐨\n";
    static const char *path;
    path = path ? path : scratch_text("letters/vocab.txt", vocab);
    script s = {0};
    write_nothing(&s);
    for (int left = between(1, MOST_WORDS / 2); left > 0; left--) {
        write_word(&s);
        write_break(&s);
    }
    thaw_tokenizer *tokenizer = open_tokenizer(path, THAW_CASING_LOWER);
    thaw_tokens *got = tokenize(tokenizer, (thaw_text){s.text.data, s.text.size});
    for (size_t i = 0; i < size_min(s.count, thaw_tokens_count(got) - 1); i++) {
        const thaw_token *token = thaw_tokens_at(got, i + 1);
        assert_string_equal(token->text, s.tokens[i].text);
        assert_int_equal(token->start, s.tokens[i].start);
        assert_int_equal(token->end, s.tokens[i].end);
    }
    assert_int_equal(thaw_tokens_count(got), s.count + 2);
    thaw_tokens_free(got);
    thaw_tokenizer_free(tokenizer);
    buffer_free(&s.text);
}

TEST(each_token_is_found_where_it_was_written) {
    for_each_seed(500, tokens_lie_where_they_were_written);
}

/* ---- Any text at all ---- */

static bool continues_character(char byte) {
    return (byte & 0xc0) == 0x80;
}

static thaw_text segment_of(thaw_text text, int segment) {
    return segment ? (thaw_text){text.pair, text.pair_size}
                   : (thaw_text){text.text, text.text_size};
}

/* `points` must count the characters before the byte `at`. */
static void assert_same_place(thaw_text text, size_t at, json_object *points) {
    assert_true(at == text.text_size ||
                (at < text.text_size && !continues_character(text.text[at])));
    int count = 0;
    for (size_t i = 0; i < at; i++)
        count += !continues_character(text.text[i]);
    assert_true(json_object_is_type(points, json_type_int));
    assert_int_equal(json_object_get_int(points), count);
}

static void assert_same_offsets(thaw_text text, size_t start, size_t end, json_object *pair) {
    assert_same_place(text, start, json_object_array_get_idx(pair, 0));
    assert_same_place(text, end, json_object_array_get_idx(pair, 1));
}

/* Frees `json`. */
static json_object *parse(char *json) {
    json_object *parsed = json_tokener_parse(json);
    assert_non_null(parsed);
    thaw_string_free(json);
    return parsed;
}

static json_object *item(json_object *object, const char *list, size_t index) {
    return json_object_array_get_idx(json_object_object_get(object, list), index);
}

/* The bytes from `start` to `end` must give, by themselves, `count` tokens from number `first`. */
static void assert_spells(const thaw_tokenizer *tokenizer, thaw_text text, size_t start, size_t end,
                          const thaw_tokens *all, size_t first, size_t count) {
    assert_true(start <= end);
    thaw_tokens *own = tokenize(tokenizer, (thaw_text){text.text + start, end - start});
    assert_int_equal(thaw_tokens_count(own), count + 2);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(thaw_tokens_at(own, i + 1)->id, thaw_tokens_at(all, first + i)->id);
    thaw_tokens_free(own);
}

static bool is_same_word(const thaw_token *token, const thaw_token *next) {
    return next->end > 0 && (strncmp(next->text, "##", 2) == 0 || next->start < token->end);
}

/* Each word's span spells that word, and what lies between two spells nothing. Returns the number
 * of the [SEP] that ends the segment. */
static size_t check_words(const thaw_tokenizer *tokenizer, thaw_text text, const thaw_tokens *all,
                          size_t first) {
    size_t done = 0;
    for (size_t last = first; thaw_tokens_at(all, first)->end > 0; first = ++last) {
        while (is_same_word(thaw_tokens_at(all, last), thaw_tokens_at(all, last + 1)))
            last++;
        size_t start = thaw_tokens_at(all, first)->start, end = thaw_tokens_at(all, last)->end;
        assert_spells(tokenizer, text, done, start, all, 0, 0);
        assert_spells(tokenizer, text, start, end, all, first, last - first + 1);
        done = end;
    }
    assert_spells(tokenizer, text, done, text.text_size, all, 0, 0);
    return first;
}

static thaw_casing any_casing(void) {
    return one_in(2) ? THAW_CASING_LOWER : THAW_CASING_KEEP;
}

static void spans_spell_their_tokens(void) {
    arena memory = {0};
    thaw_tokenizer *tokenizer = open_tokenizer(FIXTURES "/vocab.txt", any_casing());
    thaw_text text = any_text_for(&memory, THAW_TASK_CLASSIFY);
    thaw_tokens *tokens = tokenize(tokenizer, text);
    char *json;
    assert_ok(thaw_tokens_json(&json, tokens, &test_error));
    json_object *shown = parse(json);
    for (size_t i = 0; i < thaw_tokens_count(tokens); i++) {
        const thaw_token *t = thaw_tokens_at(tokens, i);
        assert_same_offsets(segment_of(text, t->segment), t->start, t->end,
                            item(shown, "offsets", i));
    }
    size_t last = 0;
    for (int segment = 0; segment <= (text.pair != NULL); segment++)
        last = check_words(tokenizer, segment_of(text, segment), tokens, last + 1);
    assert_int_equal(last + 1, thaw_tokens_count(tokens));
    json_object_put(shown);
    thaw_tokens_free(tokens);
    thaw_tokenizer_free(tokenizer);
    arena_free(&memory);
}

TEST(the_span_of_a_word_spells_it_in_any_text) {
    for_each_seed(500, spans_spell_their_tokens);
}

/* ---- What models find ---- */

static void assert_whole_tokens(const thaw_finding *f, const thaw_tokens *tokens) {
    bool starts = false, ends = false;
    for (size_t i = 1; i + 1 < thaw_tokens_count(tokens); i++) {
        starts |= thaw_tokens_at(tokens, i)->start == f->start;
        ends |= thaw_tokens_at(tokens, i)->end == f->end;
    }
    assert_true(starts && ends && f->start < f->end);
}

/* `shown` has the span in code points, and its text as `field`. */
static void assert_shown(thaw_text text, const thaw_finding *f, json_object *shown,
                         const char *field) {
    assert_same_place(text, f->start, json_object_object_get(shown, "start"));
    assert_same_place(text, f->end, json_object_object_get(shown, "end"));
    json_object *quoted = json_object_object_get(shown, field);
    assert_int_equal(json_object_get_string_len(quoted), f->end - f->start);
    assert_memory_equal(json_object_get_string(quoted), text.text + f->start, f->end - f->start);
}

static void check_finding(const thaw_predictions *found, size_t index, thaw_text text,
                          const thaw_tokens *tokens, json_object *shown) {
    const thaw_finding *f = thaw_predictions_at(found, 0, index);
    thaw_task task = thaw_predictions_task(found);
    if (task == THAW_TASK_EMBED) {
        assert_same_offsets(text, f->start, f->end, item(shown, "offsets", index));
        if (index + 1 < thaw_predictions_count(found, 0)) { /* The last is [SEP], even if cut. */
            const thaw_token *token = thaw_tokens_at(tokens, index);
            assert_true(f->start == token->start && f->end == token->end);
        }
        return;
    }
    assert_whole_tokens(f, tokens);
    if (task == THAW_TASK_FILL) {
        assert_int_equal(f->end - f->start, strlen("[MASK]"));
        assert_memory_equal(text.text + f->start, "[MASK]", strlen("[MASK]"));
    } else if (task == THAW_TASK_ANSWER) {
        assert_shown(text, f, shown, "answer");
    } else {
        assert_shown(text, f, item(shown, "entities", index), "text");
        assert_true(index == 0 || thaw_predictions_at(found, 0, index - 1)->end <= f->start);
    }
}

static size_t findings;

static void findings_index_the_text(void) {
    const text_fixture *fixture = any_fixture();
    while (fixture->task == THAW_TASK_CLASSIFY ||
           (fixture->task == THAW_TASK_EMBED && fixture->pooling != THAW_POOLING_NONE))
        fixture = any_fixture();
    arena memory = {0};
    thaw_casing casing = any_casing();
    thaw_model *model = open_fixture(fixture, THAW_PRECISION_AUTO, casing);
    thaw_tokenizer *tokenizer = open_tokenizer(FIXTURES "/vocab.txt", casing);
    for (int round = 0; round < 4; round++) {
        thaw_text given = any_text_for(&memory, fixture->task);
        thaw_text text = segment_of(given, given.pair != NULL);
        thaw_tokens *tokens = tokenize(tokenizer, text);
        thaw_predictions *found = predict(model, 1, &given, 1);
        char *json;
        assert_ok(thaw_predictions_json(&json, found, 0, &test_error));
        json_object *shown = parse(json);
        for (size_t i = 0; i < thaw_predictions_count(found, 0); i++, findings++)
            check_finding(found, i, text, tokens, shown);
        json_object_put(shown);
        thaw_predictions_free(found);
        thaw_tokens_free(tokens);
    }
    thaw_tokenizer_free(tokenizer);
    thaw_model_free(model);
    arena_free(&memory);
}

TEST(entities_answers_and_masks_are_spans_of_the_text) {
    for_each_seed(100, findings_index_the_text);
    assert_true(findings > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        property_test(each_token_is_found_where_it_was_written),
        property_test(the_span_of_a_word_spells_it_in_any_text),
        property_test(entities_answers_and_masks_are_spans_of_the_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
