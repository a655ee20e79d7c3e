/* sentence-transformers: the chain of modules that modules.json lists. */
#include <string.h>

#include "formats/hf/importer.h"

#define SENTENCE "sentence_embedding"

static const char *module_type(const json_object *module) {
    const char *type = json_text(module, "type");
    return type ? type : "";
}

/* The library's classes have moved between its packages, but kept their names. */
static bool module_is(const json_object *module, const char *class_name) {
    static const char library[] = "sentence_transformers.";
    const char *type = module_type(module);
    return strncmp(type, library, strlen(library)) == 0 &&
           strcmp(strrchr(type, '.') + 1, class_name) == 0;
}

static thaw_status find_module(path_buffer out, const char *folder, const json_object *module,
                               thaw_error *err) {
    const char *path = json_text(module, "path");
    return path && *path ? path_inside(out, folder, path, err)
                         : path_format(out, err, "%s", folder);
}

static thaw_status refuse_module(const hf_layout *layout, size_t index, thaw_error *err) {
    return FAIL(err, THAW_ERROR_UNSUPPORTED,
                "%s/modules.json: module %zu is \"%s\"; thaw supports a Transformer, then Pooling, "
                "then any of Dense and Normalize",
                layout->folder, index,
                module_type(json_object_array_get_idx(layout->modules, index)));
}

/* A cross-encoder is a classifier that lists itself as its one module. */
static bool is_cross_encoder(const hf_layout *layout, const hf_settings *s) {
    const char *task = json_text(s->root, "transformer_task");
    return json_length(layout->modules) == 1 && task &&
           strcmp(task, "sequence-classification") == 0;
}

static thaw_status apply_transformer_settings(hf_layout *layout, const hf_settings *s,
                                              thaw_error *err) {
    static const hf_limit limits[] = {{"transformer_task", "feature-extraction"},
                                      {"module_output_name", "token_embeddings"},
                                      {"config_args"},
                                      {"config_kwargs"},
                                      {"tokenizer_args"},
                                      {"processor_kwargs"},
                                      {"processing_kwargs"}};
    TRY(hf_settings_flag(&layout->lower_case, s, "do_lower_case", err));
    TRY(hf_settings_size(&layout->max_tokens, s, "max_seq_length", err));
    if (!is_cross_encoder(layout, s))
        return hf_settings_check(s, limits, COUNT_OF(limits), err);
    json_object_put(layout->modules);
    layout->modules = NULL;
    return THAW_OK;
}

thaw_status hf_layout_read(hf_layout *out, const char *folder, thaw_error *err) {
    *out = (hf_layout){.folder = folder};
    path_buffer path;
    TRY(path_inside(path, folder, "modules.json", err));
    if (!path_is_file(path))
        return path_format(out->transformer, err, "%s", folder);
    TRY(json_read_file(&out->modules, path, THAW_ERROR_MODEL, err));
    if (json_length(out->modules) == 0)
        return FAIL(err, THAW_ERROR_MODEL, "%s: not a list of modules", path);
    const json_object *first = json_object_array_get_idx(out->modules, 0);
    if (!module_is(first, "Transformer"))
        return refuse_module(out, 0, err);
    TRY(find_module(out->transformer, folder, first, err));

    const char *name = "sentence_bert_config.json";
    if (!folder_has_file(out->transformer, name))
        name = "sentence_distilbert_config.json";
    hf_settings settings;
    thaw_status status = hf_settings_read(&settings, out->transformer, name, false, err);
    if (status == THAW_OK)
        status = apply_transformer_settings(out, &settings, err);
    json_object_put(settings.root);
    return status;
}

/* One module as it is built: `vector` and `width` are those that it takes, and then gives. */
typedef struct chain {
    bert_importer *im;
    bert_encoding encoding;
    value *vector;
    int64_t width;
    const char *name;
    path_buffer folder;
    hf_settings settings;
} chain;

enum { FIRST_TOKEN = -1, NOT_SUPPORTED = -2 };

