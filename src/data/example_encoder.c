#include "data/example_encoder.h"

#include <math.h>
#include <string.h>

#include "base/proto_writer.h"

enum { EXAMPLE_FEATURES = 1, FEATURES_ENTRY = 1, ENTRY_KEY = 1, ENTRY_VALUE, LIST_VALUES = 1 };

/* The fields of a Feature. */
typedef enum { NO_LIST, BYTES_LIST, FLOAT_LIST, INT64_LIST } list_kind;

static list_kind own_kind(const tensor *t) {
    if (tensor_count(t) == 0)
        return NO_LIST;
    return t->dtype == THAW_STRING    ? BYTES_LIST
           : dtype_is_float(t->dtype) ? FLOAT_LIST
                                      : INT64_LIST;
}

static thaw_status find_kind(list_kind *out, const example_encoder *e, const named_tensor *feature,
                             thaw_error *err) {
    static const char *const words[] = {"", "strings", "fractions", "whole numbers"};
    size_t known = name_table_get(&e->kinds, feature->name, strlen(feature->name));
    list_kind own = own_kind(&feature->tensor->view);
    *out = known != NAME_ABSENT ? (list_kind)known : own;
    if (own == NO_LIST || own == *out || (*out == FLOAT_LIST && own == INT64_LIST))
        return THAW_OK;
    return FAIL(err, THAW_ERROR_DATA, "it holds %s here, but %s in an earlier example%s",
                words[own], words[*out],
                own == FLOAT_LIST && *out == INT64_LIST ? "; write 1.0 for 1 there" : "");
}

static thaw_status settle_kind(example_encoder *e, const named_tensor *feature, thaw_error *err) {
    size_t size = strlen(feature->name);
    list_kind own = own_kind(&feature->tensor->view);
    if (own == NO_LIST || name_table_get(&e->kinds, feature->name, size) != NAME_ABSENT)
        return THAW_OK;
    const char *name = arena_strdup(&e->names, feature->name);
    return name && name_table_put(&e->kinds, name, size, own) ? THAW_OK : FAIL_MEMORY(err);
}

static thaw_status put_numbers(buffer *out, const tensor *t, list_kind kind, thaw_error *err) {
    size_t packed = proto_begin(out, LIST_VALUES);
    for (size_t i = 0; i < tensor_count(t); i++) {
        double number = dtype_read_double(t->data, t->dtype, i);
        float single = (float)number;
        if (isfinite(number) && !isfinite(single))
            return FAIL(err, THAW_ERROR_DATA, "%g is too large for float32", number);
        if (kind == INT64_LIST && t->dtype == THAW_UINT64 &&
            ((const uint64_t *)t->data)[i] > INT64_MAX)
            return FAIL(err, THAW_ERROR_DATA, "it holds a number too large for int64");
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

static thaw_status put_feature(example_encoder *e, const named_tensor *feature, thaw_error *err) {
    list_kind kind;
    TRY(find_kind(&kind, e, feature, err));
    size_t entry = proto_begin(&e->example, FEATURES_ENTRY);
    proto_put_text(&e->example, ENTRY_KEY, feature->name);
    size_t held = proto_begin(&e->example, ENTRY_VALUE);
    if (kind != NO_LIST)
        TRY(put_list(&e->example, &feature->tensor->view, kind, err));
    proto_end(&e->example, held);
    proto_end(&e->example, entry);
    return THAW_OK;
}

thaw_status example_encode(example_encoder *e, const thaw_tensors *features, thaw_error *err) {
    const named_tensor *items = features->entries.items;
    e->example.size = 0;
    size_t all = proto_begin(&e->example, EXAMPLE_FEATURES);
    for (size_t i = 0; i < features->entries.count; i++)
        TRY(error_at(put_feature(e, &items[i], err), err, items[i].name));
    proto_end(&e->example, all);
    if (e->example.failed)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < features->entries.count; i++)
        TRY(settle_kind(e, &items[i], err));
    return THAW_OK;
}

void example_encoder_free(example_encoder *e) {
    name_table_free(&e->kinds);
    arena_free(&e->names);
    buffer_free(&e->example);
}
