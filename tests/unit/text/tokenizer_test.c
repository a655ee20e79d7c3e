/* Expected tokens are worked by hand, and written "id:start-end" in code points. */
#include "support/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "text/tokens.h"

/* Ids:          0      1      2      3      4 */
#define SPECIAL "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n"
/* Ids:               5  6    7    8    9     10 11  12 13 14 */
#define LOWER SPECIAL "a\n##a\ncat\n##s\ncafe\n,\n中\n[\n]\ncafé\n"
#define CASED LOWER "Cat\n"
#define LOWERED "{\"do_lower_case\": true}"

static char notice[256];

static void keep_notice(void *user, const char *message) {
    (void)user;
    snprintf(notice, sizeof notice, "%s", message);
}

static const reporter listener = {.notice = keep_notice};
static const tokenizer_options options = {.reporter = &listener};

/* Writes a new folder from names and contents, up to a NULL. */
static const char *folder_of(const char *file, ...) {
    static int made;
    char name[64];
    made++;
    va_list rest;
    va_start(rest, file);
    for (; file; file = va_arg(rest, const char *)) {
        snprintf(name, sizeof name, "%d/%s", made, file);
        scratch_text(name, va_arg(rest, const char *));
    }
    va_end(rest);
    snprintf(name, sizeof name, "%d", made);
    return scratch_path(name);
}

#define FOLDER(...) folder_of(__VA_ARGS__, (const char *)NULL)
#define WITH_CONFIG(vocab, config) FOLDER("vocab.txt", vocab, "tokenizer_config.json", config)

static thaw_tokenizer *load(const char *path) {
    thaw_tokenizer *t;
    notice[0] = '\0';
    assert_ok(tokenizer_load(&t, path, &options, &test_error));
    return t;
}

static void assert_refused(const char *path, thaw_status status, const char *words) {
    thaw_tokenizer *t;
    assert_fails(tokenizer_load(&t, path, &options, &test_error), status, words);
    assert_null(t);
}

static char *serialized(const thaw_tokenizer *t) {
    buffer json = {0};
    tokenizer_serialize(&json, t);
    assert_false(json.failed);
    return json.data;
}

static void assert_split_by(const thaw_tokenizer *t, const char *text, const char *expected) {
    thaw_tokens *tokens;
    assert_ok(tokens_make(&tokens, t, &(thaw_text){text, strlen(text)}, &test_error));
    buffer listed = {0};
    buffer_puts(&listed, "");
    for (size_t i = 1; i + 1 < tokens->count; i++)
        buffer_printf(&listed, "%s%d:%zu-%zu", i > 1 ? " " : "", tokens->items[i].shown.id,
                      tokens->items[i].start_point, tokens->items[i].end_point);
    assert_string_equal(listed.data, expected);
    buffer_free(&listed);
    tokens_free(tokens);
}

/* Checks the tokenizer as loaded, and again after it is serialized and parsed. */
static void assert_split(const char *path, const char *text, const char *expected) {
    thaw_tokenizer *t = load(path), *copy;
    assert_split_by(t, text, expected);
    char *json = serialized(t);
    assert_ok(tokenizer_parse(&copy, json, strlen(json), &options, &test_error));
    assert_split_by(copy, text, expected);
    char *again = serialized(copy);
    assert_string_equal(again, json);
    free(json);
    free(again);
    tokenizer_free(t);
    tokenizer_free(copy);
}

/* A tokenizer.json for CASED, with `old` changed to `new`. Valid until the next call. */
static const char *json_with(const char *old, const char *new) {
    static char edited[4096];
    thaw_tokenizer *t = load(FOLDER("vocab.txt", CASED));
    char *json = serialized(t);
    const char *at = strstr(json, old);
    assert_non_null(at);
    snprintf(edited, sizeof edited, "%.*s%s%s", (int)(at - json), json, new, at + strlen(old));
    free(json);
    tokenizer_free(t);
    return edited;
}

TEST(text_is_split_into_pieces_with_their_places) {
    const char *folder = WITH_CONFIG(LOWER, LOWERED);
    assert_split(folder, "", "");
    assert_split(folder, " Cats,CAFÉ", "7:1-4 8:4-5 10:5-6 9:6-10");
    assert_split(folder, "cafe\u0301 a中a", "9:0-4 5:6-7 11:7-8 5:8-9");
    assert_split(folder, "\u200bc\vat\u200b\u2028catx 😀", "7:1-5 1:7-11 1:12-13");
    assert_split(folder, "a[MASK]s [mask]", "5:0-1 4:1-7 1:7-8 12:9-10 1:10-14 13:14-15");
}

