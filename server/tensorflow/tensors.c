#include "tensorflow/tensors.h"

#include <inttypes.h>
#include <string.h>

/* A walk over nested lists. It is made twice: to check them and settle the type, then to copy. */
typedef struct {
    request *request;
    const tensor_source *source;
    thaw_dtype dtype;
    int64_t shape[THAW_MAX_RANK], place[THAW_MAX_RANK];
    int rank;
    thaw_tensor *tensor; /* NULL the first time. */
    size_t count;        /* Of the elements so far. */
    size_t string_bytes;
} walk;

static json_object *base64_of(const json_object *value) {
    json_object *text = json_object_object_get(value, "b64");
    return json_object_is_type(text, json_type_string) && json_object_object_length(value) == 1
               ? text
               : NULL;
}

bool is_named_values(const json_object *value) {
    return json_object_is_type(value, json_type_object) && !base64_of(value);
}

static bool is_list(const json_object *value) {
    return json_object_is_type(value, json_type_array);
}

static json_object *item_at(const walk *w, const json_object *list, int axis, size_t index) {
    json_object *item = json_object_array_get_idx(list, index);
    return axis == 0 && w->source->is_in_rows ? json_object_object_get(item, w->source->name)
                                              : item;
}

typedef struct {
    char text[THAW_MAX_RANK * 22 + 3];
} sizes_text;

static sizes_text show_sizes(const int64_t *sizes, int count) {
    sizes_text shown = {"["};
    size_t used = 1;
    for (int i = 0; i < count; i++)
        used += (size_t)snprintf(shown.text + used, sizeof shown.text - used, "%s%" PRId64,
                                 i ? ", " : "", sizes[i]);
    shown.text[used] = ']';
    return shown;
}

static bool refuse_element(const walk *w, const char *problem) {
    return reply_error(w->request, HTTP_BAD_REQUEST, "%s\"%.200s\": the value%s%s %s",
                       w->source->where, w->source->name, w->rank ? " at " : "",
                       w->rank ? show_sizes(w->place, w->rank).text : "", problem);
}

/* The type to read into. The library narrows it to the model's, and checks the range. */
static thaw_dtype reading_type(thaw_dtype wanted) {
    switch (wanted) {
    case THAW_FLOAT16:
    case THAW_BFLOAT16:
        return THAW_FLOAT32;
    case THAW_INT8:
    case THAW_INT16:
    case THAW_INT32:
    case THAW_UINT8:
    case THAW_UINT16:
    case THAW_UINT32:
        return THAW_INT64;
    default:
        return wanted;
    }
}

/* Where the values decide, booleans give way to whole numbers, and those to fractions. */
static thaw_dtype widen(thaw_dtype so_far, const json_object *value) {
    bool is_open = so_far == THAW_DTYPE_UNKNOWN;
    switch (json_object_get_type(value)) {
    case json_type_boolean:
        return is_open ? THAW_BOOL : so_far;
    case json_type_int:
        return is_open || so_far == THAW_BOOL ? THAW_INT64 : so_far;
    case json_type_double:
        return so_far == THAW_STRING ? so_far : THAW_FLOAT32;
    default:
        return is_open ? THAW_STRING : so_far;
    }
}

/* What is wrong with `value` as an element of that type, or NULL. The body holds a whole number
 * beyond 64 bits as a double, so none is ever clamped. */
static const char *misfit(thaw_dtype dtype, const json_object *value) {
    json_type type = json_object_get_type(value);
    switch (dtype) {
    case THAW_BOOL:
        return type == json_type_boolean ? NULL : "is not true or false";
    case THAW_STRING:
        return type == json_type_string || base64_of(value)
                   ? NULL
                   : "is not a string or {\"b64\": \"...\"}";
    case THAW_INT64:
        return type == json_type_int && json_object_get_uint64(value) <= INT64_MAX
                   ? NULL
                   : "is not an integer within int64, written without a point";
    case THAW_UINT64:
        return type == json_type_int && json_object_get_int64(value) >= 0
                   ? NULL
                   : "is not an integer within uint64, written without a point";
    default:
        return type == json_type_int || type == json_type_double ? NULL : "is not a number";
    }
}

static bool check_element(walk *w, const json_object *value) {
    if (!value)
        return refuse_element(w, "is null");
    if (w->source->dtype == THAW_DTYPE_UNKNOWN) {
        w->dtype = widen(w->dtype, value);
        if (w->dtype != THAW_STRING && json_object_is_type(value, json_type_boolean))
            return true;
    }
    const char *problem = misfit(w->dtype, value);
    if (problem)
        return refuse_element(w, problem);
    if (w->dtype == THAW_STRING)
        w->string_bytes +=
            (size_t)json_object_get_string_len(base64_of(value) ? base64_of(value) : value);
    return true;
}

