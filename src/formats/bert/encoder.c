/* The encoder, on padded [batch, tokens] inputs. */
#include <inttypes.h>
#include <math.h>

#include "formats/bert/importer.h"

static tensor_type type_of_inputs(const bert_importer *im) {
    return (tensor_type){im->names.dialect->input_type, 2, {{.unknown = true}, {.unknown = true}}};
}

static value *add_input(bert_importer *im, input_role role, value *v) {
    const char *name = im->model->text.roles[role] = im->names.dialect->inputs[role];
    model_add_port(&im->b, &model_signature(im->model)->inputs, name, build_name(&im->b, v, name));
    return v;
}

static value *add_optional_input(bert_importer *im, input_role role, value *ids, double usual) {
    builder *b = &im->b;
    tensor_type type = type_of_inputs(im);
    b->name = im->names.dialect->inputs[role];
    value *filled = build_full_like(b, ids, type.dtype, usual);
    return add_input(im, role, BUILD_WITH(b, &op_default, ATTRS({.type = &type}), filled));
}

void bert_add_output(bert_importer *im, const char *name, value *v) {
    if (!v->name)
        build_name(&im->b, v, name);
    model_add_port(&im->b, &model_signature(im->model)->outputs, name, v);
}

value *bert_linear(bert_importer *im, const char *module, value *x, int64_t in, int64_t out) {
    im->b.name = *module ? module : "logits";
    bool transposed = !bert_is_kernel(bert_find(im, module, BERT_MATRIX));
    shape stored = transposed ? (shape){2, {out, in}} : (shape){2, {in, out}};
    value *matrix = bert_constant(im, module, BERT_MATRIX, stored);
    value *bias = bert_constant(im, module, BERT_BIAS, (shape){1, {out}});
    return build_linear(&im->b, x, matrix, bias, transposed);
}

value *bert_layer_norm(bert_importer *im, const char *module, value *x) {
    im->b.name = module;
    shape width = {1, {im->config.sizes[BERT_WIDTH]}};
    value *gamma = bert_constant(im, module, BERT_SCALE, width);
    value *beta = bert_constant(im, module, BERT_SHIFT, width);
    return BUILD_WITH(&im->b, &op_layer_norm, ATTRS({.f = im->config.epsilon}), x, gamma, beta);
}

static value *look_up(bert_importer *im, const char *name, bert_size rows, value *ids) {
    shape wanted = {2, {im->config.sizes[rows], im->config.sizes[BERT_WIDTH]}};
    const char *module = im->b.name = bert_module(im, name);
    return BUILD(&im->b, &op_embedding, bert_constant(im, module, BERT_TABLE, wanted), ids);
}

static value *embed_positions(bert_importer *im, value *ids) {
    builder *b = &im->b;
    int64_t most = im->config.sizes[BERT_POSITIONS];
    const char *complaint =
        BERT_NAME(im, "the model takes at most %" PRId64 " tokens a row, but input_ids has", most);
    b->name = bert_module(im, im->names.positions);
    value *tokens = build_take(b, BUILD(b, &op_shape, ids), 0, 1);
    value *fits = BUILD(b, &op_less_equal, tokens, build_int(b, most));
    value *check = BUILD_WITH(b, &op_check, ATTRS({.text = complaint}), fits, tokens);
    value *checked = BUILD(b, &op_identity, tokens, check);
    value *zero = build_int(b, 0), *one = build_int(b, 1);
    return look_up(im, im->names.positions, BERT_POSITIONS,
                   BUILD(b, &op_range, zero, checked, one));
}

static value *embed(bert_importer *im, value *ids) {
    builder *b = &im->b;
    const bert_names *n = &im->names;
    value *x = look_up(im, n->words, BERT_WORDS, ids);
    if (n->segments) {
        value *segments = add_optional_input(im, INPUT_SEGMENTS, ids, 0);
        x = BUILD(b, &op_add, x, look_up(im, n->segments, BERT_SEGMENTS, segments));
    }
    x = BUILD(b, &op_add, x, embed_positions(im, ids));
    bert_pass_over_all(im, "embeddings.position_ids");
    return bert_layer_norm(im, bert_module(im, n->embedding_norm), x);
}

