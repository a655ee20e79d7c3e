#include "support/support.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "data/tensor_files.h"

/* What numpy.save() writes for np.array([1, -2], "<i8"). */
static const char pair_npy[] = "\x93NUMPY\1\0\x76\0"
                               "{'descr': '<i8', 'fortran_order': False, 'shape': (2,), }"
                               "                                                            \n"
                               "\1\0\0\0\0\0\0\0\xfe\xff\xff\xff\xff\xff\xff\xff";

static void assert_holds(const char *name, const char *wanted, size_t size) {
    buffer bytes = {0};
    assert_ok(file_read_all(&bytes, scratch_path(name), 4096, &test_error));
    assert_int_equal(bytes.size, size);
    assert_memory_equal(bytes.data, wanted, size);
    buffer_free(&bytes);
}

static thaw_status write_json(const char *json, const char *folder, bool replace) {
    thaw_tensors *set;
    char *listing;
    assert_ok(tensors_read(&set, scratch_text("in.json", json), NULL, &test_error));
    thaw_status status = tensors_write(&listing, set, scratch_path(folder), replace, &test_error);
    free(listing);
    tensors_free(set);
    return status;
}

TEST(names_become_safe_and_distinct) {
    assert_ok(
        write_json("{\"loss/Softmax:0\": [1, -2], \"a/b\": \"1\", \"A:b\": \"2\", \"\": \"3\","
                   " \"../up\": \"4\", \"s\": [\"5\", \"6\"], \"s.0\": \"7\"}",
                   "new/out", false));
    assert_holds("new/out/loss_Softmax_0.npy", pair_npy, sizeof pair_npy - 1);
    const char *files[] = {"new/out/a_b.bin",   "new/out/A_b~2.bin", "new/out/_.bin",
                           "new/out/___up.bin", "new/out/s.0.bin",   "new/out/s.1.bin",
                           "new/out/s_0.bin"};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        assert_holds(files[i], &"1234567"[i], 1);
}

TEST(a_file_in_the_way_stops_all_writing) {
    scratch_text("kept/b.bin", "old");
    const char *json = "{\"a\": \"one\", \"b\": \"two\"}";
    assert_fails(write_json(json, "kept", false), THAW_ERROR_IO, "--force");
    assert_false(path_is_file(scratch_path("kept/a.bin")));
    assert_holds("kept/b.bin", "old", 3);
    assert_ok(write_json(json, "kept", true));
    assert_holds("kept/b.bin", "two", 3);
}

TEST(bfloat16_is_written_as_float32) {
    thaw_tensors *set;
    thaw_tensor *t;
    char *listing;
    assert_ok(
        tensor_clone(&t, NULL, &(tensor){THAW_BFLOAT16, {0}, &(uint16_t){0x3fc0}}, &test_error));
    assert_ok(tensors_create(&set, &test_error));
    assert_ok(tensors_add(set, "x", t, &test_error));
    assert_ok(tensors_write(&listing, set, scratch_path("wide"), false, &test_error));
    assert_non_null(strstr(listing, "/wide/x.npy\"]}"));
    free(listing);
    tensors_free(set);
    assert_ok(tensor_read(&t, scratch_path("wide/x.npy"), &test_error));
    assert_int_equal(t->view.dtype, THAW_FLOAT32);
    assert_true(*(float *)t->view.data == 1.5f);
    tensor_free(t);
}

TEST(any_other_file_is_one_byte_string) {
    thaw_tensor *t;
    assert_ok(tensor_read(&t, scratch_file("picture", "\xff\0\1", 3), &test_error));
    assert_int_equal(t->view.dtype, THAW_STRING);
    assert_int_equal(t->view.shape.rank, 0);
    const byte_string *s = t->view.data;
    assert_int_equal(s->size, 3);
    assert_memory_equal(s->data, "\xff\0\1", 3);
    tensor_free(t);
}

TEST(a_lone_array_needs_a_name) {
    thaw_tensors *set;
    assert_fails(
        tensors_read(&set, scratch_file("x.npy", pair_npy, sizeof pair_npy - 1), NULL, &test_error),
        THAW_ERROR_DATA, "--input NAME=FILE");
    assert_fails(tensors_read(&set, scratch_text("x.json", "[1]"), NULL, &test_error),
                 THAW_ERROR_DATA, "not a JSON object");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_become_safe_and_distinct),
        cmocka_unit_test(a_file_in_the_way_stops_all_writing),
        cmocka_unit_test(bfloat16_is_written_as_float32),
        cmocka_unit_test(any_other_file_is_one_byte_string),
        cmocka_unit_test(a_lone_array_needs_a_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
