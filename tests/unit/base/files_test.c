/* Paths, reading, and output that appears whole or not at all. */
#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/output_file.h"
#include "support/support.h"

TEST(a_name_from_a_file_stays_in_its_folder) {
    path_buffer path;
    static const char *const leaving[] = {"/a", "..", "../a", "a/../../b", "a//..", "a/../"};
    for (size_t i = 0; i < COUNT_OF(leaving); i++)
        assert_fails(path_inside(path, "m", leaving[i], &test_error), THAW_ERROR_MODEL,
                     "leads out");
    assert_ok(path_inside(path, "m", "..a/b../...", &test_error));
    assert_string_equal(path, "m/..a/b../...");
}

TEST(a_path_is_never_cut_silently) {
    path_buffer path;
    int most = sizeof path - 1;
    assert_ok(path_format(path, &test_error, "%*s", most, ""));
    assert_fails(path_format(path, &test_error, "%*s", most + 1, ""), THAW_ERROR_IO, "too long");
}

TEST(folders_are_made_with_their_parents) {
    for (int again = 0; again < 2; again++)
        assert_ok(path_make_folders(scratch_path("a/b//c/"), &test_error));
    assert_true(path_is_folder(scratch_path("a/b/c")));
    assert_false(path_is_file(scratch_path("a/b/c")));
    scratch_text("a/file", "");
    assert_true(folder_has_file(scratch_path("a"), "file"));
    assert_false(folder_has_file(scratch_path("a/b"), "../file"));
    assert_fails(path_make_folders(scratch_path("a/file/d"), &test_error), THAW_ERROR_IO, "a/file");
}

TEST(reading_stops_at_the_end_and_at_the_limit) {
    const char *path = scratch_text("digits", "0123456789");
    char part[4];
    file *f;
    assert_ok(file_open(&f, path, &test_error));
    assert_ok(file_read(f, 6, part, 4, &test_error));
    assert_memory_equal(part, "6789", 4);
    assert_fails(file_read(f, 7, part, 4, &test_error), THAW_ERROR_MODEL, "no byte 10");
    file_close(f);

    buffer text = {0};
    assert_fails(file_read_all(&text, path, 9, &test_error), THAW_ERROR_UNSUPPORTED, "9 bytes");
    buffer_free(&text);
}

TEST(only_a_regular_file_opens) {
    file *f;
    assert_int_equal(mkfifo(scratch_path("pipe"), 0600), 0);
    assert_fails(file_open(&f, scratch_path("pipe"), &test_error), THAW_ERROR_IO, "regular file");
    assert_fails(file_open(&f, scratch_path("none"), &test_error), THAW_ERROR_NOT_FOUND, "none");
}

/* The folder must hold nothing but the file "out", with this text. */
static void assert_only_output(const char *folder, const char *text) {
    DIR *listing = opendir(scratch_path(folder));
    size_t entries = 0;
    while (listing && readdir(listing))
        entries++;
    assert_true(listing && closedir(listing) == 0);
    assert_int_equal(entries, 3);

    path_buffer path;
    buffer content = {0};
    assert_ok(path_inside(path, scratch_path(folder), "out", &test_error));
    assert_ok(file_read_all(&content, path, 100, &test_error));
    assert_string_equal(content.data, text);
    buffer_free(&content);
}

static output_file *start_output(const char *path, bool replace) {
    output_file *f;
    assert_ok(output_file_open(&f, path, replace, &test_error));
    assert_ok(output_file_write(f, "new", 3, &test_error));
    return f;
}

TEST(output_replaces_a_file_only_when_told_and_whole) {
    const char *path = scratch_text("replace/out", "old");
    output_file *f;
    assert_fails(output_file_open(&f, path, false, &test_error), THAW_ERROR_IO, "--force");
    f = start_output(path, true);
    assert_int_equal(output_file_finish(f, THAW_ERROR_DATA, NULL), THAW_ERROR_DATA);
    assert_only_output("replace", "old");
    assert_ok(output_file_finish(start_output(path, true), THAW_OK, &test_error));
    assert_only_output("replace", "new");
}

TEST(output_spares_a_file_that_appeared_meanwhile) {
    assert_ok(path_make_folders(scratch_path("race"), &test_error));
    output_file *f = start_output(scratch_path("race/out"), false);
    assert_false(path_is_file(scratch_path("race/out")));
    scratch_text("race/out", "other");
    assert_fails(output_file_finish(f, THAW_OK, &test_error), THAW_ERROR_IO, "already exists");
    assert_only_output("race", "other");
}

TEST(a_set_that_cannot_name_its_last_file_brings_the_earlier_ones_back) {
    output_set set = {.replace = true};
    assert_ok(output_set_put(&set, scratch_text("replaced/out", "old"), "new", 3, &test_error));
    assert_ok(output_set_remove(&set, scratch_text("removed/out", "old"), &test_error));
    assert_ok(output_set_put(&set, scratch_path("moved/out"), "new", 3, &test_error));
    assert_int_equal(rename(scratch_path("moved"), scratch_path("away")), 0);
    assert_fails(output_set_finish(&set, THAW_OK, &test_error), THAW_ERROR_NOT_FOUND, "moved/out");
    assert_only_output("replaced", "old");
    assert_only_output("removed", "old");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_from_a_file_stays_in_its_folder),
        cmocka_unit_test(a_path_is_never_cut_silently),
        cmocka_unit_test(folders_are_made_with_their_parents),
        cmocka_unit_test(reading_stops_at_the_end_and_at_the_limit),
        cmocka_unit_test(only_a_regular_file_opens),
        cmocka_unit_test(output_replaces_a_file_only_when_told_and_whole),
        cmocka_unit_test(output_spares_a_file_that_appeared_meanwhile),
        cmocka_unit_test(a_set_that_cannot_name_its_last_file_brings_the_earlier_ones_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
