/* Reads a file as one tensor, as named tensors, and as TFRecords. */
#include "fuzz/harness.h"

static void read_one(const char *path) {
    thaw_tensor *t;
    if (!succeeded(thaw_tensor_read(&t, path, &fuzz_error)))
        return;
    char *json;
    if (thaw_tensor_dtype(t) != THAW_STRING)
        fuzz_take_string(thaw_tensor_json(&json, t, NULL, &fuzz_error), &json);
    thaw_tensor_free(t);
}

static void read_named(const char *path) {
    thaw_read_options options = THAW_READ_OPTIONS_INIT;
    options.encoding = fuzz_encoding();
    thaw_tensors *set;
    if (!succeeded(thaw_tensors_read(&set, path, &options, &fuzz_error)))
        return;
    fuzz_read_tensors(set);
    thaw_tensors_free(set);
}

static void read_records(const char *path) {
    thaw_records *records;
    if (!succeeded(thaw_records_open(&records, path, &fuzz_error)))
        return;
    thaw_tensors *features;
    while (succeeded(thaw_records_next(&features, records, &fuzz_error)) && features) {
        fuzz_read_tensors(features);
        thaw_tensors_free(features);
    }
    thaw_records_free(records);
}

void fuzz_target(const fuzz_input *input) {
    read_one(input->subject);
    read_named(input->subject);
    read_records(input->subject);
    /* What is written from JSON lines is read again. */
    if (succeeded(thaw_records_write("./written", input->subject, NULL, &fuzz_error)))
        read_records("./written");
}
