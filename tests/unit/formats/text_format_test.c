#include "formats/tensorflow/text_format.h"

#include "support/support.h"

static void assert_gives(pbtxt_kind kind, const char *text, const char *bytes, size_t size) {
    const char *path = scratch_text("message.pbtxt", text);
    buffer binary = {0};
    assert_int_equal(pbtxt_identify(path), kind);
    assert_ok(pbtxt_read(&binary, path, kind, &test_error));
    assert_int_equal(binary.size, size);
    assert_memory_equal(binary.data, bytes, size);
    buffer_free(&binary);
}

/* The bytes are written by hand from TensorFlow's field numbers: a key, a length, the content. */
#define GIVES(kind, text, bytes) assert_gives(kind, text, bytes, sizeof(bytes) - 1)
#define GRAPH_GIVES(text, bytes) GIVES(PBTXT_GRAPH_DEF, text, bytes)

static thaw_status read_graph(const char *text) {
    buffer binary = {0};
    thaw_status status =
        pbtxt_read(&binary, scratch_text("bad.pbtxt", text), PBTXT_GRAPH_DEF, &test_error);
    buffer_free(&binary);
    return status;
}

#define assert_refused(text, words) assert_fails(read_graph(text), THAW_ERROR_MODEL, words)

TEST(every_spelling_gives_the_same_bytes) {
    const char *const spellings[] = {
        "node {\n  name: \"n\"\n  input: \"x\"\n  input: \"y\"\n}\n",
        "\xef\xbb\xbf# made by hand\r\nnode {\r\n name: 'n' # it\r\n input: ['x', \"y\"]\r\n}",
        "node: < name: '' 'n'; input: [], input: 'x', input: 'y' >;",
        "node [{name:'\\156' input:'\\x78' input:'\\u0079'}]",
        "node { name: 'n' newer { a: [1, {b: \"}\"}] [x.y]: Z } input: 'x' input: 'y' } other: -1",
    };
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        GRAPH_GIVES(spellings[i], "\x0a\x09\x0a\x01n\x1a\x01x\x1a\x01y");
}

TEST(strings_hold_any_byte) {
    GRAPH_GIVES("node { name: \"\\000\\3778\\n\\\\\\\"'#\xc3\xa9\\U0001F600\" }",
                "\x0a\x10\x0a\x0e\0\3778\n\\\"'#\xc3\xa9\xf0\x9f\x98\x80");
}

TEST(numbers_take_their_fields_type) {
    GRAPH_GIVES("versions { producer: 0x81 min_consumer: - 1 }",
                "\x22\x0e\x08\x81\x01\x10\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01");
    GRAPH_GIVES("node { attr { value { list { f: [1.5f, -inf, 25e-2] b: True b: f"
                "  type: [DT_HALF, DT_FLOAT_REF, 3] } } } }",
                "\x0a\x1f\x2a\x1d\x12\x1b\x0a\x19\x25\0\0\xc0\x3f\x25\0\0\x80\xff\x25\0\0\x80\x3e"
                "\x28\x01\x28\x00\x30\x13\x30\x65\x30\x03");
    GRAPH_GIVES("node { attr { value { tensor { double_val: -2 } } } }",
                "\x0a\x0f\x2a\x0d\x12\x0b\x42\x09\x31\0\0\0\0\0\0\0\xc0");
}

TEST(an_any_may_be_spelt_out) {
    GIVES(PBTXT_META_GRAPH,
          "collection_def { value { any_list { value {"
          "  [t/tensorflow.AssetFileDef] { filename: 'v' } } } } }",
          "\x22\x26\x12\x24\x2a\x22\x0a\x20\x0a\x19t/tensorflow.AssetFileDef\x12\x03\x12\x01v");
}

TEST(the_first_field_tells_the_kind) {
    GIVES(PBTXT_SAVED_MODEL, "saved_model_schema_version: 1 meta_graphs {}", "\x08\x01\x12\x00");
    const char *const others[] = {"", "node\nlibrary\n", "[PAD]\n", "{\"node\": 1}", "name: 'x'"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_int_equal(pbtxt_identify(scratch_text("other.txt", others[i])), PBTXT_NONE);
    assert_int_equal(pbtxt_identify(scratch_path("absent")), PBTXT_NONE);
}

TEST(faults_name_their_line) {
    assert_refused("node {\n name: 'a'\n", "bad.pbtxt, line 3: the file ends");
    assert_refused("node {\n name: 'a\n' }", "line 2: a string is not closed");
    assert_refused("node { name: '\\400' }", "starts no escape");
    assert_refused("node { name: '\\ud800' }", "starts no escape");
    assert_refused("node { name: a }", "expected a string in quotes, but found a");
    assert_refused("node { name 'a' }", "expected ':'");
    assert_refused("node { >", "but found '>'");
    assert_refused("node { input: ['a' }", "expected ',' or ']'");
    assert_refused("versions { producer: 1.5 }", "expected a whole number");
    assert_refused("versions { producer: 99999999999999999999 }", "expected a whole number");
    assert_refused("node { attr { value { f: 1.5.2 } } }", "expected a number");
    assert_refused("node { attr { value { type: DT_NEW } } }", "but found DT_NEW");
}

TEST(nesting_is_bounded) {
    buffer text = {0};
    for (int i = 0; i < 100000; i++)
        buffer_puts(&text, "a{");
    assert_refused(text.data, "nested more than 100 deep");
    buffer_free(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_gives_the_same_bytes),
        cmocka_unit_test(strings_hold_any_byte),
        cmocka_unit_test(numbers_take_their_fields_type),
        cmocka_unit_test(an_any_may_be_spelt_out),
        cmocka_unit_test(the_first_field_tells_the_kind),
        cmocka_unit_test(faults_name_their_line),
        cmocka_unit_test(nesting_is_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
