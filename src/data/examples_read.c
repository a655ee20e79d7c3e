/* Telling what a file of examples is, and reading those that are text. */
#include <inttypes.h>
#include <string.h>

#include "base/c_locale.h"
#include "base/path.h"
#include "base/reporter.h"
#include "data/examples_features.h"
#include "data/records.h"
#include "data/rows.h"
#include "data/stream.h"

static bool is_zip_file(const char *path) {
    static const char magic[] = "PK\3\4";
    stream *s;
    buffer head = {0};
    if (stream_open(&s, path, NULL) != THAW_OK)
        return false;
    bool found = stream_read(s, &head, NULL) == THAW_OK && head.size >= strlen(magic) &&
                 memcmp(head.data, magic, strlen(magic)) == 0;
    stream_close(s);
    buffer_free(&head);
    return found;
}

/* The name tells of a pipe, which cannot be read twice, and of a file whose start is damaged. */
static bool holds_records(const char *path) {
    return path_ends_with(path, ".tfrecord") || path_ends_with(path, ".tfrecords") ||
           path_ends_with(path, ".tf_record") || (path_is_file(path) && records_recognize(path));
}

static thaw_status add_rows(thaw_examples *e, thaw_rows *rows, const thaw_examples_options *options,
                            thaw_error *err) {
    reporter to = examples_reporter(options);
    while (options->limit == 0 || e->count < options->limit) {
        TRY(reporter_poll(&to, err));
        const thaw_row *row;
        TRY(rows_next(&row, rows, err));
        if (!row)
            break;
        const row_labels *labels = rows_labels(rows);
        TRY(labels->word_count > 0
                ? examples_add_words(e, labels->words, labels->word_count, err)
                : examples_add_text(e, &row->text, labels->label, row->line, err));
    }
    return THAW_OK;
}

static thaw_status read_rows(thaw_examples *e, const char *path,
                             const thaw_examples_options *options, thaw_error *err) {
    thaw_rows *rows;
    TRY(rows_open_labelled(&rows, path, options, err));
    e->unit = "line";
    thaw_status status = add_rows(e, rows, options, err);
    rows_free(rows);
    return status;
}

static void report_empty_texts(const thaw_examples *e, const reporter *to) {
    size_t count = 0;
    uint64_t first = 0;
    for (size_t i = 0; e->kind == EXAMPLES_TEXTS && i < e->count; i++)
        if (e->list.items[i].text.text_size == 0 && count++ == 0)
            first = e->list.items[i].place;
    if (count > 0)
        report_notice(to, "%s: %s %" PRIu64 " has an empty text, which is kept; %zu in all",
                      e->source, e->unit, first, count);
}

/* A spreadsheet's sum under the labels would pass for one more example, and a wild one. */
static bool ends_in_total(const thaw_examples *e) {
    if (e->kind != EXAMPLES_TEXTS || e->count < 3)
        return false;
    const labelled_example *last = &e->list.items[e->count - 1];
    const char *text = last->text.text;
    if (*text && ascii_casecmp(text, "total") != 0 && ascii_casecmp(text, "grand total") != 0 &&
        ascii_casecmp(text, "sum") != 0)
        return false;
    double sum = 0;
    for (const labelled_example *x = e->list.items; x < last; x++)
        sum += e->labels.list.items[x->label].number;
    const seen_label *total = &e->labels.list.items[last->label];
    return total->place == last->place && fabs(total->number - sum) <= 1e-3 * fabs(sum);
}

static thaw_status check_whole(const thaw_examples *e, thaw_error *err) {
    if (e->count == 0)
        return FAIL_EXAMPLE(err, e, 0, "there are no examples in it");
    const seen_label *gap = label_set_find_gap(&e->labels);
    if (gap)
        return FAIL_EXAMPLE(
            err, e, gap->place,
            "the label is \"%s\", where the others are numbers; fill it in, or take "
            "the row out",
            gap->name);
    if (ends_in_total(e))
        return FAIL_EXAMPLE(err, e, e->list.items[e->count - 1].place,
                            "this row is the total of the labels above it; take it out");
    return THAW_OK;
}

static thaw_status read_into(thaw_examples *e, const char *path,
                             const thaw_examples_options *options, thaw_error *err) {
    e->source = arena_strdup(&e->memory, strcmp(path, "-") == 0 ? "standard input" : path);
    if (!e->source)
        return FAIL_MEMORY(err);
    if (holds_records(path))
        TRY(examples_read_records(e, path, options, err));
    else if (path_is_file(path) && is_zip_file(path))
        TRY(examples_read_npz(e, path, options, err));
    else
        TRY(read_rows(e, path, options, err));
    TRY(check_whole(e, err));
    reporter to = examples_reporter(options);
    report_empty_texts(e, &to);
    return THAW_OK;
}

thaw_status examples_read(thaw_examples **out, const char *path,
                          const thaw_examples_options *options, thaw_error *err) {
    TRY(examples_create(out, err));
    thaw_status status = read_into(*out, path, options, err);
    if (status != THAW_OK) {
        examples_free(*out);
        *out = NULL;
    }
    return status;
}
