/* Reading and writing rows, records and tensors. */
#include <stdlib.h>

#include "faults/scenarios.h"

static const char tensors[] = "{\"x\": [[1.5, 2], [3, 4]], \"y\": [0, 1], \"s\": [\"a\", \"bc\"]}";

static bool record_rows(thaw_rows *rows, size_t *done) {
    const thaw_row *row;
    for (size_t number = 0; !FAILS(FILES_UNTOUCHED, thaw_rows_next(&row, rows, &test_error));) {
        if (!row)
            return true;
        if (number++ < *done)
            continue;
        sweep_record(row->text.text, row->text.text_size);
        sweep_record(row->text.pair, row->text.pair_size);
        ++*done;
    }
    return false;
}

/* A reader that has failed stays so, and a new one takes over. */
static void read_rows(const scenario *s) {
    const char *path = put_file(path_leaf(s->name), s->path);
    sweep_from_here();
    size_t done = 0;
    for (bool has_ended = false; !has_ended;) {
        thaw_rows *rows;
        CALL(thaw_rows_open(&rows, path, NULL, &test_error));
        has_ended = record_rows(rows, &done);
        thaw_rows_free(rows);
    }
}

static bool record_records(thaw_records *records, size_t *done) {
    thaw_tensors *features;
    for (size_t number = 0;
         !FAILS(FILES_UNTOUCHED, thaw_records_next(&features, records, &test_error));) {
        if (!features)
            return true;
        if (number++ < *done) {
            thaw_tensors_free(features);
            continue;
        }
        record_tensors(features);
        ++*done;
    }
    return false;
}

static void write_and_read_records(const scenario *s) {
    thaw_records_options options = {sizeof options, .replace = true};
    put_file("rows.jsonl", "{\"a\": [1, 2], \"b\": \"text\"}\n{\"a\": [3], \"c\": 0.5}\n");
    put_file(s->path, "earlier");
    sweep_from_here();
    CALL(thaw_records_write(s->path, "rows.jsonl", &options, &test_error));
    size_t done = 0;
    for (bool has_ended = false; !has_ended;) {
        thaw_records *records;
        CALL(thaw_records_open(&records, s->path, &test_error));
        has_ended = record_records(records, &done);
        thaw_records_free(records);
    }
}

static void use_record_writer(const scenario *s) {
    thaw_tensors *features = read_tensors(tensors);
    sweep_from_here();
    for (bool has_failed = true; has_failed;) {
        thaw_record_writer *w;
        CALL(thaw_record_writer_open(&w, s->path, NULL, &test_error));
        has_failed = FAILS(FILES_UNTOUCHED, thaw_record_writer_add(w, features, &test_error)) ||
                     FAILS(FILES_UNTOUCHED, thaw_record_writer_finish(w, &test_error));
        thaw_record_writer_free(w);
    }
    char *bytes;
    size_t size;
    CALL(thaw_example_encode(&bytes, &size, features, &test_error));
    sweep_record(bytes, size);
    thaw_string_free(bytes);
    thaw_tensors_free(features);
}

/* Each file appears whole, but not all of them at once. */
static void write_tensors(const thaw_tensors *set, const char *folder) {
    thaw_write_options options = {sizeof options, .replace = true};
    char *listing;
    while (FAILS(FILES_ADVANCE, thaw_tensors_write(&listing, set, folder, &options, &test_error)))
        continue;
    sweep_record_string(listing);
}

static void write_and_read_tensors(const scenario *s) {
    (void)s;
    sweep_from_here();
    thaw_tensors *set = read_tensors(tensors);
    write_tensors(set, "out/tensors");
    thaw_tensor *x;
    CALL(thaw_tensor_read(&x, "out/tensors/x.npy", &test_error));
    char *json;
    CALL(thaw_tensor_json(&json, x, NULL, &test_error));
    sweep_record_string(json);
    thaw_tensor_free(x);
    thaw_tensors_free(set);
}

static void read_npz(const scenario *s) {
    thaw_tensors *set = read_tensors(tensors);
    write_tensors(set, ".");
    thaw_tensors_free(set);
    /* NOLINTNEXTLINE(cert-env33-c): the command is a constant. */
    assert_int_equal(system("'" CMAKE "' -E tar cf a.npz --format=zip x.npy y.npy"), 0);
    sweep_from_here();
    CALL(thaw_tensors_read(&set, s->path, NULL, &test_error));
    record_tensors(set);
    thaw_examples *examples;
    CALL(thaw_examples_read(&examples, s->path, NULL, &test_error));
    sweep_record(&(size_t){thaw_examples_count(examples)}, sizeof(size_t));
    thaw_examples_free(examples);
}

/* For rows, the content stands in place of a path. */
const scenario data_scenarios[] = {
    {"rows/csv", read_rows, "id,text,text_pair\n1,\"Anna,\nin Paris\",Berlin\n2,café,film\n"},
    {"rows/a.tsv", read_rows, "id\ttext\n1\tAnna\n2\tPeter\n"},
    {"rows/json", read_rows, "{\"text\": \"Anna\"}\n{\"text\": \"Peter\", \"id\": 2}\n"},
    {"rows/lines", read_rows, "Anna lives\nin Paris\n"},
    {"records/plain", write_and_read_records, "out/a.tfrecord"},
    {"records/gzip", write_and_read_records, "out/a.tfrecord.gz"},
    {"records/writer", use_record_writer, "out/a.zlib"},
    {"tensors/npy", write_and_read_tensors},
    {"tensors/npz", read_npz, "a.npz"},
    {0}};
