#include "support/support.h"

#include <inttypes.h>
#include <string.h>

#include "base/buffer.h"
#include "data/examples.h"

static char notices[1024];

static void keep_notice(void *user, const char *message) {
    (void)user;
    strncat(notices, message, sizeof notices - strlen(notices) - 1);
}

static thaw_status read_file(thaw_examples **out, const char *name, const char *content,
                             thaw_examples_options options) {
    notices[0] = '\0';
    options.struct_size = sizeof options;
    options.notice = keep_notice;
    return thaw_examples_read(out, scratch_text(name, content), &options, &test_error);
}

static const char *label_name(const thaw_examples *e, int32_t label) {
    return e->labels.list.items[label].name;
}

/* "line:text+pair=label;" for a text, and "line:word/tag word/tag ;" for a sentence. */
static void describe(buffer *out, const thaw_examples *e, const labelled_example *x) {
    buffer_printf(out, "%" PRIu64 ":", x->place);
    for (size_t i = 0; i < x->length; i++)
        buffer_printf(out, "%s/%s ", x->words[i].data, label_name(e, x->tags[i]));
    if (!x->words)
        buffer_printf(out, "%s%s%s=%s", x->text.text, x->text.pair ? "+" : "",
                      x->text.pair ? x->text.pair : "", label_name(e, x->label));
    buffer_puts(out, ";");
}

static void assert_reads_with(thaw_examples_options options, const char *name, const char *content,
                              const char *wanted) {
    thaw_examples *e;
    buffer got = {0};
    assert_ok(read_file(&e, name, content, options));
    for (size_t i = 0; i < thaw_examples_count(e); i++)
        describe(&got, e, &e->list.items[i]);
    assert_string_equal(got.data, wanted);
    buffer_free(&got);
    thaw_examples_free(e);
}

static void assert_reads(const char *name, const char *content, const char *wanted) {
    assert_reads_with((thaw_examples_options){0}, name, content, wanted);
}

#define assert_refused(name, content, words)                                                       \
    do {                                                                                           \
        thaw_examples *refused;                                                                    \
        assert_fails(read_file(&refused, name, content, (thaw_examples_options){0}),               \
                     THAW_ERROR_DATA, words);                                                      \
        assert_null(refused);                                                                      \
    } while (0)

TEST(tables_give_texts_pairs_and_labels) {
    assert_reads("a.csv", "id,Label,text\n1,good,\"a, b\nc\"\n2,bad,d\n",
                 "2:a, b\nc=good;4:d=bad;");
    assert_reads("a.txt", "\npremise;hypothesis;gold_label\na;b;yes\n", "3:a+b=yes;");
    assert_reads_with((thaw_examples_options){.text_column = "b", .label_column = "a", .limit = 1},
                      "a.csv", "a,b\nx,y\nnot a row\n", "2:y=x;");
}

TEST(stray_quotes_in_reviews_shift_no_row) {
    assert_reads("reviews.tsv",
                 "product_title\tstar_rating\treview_headline\treview_body\treview_date\n"
                 "12\" pan\t5\t\"Great\tsolid\"\t2015\n"
                 "\"Best\" pan\t1\tno\t\"never closed\t2015\n"
                 "pan\t2\tmeh\tclosed\"\t2015\n"
                 "pan\t3\tempty\t\t2015\n",
                 "2:solid\"=5;3:\"never closed=1;4:closed\"=2;5:=3;");
    assert_non_null(strstr(notices, "line 5 has an empty text"));
}

TEST(a_number_is_one_label_however_it_is_spelled) {
    assert_reads("a.csv",
                 "text,label\na,5\nb,5.0\nc, 5\nd,05\ne,5E+00\nf,+5\xc2\xa0\ng,-0.0\nh,.50\n"
                 "i,\xe2\x88\x92"
                 "1\nj,1234567890123456789\n",
                 "2:a=5;3:b=5;4:c=5;5:d=5;6:e=5;7:f=5;8:g=0;9:h=0.5;10:i=-1;"
                 "11:j=1234567890123456789;");
    assert_reads("a.jsonl",
                 "{\"text\":\"a\",\"label\":5.0}\n{\"text\":\"b\",\"label\":\"5\"}\n"
                 "{\"text\":\"c\",\"label\":true}\n",
                 "1:a=5;2:b=5;3:c=true;");
}

TEST(an_accent_is_one_however_it_is_encoded) {
    assert_reads("a.csv", "text,label\na,caf\xc3\xa9\nb,cafe\xcc\x81\n",
                 "2:a=caf\xc3\xa9;3:b=caf\xc3\xa9;");
}

