#include "base/error.h"

#include <errno.h>
#include <string.h>

#include "base/utf8.h"
#include "support/support.h"

TEST(places_go_before_the_cause_and_advice_after) {
    thaw_status status = FAIL(&test_error, THAW_ERROR_DATA, "id %d", 7);
    error_append(&test_error, "; try less");
    assert_int_equal(error_at(status, &test_error, "100%s.csv"), THAW_ERROR_DATA);
    assert_int_equal(test_error.status, THAW_ERROR_DATA);
    assert_string_equal(test_error.message, "100%s.csv: id 7; try less");
    assert_int_equal(error_at(FAIL(NULL, THAW_ERROR_IO, "x"), NULL, "y"), THAW_ERROR_IO);
}

TEST(errno_chooses_the_status) {
    errno = ENOENT;
    assert_fails(FAIL_ERRNO(&test_error, "a"), THAW_ERROR_NOT_FOUND, "a: No such file");
    errno = EACCES;
    assert_fails(FAIL_ERRNO(&test_error, "a"), THAW_ERROR_IO, "a: Permission denied");
}

TEST(a_long_message_is_cut_between_characters) {
    for (int shift = 0; shift < 3; shift++) {
        error_set(&test_error, THAW_ERROR_DATA, "%*s", shift, "");
        for (int i = 0; i < 1000; i++)
            error_append(&test_error, "\xe4\xb8\xad");
        size_t size = strlen(test_error.message);
        assert_int_equal(utf8_valid_size(test_error.message, size), size);
        assert_string_equal(test_error.message + size - 3, "...");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(places_go_before_the_cause_and_advice_after),
        cmocka_unit_test(errno_chooses_the_status),
        cmocka_unit_test(a_long_message_is_cut_between_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
