#include "formats/hdf5/hdf5.h"

#include <string.h>

#include "support/support.h"

#define PLAIN FIXTURES "/keras/plain.h5"

typedef struct {
    file *file;
    hdf5_file *hdf5;
} opened;

static thaw_status open_at(opened *o, const char *path, uint64_t start) {
    assert_ok(file_open(&o->file, path, &test_error));
    return hdf5_open(&o->hdf5, o->file, start, o->file->size - start, &test_error);
}

static void finish(opened *o) {
    hdf5_close(o->hdf5);
    file_close(o->file);
}

static double element(const opened *o, const char *path, size_t index) {
    const hdf5_dataset *dataset = hdf5_find(o->hdf5, path);
    double number;
    assert_non_null(dataset);
    assert_ok(hdf5_check(o->hdf5, dataset, &test_error));
    assert_ok(weight_read(&dataset->weight, index, 1, THAW_FLOAT64, &number, &test_error));
    return number;
}

static thaw_status try_bytes(const buffer *bytes, size_t size) {
    opened o;
    hdf5_texts texts;
    thaw_status status = open_at(&o, scratch_file("changed.h5", bytes->data, size), 0);
    if (status == THAW_OK)
        status = hdf5_attribute(&texts, o.hdf5, "group", "names", &test_error);
    finish(&o);
    return status;
}

TEST(datasets_are_found_inside_another_file) {
    buffer bytes = {0};
    buffer_puts(&bytes, "odd");
    assert_ok(file_read_all(&bytes, PLAIN, 1 << 20, &test_error));
    opened o;
    assert_ok(open_at(&o, scratch_file("inside", bytes.data, bytes.size), 3));
    assert_true(element(&o, "group/numbers", 5) == 5);
    assert_true(element(&o, "compact", 1) == 8);
    assert_true(element(&o, "caf\xc3\xa9", 0) == -5);
    assert_string_equal(shape_text(&hdf5_find(o.hdf5, "empty")->weight.shape).text, "[0, 2]");
    assert_int_equal(hdf5_find(o.hdf5, "empty")->weight.dtype, THAW_FLOAT16);
    assert_null(hdf5_find(o.hdf5, "group"));
    assert_true(hdf5_has_group(o.hdf5, "group"));
    assert_fails(hdf5_check(o.hdf5, hdf5_find(o.hdf5, "chunked"), &test_error),
                 THAW_ERROR_UNSUPPORTED, "\"chunked\" is chunked");
    finish(&o);
    buffer_free(&bytes);
}

TEST(attributes_are_read_and_joined) {
    static const char *const names[] = {"a", "long", "", "last"};
    opened o;
    hdf5_texts texts;
    assert_ok(open_at(&o, PLAIN, 0));
    assert_ok(hdf5_attribute(&texts, o.hdf5, "", "text", &test_error));
    assert_string_equal(texts.items[0], "of any length");
    assert_ok(hdf5_attribute(&texts, o.hdf5, "group", "names", &test_error));
    assert_int_equal(texts.count, COUNT_OF(names));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_string_equal(texts.items[i], names[i]);
    assert_ok(hdf5_attribute(&texts, o.hdf5, "", "absent", &test_error));
    assert_null(texts.items);
    assert_fails(hdf5_attribute(&texts, o.hdf5, "", "number", &test_error), THAW_ERROR_MODEL,
                 "holds no text");
    finish(&o);
}

TEST(damage_is_named) {
    enum { VERSION_AT = 8, ROOT_AT = 64, FIRST_MEMBER_AT = 16 };
    buffer bytes = {0};
    assert_ok(file_read_all(&bytes, FIXTURES "/keras/keras2.h5", 1 << 20, &test_error));
    assert_fails(try_bytes(&bytes, bytes.size - 1), THAW_ERROR_MODEL, "cut short");

    size_t table = 0; /* Make the root a member of a group below it. */
    while (memcmp(bytes.data + table, "SNOD", 4) != 0)
        table++;
    memcpy(bytes.data + table + FIRST_MEMBER_AT, bytes.data + ROOT_AT, 8);
    assert_fails(try_bytes(&bytes, bytes.size), THAW_ERROR_MODEL, "object header at byte 96");

    bytes.data[VERSION_AT] = 3;
    assert_fails(try_bytes(&bytes, bytes.size), THAW_ERROR_UNSUPPORTED, "version 3");
    buffer_free(&bytes);
}

TEST(a_changed_byte_is_survived) {
    buffer bytes = {0};
    uint64_t seed = 1;
    size_t refused = 0;
    assert_ok(file_read_all(&bytes, PLAIN, 1 << 20, &test_error));
    for (int i = 0; i < 1500; i++) {
        char *byte = &bytes.data[random_below(&seed, bytes.size)], was = *byte;
        *byte = (char)random_below(&seed, 256);
        thaw_status status = try_bytes(&bytes, bytes.size);
        assert_true(status == THAW_OK || status == THAW_ERROR_MODEL ||
                    status == THAW_ERROR_UNSUPPORTED);
        refused += status != THAW_OK;
        *byte = was;
    }
    assert_true(refused > 0);
    buffer_free(&bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(datasets_are_found_inside_another_file),
        cmocka_unit_test(attributes_are_read_and_joined),
        cmocka_unit_test(damage_is_named),
        cmocka_unit_test(a_changed_byte_is_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
