/* What a model says about its training: which weights stay, and what it was compiled with. A
 * setting that thaw does not have is left unsaid, since it cannot keep the model from running. */
#include <math.h>
#include <string.h>

#include "formats/keras/layer.h"

static thaw_status list_frozen(thaw_model *m, const keras_layer *layer, thaw_error *err) {
    for (const keras_slot *slot = layer->slots; slot < layer->slots + layer->slot_count; slot++) {
        bool changes = slot->is_learnt ? !layer->is_frozen : layer->tracks_statistics;
        if (slot->weight && !changes && !VEC_PUSH(&m->training.frozen, slot->weight->name))
            return FAIL_MEMORY(err);
    }
    for (size_t i = 0; i < layer->part_count; i++)
        TRY(list_frozen(m, &layer->parts[i], err));
    return THAW_OK;
}

static json_object *any_member(const json_object *object, const char *key) {
    json_object *member = NULL;
    json_object_object_get_ex(object, key, &member);
    return member;
}

/* A loss or an optimizer is a name, a function or an object of a class, such as "Custom>Adam". */
static const char *name_of(json_object *json) {
    if (json_object_is_type(json, json_type_string))
        return json_object_get_string(json);
    const char *function = json_text(json, "config"), *class_name = json_text(json, "class_name");
    if (function || !class_name)
        return function ? function : "";
    const char *package_end = strrchr(class_name, '>');
    return package_end ? package_end + 1 : class_name;
}

/* A model of one output may still have a list of losses, or a dictionary. */
static json_object *only_loss(json_object *json) {
    json = keras_plain(json);
    if (json_length(json) == 1)
        return json_object_array_get_idx(json, 0);
    if (!json_object_is_type(json, json_type_object) || json_object_object_length(json) != 1)
        return json;
    struct json_object_iterator first = json_object_iter_begin(json);
    return json_object_iter_peek_value(&first);
}

/* The words are in the order of thaw_loss and of thaw_optimizer, after their AUTO. */
static const char losses[] =
    "sparse_categorical_crossentropy|SparseCategoricalCrossentropy "
    "categorical_crossentropy|CategoricalCrossentropy "
    "binary_crossentropy|BinaryCrossentropy|bce|BCE "
    "mean_squared_error|MeanSquaredError|mse|MSE mean_absolute_error|MeanAbsoluteError|mae|MAE";
static const char optimizers[] = "SGD|sgd Adam|adam AdamW|adamw";

static double learning_rate_of(const json_object *optimizer) {
    json_object *config = json_member(optimizer, "config", json_type_object);
    json_object *rate = json_member(config, "learning_rate", json_type_double);
    double number =
        json_object_get_double(rate ? rate : json_member(config, "lr", json_type_double));
    return isfinite(number) && number > 0 ? number : 0;
}

static void read_compilation(training_hints *hints, const json_object *compiled) {
    json_object *optimizer = any_member(compiled, "optimizer_config");
    optimizer = optimizer ? optimizer : any_member(compiled, "optimizer");
    const char *loss = name_of(only_loss(any_member(compiled, "loss")));
    hints->loss = (thaw_loss)(keras_word_index(losses, loss) + 1);
    hints->optimizer = (thaw_optimizer)(keras_word_index(optimizers, name_of(optimizer)) + 1);
    if (hints->optimizer != THAW_OPTIMIZER_AUTO) /* A rate suits only its own optimizer. */
        hints->learning_rate = learning_rate_of(optimizer);
}

thaw_status keras_read_training(keras_importer *im, const keras_layer *root, thaw_error *err) {
    const keras_source *source = im->source;
    im->model->training.states_dropout = true;
    read_compilation(&im->model->training, source->is_archive
                                               ? any_member(source->config, "compile_config")
                                               : source->training_config);
    return list_frozen(im->model, root, err);
}
