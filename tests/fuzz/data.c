/* Reads a file as each kind of data: rows of text, labelled examples, tensors and TFRecords. */
#include <utf8proc.h>

#include "fuzz/harness.h"

static void expect_utf8(const char *text, size_t size) {
    for (size_t at = 0; at < size;) {
        utf8proc_int32_t point;
        utf8proc_ssize_t length =
            utf8proc_iterate((const uint8_t *)text + at, (utf8proc_ssize_t)(size - at), &point);
        EXPECT(length > 0);
        at += (size_t)length;
    }
}

static void read_rows(const char *path, bool names_columns) {
    thaw_rows_options options = THAW_ROWS_OPTIONS_INIT;
    options.text_column = names_columns ? "text" : NULL;
    options.encoding = fuzz_encoding();
    options.notice = fuzz_notice;
    thaw_rows *rows;
    if (!succeeded(thaw_rows_open(&rows, path, &options, &fuzz_error)))
        return;
    const thaw_row *row;
    for (uint64_t line = 0; succeeded(thaw_rows_next(&row, rows, &fuzz_error)) && row;) {
        EXPECT(row->line > line);
        line = row->line;
        expect_utf8(row->text.text, row->text.text_size);
        expect_utf8(row->text.pair, row->text.pair_size);
    }
    thaw_rows_free(rows);
}

static void read_examples(const char *path, size_t variant) {
    static const char *const columns[] = {NULL, NULL, "label", "2"};
    thaw_examples_options options = THAW_EXAMPLES_OPTIONS_INIT;
    options.label_column = columns[variant % 4];
    options.for_evaluation = variant / 4 % 2;
    options.limit = variant / 8 % 4 ? 0 : 2;
    options.encoding = fuzz_encoding();
    options.notice = fuzz_notice;
    thaw_examples *examples;
    if (!succeeded(thaw_examples_read(&examples, path, &options, &fuzz_error)))
        return;
    EXPECT(!options.limit || thaw_examples_count(examples) <= options.limit);
    thaw_examples_free(examples);
}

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
    read_rows(input->subject, input->variant % 4 == 0);
    read_examples(input->subject, input->variant / 4);
    read_one(input->subject);
    read_named(input->subject);
    read_records(input->subject);
    /* What is written from JSON lines is read again. */
    if (succeeded(thaw_records_write("./written", input->subject, NULL, &fuzz_error)))
        read_records("./written");
}
