#include "tensorflow/examples.h"

#include <stdlib.h>

#include "tensorflow/tensors.h"

bool examples_find(example_list *out, request *r) {
    const json_object *items = json_object_object_get(request_body(r), "examples");
    json_object *context = json_object_object_get(request_body(r), "context");
    if (!json_object_is_type(items, json_type_array) || json_object_array_length(items) == 0)
        return reply_error(r, HTTP_BAD_REQUEST,
                           "the body must have \"examples\", a list of one object or more");
    if (context && !json_object_is_type(context, json_type_object))
        return reply_error(r, HTTP_BAD_REQUEST, "\"context\" must be an object of features");
    *out = (example_list){items, json_object_array_length(items), context};
    for (size_t i = 0; i < out->count; i++)
        if (!json_object_is_type(json_object_array_get_idx(items, i), json_type_object))
            return reply_error(r, HTTP_BAD_REQUEST, "example %zu must be an object of features", i);
    return request_admit_rows(r, out->count);
}

static bool write_encoded(FILE *to, request *r, const thaw_tensors *features) {
    char *bytes;
    size_t size;
    thaw_error err;
    if (thaw_example_encode(&bytes, &size, features, &err) != THAW_OK)
        return reply_failure(r, &err);
    fwrite(bytes, 1, size, to);
    thaw_string_free(bytes);
    return true;
}

static bool write_feature(FILE *to, request *r, const tensor_source *source) {
    thaw_tensors *feature;
    if (thaw_tensors_create(&feature, NULL) != THAW_OK)
        return reply_out_of_memory(r);
    const thaw_tensor *t = read_tensor(r, feature, source);
    bool done =
        t && (thaw_tensor_rank(t) > 1
                  ? reply_error(r, HTTP_BAD_REQUEST, "%s\"%.200s\" must be a value or a flat list",
                                source->where, source->name)
                  : write_encoded(to, r, feature));
    thaw_tensors_free(feature);
    return done;
}

/* Each feature is written as an example, and joined they make one. So the time is linear in their
 * number, which it is not for one large set of tensors. */
static bool write_features(FILE *to, request *r, json_object *features, const char *where) {
    json_object_iter member;
    json_object_object_foreachC(features, member) {
        if (!write_feature(to, r,
                           &(tensor_source){member.key, .value = member.val, .where = where}))
            return false;
    }
    return true;
}

typedef struct {
    char *data;
    size_t size;
} byte_string;

/* Gives `start` and then the features, which may be NULL. Free `out->data` whatever the outcome. */
static bool serialize(byte_string *out, request *r, byte_string start, json_object *features,
                      const char *where) {
    FILE *to = open_memstream(&out->data, &out->size);
    if (!to)
        return reply_out_of_memory(r);
    fwrite(start.data, 1, start.size, to);
    bool done = !features || write_features(to, r, features, where);
    bool whole = !ferror(to);
    whole &= fclose(to) == 0;
    return done && (whole ? request_reserve(r, out->size) : reply_out_of_memory(r));
}

static bool store_example(thaw_tensor *strings, size_t index, request *r, byte_string context,
                          json_object *features) {
    char where[48];
    snprintf(where, sizeof where, "example %zu: ", index);
    byte_string example = {0};
    bool done = serialize(&example, r, context, features, where);
    if (done && thaw_tensor_set_string(strings, index, example.data, example.size, NULL) != THAW_OK)
        done = reply_out_of_memory(r);
    free(example.data);
    return done;
}

bool examples_serialize(thaw_tensors *set, const char *name, request *r, const example_list *list) {
    thaw_tensor *strings;
    int64_t length = (int64_t)list->count;
    if (thaw_tensor_create(&strings, THAW_STRING, &length, 1, NULL) != THAW_OK ||
        thaw_tensors_add(set, name, strings, NULL) != THAW_OK)
        return reply_out_of_memory(r);
    byte_string context = {0};
    bool done = serialize(&context, r, (byte_string){""}, list->context, "the context: ");
    for (size_t i = 0; done && i < list->count; i++)
        done = store_example(strings, i, r, context, json_object_array_get_idx(list->items, i));
    free(context.data);
    return done;
}

/* A feature's value. A list of one is the same feature as its item. */
static json_object *find_single(const example_list *list, size_t index, const char *name) {
    json_object *value =
        json_object_object_get(json_object_array_get_idx(list->items, index), name);
    value = value ? value : json_object_object_get(list->context, name);
    return json_object_is_type(value, json_type_array) && json_object_array_length(value) == 1
               ? json_object_array_get_idx(value, 0)
               : value;
}

const thaw_text *examples_texts(request *r, const example_list *list) {
    thaw_text *texts = request_alloc(r, list->count, sizeof *texts);
    for (size_t i = 0; texts && i < list->count; i++) {
        json_object *text = find_single(list, i, "text"), *pair = find_single(list, i, "text_pair");
        if (!json_object_is_type(text, json_type_string) ||
            (pair && !json_object_is_type(pair, json_type_string))) {
            reply_error(r, HTTP_BAD_REQUEST,
                        "example %zu: this model takes the feature \"text\", and for a pair also "
                        "\"text_pair\", each one string",
                        i);
            return NULL;
        }
        texts[i] =
            (thaw_text){json_object_get_string(text), (size_t)json_object_get_string_len(text),
                        json_object_get_string(pair), (size_t)json_object_get_string_len(pair)};
    }
    return texts;
}