TEST(a_doubt_about_columns_asks_for_the_option) {
    assert_refused("a.csv", "text,stars,score\na,1,2\n", "--label-column");
    assert_refused("a.csv", "text,verdict\na,1\n", "\"text\", \"verdict\"; choose with --label");
    assert_refused("a.tsv", "words\tlabel\na, b, c\t1\n",
                   "\"words\", \"label\"; choose with --text");
    assert_refused("a.txt", "a good film\t1\na bad one\t0\n", "needs a header");
}

TEST(a_bad_row_is_named_by_its_line) {
    assert_refused("a.csv", "text,label\na,1\nb, \n", "a.csv: line 3: the label is empty");
    assert_refused("a.csv", "text,label\na,1\nb\n", "line 3: the row has 1 cell");
    assert_refused("a.csv", "text,label\na,1\nb,c,1\n", "line 3: the row has 3 cells");
    assert_refused("a.csv", "text,label\na,1\nb\xe9,1\n", "line 3: byte 2 (0xe9)");
    assert_refused("a.csv", "text,label\na,NaN\nb,0.5\n", "line 2: the label is \"NaN\"");
    assert_refused("a.csv", "text,label\na,x\nb,#N/A\n", "line 3: the label is #N/A");
    assert_refused("a.csv", "text,label\na,x\ntext,label\n", "line 3: the header is repeated");
    assert_refused("a.csv", "text,score\na,1.5\nb,2\nTotal,3.50\n",
                   "line 4: this row is the total");
    assert_reads("a.csv", "text,score\na,0\nb,1\ntotal,1\n", "2:a=0;3:b=1;4:total=1;");
    assert_refused("a.csv", "text,label\n", "no examples");
    assert_reads("a.csv", "text,label\na,None\nb,some\n", "2:a=None;3:b=some;");
}

TEST(a_bad_json_line_is_named) {
#define FIRST "{\"text\":\"a\",\"label\":1}\n"
    assert_refused("a.jsonl", FIRST "{\"text\":\"b\"}", "line 2: no column is named \"label\"");
    assert_refused("a.jsonl", FIRST "{\"text\":\"b\",\"label\":null}", "line 2: a label in");
    assert_refused("a.jsonl", FIRST "{\"text\":\"b\",\"label\":NaN}", "but is NaN");
    assert_refused("a.jsonl", FIRST "{\"text\":\"b\",\"score\":1}", "line 2: it has \"score\"");
    assert_refused("a.jsonl", FIRST "{\"text\":\"b\",\"label\":[1,2]}", "a text takes one label");
    assert_refused("a.jsonl", FIRST "{\"text\":[\"b\"],\"label\":[1]}", "line 2: tagged words");
    assert_refused("a.jsonl", "{\"tokens\":[\"a\",\"b\"],\"tags\":[\"O\"]}", "2 words and");
}

TEST(json_lines_give_words) {
    assert_reads(
        "a.jsonl",
        "{\"text\":\"a b\",\"tokens\":[\"a\",\"b\"],\"pos_tags\":[7,8],\"ner_tags\":[0,3]}",
        "1:a/0 b/3 ;");
}

TEST(conll_is_read_in_its_dialects) {
    assert_reads("eng.train",
                 "-DOCSTART- -X- -X- O\n\nEU  NNP I-NP I-ORG\nsaid VB I-VP O\n\n\n"
                 "# SYM O O\n-DOCSTART- -X- -X- O\n1 CD I-NP O",
                 "3:EU/I-ORG said/O ;7:#/O ;9:1/O ;");
    assert_reads("a.tsv", "Oslo\tB-LOC\r\nNew York\tB-LOC\t\r\n\t\r\n#\tO\r\n\"\tO\r\n",
                 "1:Oslo/B-LOC New York/B-LOC ;4:#/O \"/O ;");
    const char *numbered = "# sent_id = 1\n1-2\tdu\t_\t_\t_\t_\t_\t_\t_\t_\n"
                           "1\tde\t_\tADP\t_\t_\t_\t_\t_\t_\n2\tle\t_\tDET\t_\t_\t_\t_\t_\t_\n";
    assert_refused("a.conllu", numbered, "--text-column 2 --label-column 4");
    assert_reads_with((thaw_examples_options){.text_column = "2", .label_column = "4"}, "a.conllu",
                      numbered, "3:de/ADP le/DET ;");
    assert_refused("a.conll", "a O\nb\n", "line 2: it has 1 column");
    assert_refused("a.conll", "a\tO\n\tO\n", "line 2: it has a tag, but no word");
}