TEST(a_word_of_over_100_characters_is_unknown) {
    thaw_tokenizer *t = load(WITH_CONFIG(LOWER, LOWERED));
    char word[102] = {0};
    memset(word, 'a', 101);
    assert_split_by(t, word, "1:0-101");
    thaw_tokens *tokens;
    assert_ok(tokens_make(&tokens, t, &(thaw_text){word, 100}, &test_error));
    assert_int_equal(tokens->count, 102);
    tokens_free(tokens);
    tokenizer_free(t);
}

TEST(long_text_keeps_its_offsets) {
    thaw_tokenizer *t = load(WITH_CONFIG(LOWER, LOWERED));
    buffer text = {0};
    for (int i = 0; i < 5000; i++)
        buffer_puts(&text, "Café ");
    thaw_tokens *tokens;
    assert_ok(tokens_make(&tokens, t, &(thaw_text){text.data, text.size}, &test_error));
    assert_int_equal(tokens->count, 5002);
    for (size_t i = 0; i < 5000; i++) {
        assert_int_equal(tokens->items[i + 1].shown.id, 9);
        assert_int_equal(tokens->items[i + 1].shown.start, 6 * i);
        assert_int_equal(tokens->items[i + 1].end_point, 5 * i + 4);
    }
    tokens_free(tokens);
    buffer_free(&text);
    tokenizer_free(t);
}

TEST(a_pair_outlives_its_tokenizer_and_prints_as_json) {
    thaw_tokenizer *t = load(WITH_CONFIG(LOWER, LOWERED));
    thaw_tokens *tokens;
    assert_fails(tokens_make(&tokens, t, &(thaw_text){"a", 1, "a\xe9", 2}, &test_error),
                 THAW_ERROR_DATA, "the second text is not UTF-8 at byte 2");
    assert_fails(tokens_make(&tokens, t, &(thaw_text){"a", (size_t)1 << 31}, &test_error),
                 THAW_ERROR_DATA, "the text is 2 GiB or more");
    assert_ok(tokens_make(&tokens, t, &(thaw_text){"中", 3, "\0a", 2}, &test_error));
    tokenizer_free(t);
    assert_int_equal(tokens->items[2].shown.segment, 0);
    assert_int_equal(tokens->items[3].shown.segment, 1);
    buffer json = {0};
    tokens_put_json(&json, tokens);
    assert_string_equal(json.data,
                        "{\"tokens\":[\"[CLS]\",\"中\",\"[SEP]\",\"a\",\"[SEP]\"],"
                        "\"ids\":[2,11,3,5,3],\"offsets\":[[0,0],[0,1],[0,0],[1,2],[0,0]]}");
    buffer_free(&json);
    tokens_free(tokens);
}

TEST(casing_is_stated_or_inferred_or_chosen) {
    assert_split(FOLDER("vocab.txt", LOWER "<S>\n"), "Cat", "7:0-3");
    assert_non_null(strstr(notice, "lower-cased"));
    assert_split(FOLDER("vocab.txt", CASED), "Cat café", "15:0-3 14:4-8");
    assert_non_null(strstr(notice, "keeps its case"));

    path_buffer bare;
    assert_ok(path_inside(bare, WITH_CONFIG(CASED, LOWERED), "vocab.txt", &test_error));
    assert_split(bare, "Cat", "7:0-3");
    assert_string_equal(notice, "");

    thaw_tokenizer *t;
    tokenizer_options keep = {.casing = THAW_CASING_KEEP};
    assert_ok(tokenizer_load(&t, bare, &keep, &test_error));
    assert_split_by(t, "Cat café", "15:0-3 14:4-8");
    tokenizer_free(t);
}

TEST(the_config_sets_each_step) {
    assert_split(WITH_CONFIG(CASED, "{\"do_lower_case\": true, \"strip_accents\": false}"), "CAFÉ",
                 "14:0-4");
    assert_split(WITH_CONFIG(CASED, "{\"tokenize_chinese_chars\": false}"), "a中", "1:0-2");
    const char *json = json_with("", "");
    assert_split(FOLDER("tokenizer.json", json, "vocab.txt", "ignored"), "Cat", "15:0-3");
    assert_split(FOLDER("tokenizer.json", json, "tokenizer_config.json", LOWERED), "Cat", "7:0-3");
    assert_split(
        FOLDER("tokenizer.json", json, "tokenizer_config.json",
               "{\"do_lower_case\": true, \"tokenizer_class\": \"PreTrainedTokenizerFast\"}"),
        "Cat", "15:0-3");

    thaw_tokenizer *t = load(WITH_CONFIG(LOWER, "{\"model_max_length\": 77}"));
    assert_int_equal(tokenizer_max_tokens(t), 77);
    tokenizer_free(t);
    t = load(WITH_CONFIG(LOWER, "{\"model_max_length\": 1000000000000000019884624838656}"));
    assert_int_equal(tokenizer_max_tokens(t), 0);
    tokenizer_free(t);
}

