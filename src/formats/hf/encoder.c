/* The encoder of either family, on padded [batch, tokens] inputs. */
#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "formats/hf/importer.h"

static const tensor_type token_ids = {THAW_INT64, 2, {{.unknown = true}, {.unknown = true}}};

static const char *encoder_module(hf_importer *im, const char *name) {
    return HF_NAME(im, "%s%s", im->prefix, name);
}

static value *add_input(hf_importer *im, input_role role, const char *name, value *v) {
    im->model->text.roles[role] = name;
    model_add_port(&im->b, &model_signature(im->model)->inputs, name, build_name(&im->b, v, name));
    return v;
}

static value *add_optional_input(hf_importer *im, input_role role, const char *name, value *ids,
                                 double usual) {
    builder *b = &im->b;
    b->name = name;
    value *filled = build_full_like(b, ids, THAW_INT64, usual);
    return add_input(im, role, name,
                     BUILD_WITH(b, &op_default, ATTRS({.type = &token_ids}), filled));
}

void hf_add_output(hf_importer *im, const char *name, value *v) {
    if (!v->name)
        build_name(&im->b, v, name);
    model_add_port(&im->b, &model_signature(im->model)->outputs, name, v);
}

value *hf_linear(hf_importer *im, const char *module, value *x, int64_t in, int64_t out) {
    im->b.name = module;
    value *matrix = hf_constant(im, module, "weight", (shape){2, {out, in}});
    value *bias = hf_constant(im, module, "bias", (shape){1, {out}});
    return build_linear(&im->b, x, matrix, bias, true);
}

value *hf_layer_norm(hf_importer *im, const char *module, value *x) {
    im->b.name = module;
    shape width = {1, {im->config.sizes[HF_WIDTH]}};
    value *gamma = hf_constant(im, module, "weight", width);
    value *beta = hf_constant(im, module, "bias", width);
    return BUILD_WITH(&im->b, &op_layer_norm, ATTRS({.f = im->config.epsilon}), x, gamma, beta);
}

static value *look_up(hf_importer *im, const char *module, hf_size rows, value *ids) {
    const int64_t *sizes = im->config.sizes;
    im->b.name = module;
    value *table = hf_constant(im, module, "weight", (shape){2, {sizes[rows], sizes[HF_WIDTH]}});
    return BUILD(&im->b, &op_embedding, table, ids);
}

static value *embed_positions(hf_importer *im, value *ids) {
    builder *b = &im->b;
    int64_t most = im->config.sizes[HF_POSITIONS];
    const char *module = encoder_module(im, "embeddings.position_embeddings");
    const char *complaint =
        HF_NAME(im, "the model takes at most %" PRId64 " tokens a row, but input_ids has", most);
    b->name = module;
    value *tokens = build_take(b, BUILD(b, &op_shape, ids), 0, 1);
    value *fits = BUILD(b, &op_less_equal, tokens, build_int(b, most));
    value *check = BUILD_WITH(b, &op_check, ATTRS({.text = complaint}), fits, tokens);
    value *checked = BUILD(b, &op_identity, tokens, check);
    value *zero = build_int(b, 0), *one = build_int(b, 1);
    return look_up(im, module, HF_POSITIONS, BUILD(b, &op_range, zero, checked, one));
}

static value *embed(hf_importer *im, const char *word_table, value *ids) {
    builder *b = &im->b;
    const hf_family *f = im->config.family;
    value *x = look_up(im, word_table, HF_WORDS, ids);
    if (f->segments) {
        value *segments = add_optional_input(im, INPUT_SEGMENTS, "token_type_ids", ids, 0);
        x = BUILD(b, &op_add, x,
                  look_up(im, encoder_module(im, f->segments), HF_SEGMENTS, segments));
    }
    x = BUILD(b, &op_add, x, embed_positions(im, ids));
    hf_pass_over(im, encoder_module(im, "embeddings"), "position_ids");
    return hf_layer_norm(im, encoder_module(im, "embeddings.LayerNorm"), x);
}

static const char *inside(hf_importer *im, const char *layer, const char *name) {
    return HF_NAME(im, "%s.%s", layer, name);
}

static value *attend(hf_importer *im, const char *layer, value *x, value *mask) {
    builder *b = &im->b;
    const hf_family *f = im->config.family;
    int64_t width = im->config.sizes[HF_WIDTH], heads = im->config.sizes[HF_HEADS];
    value *q = hf_linear(im, inside(im, layer, f->query), x, width, width);
    value *k = hf_linear(im, inside(im, layer, f->key), x, width, width);
    value *v = hf_linear(im, inside(im, layer, f->value), x, width, width);
    b->name = inside(im, layer, "attention");
    double scale = 1 / sqrt((double)width / (double)heads);
    value *mixed = BUILD_WITH(b, &op_attention, ATTRS({.i = heads}, {.f = scale}, {.f = -FLT_MAX}),
                              q, k, v, mask);
    value *y = hf_linear(im, inside(im, layer, f->attention_out), mixed, width, width);
    y = BUILD(b, &op_add, y, x);
    return hf_layer_norm(im, inside(im, layer, f->attention_norm), y);
}

static value *feed_forward(hf_importer *im, const char *layer, value *x) {
    const hf_family *f = im->config.family;
    int64_t width = im->config.sizes[HF_WIDTH], inner = im->config.sizes[HF_INNER_WIDTH];
    value *y = hf_linear(im, inside(im, layer, f->expand), x, width, inner);
    y = hf_activate(&im->b, im->config.activation, y);
    y = hf_linear(im, inside(im, layer, f->contract), y, inner, width);
    y = BUILD(&im->b, &op_add, y, x);
    return hf_layer_norm(im, inside(im, layer, f->out_norm), y);
}

static value *pool_first_token(hf_importer *im, value *states, bool needed) {
    builder *b = &im->b;
    if (!im->config.family->pooler)
        return NULL;
    const char *module = encoder_module(im, im->config.family->pooler);
    if (!needed && !hf_find(im, module, "weight"))
        return NULL;
    int64_t width = im->config.sizes[HF_WIDTH];
    b->name = module;
    value *x = hf_linear(im, module, build_take(b, states, 1, 0), width, width);
    return build_name(b, BUILD(b, &op_tanh, x), "pooler_output");
}

hf_encoding hf_build_encoder(hf_importer *im, bool needs_pooler) {
    builder *b = &im->b;
    const hf_family *f = im->config.family;
    b->name = "input_ids";
    value *ids = add_input(im, INPUT_IDS, b->name, build_input(b, &token_ids));
    value *mask = add_optional_input(im, INPUT_MASK, "attention_mask", ids, 1);
    if (f->mask_is_boolean)
        mask = build_cast(b, mask, THAW_BOOL);

    hf_encoding e = {.mask = build_cast(b, mask, THAW_FLOAT32)};
    e.word_table = encoder_module(im, "embeddings.word_embeddings");
    e.states = embed(im, e.word_table, ids);
    for (int64_t i = 0; i < im->config.sizes[HF_LAYERS]; i++) {
        const char *layer = HF_NAME(im, "%s%s.%" PRId64, im->prefix, f->layers, i);
        e.states = feed_forward(im, layer, attend(im, layer, e.states, e.mask));
    }
    build_name(b, e.states, "last_hidden_state");
    e.pooled = pool_first_token(im, e.states, needs_pooler);
    return e;
}
