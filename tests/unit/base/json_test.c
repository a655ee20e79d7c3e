#include "base/json.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/support.h"

static void assert_written(buffer *b, const char *wanted) {
    assert_string_equal(b->data, wanted);
    buffer_free(b);
}

TEST(numbers_always_look_like_floats) {
    static const struct {
        float number;
        const char *text;
    } cases[] = {{0.1f, "0.1"},
                 {1, "1.0"},
                 {-0.0f, "-0.0"},
                 {1e-10f, "1e-10"},
                 {-2.5e20f, "-2.5e+20"},
                 {16777216, "16777216.0"},
                 {FLT_MAX, "3.4028235e+38"},
                 {NAN, "NaN"},
                 {INFINITY, "Infinity"},
                 {-INFINITY, "-Infinity"}};
    buffer b = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_put_float(&b, cases[i].number);
        assert_written(&b, cases[i].text);
    }
    json_put_double(&b, 0.1 + 0.2);
    assert_written(&b, "0.30000000000000004");
}

TEST(numbers_read_back_the_same) {
    uint64_t seed = 1;
    for (int i = 0; i < 5000; i++) {
        float single = ldexpf(random_float(&seed), (int)random_below(&seed, 270) - 145);
        double wide = ldexp(random_float(&seed) / 3.0, (int)random_below(&seed, 2000) - 1000);
        buffer b = {0};
        json_put_float(&b, single);
        buffer_puts(&b, " ");
        json_put_double(&b, wide);
        char *rest;
        assert_true(strtof(b.data, &rest) == single);
        assert_true(strtod(rest, NULL) == wide);
        buffer_free(&b);
    }
}

TEST(everyday_floats_have_the_digits_of_printf) {
    uint64_t seed = 2;
    for (int i = 0; i < 50000; i++) {
        float x = i < 11 ? powf(10, (float)(i - 4))
                         : ldexpf(random_float(&seed), (int)random_below(&seed, 36) - 14);
        char wanted[48];
        for (int digits = 7; digits == 7 || strtof(wanted, NULL) != x; digits++)
            snprintf(wanted, sizeof wanted, "%.*g", digits, x);
        if (!strpbrk(wanted, ".e"))
            memcpy(wanted + strlen(wanted), ".0", 3);
        buffer b = {0};
        json_put_float(&b, x);
        assert_written(&b, wanted);
    }
}

TEST(strings_are_escaped_and_made_valid) {
    static const char text[] = "\"\\\n\0\033\x7f\xc3\xa9\xff\xe4\xb8";
    buffer b = {0};
    json_put_string(&b, text, sizeof text - 1);
    assert_written(&b, "\"\\\"\\\\\\n\\u0000\\u001b\\u007f\xc3\xa9\\ufffd\\ufffd\\ufffd\"");
}

static thaw_status parse(json_object **out, const char *text) {
    return json_parse(out, text, strlen(text), THAW_ERROR_DATA, &test_error);
}

TEST(a_mark_blanks_and_bare_numbers_are_taken) {
    json_object *value;
    assert_ok(parse(&value, "\xef\xbb\xbf {\"a\": \"x\", \"b\": true, \"c\": [NaN, 1]}\r\n"));
    assert_string_equal(json_text(value, "a"), "x");
    assert_null(json_text(value, "b"));
    assert_true(json_flag(value, "b", false));
    assert_false(json_flag(value, "a", false));
    assert_int_equal(json_length(json_member(value, "c", json_type_array)), 2);
    assert_int_equal(json_length(value), 0);
    json_object_put(value);
    assert_ok(parse(&value, "12"));
    assert_int_equal(json_object_get_int(value), 12);
    json_object_put(value);
}

TEST(an_error_names_the_place) {
    json_object *value;
    assert_fails(parse(&value, "[1,\n 2 x]"), THAW_ERROR_DATA, "line 2, byte 4");
    assert_fails(parse(&value, "{} {}"), THAW_ERROR_DATA, "byte 4: more follows");
    assert_fails(parse(&value, "{\"a\": [1"), THAW_ERROR_DATA, "not valid JSON");
    assert_fails(parse(&value, ""), THAW_ERROR_DATA, "not valid JSON");
    assert_fails(
        json_read_file(&value, scratch_text("bad.json", "?"), THAW_ERROR_MODEL, &test_error),
        THAW_ERROR_MODEL, "bad.json: not valid JSON at byte 1");
    assert_null(value);
}

TEST(deep_nesting_is_refused) {
    static char deep[100 * 1000];
    json_object *value;
    memset(deep, '[', sizeof deep - 1);
    assert_fails(parse(&value, deep), THAW_ERROR_DATA, "too deep");
}

TEST(escaped_pairs_that_end_like_a_surrogate_are_read) {
    const char *text = "\"\\ud836\\udc00 \\\\ud836 \\ud877\\udfff\\ud83d\\ude00\"";
    json_object *parsed;
    assert_ok(json_parse(&parsed, text, strlen(text), THAW_ERROR_DATA, &test_error));
    assert_string_equal(json_object_get_string(parsed), "\U0001d800 \\ud836 \U0002dfff\U0001f600");
    json_object_put(parsed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_always_look_like_floats),
        cmocka_unit_test(numbers_read_back_the_same),
        cmocka_unit_test(everyday_floats_have_the_digits_of_printf),
        cmocka_unit_test(strings_are_escaped_and_made_valid),
        cmocka_unit_test(a_mark_blanks_and_bare_numbers_are_taken),
        cmocka_unit_test(an_error_names_the_place),
        cmocka_unit_test(deep_nesting_is_refused),
        cmocka_unit_test(escaped_pairs_that_end_like_a_surrogate_are_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
