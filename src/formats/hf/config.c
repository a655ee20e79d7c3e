#include "formats/hf/config.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

const hf_family hf_families[HF_FAMILIES] = {
    {.model_type = "bert",
     .class_prefix = "Bert",
     .names = &names_of_bert,
     .sizes = {[BERT_WORDS] = {"vocab_size", 30522},
               [BERT_POSITIONS] = {"max_position_embeddings", 512},
               [BERT_SEGMENTS] = {"type_vocab_size", 2},
               [BERT_WIDTH] = {"hidden_size", 768},
               [BERT_INNER_WIDTH] = {"intermediate_size", 3072},
               [BERT_LAYERS] = {"num_hidden_layers", 12},
               [BERT_HEADS] = {"num_attention_heads", 12}},
     .activation_key = "hidden_act",
     .epsilon_key = "layer_norm_eps",
     .hidden_dropout_key = "hidden_dropout_prob",
     .attention_dropout_key = "attention_probs_dropout_prob",
     .classifier_dropout_key = "classifier_dropout",
     .tagger_dropout_key = "classifier_dropout"},
    {.model_type = "distilbert",
     .class_prefix = "DistilBert",
     .names = &names_of_distilbert,
     .sizes = {[BERT_WORDS] = {"vocab_size", 30522},
               [BERT_POSITIONS] = {"max_position_embeddings", 512},
               [BERT_WIDTH] = {"dim", 768},
               [BERT_INNER_WIDTH] = {"hidden_dim", 3072},
               [BERT_LAYERS] = {"n_layers", 6},
               [BERT_HEADS] = {"n_heads", 12}},
     .activation_key = "activation",
     .hidden_dropout_key = "dropout",
     .attention_dropout_key = "attention_dropout",
     .classifier_dropout_key = "seq_classif_dropout",
     .usual_classifier_dropout = 0.2},
};

const hf_family *hf_family_of(const anatomy_encoder *e, bool has_pooler) {
    bool distilled = !e->segments.weight && !has_pooler && (float)e->epsilon == (float)BERT_EPSILON;
    return &hf_families[distilled ? HF_DISTILBERT : HF_BERT];
}

static const hf_limit config_limits[] = {
    {"position_embedding_type", "absolute"},
    {"is_decoder"},
    {"add_cross_attention"},
    {"pruned_heads"},
    {"quantization_config"},
    {"auto_map"}, /* The model has code of its own. */
};

thaw_status hf_settings_read(hf_settings *out, const char *folder, const char *name, bool required,
                             thaw_error *err) {
    out->root = NULL;
    TRY(path_inside(out->path, folder, name, err));
    if (!path_is_file(out->path))
        return required ? FAIL(err, THAW_ERROR_MODEL, "%s: the folder lacks its %s", folder, name)
                        : THAW_OK;
    TRY(json_read_file(&out->root, out->path, THAW_ERROR_MODEL, err));
    if (!json_object_is_type(out->root, json_type_object))
        return FAIL(err, THAW_ERROR_MODEL, "%s: not a JSON object", out->path);
    return THAW_OK;
}

static const char *shown(json_object *setting) {
    const char *text = json_object_to_json_string_ext(setting, JSON_C_TO_STRING_NOSLASHESCAPE);
    return text ? text : "";
}

thaw_status hf_settings_size(int64_t *out, const hf_settings *s, const char *key, thaw_error *err) {
    json_object *setting = json_object_object_get(s->root, key);
    if (!setting)
        return THAW_OK;
    int64_t size = json_object_is_type(setting, json_type_int) ? json_object_get_int64(setting) : 0;
    if (size < 1 || size > INT32_MAX)
        return FAIL(err, THAW_ERROR_MODEL, "%s: %s is %.80s, not a whole number from 1 to %d",
                    s->path, key, shown(setting), INT32_MAX);
    *out = size;
    return THAW_OK;
}

thaw_status hf_settings_flag(bool *out, const hf_settings *s, const char *key, thaw_error *err) {
    json_object *setting = json_object_object_get(s->root, key);
    if (setting && !json_object_is_type(setting, json_type_boolean))
        return FAIL(err, THAW_ERROR_MODEL, "%s: %s is %.80s, not true or false", s->path, key,
                    shown(setting));
    *out = json_flag(s->root, key, *out);
    return THAW_OK;
}

