#include "data/tensor_json.h"

#include <inttypes.h>
#include <string.h>

#include "base/checked.h"
#include "base/json.h"
#include "data/base64.h"

/* The kinds of element that a tensor was seen to hold. */
enum { SEEN_NEGATIVE = 1, SEEN_SMALL = 2, SEEN_HUGE = 4, SEEN_FLOAT = 8, SEEN_BOOL = 16 };
enum { SEEN_STRING = 32 };

/* A walk over nested lists. It is made twice: to check them and learn the type, then to copy. */
typedef struct walk {
    shape shape;
    shape place; /* The index of what is being visited. */
    unsigned seen;
    thaw_tensor *tensor; /* NULL the first time. */
    size_t stored;
} walk;

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool fits_64_bits(const char *number, size_t size) {
    bool negative = number[0] == '-';
    uint64_t value = 0;
    bool fits = true;
    for (size_t i = negative; i < size; i++) {
        if (!is_digit(number[i]))
            return true; /* Not an integer. */
        fits =
            fits && CHECKED_MUL(&value, value, 10) && CHECKED_ADD(&value, value, number[i] - '0');
    }
    return fits && (!negative || value <= (uint64_t)INT64_MAX + 1);
}

/* json-c clamps an oversized integer without a word, so only the text can show one. */
static thaw_status check_integers(const char *text, size_t size, thaw_error *err) {
    for (size_t at = 0; at < size; at++) {
        size_t start = at;
        if (text[at] == '"' || text[at] == '\'') {
            for (at++; at < size && text[at] != text[start]; at++)
                at += text[at] == '\\';
        } else if (text[at] == '-' || is_digit(text[at])) {
            while (at + 1 < size && text[at + 1] && strchr("0123456789.eE+-", text[at + 1]))
                at++;
            if (!fits_64_bits(text + start, at + 1 - start))
                return FAIL(err, THAW_ERROR_DATA,
                            "the integer %.*s at byte %zu does not fit in 64 bits",
                            (int)size_min(at + 1 - start, 40), text + start, start + 1);
        }
    }
    return THAW_OK;
}

static thaw_status note_element(walk *w, json_object *value, thaw_error *err) {
    json_type type = json_object_get_type(value);
    if (type == json_type_int)
        w->seen |= json_object_get_int64(value) < 0            ? SEEN_NEGATIVE
                   : json_object_get_uint64(value) > INT64_MAX ? SEEN_HUGE
                                                               : SEEN_SMALL;
    else if (type == json_type_double)
        w->seen |= SEEN_FLOAT;
    else if (type == json_type_boolean)
        w->seen |= SEEN_BOOL;
    else if (type == json_type_string ||
             (json_text(value, "b64") && json_object_object_length(value) == 1))
        w->seen |= SEEN_STRING;
    else
        return FAIL(err, THAW_ERROR_DATA,
                    "%.60s at %s is not a number, true, false, a string or {\"b64\": \"...\"}",
                    json_object_to_json_string(value), shape_text(&w->place).text);
    return THAW_OK;
}

thaw_status tensor_set_base64(thaw_tensor *t, size_t index, const char *text, size_t size,
                              thaw_error *err) {
    buffer bytes = {0};
    thaw_status status;
    if (!base64_decode(&bytes, text, size))
        status = FAIL(err, THAW_ERROR_DATA, "the string is not base64");
    else if (!buffer_extend(&bytes, 0))
        status = FAIL_MEMORY(err);
    else
        status = tensor_set_string(t, index, bytes.data, bytes.size, err);
    buffer_free(&bytes);
    return status;
}

static thaw_status store_string(const walk *w, size_t index, json_object *value, thaw_error *err) {
    json_object *encoded = json_member(value, "b64", json_type_string);
    const char *text = json_object_get_string(encoded ? encoded : value);
    size_t size = (size_t)json_object_get_string_len(encoded ? encoded : value);
    if (!encoded)
        return tensor_set_string(w->tensor, index, text, size, err);
    thaw_status status = tensor_set_base64(w->tensor, index, text, size, err);
    if (status == THAW_ERROR_DATA)
        error_set(err, status, "the string at %s is not base64", shape_text(&w->place).text);
    return status;
}