/* In the order in which the flags' vectors are joined. */
static const struct {
    const char *name, *flag;
    int mode;
} poolings[] = {
    {"cls", "pooling_mode_cls_token", FIRST_TOKEN},
    {"max", "pooling_mode_max_tokens", POOL_MAX},
    {"mean", "pooling_mode_mean_tokens", POOL_MEAN},
    {"mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens", POOL_SUM_OVER_ROOT},
    {"weightedmean", "pooling_mode_weightedmean_tokens", NOT_SUPPORTED},
    {"lasttoken", "pooling_mode_lasttoken", NOT_SUPPORTED},
};

/* Joins one more pooled vector to those before it. */
static thaw_status pool(chain *c, const char *name, thaw_error *err) {
    builder *b = &c->im->b;
    int mode = NOT_SUPPORTED;
    for (size_t i = 0; name && i < COUNT_OF(poolings); i++)
        if (strcmp(poolings[i].name, name) == 0)
            mode = poolings[i].mode;
    if (mode == NOT_SUPPORTED)
        return FAIL(err, THAW_ERROR_UNSUPPORTED, "%s: thaw does not support the pooling mode %s",
                    c->settings.path, name ? name : "null");
    const bert_encoding *e = &c->encoding;
    value *part = mode == FIRST_TOKEN
                      ? build_take(b, e->states, 1, 0)
                      : BUILD_WITH(b, &op_pool, ATTRS({.i = mode}), e->states, e->mask);
    c->vector = c->vector ? BUILD(b, &op_concat, c->vector, part, build_int(b, -1)) : part;
    c->width += c->im->config.sizes[BERT_WIDTH];
    return THAW_OK;
}

static thaw_status build_pooling(chain *c, thaw_error *err) {
    json_object *modes = json_object_object_get(c->settings.root, "pooling_mode");
    if (modes && json_length(modes) == 0)
        return pool(c, json_object_get_string(modes), err);
    for (size_t i = 0; i < json_length(modes); i++)
        TRY(pool(c, json_object_get_string(json_object_array_get_idx(modes, i)), err));
    for (size_t i = 0; !modes && i < COUNT_OF(poolings); i++) {
        bool is_chosen = false;
        TRY(hf_settings_flag(&is_chosen, &c->settings, poolings[i].flag, err));
        if (is_chosen)
            TRY(pool(c, poolings[i].name, err));
    }
    return c->vector ? THAW_OK : pool(c, "mean", err);
}

static thaw_status build_dense(chain *c, thaw_error *err) {
    bert_importer *im = c->im;
    const char *name = json_text(c->settings.root, "activation_function");
    const bert_activation *f = bert_find_activation(name ? name : "tanh");
    if (!f)
        return FAIL(err, THAW_ERROR_UNSUPPORTED,
                    "%s: activation_function is \"%s\", which thaw does not support",
                    c->settings.path, name);
    int64_t out = c->width;
    TRY(hf_settings_size(&out, &c->settings, "out_features", err));
    bool has_bias = true;
    TRY(hf_settings_flag(&has_bias, &c->settings, "bias", err));
    /* Every Dense calls its weights the same, so they take their folder's name too. */
    TRY(hf_list_weights(im, c->folder, BERT_NAME(im, "%s.", c->name), err));
    const char *module = BERT_NAME(im, "%s.linear", c->name);
    value *matrix = bert_constant(im, module, BERT_MATRIX, (shape){2, {out, c->width}});
    value *bias = has_bias ? bert_constant(im, module, BERT_BIAS, (shape){1, {out}}) : NULL;
    c->vector = bert_activate(&im->b, f, build_linear(&im->b, c->vector, matrix, bias, true));
    c->width = out;
    return THAW_OK;
}