static bool is_followed(json_object *setting, const char *followed) {
    switch (json_object_get_type(setting)) {
    case json_type_string:
        return strcmp(json_object_get_string(setting), followed ? followed : "") == 0;
    case json_type_object:
        return json_object_object_length(setting) == 0;
    case json_type_array:
        return json_length(setting) == 0;
    default:
        return !json_object_get_boolean(setting);
    }
}

static thaw_status refuse_setting(const hf_settings *s, const char *key, thaw_error *err) {
    return FAIL(err, THAW_ERROR_UNSUPPORTED, "%s: %s is %.200s, which thaw does not support",
                s->path, key, shown(json_object_object_get(s->root, key)));
}

thaw_status hf_settings_check(const hf_settings *s, const hf_limit *limits, size_t count,
                              thaw_error *err) {
    for (size_t i = 0; i < count; i++)
        if (!is_followed(json_object_object_get(s->root, limits[i].key), limits[i].followed))
            return refuse_setting(s, limits[i].key, err);
    return THAW_OK;
}

/* Configs from before 2020 have no model_type, but each family has its own key for the width. */
static thaw_status find_family(hf_config *c, const reporter *to, thaw_error *err) {
    const char *type = json_text(c->file.root, "model_type");
    for (size_t i = 0; i < HF_FAMILIES; i++) {
        const hf_family *f = &hf_families[i];
        if (type ? strcmp(type, f->model_type) != 0
                 : !json_object_object_get(c->file.root, f->sizes[BERT_WIDTH].key))
            continue;
        if (!type)
            report_notice(to, "%s has no model_type; it is read as %s", c->file.path,
                          f->model_type);
        c->family = f;
        return THAW_OK;
    }
    if (!type)
        return FAIL(err, THAW_ERROR_MODEL,
                    "%s: there is no model_type, so this is not the config of a transformers model",
                    c->file.path);
    return FAIL(err, THAW_ERROR_UNSUPPORTED,
                "%s: model_type is \"%s\", and thaw supports only bert and distilbert",
                c->file.path, type);
}

static thaw_status read_sizes(hf_config *c, bool has_defaults, thaw_error *err) {
    const hf_family *f = c->family;
    for (size_t i = 0; i < BERT_SIZES; i++) {
        c->bert.sizes[i] = has_defaults ? f->sizes[i].usual : 0;
        if (f->sizes[i].key)
            TRY(hf_settings_size(&c->bert.sizes[i], &c->file, f->sizes[i].key, err));
    }
    if (c->bert.sizes[BERT_LAYERS] > BERT_MAX_LAYERS)
        return FAIL(err, THAW_ERROR_UNSUPPORTED, "%s: %s is more than the limit of %d",
                    c->file.path, f->sizes[BERT_LAYERS].key, BERT_MAX_LAYERS);
    if (c->bert.sizes[BERT_HEADS] && c->bert.sizes[BERT_WIDTH] % c->bert.sizes[BERT_HEADS] != 0)
        return FAIL(err, THAW_ERROR_MODEL, "%s: %s, %" PRId64 ", is not a multiple of %s, %" PRId64,
                    c->file.path, f->sizes[BERT_WIDTH].key, c->bert.sizes[BERT_WIDTH],
                    f->sizes[BERT_HEADS].key, c->bert.sizes[BERT_HEADS]);
    return THAW_OK;
}

static thaw_status read_activation(hf_config *c, thaw_error *err) {
    json_object *setting = json_object_object_get(c->file.root, c->family->activation_key);
    const char *name = setting ? json_text(c->file.root, c->family->activation_key) : "gelu";
    c->bert.activation = name ? bert_find_activation(name) : NULL;
    return c->bert.activation ? THAW_OK : refuse_setting(&c->file, c->family->activation_key, err);
}

static thaw_status read_epsilon(hf_config *c, thaw_error *err) {
    const char *key = c->family->epsilon_key;
    json_object *setting = key ? json_object_object_get(c->file.root, key) : NULL;
    c->bert.epsilon = setting ? json_object_get_double(setting) : BERT_EPSILON;
    bool numeric = json_object_is_type(setting, json_type_double) ||
                   json_object_is_type(setting, json_type_int);
    if (setting && !(numeric && isfinite(c->bert.epsilon) && c->bert.epsilon >= 0))
        return FAIL(err, THAW_ERROR_MODEL, "%s: %s is %.80s, not a number from 0 up", c->file.path,
                    key, shown(setting));
    return THAW_OK;
}

