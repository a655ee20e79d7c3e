#include "support/support.h"

#include <string.h>

#include "data/base64.h"
#include "data/tensor_json.h"

static thaw_tensors *parse(const char *value, thaw_status status, const char *words) {
    buffer json = {0};
    buffer_printf(&json, "{\"x\": %s}", value);
    thaw_tensors *set;
    assert_ok(tensors_create(&set, &test_error));
    assert_fails(tensors_parse_json(set, json.data, json.size, &test_error), status, words);
    buffer_free(&json);
    return set;
}

static void reads_as(const char *value, thaw_dtype dtype, const char *sizes, const char *written) {
    thaw_tensors *set = parse(value, THAW_OK, "");
    const tensor *t = &tensors_find(set, "x")->view;
    assert_int_equal(t->dtype, dtype);
    shape_string found = shape_text(&t->shape);
    assert_string_equal(found.text, sizes);
    buffer json = {0}, wanted = {0};
    assert_ok(tensors_put_json(&json, set, &test_error));
    buffer_printf(&wanted, "{\"x\": %s}", written ? written : value);
    assert_string_equal(json.data, wanted.data);
    buffer_free(&json);
    buffer_free(&wanted);
    tensors_free(set);
}

static void refuses(const char *value, const char *words) {
    tensors_free(parse(value, THAW_ERROR_DATA, words));
}

TEST(the_content_gives_the_type) {
    reads_as("[[1, 2, 3], [4, 5, -6]]", THAW_INT64, "[2, 3]", NULL);
    reads_as("[-9223372036854775808, 9223372036854775807]", THAW_INT64, "[2]", NULL);
    reads_as("[0, 18446744073709551615]", THAW_UINT64, "[2]", NULL);
    reads_as("[1, 0.1, 1e30]", THAW_FLOAT64, "[3]", "[1.0, 0.1, 1e+30]");
    reads_as("[NaN, Infinity, -Infinity, -0.0]", THAW_FLOAT64, "[4]", NULL);
    reads_as("100000000000000000000.5", THAW_FLOAT64, "[]", "1e+20");
    reads_as("true", THAW_BOOL, "[]", NULL);
    reads_as("[[], []]", THAW_INT64, "[2, 0]", NULL);
}

TEST(strings_carry_any_bytes) {
    reads_as("[\"a\\u0000\\\"99999999999999999999999\", {\"b64\": \"/wA=\"}, \"\"]", THAW_STRING,
             "[3]", NULL);
    reads_as("{\"b64\": \"aGk\"}", THAW_STRING, "[]", "\"hi\"");
    refuses("[{\"b64\": \"a!==\"}]", "x: the string at [0] is not base64");
}

TEST(base64_matches_rfc_4648) {
    const char *encoded[] = {"", "Zg==", "Zm8=", "Zm9v", "Zm9vYg==", "Zm9vYmE=", "Zm9vYmFy"};
    for (size_t size = 1; size < COUNT_OF(encoded); size++) {
        buffer text = {0}, bytes = {0};
        base64_encode(&text, "foobar", size);
        assert_string_equal(text.data, encoded[size]);
        assert_true(base64_decode(&bytes, encoded[size], strlen(encoded[size])));
        assert_int_equal(bytes.size, size);
        assert_memory_equal(bytes.data, "foobar", size);
        buffer_free(&text);
        buffer_free(&bytes);
    }
}

TEST(what_no_tensor_can_hold_is_refused) {
    refuses("[[1, 2], [3]]", "x: the lists are ragged: what is at [1]");
    refuses("[1, [2]]", "ragged");
    refuses("[[1], 2]", "ragged");
    refuses("[[], [1]]", "ragged");
    refuses("[1, null]", "null at [1]");
    refuses("[1, \"2\"]", "cannot mix");
    refuses("[1, true]", "cannot mix");
    refuses("18446744073709551616", "does not fit in 64 bits");
    refuses("-9223372036854775809", "does not fit in 64 bits");
    refuses("[-1, 9223372036854775808]", "no 64-bit type");
    refuses("[[[[[[[[[1]]]]]]]]]", "more than 8 deep");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_content_gives_the_type),
        cmocka_unit_test(strings_carry_any_bytes),
        cmocka_unit_test(base64_matches_rfc_4648),
        cmocka_unit_test(what_no_tensor_can_hold_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
