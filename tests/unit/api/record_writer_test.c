/* Writing TFRecords from tensors. tests/real has TensorFlow read what the same encoder writes. */
#include <string.h>

#include <thaw/thaw.h>

#include "support/support.h"

typedef struct {
    const char *name;
    thaw_dtype dtype;
    const void *element;
    size_t size;
} feature;

#define FEATURE(name, dtype, type, number)                                                         \
    { name, dtype, &(type){number}, sizeof(type) }

static thaw_status add(thaw_record_writer *writer, const feature *features, size_t count) {
    thaw_tensors *set;
    assert_ok(thaw_tensors_create(&set, &test_error));
    for (const feature *f = features; f < features + count; f++) {
        thaw_tensor *t;
        assert_ok(thaw_tensor_create(&t, f->dtype, NULL, 0, &test_error));
        if (f->dtype == THAW_STRING)
            assert_ok(thaw_tensor_set_string(t, 0, f->element, f->size, &test_error));
        else
            memcpy(thaw_tensor_data(t), f->element, f->size);
        assert_ok(thaw_tensors_add(set, f->name, t, &test_error));
    }
    thaw_status status = thaw_record_writer_add(writer, set, &test_error);
    thaw_tensors_free(set);
    return status;
}

static void expect_next(thaw_records *records, const char *wanted) {
    thaw_tensors *set;
    char *json;
    assert_ok(thaw_records_next(&set, records, &test_error));
    assert_non_null(set);
    assert_ok(thaw_tensors_json(&json, set, &test_error));
    assert_string_equal(json, wanted);
    thaw_string_free(json);
    thaw_tensors_free(set);
}

TEST(a_refused_example_leaves_the_writer_as_it_was) {
    const char *path = scratch_path("rows.tfrecord.gz");
    thaw_record_writer *writer;
    assert_ok(thaw_record_writer_open(&writer, path, NULL, &test_error));
    feature first[] = {FEATURE("n", THAW_UINT64, uint64_t, 7), {"s", THAW_STRING, "a\0b", 3}};
    feature mixed[] = {{"x", THAW_STRING, "", 0}, FEATURE("n", THAW_FLOAT32, float, 1)};
    feature huge[] = {FEATURE("n", THAW_UINT64, uint64_t, UINT64_MAX)};
    feature last[] = {FEATURE("n", THAW_BOOL, bool, true), FEATURE("x", THAW_FLOAT64, double, 0.5)};
    assert_ok(add(writer, first, COUNT_OF(first)));
    assert_fails(add(writer, mixed, COUNT_OF(mixed)), THAW_ERROR_DATA, "n: it holds fractions");
    assert_fails(add(writer, huge, COUNT_OF(huge)), THAW_ERROR_DATA, "too large for int64");
    assert_ok(add(writer, last, COUNT_OF(last)));
    assert_false(path_is_file(path));
    assert_ok(thaw_record_writer_finish(writer, &test_error));
    assert_fails(add(writer, last, COUNT_OF(last)), THAW_ERROR_ARGUMENT, "finished");
    assert_fails(thaw_record_writer_finish(writer, &test_error), THAW_ERROR_ARGUMENT, "finished");
    thaw_record_writer_free(writer);

    thaw_records *records;
    thaw_tensors *end;
    assert_ok(thaw_records_open(&records, path, &test_error));
    expect_next(records, "{\"n\": [7], \"s\": [\"a\\u0000b\"]}");
    expect_next(records, "{\"n\": [1], \"x\": [0.5]}");
    assert_ok(thaw_records_next(&end, records, &test_error));
    assert_null(end);
    thaw_records_free(records);
}

TEST(an_unfinished_writer_leaves_nothing) {
    const char *path = scratch_path("unfinished");
    thaw_record_writer *writer;
    assert_ok(thaw_record_writer_open(&writer, path, NULL, &test_error));
    assert_ok(add(writer, &(feature)FEATURE("n", THAW_INT32, int32_t, 1), 1));
    thaw_record_writer_free(writer);
    assert_false(path_is_file(path));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_refused_example_leaves_the_writer_as_it_was),
        cmocka_unit_test(an_unfinished_writer_leaves_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
