#include "data/tensor_json.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/utf8.h"
#include "data/base64.h"

/* A tensor with no elements takes no memory, however long its other axes are. */
enum { MAX_EMPTY_LISTS = 1 << 20 };

static void put_bytes(buffer *out, byte_string s, bool base64) {
    if (!base64 && utf8_valid_size(s.data, s.size) == s.size) {
        json_put_string(out, s.data, s.size);
        return;
    }
    buffer_puts(out, "{\"b64\": \"");
    base64_encode(out, s.data, s.size);
    buffer_puts(out, "\"}");
}

static void put_element(buffer *out, const tensor *t, size_t index, bool base64) {
    if (t->dtype == THAW_STRING)
        put_bytes(out, ((const byte_string *)t->data)[index], base64);
    else if (t->dtype == THAW_BOOL)
        buffer_puts(out, dtype_read_int(t->data, t->dtype, index) ? "true" : "false");
    else if (t->dtype == THAW_UINT64)
        buffer_printf(out, "%" PRIu64, ((const uint64_t *)t->data)[index]);
    else if (dtype_is_integer(t->dtype))
        buffer_printf(out, "%" PRId64, dtype_read_int(t->data, t->dtype, index));
    else if (t->dtype == THAW_FLOAT64)
        json_put_double(out, dtype_read_double(t->data, t->dtype, index));
    else
        json_put_float(out, (float)dtype_read_double(t->data, t->dtype, index));
}

/* `index` counts the lists, or the elements, that are `axis` deep. */
static void put_nested(buffer *out, const tensor *t, int axis, size_t index, bool base64) {
    if (axis == t->shape.rank) {
        put_element(out, t, index, base64);
        return;
    }
    size_t length = (size_t)t->shape.dims[axis];
    buffer_puts(out, "[");
    for (size_t i = 0; i < length && !out->failed; i++) {
        buffer_puts(out, i ? ", " : "");
        put_nested(out, t, axis + 1, index * length + i, base64);
    }
    buffer_puts(out, "]");
}

static thaw_status check_empty_lists(const tensor *t, thaw_error *err) {
    for (int axis = 0; axis < t->shape.rank; axis++)
        if (t->shape.dims[axis] == 0 && shape_span(&t->shape, 0, axis) > MAX_EMPTY_LISTS)
            return FAIL(err, THAW_ERROR_DATA,
                        "as JSON, a tensor of the shape %s would be more than %d empty lists",
                        shape_text(&t->shape).text, MAX_EMPTY_LISTS);
    return THAW_OK;
}

thaw_status tensor_put_json(buffer *out, const tensor *t, const thaw_json_options *options,
                            thaw_error *err) {
    TRY(check_empty_lists(t, err));
    size_t index = 0;
    for (int axis = 0; axis < options->index_count; axis++) {
        if (axis == t->shape.rank || options->index[axis] < 0 ||
            options->index[axis] >= t->shape.dims[axis])
            return FAIL(err, THAW_ERROR_ARGUMENT, "the index lies outside the shape %s",
                        shape_text(&t->shape).text);
        index = index * (size_t)t->shape.dims[axis] + (size_t)options->index[axis];
    }
    put_nested(out, t, options->index_count, index, options->base64);
    return THAW_OK;
}

thaw_status tensors_put_json(buffer *out, const thaw_tensors *set, thaw_error *err) {
    for (size_t i = 0; i < set->entries.count; i++)
        TRY(check_empty_lists(&set->entries.items[i].tensor->view, err));
    buffer_puts(out, "{");
    for (size_t i = 0; i < set->entries.count; i++) {
        buffer_puts(out, i ? ", " : "");
        json_put_text(out, set->entries.items[i].name);
        buffer_puts(out, ": ");
        put_nested(out, &set->entries.items[i].tensor->view, 0, 0, false);
    }
    buffer_puts(out, "}");
    return THAW_OK;
}
