#include "formats/keras/references.h"

#include <stdlib.h>
#include <string.h>

static bool is_item(json_object *list, size_t index, json_type type) {
    return json_object_is_type(json_object_array_get_idx(list, index), type);
}

static json_object *triple_of(json_object *json) {
    json_object *history = NULL;
    json_object_object_get_ex(json_member(json, "config", json_type_object), "keras_history",
                              &history);
    json = history ? keras_plain(history) : json;
    bool is_triple = json_length(json) >= 3 && is_item(json, 0, json_type_string) &&
                     is_item(json, 1, json_type_int) && is_item(json, 2, json_type_int) &&
                     json_object_get_int(json_object_array_get_idx(json, 1)) >= 0;
    return is_triple ? json : NULL;
}

bool keras_is_reference(json_object *json) {
    return triple_of(json) != NULL;
}

const char *reference_layer(json_object *json) {
    return json_object_get_string(json_object_array_get_idx(triple_of(json), 0));
}

size_t reference_number(json_object *json, size_t index) {
    return (size_t)json_object_get_int64(json_object_array_get_idx(triple_of(json), index));
}

static int compare_keys(const void *a, const void *b) {
    return strcmp(((const reference *)a)->key, ((const reference *)b)->key);
}

static void find_references(keras_importer *im, reference_list *into, reference in);

static void find_in_dictionary(keras_importer *im, reference_list *into, json_object *dictionary) {
    reference_list members = {0};
    json_object_iter member;
    json_object_object_foreachC(dictionary, member) {
        if (!VEC_PUSH(&members, (reference){member.val, member.key}))
            builder_fail_memory(&im->b);
    }
    if (members.count > 1)
        qsort(members.items, members.count, sizeof *members.items, compare_keys);
    for (size_t i = 0; i < members.count; i++)
        find_references(im, into, members.items[i]);
    free(members.items);
}

static void find_references(keras_importer *im, reference_list *into, reference in) {
    in.json = keras_plain(in.json);
    if (!keras_spend(im, 1))
        return;
    if (keras_is_reference(in.json)) {
        if (!VEC_PUSH(into, in))
            builder_fail_memory(&im->b);
    } else if (json_object_is_type(in.json, json_type_object)) {
        find_in_dictionary(im, into, in.json);
    } else {
        for (size_t i = 0; i < json_length(in.json); i++)
            find_references(im, into, (reference){json_object_array_get_idx(in.json, i)});
    }
}

reference_list references_in(keras_importer *im, json_object *json) {
    reference_list found = {0};
    find_references(im, &found, (reference){json});
    return found;
}
