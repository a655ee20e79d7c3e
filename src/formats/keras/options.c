/* Finding options in a layer's config, in whichever way a version of Keras spells them. */
#include <string.h>

#include "formats/keras/layer.h"

/* The word that has `name` as a spelling, and its position; NULL if there is none. */
static const char *find_word(int *index, const char *words, const char *name) {
    size_t size = strlen(name);
    const char *word = words;
    *index = 0;
    for (const char *at = words; at && *at;) {
        size_t length = strcspn(at, " |");
        if (length == size && memcmp(at, name, size) == 0)
            return word;
        at += length;
        if (*at == ' ') {
            word = at + 1;
            ++*index;
        }
        at += *at != '\0';
    }
    return NULL;
}

int keras_word_index(const char *words, const char *name) {
    int index;
    return find_word(&index, words, name) ? index : -1;
}

const char *keras_arguments(const keras_kind *kind) {
    return kind->arguments ? kind->arguments : "inputs|x";
}

json_object *keras_plain(json_object *json) {
    const char *class_name = json_text(json, "class_name");
    if (json_length(json) >= 3) { /* Keras 2's ["_CONSTANT_VALUE", -1, value]. */
        json_object *mark = json_object_array_get_idx(json, 0);
        if (json_object_is_type(mark, json_type_string) &&
            strcmp(json_object_get_string(mark), "_CONSTANT_VALUE") == 0)
            return keras_plain(json_object_array_get_idx(json, 2));
    }
    if (!class_name ||
        keras_word_index("__tuple__ __numpy__ __tensor__ TensorShape", class_name) < 0)
        return json;
    json_object *inner = json_member(json, "items", json_type_array);
    if (!inner && json_object_object_get_ex(json, "config", &inner) &&
        json_object_is_type(inner, json_type_object))
        json_object_object_get_ex(inner, "value", &inner);
    return inner;
}

json_object *keras_member(const json_object *object, const keras_kind *kind, const char *name) {
    int index;
    const char *at = find_word(&index, keras_arguments(kind), name);
    if (!at)
        at = find_word(&index, kind->options, name);
    for (at = at ? at : name;; at++) {
        char spelling[64] = "";
        size_t length = strcspn(at, " |");
        json_object *member = NULL;
        memcpy(spelling, at, size_min(length, sizeof spelling - 1));
        json_object_object_get_ex(object, spelling, &member);
        at += length;
        if (member || *at != '|')
            return keras_plain(member);
    }
}

bool keras_setting(const keras_layer *layer, const char *name, bool fallback) {
    json_object *setting = keras_member(layer->config, layer->kind, name);
    return setting ? json_object_get_boolean(setting) : fallback;
}

static bool is_off(const json_object *option) {
    return !option ||
           (json_object_is_type(option, json_type_boolean) && !json_object_get_boolean(option));
}

/* Options of every layer, and those that say how to start and train weights. */
static bool is_general(const char *name) {
    const char *ending = strrchr(name, '_');
    return keras_word_index(
               "name trainable dtype autocast dynamic seed mask function batch_input_shape "
               "batch_shape input_shape input_dim input_length input_dtype init",
               name) >= 0 ||
           (ending && keras_word_index("initializer regularizer constraint init", ending + 1) >= 0);
}

const char *keras_unknown_option(json_object *object, const keras_kind *kind) {
    if (!json_object_is_type(object, json_type_object))
        return NULL;
    json_object_iter member;
    json_object_object_foreachC(object, member) {
        if (!is_off(member.val) && !is_general(member.key) &&
            keras_word_index(kind->options, member.key) < 0 &&
            keras_word_index(keras_arguments(kind), member.key) < 0)
            return member.key;
    }
    return NULL;
}
