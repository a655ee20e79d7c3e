/* What a model says about its training: which weights stay, and what it was compiled with. A
 * setting that thaw does not have is only noted, since it cannot keep the model from running. */
#include <math.h>
#include <stdio.h>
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

/* ---- What training does not follow ---- */

/* Room for all the phrases at once. */
enum { LONGEST_NAME = 60, PHRASE_SIZE = 100, LIST_SIZE = 1200 };

typedef struct {
    char text[LIST_SIZE];
} phrase_list;

static void note(phrase_list *list, const char *phrase) {
    size_t size = strlen(list->text), length = strlen(phrase);
    for (const char *at = list->text; (at = strstr(at, phrase)); at++)
        if ((at == list->text || at[-1] == ' ') && (at[length] == ',' || !at[length]))
            return;
    snprintf(list->text + size, LIST_SIZE - size, "%s%s", size ? ", " : "", phrase);
}

static void note_named(phrase_list *list, const char *what, const char *name) {
    char phrase[PHRASE_SIZE];
    bool shows = *name && strlen(name) <= LONGEST_NAME;
    snprintf(phrase, sizeof phrase, "the %s%s%s", what, shows ? " " : "", shows ? name : "");
    note(list, phrase);
}

/* An option that training follows only at its `usual` value. True is 1, and false 0. */
typedef struct {
    const char *key;
    double usual;
} fixed_option;

static const fixed_option optimizer_options[] = {{"momentum"},
                                                 {"nesterov"},
                                                 {"beta_1", 0.9},
                                                 {"beta_2", 0.999},
                                                 {"epsilon", 1e-7},
                                                 {"amsgrad"},
                                                 {"weight_decay"},
                                                 {"decay"},
                                                 {"clipnorm"},
                                                 {"global_clipnorm"},
                                                 {"clipvalue"},
                                                 {"use_ema"},
                                                 {"gradient_accumulation_steps"},
                                                 {0}};
static const fixed_option loss_options[] = {{"label_smoothing"}, {"axis", -1}, {0}};

/* Keras rounds some of the numbers to float32. */
static void note_options(phrase_list *list, const json_object *config, const fixed_option *o) {
    for (; o->key; o++) {
        json_object *given = any_member(config, o->key);
        if (given && (float)json_object_get_double(given) != (float)o->usual)
            note(list, o->key);
    }
}

static void note_optimizer(phrase_list *list, json_object *optimizer, bool is_known) {
    json_object *config = json_member(optimizer, "config", json_type_object);
    json_object *schedule = json_member(config, "learning_rate", json_type_object);
    if (optimizer && !is_known)
        note_named(list, "optimizer", name_of(optimizer));
    if (schedule)
        note_named(list, "schedule", name_of(schedule));
    note_options(list, config, optimizer_options);
}

static void note_loss(phrase_list *list, json_object *loss, bool is_known) {
    json_object *config = json_member(loss, "config", json_type_object);
    const char *reduction = json_text(config, "reduction");
    if (loss && !is_known)
        note_named(list, "loss", name_of(loss));
    if (reduction && keras_word_index("auto mean sum_over_batch_size", reduction) < 0)
        note_named(list, "reduction", reduction);
    if (any_member(config, "ignore_class"))
        note(list, "ignore_class");
    note_options(list, config, loss_options);
}

static void note_layer_options(phrase_list *list, json_object *config) {
    json_object_iter member;
    json_object_object_foreachC(config, member) {
        const char *ending = member.val ? strrchr(member.key, '_') : NULL;
        if (ending && strcmp(ending, "_regularizer") == 0)
            note(list, "regularizers");
        if (ending && strcmp(ending, "_constraint") == 0)
            note(list, "constraints");
    }
    json_object *recurrent = any_member(config, "recurrent_dropout");
    if (recurrent && (json_object_get_double(recurrent) > 0 ||
                      json_object_get_double(any_member(config, "dropout")) > 0))
        note(list, "dropout in recurrent layers");
}

static void note_layers(phrase_list *list, const keras_layer *layer) {
    if (layer->kind && (layer->kind->traits & IDLE_IN_TRAINING))
        note(list, layer->class_name);
    if (json_object_is_type(layer->config, json_type_object))
        note_layer_options(list, layer->config);
    for (size_t i = 0; i < layer->part_count; i++)
        note_layers(list, &layer->parts[i]);
}

/* ---- The hints ---- */

static void read_compilation(training_hints *hints, phrase_list *unfollowed,
                             const json_object *compiled) {
    json_object *optimizer = any_member(compiled, "optimizer_config");
    optimizer = optimizer ? optimizer : any_member(compiled, "optimizer");
    json_object *loss = only_loss(any_member(compiled, "loss"));
    hints->loss = (thaw_loss)(keras_word_index(losses, name_of(loss)) + 1);
    hints->optimizer = (thaw_optimizer)(keras_word_index(optimizers, name_of(optimizer)) + 1);
    if (hints->optimizer != THAW_OPTIMIZER_AUTO) /* A rate suits only its own optimizer. */
        hints->learning_rate = learning_rate_of(optimizer);
    note_optimizer(unfollowed, optimizer, hints->optimizer != THAW_OPTIMIZER_AUTO);
    note_loss(unfollowed, loss, hints->loss != THAW_LOSS_AUTO);
    if (any_member(compiled, "loss_weights"))
        note(unfollowed, "loss_weights");
}

thaw_status keras_read_training(keras_importer *im, const keras_layer *root, thaw_error *err) {
    const keras_source *source = im->source;
    training_hints *hints = &im->model->training;
    phrase_list unfollowed = {""};
    hints->states_dropout = true;
    read_compilation(hints, &unfollowed,
                     source->is_archive ? any_member(source->config, "compile_config")
                                        : source->training_config);
    note_layers(&unfollowed, root);
    if (*unfollowed.text &&
        !(hints->unfollowed = arena_strdup(&im->model->memory, unfollowed.text)))
        return arena_fail(&im->model->memory, err);
    return list_frozen(im->model, root, err);
}
