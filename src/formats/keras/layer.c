/* From a config to a tree of layers. json-c limits how deep a config nests, and so the recursion.
 */
#include "formats/keras/layer.h"

#include <string.h>

enum { MAX_NAME_SIZE = 1024 };

static bool has_prefix(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const char *without_prefix(const char *text, const char *prefix) {
    return has_prefix(text, prefix) ? text + strlen(prefix) : text;
}

static const keras_kind *find_in(const keras_kind *table, const char *name) {
    for (const keras_kind *row = table; row->names; row++)
        if (keras_word_index(row->names, name) >= 0)
            return row;
    return NULL;
}

const keras_family keras_families[] = {
    {"activation", keras_activation_layers},
    {"attention", keras_attention_layers},
    {"core", keras_core_layers},
    {"image", keras_image_layers},
    {"merge", keras_merge_layers},
    {"network", keras_network_layers},
    {"norm", keras_norm_layers},
    {"recurrent", keras_recurrent_layers},
    {"window", keras_window_layers},
    {0},
};

static const keras_kind *find_layer_kind(const char *name) {
    const keras_kind *kind = NULL;
    for (const keras_family *family = keras_families; !kind && family->name; family++)
        kind = find_in(family->kinds, name);
    return kind;
}

static const keras_kind *find_tensorflow_function(const char *name) {
    static const char *const modules[] = {"compat.v1.", "math.", "nn.", "linalg.",
                                          "__operators__."};
    for (size_t i = 0; i < COUNT_OF(modules); i++)
        name = without_prefix(name, modules[i]);
    return find_in(keras_functions, name);
}

/* Keras 3 has ops and layers of the same name, such as Add. Its .h5 files name no modules. */
static bool is_keras_op(const keras_importer *im, const keras_layer *layer, const char *module) {
    if (module)
        return strstr(module, ".ops") || strstr(module, ".activations.activations");
    bool is_like_layer =
        json_object_object_get_ex(layer->config, "trainable", NULL) ||
        (json_text(layer->config, "dtype") && !find_in(keras_functions, layer->class_name));
    return im->source->version >= 3 && !is_like_layer;
}

/* A user's class may have the name of one of Keras's. Only `.keras` files tell them apart. */
static bool is_custom(const keras_importer *im, const keras_layer *layer, const char *module) {
    if (!module)
        return im->source->is_archive && json_text(layer->record, "registered_name");
    return !has_prefix(module, "keras.") && !has_prefix(module, "tf_keras.") &&
           keras_word_index("keras tf_keras", module) < 0;
}

static void choose_kind(keras_importer *im, keras_layer *layer) {
    const char *module = json_text(layer->record, "module");
    const char *function = json_text(layer->config, "function");
    layer->type = layer->class_name;
    if (function && keras_word_index("TFOpLambda SlicingOpLambda", layer->class_name) >= 0) {
        layer->kind = find_tensorflow_function(function);
        layer->type = arena_printf(&im->memory, "tf.%.200s", function);

    } else if (!is_custom(im, layer, module)) {
        layer->kind = is_keras_op(im, layer, module) ? find_in(keras_functions, layer->class_name)
                                                     : find_layer_kind(layer->class_name);
    }
}

/* The name of its dtype policy, such as "mixed_float16". */
static const char *policy_of(const keras_layer *layer) {
    json_object *policy = json_member(layer->config, "dtype", json_type_object);
    if (!policy)
        return json_text(layer->config, "dtype");
    const char *name = json_text(json_member(policy, "config", json_type_object), "name");
    return name ? name : "quantized";
}

static void check_config(keras_importer *im, keras_layer *layer) {
    const char *policy = policy_of(layer);
    const char *option =
        layer->kind->traits & ANY_OPTIONS ? NULL : keras_unknown_option(layer->config, layer->kind);
    if (option) {
        const char *problem =
            arena_printf(&im->memory, "thaw does not follow its option %.100s", option);
        layer->problem = problem ? problem : "thaw does not follow one of its options";
    }
    if (!policy || layer->slot_count == 0 || strcmp(policy, "float32") == 0)
        return;
    if (strcmp(policy, "quantized") == 0 || strstr(policy, "_from_")) {
        layer->problem = "it is quantized";
    } else if (strstr(policy, "float") && !im->said_precision) {
        report_notice(im->reporter, "layer \"%s\" computes in %s in Keras, and in float32 here",
                      layer->path, policy);
        im->said_precision = true;
    }
}

static thaw_status read_layer(keras_layer *layer, keras_importer *im, json_object *record,
                              const keras_layer *parent, thaw_error *err);

static thaw_status read_network(keras_layer *layer, keras_importer *im, thaw_error *err) {
    json_object *records =
        json_member(layer->record, "config", json_type_array); /* Before 2.2.3. */
    if (!records)
        records = json_member(layer->config, "layers", json_type_array);
    size_t count = json_length(records);
    if (count == 0)
        return FAIL(err, THAW_ERROR_MODEL, "the model \"%s\" has no layers", layer->name);
    layer->parts = arena_alloc(&im->memory, count, sizeof *layer->parts);
    if (!layer->parts)
        return arena_fail(&im->memory, err);
    layer->part_count = count;
    for (size_t i = 0; i < count; i++)
        TRY(read_layer(&layer->parts[i], im, json_object_array_get_idx(records, i), layer, err));
    return THAW_OK;
}

/* Adds the layer that `key` of the config describes, if it does. */
static thaw_status read_part(keras_layer *layer, keras_importer *im, const char *key,
                             const char *group, thaw_error *err) {
    enum { MAX_PARTS = 4 };
    json_object *record = json_member(layer->config, key, json_type_object);
    if (!json_member(record, "config", json_type_object))
        return THAW_OK;
    if (!layer->parts)
        layer->parts = arena_alloc(&im->memory, MAX_PARTS, sizeof *layer->parts);
    if (!layer->parts)
        return arena_fail(&im->memory, err);
    keras_layer *part = &layer->parts[layer->part_count++];
    part->group = group;
    return read_layer(part, im, record, layer, err);
}

static thaw_status read_parts(keras_layer *layer, keras_importer *im, thaw_error *err) {
    if (layer->kind->traits & IS_NETWORK)
        return read_network(layer, im, err);
    if (keras_is_a(layer, "Bidirectional")) {
        bool has_own = json_member(layer->config, "backward_layer", json_type_object);
        TRY(read_part(layer, im, "layer", "forward_layer", err));
        return read_part(layer, im, has_own ? "backward_layer" : "layer", "backward_layer", err);
    }
    TRY(read_part(layer, im, "layer", "layer", err));
    TRY(read_part(layer, im, "cell", "cell", err));
    return read_part(layer, im, "activation", "activation", err);
}

static thaw_status name_layer(keras_layer *layer, keras_importer *im, const keras_layer *parent,
                              thaw_error *err) {
    arena *lasting = &im->model->memory;
    layer->name = json_text(layer->record, "name");
    if (!layer->name)
        layer->name = json_text(layer->config, "name");
    if (!layer->name)
        layer->name = layer->class_name;
    layer->path = !parent ? ""
                          : arena_printf(lasting, "%s%s%s", parent->path, *parent->path ? "/" : "",
                                         layer->group ? layer->group : layer->name);
    if (!layer->path)
        return arena_fail(lasting, err);
    if (strlen(layer->path) > MAX_NAME_SIZE || strlen(layer->class_name) > MAX_NAME_SIZE)
        return FAIL(err, THAW_ERROR_UNSUPPORTED, "a layer's name is longer than %d bytes",
                    MAX_NAME_SIZE);
    return THAW_OK;
}

static thaw_status read_layer(keras_layer *layer, keras_importer *im, json_object *record,
                              const keras_layer *parent, thaw_error *err) {
    if (im->budget == 0) /* A Bidirectional reads one record twice, and they can nest. */
        return FAIL(err, THAW_ERROR_MODEL, "its config has too many layers");
    im->budget -= size_min(im->budget, LAYER_COST);
    layer->record = record;
    layer->config = json_member(record, "config", json_type_object);
    layer->is_frozen =
        (parent && parent->is_frozen) || !json_flag(layer->config, "trainable", true);
    layer->class_name = json_text(record, "class_name");
    if (!layer->class_name)
        return FAIL(err, THAW_ERROR_MODEL, "a layer in its config has no class_name");
    TRY(name_layer(layer, im, parent, err));
    choose_kind(im, layer);
    if (!layer->type)
        return arena_fail(&im->memory, err);
    if (!layer->kind)
        return THAW_OK;
    if (layer->kind->declare)
        layer->kind->declare(layer);
    check_config(im, layer);
    return read_parts(layer, im, err);
}

thaw_status keras_read_layers(keras_layer *root, keras_importer *im, thaw_error *err) {
    *root = (keras_layer){0};
    TRY(read_layer(root, im, im->source->config, NULL, err));
    if (root->kind && (root->kind->traits & IS_NETWORK))
        return THAW_OK;
    return FAIL(err, THAW_ERROR_UNSUPPORTED,
                "the model is of the class %s, whose Python code the file does not hold; export it "
                "as a SavedModel",
                root->class_name);
}

keras_layer *keras_part(const keras_layer *layer, const char *group) {
    for (size_t i = 0; i < layer->part_count; i++)
        if (layer->parts[i].group && strcmp(layer->parts[i].group, group) == 0)
            return &layer->parts[i];
    return NULL;
}

bool keras_is_a(const keras_layer *layer, const char *class_name) {
    return strcmp(layer->class_name, class_name) == 0;
}
