/* What another model says of the encoder that a checkpoint was trained from. */
#include "formats/bert_checkpoint/importer.h"
#include "kernels/kernels.h"
#include "model/text_inputs.h"

thaw_status read_folder_config(hf_config *out, const char *folder, const reporter *to,
                               thaw_error *err) {
    if (folder_has_file(folder, GOOGLE_CONFIG))
        return hf_config_read_google(out, folder, err);
    return hf_has_config(folder) ? hf_config_read(out, folder, to, err) : THAW_OK;
}

static void note_expansion(bert_config *c, const node *linear) {
    static const char *const names[ACTIVATION_COUNT] = {[ACTIVATION_RELU] = "relu",
                                                        [ACTIVATION_GELU] = "gelu",
                                                        [ACTIVATION_GELU_TANH] = "gelu_new",
                                                        [ACTIVATION_TANH] = "tanh"};
    const char *name = names[linear->attrs[LINEAR_ACTIVATION].i];
    c->sizes[BERT_INNER_WIDTH] = type_width(&linear->outputs->type).factor;
    c->activation = name ? bert_find_activation(name) : NULL;
}

/* After the passes, a layer is an attention, a layer norm, and then the linear that expands. */
static void describe_layers(bert_config *c, const graph *g) {
    const node *norm = NULL;
    for (size_t i = 0; i < g->nodes.count; i++) {
        const node *n = g->nodes.items[i];
        if (n->op == &op_attention) {
            c->sizes[BERT_LAYERS]++;
            c->sizes[BERT_HEADS] = n->attrs[ATTENTION_HEADS].i;
            c->sizes[BERT_WIDTH] = type_width(&n->outputs->type).factor;
        } else if (n->op == &op_layer_norm && c->sizes[BERT_LAYERS] > 0 && !norm) {
            norm = n;
            c->epsilon = n->attrs[NORM_EPSILON].f;
        } else if (n->op == &op_linear && norm && c->sizes[BERT_INNER_WIDTH] == 0) {
            note_expansion(c, n);
        }
    }
}

static thaw_status describe_model(bert_config *c, thaw_model *m, graph *g, thaw_error *err) {
    const port_list *outputs = &model_signature(m)->outputs;
    text_inputs inputs;
    TRY(model_check_graph(m, err));
    TRY(text_inputs_find(&inputs, m, err));
    value **fetches = arena_alloc(&m->memory, outputs->count, sizeof *fetches);
    if (!fetches)
        return arena_fail(&m->memory, err);
    for (size_t i = 0; i < outputs->count; i++)
        fetches[i] = outputs->items[i].value;
    graph_cut cut = {inputs.feeds, inputs.feed_count, fetches, outputs->count};
    TRY(passes_specialize(g, &m->graph, &cut, &m->memory, err));
    TRY(passes_optimize(g, &m->memory, err));
    c->sizes[BERT_WORDS] = inputs.vocabulary;
    describe_layers(c, g);
    if (!c->activation)
        return FAIL(err, THAW_ERROR_MODEL,
                    "%s has no config, and no BERT that thaw knows is in its graph", m->name);
    return THAW_OK;
}

static thaw_status read_graph_config(bert_config *out, const char *path, thaw_error *err) {
    thaw_model *m;
    graph g = {0};
    TRY(model_create(&m, path, 0, err));
    thaw_status status = formats_import(m, path, &(import_options){.skip_tokenizer = true}, err);
    if (status == THAW_OK)
        status = describe_model(out, m, &g, err);
    graph_free(&g);
    model_release(m);
    return status;
}

static thaw_status read_config(hf_config *out, const char *path, const reporter *to,
                               thaw_error *err) {
    path_buffer folder;
    TRY(formats_settings_folder(folder, path, err));
    if (*folder)
        TRY(read_folder_config(out, folder, to, err));
    return out->family ? THAW_OK : read_graph_config(&out->bert, path, err);
}

thaw_status read_base_config(hf_config *out, const char *path, const reporter *to,
                             thaw_error *err) {
    return error_at(read_config(out, path, to, err), err, "the base");
}
