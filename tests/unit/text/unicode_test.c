#include "support/support.h"

#include <string.h>

#include "base/checksum.h"
#include "text/normalize.h"
#include "text/unicode.h"

static const normal_form uncased = {true, true, true, true};

/* This is what shows that the system's utf8proc, of whatever version, changes nothing. */
TEST(every_character_normalizes_as_in_the_reference) {
    static const char expected[] =
#include "unicode_digest.inc"
        ;
    sha256 hash;
    sha256_start(&hash);
    normal_text normal = {0};
    for (int32_t point = 0; point <= 0x10ffff; point++) {
        if (point >= 0xd800 && point <= 0xdfff)
            continue;
        char text[12];
        size_t size = unicode_encode(text, 0x1d16d);
        size += unicode_encode(text + size, point);
        size += unicode_encode(text + size, 0x1d165);
        normalize(&normal, &uncased, text, (text_span){0, (uint32_t)size}, SIZE_MAX);
        sha256_add(&hash, normal.bytes.items, normal.bytes.count);
    }
    char actual[SHA256_HEX_SIZE];
    sha256_finish(&hash, actual);
    assert_string_equal(actual, expected);
    normal_text_free(&normal);
}

TEST(punctuation_is_that_of_the_reference_not_of_the_latest_unicode) {
    assert_true(unicode_flags('$') & CHARACTER_PUNCTUATION);
    assert_true(unicode_flags(0x61e) & CHARACTER_PUNCTUATION);
    assert_false(unicode_flags(0x61d) & CHARACTER_PUNCTUATION);
}

TEST(reordered_marks_leave_their_sources_in_place) {
    const char *text = "\U0001d16d\U0001d165";
    normal_text normal = {0};
    normalize(&normal, &uncased, text, (text_span){0, 8}, SIZE_MAX);
    assert_memory_equal(normal.bytes.items, "\U0001d165\U0001d16d", 8);
    assert_int_equal(normal.sources.items[0].start, 0);
    assert_int_equal(normal.sources.items[4].start, 4);
    normal_text_free(&normal);
}

TEST(points_are_counted_in_either_direction) {
    point_counter counter = {.text = "é中😀a"};
    assert_int_equal(points_before(&counter, 9), 3);
    assert_int_equal(points_before(&counter, 2), 1);
    assert_int_equal(points_before(&counter, 10), 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_character_normalizes_as_in_the_reference),
        cmocka_unit_test(punctuation_is_that_of_the_reference_not_of_the_latest_unicode),
        cmocka_unit_test(reordered_marks_leave_their_sources_in_place),
        cmocka_unit_test(points_are_counted_in_either_direction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
