/* From JSON lines to tf.train.Examples. A feature must be of one kind throughout a file, or
 * TensorFlow cannot parse it, and JSON writers often print 1.0 as 1; so the first row that gives a
 * feature values settles its kind. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/name_table.h"
#include "base/proto_writer.h"
#include "data/lines.h"
#include "data/records.h"
#include "data/row_format.h"
#include "data/tensor_json.h"

enum { EXAMPLE_FEATURES = 1, FEATURES_ENTRY = 1, ENTRY_KEY = 1, ENTRY_VALUE, LIST_VALUES = 1 };

/* The fields of a Feature. */
typedef enum { NO_LIST, BYTES_LIST, FLOAT_LIST, INT64_LIST } list_kind;

typedef struct {
    arena names;
    name_table kinds;
    buffer example;
} converter;

static thaw_status settle_kind(list_kind *out, converter *c, const named_tensor *feature,
                               thaw_error *err) {
    static const char *const words[] = {"", "strings", "fractions", "whole numbers"};
    const tensor *t = &feature->tensor->view;
    size_t size = strlen(feature->name), known = name_table_get(&c->kinds, feature->name, size);
    list_kind own = t->dtype == THAW_STRING    ? BYTES_LIST
                    : dtype_is_float(t->dtype) ? FLOAT_LIST
                                               : INT64_LIST;
    *out = known != NAME_ABSENT ? (list_kind)known : tensor_count(t) > 0 ? own : NO_LIST;
    if (tensor_count(t) == 0 || (*out == FLOAT_LIST && own == INT64_LIST))
        return THAW_OK;
    if (*out != own)
        return FAIL(err, THAW_ERROR_DATA, "it holds %s here, but %s on an earlier line%s",
                    words[own], words[*out],
                    own == FLOAT_LIST && *out == INT64_LIST ? "; write 1.0 for 1 there" : "");
    if (t->dtype == THAW_UINT64)
        return FAIL(err, THAW_ERROR_DATA, "it holds a number too large for int64");
    if (known != NAME_ABSENT)
        return THAW_OK;
    const char *name = arena_strdup(&c->names, feature->name);
    return name && name_table_put(&c->kinds, name, size, own) ? THAW_OK : FAIL_MEMORY(err);
}

static thaw_status put_numbers(buffer *out, const tensor *t, list_kind kind, thaw_error *err) {
    size_t packed = proto_begin(out, LIST_VALUES);
    for (size_t i = 0; i < tensor_count(t); i++) {
        double number = dtype_read_double(t->data, t->dtype, i);
        float single = (float)number;
        if (isfinite(number) && !isfinite(single))
            return FAIL(err, THAW_ERROR_DATA, "%g is too large for float32", number);
        if (kind == FLOAT_LIST)
            buffer_append(out, &single, sizeof single);
        else
            proto_put_varint(out, (uint64_t)dtype_read_int(t->data, t->dtype, i));
    }
    proto_end(out, packed);
    return THAW_OK;
}

static thaw_status put_list(buffer *out, const tensor *t, list_kind kind, thaw_error *err) {
    size_t list = proto_begin(out, kind), count = tensor_count(t);
    const byte_string *strings = t->data;
    for (size_t i = 0; kind == BYTES_LIST && i < count; i++)
        proto_put_bytes(out, LIST_VALUES, strings[i].data, strings[i].size);
    if (kind != BYTES_LIST && count > 0)
        TRY(put_numbers(out, t, kind, err));
    proto_end(out, list);
    return THAW_OK;
}

static thaw_status put_feature(converter *c, const named_tensor *feature, thaw_error *err) {
    list_kind kind;
    TRY(settle_kind(&kind, c, feature, err));
    size_t entry = proto_begin(&c->example, FEATURES_ENTRY);
    proto_put_text(&c->example, ENTRY_KEY, feature->name);
    size_t held = proto_begin(&c->example, ENTRY_VALUE);
    if (kind != NO_LIST)
        TRY(put_list(&c->example, &feature->tensor->view, kind, err));
    proto_end(&c->example, held);
    proto_end(&c->example, entry);
    return THAW_OK;
}

static thaw_status put_example(converter *c, const text_line *line, thaw_error *err) {
    thaw_tensors *features;
    TRY(tensors_create(&features, err));
    thaw_status status = tensors_parse_json(features, line->text, line->size, err);
    c->example.size = 0;
    size_t all = proto_begin(&c->example, EXAMPLE_FEATURES);
    for (size_t i = 0; i < features->entries.count && status == THAW_OK; i++) {
        const named_tensor *feature = &features->entries.items[i];
        status = error_at(put_feature(c, feature, err), err, feature->name);
    }
    proto_end(&c->example, all);
    tensors_free(features);
    if (status == THAW_OK && c->example.failed)
        return FAIL_MEMORY(err);
    if (status != THAW_OK)
        error_prefix(err, "line %" PRIu64, line->number);
    return status;
}

static thaw_status convert_lines(converter *c, record_writer *w, line_reader *lines,
                                 const char *source, thaw_error *err) {
    for (;;) {
        text_line line;
        TRY(error_at(lines_next(&line, lines, true, err), err, source));
        if (!line.text)
            return THAW_OK;
        if (line_is_blank(&line, "\t"))
            continue;
        TRY(error_at(put_example(c, &line, err), err, source));
        TRY(record_writer_add(w, c->example.data, c->example.size, err));
    }
}

thaw_status records_from_json(const char *path, const char *json_lines,
                              const thaw_records_options *options, thaw_error *err) {
    line_reader *lines;
    record_writer *w;
    converter c = {0};
    TRY(error_at(lines_open(&lines, json_lines, err), err, json_lines));
    thaw_status status = record_writer_open(&w, path, options, err);
    if (status == THAW_OK)
        status = record_writer_finish(w, convert_lines(&c, w, lines, json_lines, err), err);
    lines_close(lines);
    name_table_free(&c.kinds);
    arena_free(&c.names);
    buffer_free(&c.example);
    return status;
}
