#include "tiny_folder.h"

#include "formats/safetensors/safetensors.h"

#define JOIN(t, a, b) arena_printf(&(t)->names, "%s%s", (a), (b))

tiny_folder tiny_start(const char *name) {
    return (tiny_folder){.name = name, .dtype = THAW_FLOAT32};
}

void tiny_end(tiny_folder *t) {
    if (t->model)
        model_release(t->model);
    arena_free(&t->names);
    buffer_free(&t->notices);
}

void tiny_weight(tiny_folder *t, const char *module, const char *part, shape s) {
    static const double zeros[POSITIONS * WIDTH];
    assert_true(t->count < COUNT_OF(t->weights) && shape_count(&s) <= COUNT_OF(zeros));
    t->weights[t->count++] = (weight){.name = arena_printf(&t->names, "%s.%s", module, part),
                                      .dtype = t->dtype,
                                      .shape = s,
                                      .data = zeros};
}

void tiny_linear(tiny_folder *t, const char *module, int64_t in, int64_t out) {
    tiny_weight(t, module, "weight", (shape){2, {out, in}});
    tiny_weight(t, module, "bias", (shape){1, {out}});
}

void tiny_norm(tiny_folder *t, const char *module) {
    tiny_weight(t, module, t->old_names ? "gamma" : "weight", (shape){1, {WIDTH}});
    tiny_weight(t, module, t->old_names ? "beta" : "bias", (shape){1, {WIDTH}});
}

static void add_embeddings(tiny_folder *t, const char *prefix) {
    const char *module = JOIN(t, prefix, "embeddings");
    tiny_weight(t, module, "word_embeddings.weight", (shape){2, {WORDS, WIDTH}});
    tiny_weight(t, module, "position_embeddings.weight", (shape){2, {POSITIONS, WIDTH}});
    tiny_weight(t, module, "position_ids", (shape){2, {1, POSITIONS}});
    tiny_norm(t, JOIN(t, module, ".LayerNorm"));
}

void tiny_bert(tiny_folder *t, const char *prefix, bool pooler) {
    const char *layer = JOIN(t, prefix, "encoder.layer.0.");
    add_embeddings(t, prefix);
    tiny_weight(t, JOIN(t, prefix, "embeddings"), "token_type_embeddings.weight",
                (shape){2, {2, WIDTH}});
    tiny_linear(t, JOIN(t, layer, "attention.self.query"), WIDTH, WIDTH);
    tiny_linear(t, JOIN(t, layer, "attention.self.key"), WIDTH, WIDTH);
    tiny_linear(t, JOIN(t, layer, "attention.self.value"), WIDTH, WIDTH);
    tiny_linear(t, JOIN(t, layer, "attention.output.dense"), WIDTH, WIDTH);
    tiny_norm(t, JOIN(t, layer, "attention.output.LayerNorm"));
    tiny_linear(t, JOIN(t, layer, "intermediate.dense"), WIDTH, INNER);
    tiny_linear(t, JOIN(t, layer, "output.dense"), INNER, WIDTH);
    tiny_norm(t, JOIN(t, layer, "output.LayerNorm"));
    if (pooler)
        tiny_linear(t, JOIN(t, prefix, "pooler.dense"), WIDTH, WIDTH);
}

void tiny_distilbert(tiny_folder *t, const char *prefix) {
    const char *layer = JOIN(t, prefix, "transformer.layer.0.");
    add_embeddings(t, prefix);
    tiny_linear(t, JOIN(t, layer, "attention.q_lin"), WIDTH, WIDTH);
    tiny_linear(t, JOIN(t, layer, "attention.k_lin"), WIDTH, WIDTH);
    tiny_linear(t, JOIN(t, layer, "attention.v_lin"), WIDTH, WIDTH);
    tiny_linear(t, JOIN(t, layer, "attention.out_lin"), WIDTH, WIDTH);
    tiny_norm(t, JOIN(t, layer, "sa_layer_norm"));
    tiny_linear(t, JOIN(t, layer, "ffn.lin1"), WIDTH, INNER);
    tiny_linear(t, JOIN(t, layer, "ffn.lin2"), INNER, WIDTH);
    tiny_norm(t, JOIN(t, layer, "output_layer_norm"));
}

static const char *name_inside(tiny_folder *t, const char *file_name) {
    return arena_printf(&t->names, "%s/%s", t->name, file_name);
}

void tiny_save(tiny_folder *t, const char *file_name) {
    output_file *out;
    uint32_t checksum;
    const char *path = scratch_text(name_inside(t, file_name), "");
    assert_ok(output_file_open(&out, path, true, &test_error));
    assert_ok(safetensors_write_header(out, "format", "pt", t->weights, t->count, &test_error));
    for (size_t i = 0; i < t->count; i++)
        assert_ok(safetensors_write_tensor(&checksum, out, &t->weights[i], &test_error));
    assert_ok(output_file_finish(out, THAW_OK, &test_error));
    t->count = 0;
}

void tiny_text(tiny_folder *t, const char *file_name, const char *text) {
    scratch_text(name_inside(t, file_name), text);
}

void tiny_config(tiny_folder *t, const char *file_name, const char *more) {
    tiny_text(t, file_name,
              arena_printf(&t->names,
                           "{\"model_type\":\"bert\",\"vocab_size\":%d,"
                           "\"max_position_embeddings\":%d,\"hidden_size\":%d,\"dim\":%d,"
                           "\"intermediate_size\":%d,\"hidden_dim\":%d,\"num_hidden_layers\":1,"
                           "\"n_layers\":1,\"num_attention_heads\":2,\"n_heads\":2%s%s}",
                           WORDS, POSITIONS, WIDTH, WIDTH, INNER, INNER, *more ? "," : "", more));
}

static void keep_notice(void *notices, const char *message) {
    buffer_printf(notices, "%s\n", message);
}

thaw_status tiny_open(tiny_folder *t) {
    if (t->model)
        model_release(t->model);
    buffer_free(&t->notices);
    buffer_puts(&t->notices, "");
    import_options options = {.reporter = &(reporter){.notice = keep_notice, .user = &t->notices}};
    assert_ok(model_create(&t->model, t->name, 0, &test_error));
    return hf_import(t->model, scratch_path(t->name), &options, &test_error);
}

const char *tiny_ports(tiny_folder *t, const port_list *ports) {
    const char *text = "";
    for (size_t i = 0; i < ports->count; i++)
        text = arena_printf(&t->names, "%s%s%s ", text, ports->items[i].name,
                            type_text(&ports->items[i].value->type).text);
    return text;
}

size_t tiny_count_ops(const tiny_folder *t, const op_def *op) {
    size_t count = 0;
    for (size_t i = 0; i < t->model->graph.nodes.count; i++)
        count += t->model->graph.nodes.items[i]->op == op;
    return count;
}