static thaw_status store_element(walk *w, json_object *value, thaw_error *err) {
    size_t index = w->stored++;
    void *data = w->tensor->view.data;
    switch (w->tensor->view.dtype) {
    case THAW_INT64:
        ((int64_t *)data)[index] = json_object_get_int64(value);
        return THAW_OK;
    case THAW_UINT64:
        ((uint64_t *)data)[index] = json_object_get_uint64(value);
        return THAW_OK;
    case THAW_FLOAT64:
        ((double *)data)[index] = json_object_get_double(value);
        return THAW_OK;
    case THAW_BOOL:
        ((uint8_t *)data)[index] = json_object_get_boolean(value) != 0;
        return THAW_OK;
    default:
        return store_string(w, index, value, err);
    }
}

static thaw_status visit(walk *w, json_object *value, thaw_error *err) {
    int axis = w->place.rank;
    bool is_list = json_object_is_type(value, json_type_array);
    if (!is_list && axis == w->shape.rank)
        return w->tensor ? store_element(w, value, err) : note_element(w, value, err);
    size_t length = json_length(value);
    if (!is_list || axis == w->shape.rank || length != (size_t)w->shape.dims[axis])
        return FAIL(err, THAW_ERROR_DATA,
                    "the lists are ragged: what is at %s does not fit the shape %s that the "
                    "first ones give; pad them to one length",
                    shape_text(&w->place).text, shape_text(&w->shape).text);
    w->place.rank++;
    for (size_t i = 0; i < length; i++) {
        w->place.dims[axis] = (int64_t)i;
        TRY(visit(w, json_object_array_get_idx(value, i), err));
    }
    w->place.rank--;
    return THAW_OK;
}

static thaw_status measure(shape *s, json_object *value, thaw_error *err) {
    for (; json_object_is_type(value, json_type_array);
         value = json_object_array_get_idx(value, 0)) {
        if (s->rank == THAW_MAX_RANK)
            return FAIL(err, THAW_ERROR_DATA, "lists nest more than %d deep", THAW_MAX_RANK);
        s->dims[s->rank++] = (int64_t)json_length(value);
    }
    return THAW_OK;
}

static thaw_status choose_dtype(thaw_dtype *out, unsigned seen, thaw_error *err) {
    if (seen == SEEN_STRING || seen == SEEN_BOOL)
        *out = seen == SEEN_STRING ? THAW_STRING : THAW_BOOL;
    else if (seen & (SEEN_STRING | SEEN_BOOL))
        return FAIL(err, THAW_ERROR_DATA, "a tensor cannot mix numbers, booleans and strings");
    else if (seen & SEEN_FLOAT)
        *out = THAW_FLOAT64;
    else if ((seen & SEEN_HUGE) && (seen & SEEN_NEGATIVE))
        return FAIL(err, THAW_ERROR_DATA, "no 64-bit type holds all of these integers");
    else
        *out = seen & SEEN_HUGE ? THAW_UINT64 : THAW_INT64;
    return THAW_OK;
}

static thaw_status add_tensor(thaw_tensors *into, const char *name, json_object *value,
                              thaw_error *err) {
    walk w = {0};
    thaw_dtype dtype;
    TRY(measure(&w.shape, value, err));
    TRY(visit(&w, value, err));
    TRY(choose_dtype(&dtype, w.seen, err));
    TRY(tensor_create(&w.tensor, NULL, dtype, &w.shape, err));
    TRY(tensors_add(into, name, w.tensor, err));
    return visit(&w, value, err);
}

static thaw_status add_members(thaw_tensors *into, json_object *object, thaw_error *err) {
    if (!json_object_is_type(object, json_type_object))
        return FAIL(err, THAW_ERROR_DATA,
                    "not a JSON object of tensors by name, such as {\"x\": [[1, 2]]}");
    json_object_iter member;
    json_object_object_foreachC(object, member) {
        TRY(error_at(add_tensor(into, member.key, member.val, err), err, member.key));
    }
    return THAW_OK;
}

thaw_status tensors_parse_json(thaw_tensors *into, const char *text, size_t size, thaw_error *err) {
    json_object *object;
    TRY(json_parse(&object, text, size, THAW_ERROR_DATA, err));
    thaw_status status = check_integers(text, size, err);
    if (status == THAW_OK)
        status = add_members(into, object, err);
    json_object_put(object);
    return status;
}