static bool store_string(const walk *w, json_object *value) {
    json_object *encoded = base64_of(value), *text = encoded ? encoded : value;
    thaw_error err;
    thaw_status status = (encoded ? thaw_tensor_set_base64 : thaw_tensor_set_string)(
        w->tensor, w->count, json_object_get_string(text), (size_t)json_object_get_string_len(text),
        &err);
    if (status == THAW_ERROR_DATA)
        return refuse_element(w, "is not base64");
    return status == THAW_OK || reply_failure(w->request, &err);
}

static bool store_element(const walk *w, json_object *value) {
    void *data = thaw_tensor_data(w->tensor);
    if (w->dtype == THAW_STRING)
        return store_string(w, value);
    if (w->dtype == THAW_FLOAT32)
        ((float *)data)[w->count] = (float)json_object_get_double(value);
    else if (w->dtype == THAW_FLOAT64)
        ((double *)data)[w->count] = json_object_get_double(value);
    else if (w->dtype == THAW_INT64)
        ((int64_t *)data)[w->count] = json_object_get_int64(value);
    else if (w->dtype == THAW_UINT64)
        ((uint64_t *)data)[w->count] = json_object_get_uint64(value);
    else
        ((uint8_t *)data)[w->count] = json_object_get_boolean(value) != 0;
    return true;
}

static bool visit(walk *w, json_object *value, int axis) {
    if (axis == w->rank && !is_list(value)) {
        bool done = w->tensor ? store_element(w, value) : check_element(w, value);
        w->count++;
        return done;
    }
    if (axis == w->rank || !is_list(value) ||
        json_object_array_length(value) != (size_t)w->shape[axis])
        return reply_error(w->request, HTTP_BAD_REQUEST,
                           "%s\"%.200s\" is ragged: its first lists give the shape %s, and what is "
                           "at %s does not fit that; pad the lists to one length",
                           w->source->where, w->source->name, show_sizes(w->shape, w->rank).text,
                           show_sizes(w->place, axis).text);
    for (w->place[axis] = 0; w->place[axis] < w->shape[axis]; w->place[axis]++)
        if (!visit(w, item_at(w, value, axis, (size_t)w->place[axis]), axis + 1))
            return false;
    return true;
}

static bool measure(walk *w) {
    for (json_object *at = w->source->value; is_list(at); at = item_at(w, at, w->rank++, 0)) {
        if (w->rank == THAW_MAX_RANK)
            return reply_error(w->request, HTTP_BAD_REQUEST, "%s\"%.200s\" has more than %d axes",
                               w->source->where, w->source->name, THAW_MAX_RANK);
        w->shape[w->rank] = (int64_t)json_object_array_length(at);
    }
    return true;
}

const thaw_tensor *read_tensor(request *r, thaw_tensors *set, const tensor_source *source) {
    enum { MOST_ELEMENT_BYTES = 16 };
    walk w = {r, source, reading_type(source->dtype)};
    if (!measure(&w) || !visit(&w, source->value, 0) ||
        !request_reserve(r, w.count * MOST_ELEMENT_BYTES + w.string_bytes))
        return NULL;
    w.dtype = w.dtype ? w.dtype : THAW_FLOAT32;
    w.count = 0;
    thaw_error err;
    if (thaw_tensor_create(&w.tensor, w.dtype, w.shape, w.rank, &err) != THAW_OK ||
        thaw_tensors_add(set, source->name, w.tensor, &err) != THAW_OK) {
        reply_failure(r, &err);
        return NULL;
    }
    return visit(&w, source->value, 0) ? w.tensor : NULL;
}

static bool is_binary(const char *name) {
    const char *ending = strrchr(name, '_');
    return ending && strcmp(ending, "_bytes") == 0;
}

bool write_tensor(FILE *to, request *r, const char *name, const thaw_tensor *tensor,
                  const int64_t *index, int index_count) {
    thaw_json_options part = THAW_JSON_OPTIONS_INIT;
    part.index = index;
    part.index_count = index_count;
    part.base64 = is_binary(name);
    char *json;
    thaw_error err;
    if (thaw_tensor_json(&json, tensor, &part, &err) != THAW_OK)
        return reply_failure(r, &err);
    fputs(json, to);
    thaw_string_free(json);
    return true;
}
