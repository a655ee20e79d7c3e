#include "support/support.h"

#include "base/buffer.h"
#include "text/labels.h"

static void assert_labels(const char *content, const char *expected) {
    arena memory = {0};
    label_list labels;
    assert_ok(labels_load(&labels, &memory, scratch_text("labels", content), NULL, &test_error));
    buffer joined = {0};
    for (size_t i = 0; i < labels.count; i++)
        buffer_printf(&joined, "%s%s", i ? "|" : "", labels.names[i]);
    assert_string_equal(joined.data, expected);
    buffer_free(&joined);
    arena_free(&memory);
}

static void assert_refused(const char *content, const char *words) {
    arena memory = {0};
    label_list labels;
    assert_fails(labels_load(&labels, &memory, scratch_text("labels", content), NULL, &test_error),
                 THAW_ERROR_MODEL, words);
    arena_free(&memory);
}

TEST(lines_are_read_however_they_were_saved) {
    assert_labels("O\nB-PER\n", "O|B-PER");
    assert_labels("\xef\xbb\xbfO\r\nB-PER", "O|B-PER");
    assert_labels("O \r\tB-PER\t\r\r \n\n", "O|B-PER");
    assert_labels("[PAD]\n[CLS]\nvery good\n", "[PAD]|[CLS]|very good");
}

TEST(labels_may_hold_numbers) {
    assert_labels("1\n0\n", "1|0");
    assert_labels("1 star\n2 stars\n3 stars\n", "1 star|2 stars|3 stars");
    assert_labels("class 0\nclass 1\n", "class 0|class 1");
}

TEST(indexes_beside_a_tab_give_the_order) {
    assert_labels("1\tgood\n0\tvery bad\n", "very bad|good");
    assert_labels("good\t1\nbad\t0\n", "bad|good");
    assert_labels("0\t0\n1\t1\n", "0|1");
}

TEST(json_lists_and_maps_are_read) {
    assert_labels("[\n \"bad\", \"good\"]\n", "bad|good");
    assert_labels("{\"1\": \"good\", \"0\": \"bad\"}", "bad|good");
    assert_labels("{\"0\": 1, \"1\": 0}", "1|0");
    assert_labels("{\"dim\": 8, \"id2label\": {\"0\": \"bad\", \"1\": \"good\"}}", "bad|good");
}

TEST(what_could_be_misread_is_refused) {
    assert_refused("", "no labels");
    assert_refused("O\n\nB-PER\n", "line 2 is blank");
    assert_refused("0 bad\n1 good\n", "may be an index");
    assert_refused("bad,0\ngood,1\n", "may be an index");
    assert_refused("1;good\n0;bad\n", "may be an index");
    assert_refused("good|1\nbad|0\n", "may be an index");
    assert_refused("1\tbad\n2\tgood\n", "line 2: the index of \"good\"");
    assert_refused("0\tbad\n0\tgood\n", "each of 0 to 1 once");
    assert_refused("0\tbad\ngood\n", "line 2: in a file with tabs");
    assert_refused("0\t1\n1\t0\n", "either number");
    assert_refused("{\"bad\": \"good\"}", "\"bad\" does not pair");
    assert_refused("[\"bad\", null]", "item 2");
    assert_refused("[\"bad\",", "not valid JSON");
    assert_refused("bad\r\ncaf\xe9\r\n", "line 2: byte 4 (0xe9) is not UTF-8");
}

TEST(a_json_file_is_never_read_as_lines) {
    arena memory = {0};
    label_list labels;
    const char *path = scratch_text("labels.json", "Labels:\n[\"bad\", \"good\"]\n");
    assert_fails(labels_load(&labels, &memory, path, NULL, &test_error), THAW_ERROR_MODEL,
                 "not valid JSON");
    arena_free(&memory);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_are_read_however_they_were_saved),
        cmocka_unit_test(labels_may_hold_numbers),
        cmocka_unit_test(indexes_beside_a_tab_give_the_order),
        cmocka_unit_test(json_lists_and_maps_are_read),
        cmocka_unit_test(what_could_be_misread_is_refused),
        cmocka_unit_test(a_json_file_is_never_read_as_lines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