/* x / max(|x|, 1e-12), as torch.nn.functional.normalize. */
static thaw_status build_normalize(chain *c, thaw_error *err) {
    (void)err;
    builder *b = &c->im->b;
    value *squares = BUILD(b, &op_square, c->vector);
    value *sum = BUILD_WITH(b, &op_reduce_sum, ATTRS({.i = true}), squares, BUILD_INTS(b, -1));
    value *length = BUILD(b, &op_sqrt, sum);
    length = BUILD(b, &op_maximum, length, build_scalar(b, THAW_FLOAT32, 1e-12));
    c->vector = BUILD(b, &op_div, c->vector, length);
    return THAW_OK;
}

typedef struct module_kind {
    const char *class_name;
    bool takes_tokens, needs_config;
    thaw_status (*build)(chain *c, thaw_error *err);
} module_kind;

static const module_kind module_kinds[] = {
    {"Pooling", true, true, build_pooling},
    {"Dense", false, true, build_dense},
    {"Normalize", false, false, build_normalize},
};

static thaw_status build_module(chain *c, const hf_layout *layout, size_t index, thaw_error *err) {
    static const hf_limit limits[] = {
        {"module_input_name", SENTENCE}, {"module_output_name", SENTENCE}, {"use_residual"}};
    const json_object *module = json_object_array_get_idx(layout->modules, index);
    const char *path = json_text(module, "path");
    const module_kind *kind = NULL;
    for (size_t i = 0; i < COUNT_OF(module_kinds); i++)
        if (module_is(module, module_kinds[i].class_name))
            kind = &module_kinds[i];
    if (!kind || kind->takes_tokens != (index == 1))
        return refuse_module(layout, index, err);
    TRY(find_module(c->folder, layout->folder, module, err));
    c->im->b.name = c->name = BERT_NAME(c->im, "%s", path && *path ? path : kind->class_name);
    thaw_status status =
        hf_settings_read(&c->settings, c->folder, "config.json", kind->needs_config, err);
    if (status == THAW_OK)
        status = hf_settings_check(&c->settings, limits, COUNT_OF(limits), err);
    if (status == THAW_OK)
        status = kind->build(c, err);
    json_object_put(c->settings.root);
    return status;
}

/* What encode() would do to every text, or to every vector. */
static thaw_status check_recipe(const hf_settings *s, thaw_error *err) {
    static const hf_limit limits[] = {{"model_type", "SentenceTransformer"}, {"truncate_dim"}};
    const char *name = json_text(s->root, "default_prompt_name");
    const char *prompt =
        name ? json_text(json_member(s->root, "prompts", json_type_object), name) : NULL;
    if (prompt && *prompt)
        return FAIL(
            err, THAW_ERROR_UNSUPPORTED,
            "%s: default_prompt_name puts \"%.200s\" before every text, which thaw does not "
            "do; set it to null, and add the prompt to your texts",
            s->path, prompt);
    return hf_settings_check(s, limits, COUNT_OF(limits), err);
}

static thaw_status check_model_settings(const hf_layout *layout, thaw_error *err) {
    if (json_length(layout->modules) < 2)
        return FAIL(err, THAW_ERROR_UNSUPPORTED,
                    "%s/modules.json: no Pooling follows the Transformer", layout->folder);
    hf_settings s;
    thaw_status status =
        hf_settings_read(&s, layout->folder, "config_sentence_transformers.json", false, err);
    if (status == THAW_OK)
        status = check_recipe(&s, err);
    json_object_put(s.root);
    return status;
}

void hf_build_sentence_model(bert_importer *im, const hf_layout *layout) {
    builder *b = &im->b;
    b->status = check_model_settings(layout, b->err);
    chain c = {.im = im, .encoding = bert_build_encoder(im, false)};
    for (size_t i = 1; i < json_length(layout->modules) && b->status == THAW_OK; i++) {
        thaw_status status = build_module(&c, layout, i, b->err);
        if (status != THAW_OK)
            b->status = status;
    }
    if (b->status != THAW_OK)
        return;
    im->model->text.task = THAW_TASK_EMBED;
    bert_add_output(im, SENTENCE, c.vector);
    bert_add_output(im, "last_hidden_state", c.encoding.states);
}
