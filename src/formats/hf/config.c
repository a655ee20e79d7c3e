#include "formats/hf/config.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MAX_LAYERS = 4096 };

static const hf_family families[] = {
    {.model_type = "bert",
     .class_prefix = "Bert",
     .weight_prefix = "bert.",
     .sizes = {[HF_WORDS] = {"vocab_size", 30522},
               [HF_POSITIONS] = {"max_position_embeddings", 512},
               [HF_SEGMENTS] = {"type_vocab_size", 2},
               [HF_WIDTH] = {"hidden_size", 768},
               [HF_INNER_WIDTH] = {"intermediate_size", 3072},
               [HF_LAYERS] = {"num_hidden_layers", 12},
               [HF_HEADS] = {"num_attention_heads", 12}},
     .activation_key = "hidden_act",
     .epsilon_key = "layer_norm_eps",
     .segments = "embeddings.token_type_embeddings",
     .pooler = "pooler.dense",
     .layers = "encoder.layer",
     .query = "attention.self.query",
     .key = "attention.self.key",
     .value = "attention.self.value",
     .attention_out = "attention.output.dense",
     .attention_norm = "attention.output.LayerNorm",
     .expand = "intermediate.dense",
     .contract = "output.dense",
     .out_norm = "output.LayerNorm",
     .next_sentence = "cls.seq_relationship",
     .fill_transform = "cls.predictions.transform.dense",
     .fill_norm = "cls.predictions.transform.LayerNorm",
     .fill_decoder = "cls.predictions.decoder",
     .fill_bias = "cls.predictions"},
    {.model_type = "distilbert",
     .class_prefix = "DistilBert",
     .weight_prefix = "distilbert.",
     .sizes = {[HF_WORDS] = {"vocab_size", 30522},
               [HF_POSITIONS] = {"max_position_embeddings", 512},
               [HF_WIDTH] = {"dim", 768},
               [HF_INNER_WIDTH] = {"hidden_dim", 3072},
               [HF_LAYERS] = {"n_layers", 6},
               [HF_HEADS] = {"n_heads", 12}},
     .activation_key = "activation",
     .mask_is_boolean = true,
     .layers = "transformer.layer",
     .query = "attention.q_lin",
     .key = "attention.k_lin",
     .value = "attention.v_lin",
     .attention_out = "attention.out_lin",
     .attention_norm = "sa_layer_norm",
     .expand = "ffn.lin1",
     .contract = "ffn.lin2",
     .out_norm = "output_layer_norm",
     .pre_classifier = "pre_classifier",
     .fill_transform = "vocab_transform",
     .fill_norm = "vocab_layer_norm",
     .fill_decoder = "vocab_projector",
     .fill_bias = "vocab_projector"},
};

static const hf_activation activations[] = {
    {"gelu", &op_gelu},
    {"gelu_python", &op_gelu},
    {"gelu_new", &op_gelu_tanh},
    {"gelu_fast", &op_gelu_tanh},
    {"gelu_accurate", &op_gelu_tanh},
    {"gelu_pytorch_tanh", &op_gelu_tanh},
    {"gelu_python_tanh", &op_gelu_tanh},
    {"relu", &op_relu},
    {"tanh", &op_tanh},
    {"sigmoid", &op_sigmoid},
    {"silu", &op_sigmoid, true},
    {"swish", &op_sigmoid, true},
    {"linear", NULL},
    {"torch.nn.modules.activation.GELU", &op_gelu},
    {"torch.nn.modules.activation.ReLU", &op_relu},
    {"torch.nn.modules.activation.Tanh", &op_tanh},
    {"torch.nn.modules.activation.Sigmoid", &op_sigmoid},
    {"torch.nn.modules.activation.SiLU", &op_sigmoid, true},
    {"torch.nn.modules.linear.Identity", NULL},
};

static const hf_limit config_limits[] = {
    {"position_embedding_type", "absolute"},
    {"is_decoder"},
    {"add_cross_attention"},
    {"pruned_heads"},
    {"quantization_config"},
    {"auto_map"}, /* The model has code of its own. */
};

const hf_activation *hf_find_activation(const char *name) {
    for (size_t i = 0; i < COUNT_OF(activations); i++)
        if (strcmp(activations[i].name, name) == 0)
            return &activations[i];
    return NULL;
}

value *hf_activate(builder *b, const hf_activation *f, value *x) {
    value *y = f->op ? BUILD(b, f->op, x) : x;
    return f->gates ? BUILD(b, &op_mul, x, y) : y;
}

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
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        const hf_family *f = &families[i];
        if (type ? strcmp(type, f->model_type) != 0
                 : !json_object_object_get(c->file.root, f->sizes[HF_WIDTH].key))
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

static thaw_status read_sizes(hf_config *c, thaw_error *err) {
    const hf_family *f = c->family;
    for (size_t i = 0; i < HF_SIZES; i++) {
        c->sizes[i] = f->sizes[i].usual;
        if (f->sizes[i].key)
            TRY(hf_settings_size(&c->sizes[i], &c->file, f->sizes[i].key, err));
    }
    if (c->sizes[HF_LAYERS] > MAX_LAYERS)
        return refuse_setting(&c->file, f->sizes[HF_LAYERS].key, err);
    if (c->sizes[HF_WIDTH] % c->sizes[HF_HEADS] != 0)
        return FAIL(err, THAW_ERROR_MODEL, "%s: %s, %" PRId64 ", is not a multiple of %s, %" PRId64,
                    c->file.path, f->sizes[HF_WIDTH].key, c->sizes[HF_WIDTH],
                    f->sizes[HF_HEADS].key, c->sizes[HF_HEADS]);
    return THAW_OK;
}

static thaw_status read_activation(hf_config *c, thaw_error *err) {
    json_object *setting = json_object_object_get(c->file.root, c->family->activation_key);
    const char *name = setting ? json_text(c->file.root, c->family->activation_key) : "gelu";
    c->activation = name ? hf_find_activation(name) : NULL;
    return c->activation ? THAW_OK : refuse_setting(&c->file, c->family->activation_key, err);
}

static thaw_status read_epsilon(hf_config *c, thaw_error *err) {
    const char *key = c->family->epsilon_key;
    json_object *setting = key ? json_object_object_get(c->file.root, key) : NULL;
    c->epsilon = setting ? json_object_get_double(setting) : 1e-12;
    bool numeric = json_object_is_type(setting, json_type_double) ||
                   json_object_is_type(setting, json_type_int);
    if (setting && !(numeric && isfinite(c->epsilon) && c->epsilon >= 0))
        return FAIL(err, THAW_ERROR_MODEL, "%s: %s is %.80s, not a number from 0 up", c->file.path,
                    key, shown(setting));
    return THAW_OK;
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

thaw_status hf_config_read(hf_config *out, const char *folder, const reporter *to,
                           thaw_error *err) {
    TRY(hf_settings_read(&out->file, folder, "config.json", true, err));
    TRY(find_family(out, to, err));
    TRY(hf_settings_check(&out->file, config_limits, COUNT_OF(config_limits), err));
    TRY(read_sizes(out, err));
    TRY(read_activation(out, err));
    TRY(read_epsilon(out, err));
    return read_architecture(out, err);
}
