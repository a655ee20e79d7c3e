/* A table's text file, read exactly as TensorFlow reads it, since the model was trained on that. */
#include <inttypes.h>
#include <string.h>

#include "formats/saved_model/meta_graph.h"
#include "ops/numerals.h"

enum { WHOLE_LINE = -2, LINE_NUMBER = -1 };

typedef struct {
    byte_string text;
    int64_t number; /* From the table's offset. */
    char delimiter;
} line;

static bool find_column(byte_string *out, const line *l, int64_t column) {
    const char *start = l->text.data, *end = start + l->text.size;
    for (;; column--) {
        const char *stop = memchr(start, l->delimiter, (size_t)(end - start));
        *out = (byte_string){start, (size_t)((stop ? stop : end) - start)};
        if (column == 0 || !stop)
            return column == 0;
        start = stop + 1;
    }
}

static thaw_status take_cell(tensor *to, size_t row, const line *l, int64_t column,
                             thaw_error *err) {
    void *out = (char *)to->data + row * dtype_size(to->dtype);
    byte_string cell = l->text;
    if (column == LINE_NUMBER && to->dtype != THAW_STRING) {
        dtype_convert(out, to->dtype, &l->number, THAW_INT64, 1);
        return THAW_OK;
    }
    if (column != WHOLE_LINE && (column < 0 || !find_column(&cell, l, column)))
        return FAIL(err, THAW_ERROR_MODEL, "there is no column %" PRId64, column);
    if (to->dtype != THAW_STRING)
        return numeral_parse(out, to->dtype, cell, err);
    *(byte_string *)out = cell;
    return THAW_OK;
}

/* Drops every carriage return, and ends the last line. Returns the number of lines. */
static size_t tidy(char *text, size_t *size) {
    size_t kept = 0, lines = 0;
    for (size_t i = 0; i < *size; i++) {
        lines += text[i] == '\n';
        if (text[i] != '\r')
            text[kept++] = text[i];
    }
    if (kept > 0 && text[kept - 1] != '\n') {
        text[kept++] = '\n';
        lines++;
    }
    *size = kept;
    return lines;
}

/* With room for one more byte. */
static thaw_status read_text(char **out, size_t *size, const file *f, arena *memory,
                             thaw_error *err) {
    *size = f->size;
    *out = arena_alloc(memory, size_add(*size, 1), 1);
    return *out ? file_read(f, 0, *out, *size, err) : arena_fail(memory, err);
}

static thaw_status take_line(tensor *keys, tensor *values, size_t row, const line *l,
                             const tf_node *filler, thaw_error *err) {
    if (l->text.size == 0)
        return FAIL(err, THAW_ERROR_MODEL, "it is empty");
    TRY(take_cell(keys, row, l, tf_attr_int(filler, "key_index", 0), err));
    return take_cell(values, row, l, tf_attr_int(filler, "value_index", 0), err);
}

thaw_status table_file_read(tensor *keys, tensor *values, const file *f, const tf_node *filler,
                            arena *memory, thaw_error *err) {
    char *text;
    size_t size;
    TRY(read_text(&text, &size, f, memory, err));
    int64_t lines = (int64_t)tidy(text, &size), wanted = tf_attr_int(filler, "vocab_size", -1);
    if (wanted > lines)
        return FAIL(err, THAW_ERROR_MODEL, "%s has %" PRId64 " lines, but the table takes %" PRId64,
                    f->path, lines, wanted);
    keys->shape = values->shape = (shape){1, {wanted < 0 ? lines : wanted}};
    keys->data = arena_alloc(memory, tensor_bytes(keys), 1);
    values->data = arena_alloc(memory, tensor_bytes(values), 1);
    if (!keys->data || !values->data)
        return arena_fail(memory, err);
    proto_cursor delimiter = tf_attr_field(filler, "delimiter", TF_TEXT).bytes;
    line l = {.delimiter = *(proto_size(delimiter) ? proto_text(delimiter, memory) : "\t")};
    uint64_t offset = (uint64_t)tf_attr_int(filler, "offset", 0);
    for (size_t row = 0, at = 0; row < tensor_count(keys); row++, at += l.text.size + 1) {
        const char *end = memchr(text + at, '\n', size - at);
        l.text = (byte_string){text + at, (size_t)(end - text) - at};
        l.number = (int64_t)(offset + row);
        thaw_status status = take_line(keys, values, row, &l, filler, err);
        if (status != THAW_OK)
            error_prefix(err, "%s: line %zu", f->path, row + 1);
        TRY(status);
    }
    return THAW_OK;
}
