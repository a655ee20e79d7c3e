/* Reads a file as rows of text, and as labelled examples. */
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

void fuzz_target(const fuzz_input *input) {
    read_rows(input->subject, input->variant % 4 == 0);
    read_examples(input->subject, input->variant / 4);
}