/* A setting for training that makes no sense must not keep a model from running. */
static float read_fraction(const hf_settings *s, const char *key, double usual) {
    json_object *setting = key ? json_object_object_get(s->root, key) : NULL;
    bool numeric = json_object_is_type(setting, json_type_double) ||
                   json_object_is_type(setting, json_type_int);
    double number = numeric ? json_object_get_double(setting) : usual;
    return (float)(number >= 0 && number < 1 ? number : usual);
}

static void read_recipe(hf_config *c) {
    const hf_family *f = c->family;
    bert_recipe *r = &c->bert.recipe;
    r->is_stated = true;
    r->hidden_dropout = read_fraction(&c->file, f->hidden_dropout_key, BERT_DROPOUT);
    r->attention_dropout = read_fraction(&c->file, f->attention_dropout_key, BERT_DROPOUT);
    double usual =
        f->usual_classifier_dropout > 0 ? f->usual_classifier_dropout : r->hidden_dropout;
    r->classifier_dropout = read_fraction(&c->file, f->classifier_dropout_key, usual);
    r->tagger_dropout = read_fraction(&c->file, f->tagger_dropout_key, r->hidden_dropout);
    r->initial_deviation = read_fraction(&c->file, BERT_DEVIATION_KEY, BERT_DEVIATION);
}

static thaw_status read_architecture(hf_config *c, thaw_error *err) {
    json_object *listed = json_object_object_get(c->file.root, "architectures");
    if (is_followed(listed, NULL))
        return THAW_OK;
    json_object *first = json_length(listed) > 0 ? json_object_array_get_idx(listed, 0) : NULL;
    if (!json_object_is_type(first, json_type_string))
        return FAIL(err, THAW_ERROR_MODEL, "%s: architectures is %.80s, not a list of class names",
                    c->file.path, shown(listed));
    c->architecture = json_object_get_string(first);
    return THAW_OK;
}

/* As the text-classification pipeline chooses. */
static score_kind kind_of_scores(const char *problem) {
    if (problem && strcmp(problem, "regression") == 0)
        return SCORES_FINAL;
    if (problem && strcmp(problem, "multi_label_classification") == 0)
        return SCORES_BINARY_LOGITS;
    return SCORES_LOGITS;
}

static thaw_status read_settings(hf_config *c, bool has_defaults, thaw_error *err) {
    TRY(hf_settings_check(&c->file, config_limits, COUNT_OF(config_limits), err));
    TRY(read_sizes(c, has_defaults, err));
    TRY(read_activation(c, err));
    TRY(read_epsilon(c, err));
    read_recipe(c);
    c->bert.mask_value = -FLT_MAX;
    c->bert.scores = kind_of_scores(json_text(c->file.root, "problem_type"));
    bool tied = true;
    TRY(hf_settings_flag(&tied, &c->file, "tie_word_embeddings", err));
    c->bert.untied = !tied;
    return read_architecture(c, err);
}

bool hf_has_config(const char *folder) {
    hf_settings s;
    bool is_read = hf_settings_read(&s, folder, "config.json", true, NULL) == THAW_OK;
    bool found = is_read && json_text(s.root, "transformers_version");
    for (size_t i = 0; is_read && i < HF_FAMILIES; i++)
        found |= json_object_object_get(s.root, hf_families[i].sizes[BERT_HEADS].key) != NULL;
    json_object_put(s.root);
    return found;
}

thaw_status hf_config_read(hf_config *out, const char *folder, const reporter *to,
                           thaw_error *err) {
    TRY(hf_settings_read(&out->file, folder, "config.json", true, err));
    TRY(find_family(out, to, err));
    return read_settings(out, true, err);
}

thaw_status hf_config_read_google(hf_config *out, const char *folder, thaw_error *err) {
    TRY(hf_settings_read(&out->file, folder, GOOGLE_CONFIG, true, err));
    out->family = &hf_families[HF_BERT];
    TRY(read_settings(out, false, err));
    bool is_tanh_form = false;
    TRY(hf_settings_flag(&is_tanh_form, &out->file, GOOGLE_TANH_GELU, err));
    if (is_tanh_form)
        out->bert.activation = bert_find_activation("gelu_new");
    return THAW_OK;
}