TEST(added_tokens_follow_their_flags) {
    const char *folder = WITH_CONFIG(
        LOWER,
        "{\"do_lower_case\": true, \"added_tokens_decoder\": {"
        "\"16\": {\"content\": \"<e>\", \"special\": true, \"lstrip\": true, \"rstrip\": true},"
        "\"15\": {\"content\": \"New York\"}, \"17\": {\"content\": \"new\"},"
        "\"18\": {\"content\": \"at\", \"single_word\": true}}}");
    assert_split(folder, "NEW YORK new", "15:0-8 17:9-12");
    assert_split(folder, "a  <e> a <E>", "5:0-1 16:1-7 5:7-8 1:9-10 1:10-11 1:11-12");
    assert_split(folder, "cat at,", "7:0-3 18:4-6 10:6-7");
}

TEST(the_older_files_name_special_and_added_tokens) {
    const char *folder =
        FOLDER("vocab.txt", "a\n<unk>\n<s>\n</s>\n<pad>\n", "special_tokens_map.json",
               "{\"unk_token\": \"<unk>\", \"cls_token\": {\"content\": \"<s>\"}, \"sep_token\": "
               "\"</s>\", \"pad_token\": \"<pad>\", \"additional_special_tokens\": [\"<e>\"]}",
               "added_tokens.json", "{\"<e>\": 6, \"dog\": 5}");
    assert_split(folder, "DOG<e><s>b", "5:0-3 6:3-6 2:6-9 1:9-10");
    thaw_tokenizer *t = load(folder);
    assert_int_equal(tokenizer_size(t), 7);
    assert_int_equal(tokenizer_pad_id(t), 4);
    tokenizer_free(t);
}

TEST(a_vocabulary_is_read_however_it_was_saved) {
    assert_split(FOLDER("vocab.txt", "[UNK] \n[CLS]\n[SEP]\na \t\n"), "a b", "3:0-1 0:2-3");
    assert_split(FOLDER("vocab.txt", "\xef\xbb\xbf[UNK]\r\n[CLS]\r\n[SEP]\r\na"), "a b",
                 "3:0-1 0:2-3");
    assert_split(FOLDER("vocab.txt", SPECIAL "a\n\u2028\n\n\"\n\\\n}\na\n"), "a\"\\}",
                 "11:0-1 8:1-2 9:2-3 10:3-4");
    thaw_tokenizer *t = load(FOLDER("vocab.txt", SPECIAL "\n\r\n"));
    assert_int_equal(tokenizer_size(t), 5);
    tokenizer_free(t);
}

TEST(other_files_are_refused_by_name) {
    assert_refused(scratch_file("wide.txt", "\xff\xfe[\0", 4), THAW_ERROR_MODEL, "UTF-16");
    assert_refused(scratch_file("nul.txt", "a\nb\0", 4), THAW_ERROR_MODEL, "line 2: a NUL");
    assert_refused(FOLDER("vocab.txt", SPECIAL "\xd6\xd0\n"), THAW_ERROR_MODEL, "line 6");
    assert_refused(FOLDER("vocab.txt", ""), THAW_ERROR_MODEL, "empty");
    assert_refused(FOLDER("vocab.txt", "a\nb\n"), THAW_ERROR_MODEL, "no [UNK]");
    assert_refused(FOLDER("vocab.txt", "{\"a\": 0}"), THAW_ERROR_MODEL, "not a tokenizer.json");
    assert_refused(FOLDER("tokenizer.json", "```json\n{}"), THAW_ERROR_MODEL, "not valid JSON");
    assert_refused(FOLDER("spiece.model", ""), THAW_ERROR_UNSUPPORTED, "SentencePiece");
    assert_refused(FOLDER("other", ""), THAW_ERROR_NOT_FOUND, "vocab.txt");
    assert_refused(WITH_CONFIG(LOWER, "{\"tokenizer_class\": \"BertJapaneseTokenizer\"}"),
                   THAW_ERROR_UNSUPPORTED, "BertJapaneseTokenizer");
    assert_refused(WITH_CONFIG(LOWER, "{\"do_lower_case\": \"false\"}"), THAW_ERROR_MODEL,
                   "do_lower_case");
    assert_refused(WITH_CONFIG(LOWER, "{"), THAW_ERROR_MODEL, "tokenizer_config.json");
}