static value *attend(bert_importer *im, int64_t layer, value *x, value *mask) {
    builder *b = &im->b;
    const bert_names *n = &im->names;
    int64_t width = im->config.sizes[BERT_WIDTH], heads = im->config.sizes[BERT_HEADS];
    value *q = bert_linear(im, bert_layer_module(im, layer, n->query), x, width, width);
    value *k = bert_linear(im, bert_layer_module(im, layer, n->key), x, width, width);
    value *v = bert_linear(im, bert_layer_module(im, layer, n->value), x, width, width);
    b->name = bert_layer_module(im, layer, "attention");
    double scale = 1 / sqrt((double)width / (double)heads);
    value *mixed =
        BUILD_WITH(b, &op_attention,
                   ATTRS({.i = heads}, {.f = scale}, {.f = im->config.mask_value}), q, k, v, mask);
    value *y = bert_linear(im, bert_layer_module(im, layer, n->attention_out), mixed, width, width);
    y = BUILD(b, &op_add, y, x);
    return bert_layer_norm(im, bert_layer_module(im, layer, n->attention_norm), y);
}

static value *feed_forward(bert_importer *im, int64_t layer, value *x) {
    const bert_names *n = &im->names;
    int64_t width = im->config.sizes[BERT_WIDTH], inner = im->config.sizes[BERT_INNER_WIDTH];
    value *y = bert_linear(im, bert_layer_module(im, layer, n->expand), x, width, inner);
    y = bert_activate(&im->b, im->config.activation, y);
    y = bert_linear(im, bert_layer_module(im, layer, n->contract), y, inner, width);
    y = BUILD(&im->b, &op_add, y, x);
    return bert_layer_norm(im, bert_layer_module(im, layer, n->out_norm), y);
}

static value *pool_first_token(bert_importer *im, value *states, bool needed) {
    builder *b = &im->b;
    const char *module = bert_module(im, im->names.pooler);
    if (!module || (!needed && !bert_find(im, module, BERT_MATRIX)))
        return NULL;
    int64_t width = im->config.sizes[BERT_WIDTH];
    b->name = module;
    value *x = bert_linear(im, module, build_take(b, states, 1, 0), width, width);
    return build_name(b, BUILD(b, &op_tanh, x), im->names.dialect->pooled);
}

static void note_recipe(training_hints *hints, const bert_recipe *r) {
    hints->states_dropout = r->is_stated;
    hints->hidden_dropout = r->hidden_dropout;
    hints->attention_dropout = r->attention_dropout;
    hints->head_dropout = r->classifier_dropout;
    hints->initial_deviation = r->initial_deviation;
}

bert_encoding bert_build_encoder(bert_importer *im, bool needs_pooler) {
    builder *b = &im->b;
    note_recipe(&im->model->training, &im->config.recipe);
    im->model->training.spares_attention_output = im->names.spares_attention_output;
    tensor_type type = type_of_inputs(im);
    b->name = im->names.dialect->inputs[INPUT_IDS];
    value *ids = add_input(im, INPUT_IDS, build_input(b, &type));
    value *mask = add_optional_input(im, INPUT_MASK, ids, 1);
    if (im->names.mask_is_boolean)
        mask = build_cast(b, mask, THAW_BOOL);

    bert_encoding e = {.mask = build_cast(b, mask, THAW_FLOAT32)};
    e.states = embed(im, ids);
    for (int64_t i = 0; i < im->config.sizes[BERT_LAYERS]; i++)
        e.states = feed_forward(im, i, attend(im, i, e.states, e.mask));
    build_name(b, e.states, im->names.dialect->states);
    e.pooled = pool_first_token(im, e.states, needs_pooler);
    return e;
}