static uint64_t fingerprint_of(const char *content) {
    thaw_examples *e;
    assert_ok(read_file(&e, "a.csv", content, (thaw_examples_options){0}));
    uint64_t print = examples_fingerprint(e);
    thaw_examples_free(e);
    return print;
}

TEST(the_fingerprint_follows_content_alone) {
    uint64_t print = fingerprint_of("text,label\nab,1\nc,2\nd,1\n");
    assert_true(print == fingerprint_of("label;text\r\n1.0;ab\r\n2;c\r\n1;d"));
    assert_true(print != fingerprint_of("text,label\na,1\nbc,2\nd,1\n"));
    assert_true(print != fingerprint_of("text,label\nab,1\nc,2\nd,2\n"));
    assert_true(print != fingerprint_of("text,label\nab,1\nc,3\nd,1\n"));
}

static thaw_status add_pair(thaw_examples *e, int32_t number, int64_t width) {
    thaw_tensors *inputs;
    thaw_tensor *x, *y;
    assert_ok(thaw_tensors_create(&inputs, &test_error));
    assert_ok(thaw_tensor_create(&x, THAW_INT32, (int64_t[]){1, width}, 2, &test_error));
    assert_ok(thaw_tensor_create(&y, THAW_INT32, (int64_t[]){1}, 1, &test_error));
    ((int32_t *)thaw_tensor_data(x))[width - 1] = number;
    *(int32_t *)thaw_tensor_data(y) = -number;
    assert_ok(thaw_tensors_add(inputs, "x", x, &test_error));
    thaw_status status = thaw_examples_add_tensors(e, inputs, y, &test_error);
    thaw_tensors_free(inputs);
    thaw_tensor_free(y);
    return status;
}

TEST(tensors_are_added_one_by_one) {
    thaw_examples *e;
    assert_ok(thaw_examples_create(&e, &test_error));
    for (int32_t i = 0; i < 9; i++)
        assert_ok(add_pair(e, i, 2));
    assert_fails(add_pair(e, 9, 3), THAW_ERROR_DATA, "[1, 3] cannot follow int32 [9, 2]");
    assert_fails(thaw_examples_add_text(e, &(thaw_text){"a", 1}, "b", &test_error), THAW_ERROR_DATA,
                 "example 10: texts");
    assert_int_equal(thaw_examples_count(e), 9);
    const int32_t *x = tensors_find(examples_inputs(e), "x")->view.data;
    for (size_t i = 0; i < 9; i++) {
        assert_int_equal(x[2 * i + 1], i);
        assert_int_equal(-((const int32_t *)examples_targets(e)->data)[i], i);
    }
    thaw_examples_free(e);
}

TEST(a_refused_sentence_leaves_no_tag_behind) {
    thaw_examples *e;
    thaw_text words[] = {{"a", 1}, {"b", 1}};
    assert_ok(thaw_examples_create(&e, &test_error));
    assert_fails(thaw_examples_add_words(e, words, (const char *[]){"B", ""}, 2, &test_error),
                 THAW_ERROR_DATA, "example 1: the label is empty");
    assert_ok(thaw_examples_add_words(e, words, (const char *[]){"O", "O"}, 2, &test_error));
    assert_int_equal(e->labels.list.count, 1);
    thaw_examples_free(e);
}

static bool at_third_poll(void *polls) {
    return ++*(int *)polls == 3;
}

TEST(reading_stops_when_it_is_cancelled) {
    int polls = 0;
    thaw_examples *e;
    thaw_examples_options options = {.cancelled = at_third_poll, .user = &polls};
    assert_fails(read_file(&e, "a.csv", "text,label\na,x\nb,y\nc,x\nd,y\n", options),
                 THAW_ERROR_CANCELLED, "cancelled");
    assert_null(e);
    assert_int_equal(polls, 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables_give_texts_pairs_and_labels),
        cmocka_unit_test(stray_quotes_in_reviews_shift_no_row),
        cmocka_unit_test(a_number_is_one_label_however_it_is_spelled),
        cmocka_unit_test(an_accent_is_one_however_it_is_encoded),
        cmocka_unit_test(a_doubt_about_columns_asks_for_the_option),
        cmocka_unit_test(a_bad_row_is_named_by_its_line),
        cmocka_unit_test(a_bad_json_line_is_named),
        cmocka_unit_test(json_lines_give_words),
        cmocka_unit_test(conll_is_read_in_its_dialects),
        cmocka_unit_test(the_fingerprint_follows_content_alone),
        cmocka_unit_test(tensors_are_added_one_by_one),
        cmocka_unit_test(a_refused_sentence_leaves_no_tag_behind),
        cmocka_unit_test(reading_stops_when_it_is_cancelled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