#define JSON_WITH(old, new) FOLDER("tokenizer.json", json_with(old, new))

TEST(a_tokenizer_json_is_followed_or_refused) {
    assert_split(JSON_WITH("\"Cat\":15", " \"\\u0043at\" :\n 20 "), "Cat", "20:0-3");
    assert_split(JSON_WITH("_word\":100", "_word\":3"), "cat cats", "7:0-3 1:4-8");
    assert_refused(JSON_WITH("WordPiece\",\"unk", "BPE\",\"unk"), THAW_ERROR_UNSUPPORTED, "BPE");
    assert_refused(JSON_WITH("BertNormalizer", "NFKC"), THAW_ERROR_UNSUPPORTED, "NFKC");
    assert_refused(JSON_WITH("BertPre", "Other"), THAW_ERROR_UNSUPPORTED, "OtherTokenizer");
    assert_refused(JSON_WITH("BertPro", "TemplatePro"), THAW_ERROR_UNSUPPORTED, "template");
    assert_refused(JSON_WITH("\"[CLS]\",2]", "\"[CLS]\",99]"), THAW_ERROR_MODEL, "99");
    assert_refused(JSON_WITH(":15", ":1.5"), THAW_ERROR_MODEL, "the id of \"Cat\"");
    assert_refused(JSON_WITH(":14", ":99999999999"), THAW_ERROR_MODEL, "entry 15");
}

#define STEP(kind, id, segment) "{\"" kind "\":{\"id\":\"" id "\",\"type_id\":" #segment "}}"
#define MARK(id, segment) STEP("SpecialToken", id, segment)
#define SINGLE MARK("c", 0) "," STEP("Sequence", "A", 0) "," MARK("s", 0)
#define TEMPLATE(second)                                                                           \
    "TemplateProcessing\",\"special_tokens\":{\"c\":{\"ids\":[2]},\"s\":{\"ids\":[3]}},"           \
    "\"single\":[" SINGLE "],\"pair\":[" SINGLE "," second "," MARK("s", 1) "]"

TEST(only_berts_template_is_taken) {
    assert_split(JSON_WITH("BertProcessing\"", TEMPLATE(STEP("Sequence", "B", 1))), "a", "5:0-1");
    assert_refused(JSON_WITH("BertProcessing\"", TEMPLATE(STEP("Sequence", "B", 0))),
                   THAW_ERROR_UNSUPPORTED, "template");
}

TEST(damaged_json_is_an_error_or_a_working_tokenizer) {
    const char *json = json_with("", "");
    uint64_t seed = 1;
    for (size_t size = 1; size <= strlen(json); size++) {
        char *copy = malloc(size);
        assert_non_null(copy);
        memcpy(copy, json, size);
        thaw_tokenizer *t;
        thaw_status status = tokenizer_parse(&t, copy, size, &options, NULL);
        assert_int_equal(status, size < strlen(json) ? THAW_ERROR_MODEL : THAW_OK);
        tokenizer_free(t);
        free(copy);

        char changed[4096];
        snprintf(changed, sizeof changed, "%s", json);
        changed[size - 1] = "\"\\{}:,9 \xff"[random_below(&seed, 9)];
        if (tokenizer_parse(&t, changed, strlen(changed), &options, NULL) != THAW_OK)
            continue;
        thaw_tokens *tokens;
        assert_ok(tokens_make(&tokens, t, &(thaw_text){"cats [MASK] x", 13}, &test_error));
        tokens_free(tokens);
        tokenizer_free(t);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_is_split_into_pieces_with_their_places),
        cmocka_unit_test(a_word_of_over_100_characters_is_unknown),
        cmocka_unit_test(long_text_keeps_its_offsets),
        cmocka_unit_test(a_pair_outlives_its_tokenizer_and_prints_as_json),
        cmocka_unit_test(casing_is_stated_or_inferred_or_chosen),
        cmocka_unit_test(the_config_sets_each_step),
        cmocka_unit_test(added_tokens_follow_their_flags),
        cmocka_unit_test(the_older_files_name_special_and_added_tokens),
        cmocka_unit_test(a_vocabulary_is_read_however_it_was_saved),
        cmocka_unit_test(other_files_are_refused_by_name),
        cmocka_unit_test(a_tokenizer_json_is_followed_or_refused),
        cmocka_unit_test(only_berts_template_is_taken),
        cmocka_unit_test(damaged_json_is_an_error_or_a_working_tokenizer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
