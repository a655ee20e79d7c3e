/* The modules with which sentence-transformers turns a text's token vectors into one. */
#include <inttypes.h>

#include "formats/export/bert_tensors.h"

static const char *module_class(const anatomy_chain *c, size_t module) {
    if (module == 1)
        return "Pooling";
    return c->steps[module - 2].matrix ? "Dense" : "Normalize";
}

static thaw_status write_list(export_job *j, const anatomy_chain *c, thaw_error *err) {
    buffer out = {0};
    buffer_puts(&out, "[\n  {\"idx\": 0, \"name\": \"0\", \"path\": \"\", "
                      "\"type\": \"sentence_transformers.models.Transformer\"}");
    for (size_t i = 1; i < c->count + 2; i++)
        buffer_printf(&out,
                      ",\n  {\"idx\": %zu, \"name\": \"%zu\", \"path\": \"%zu_%s\", "
                      "\"type\": \"sentence_transformers.models.%s\"}",
                      i, i, i, module_class(c, i), module_class(c, i));
    buffer_puts(&out, "\n]\n");
    return export_put(j, "modules.json", &out, err);
}

static thaw_status write_pooling(export_job *j, unsigned poolings, int64_t width, thaw_error *err) {
    static const char *const flags[ANATOMY_POOLINGS] = {"cls_token", "max_tokens", "mean_tokens",
                                                        "mean_sqrt_len_tokens"};
    buffer out = {0};
    buffer_printf(&out, "{\n  \"word_embedding_dimension\": %" PRId64, width);
    for (anatomy_pooling i = 0; i < ANATOMY_POOLINGS; i++)
        buffer_printf(&out, ",\n  \"pooling_mode_%s\": %s", flags[i],
                      poolings >> i & 1 ? "true" : "false");
    buffer_puts(&out, "\n}\n");
    return export_put(j, "1_Pooling/config.json", &out, err);
}

static thaw_status write_dense(export_job *j, size_t module, const anatomy_dense *d,
                               thaw_error *err) {
    path_buffer name;
    TRY(path_format(name, err, "%zu_Dense/config.json", module));
    buffer out = {0};
    buffer_printf(&out,
                  "{\n  \"in_features\": %" PRId64 ",\n  \"out_features\": %" PRId64
                  ",\n  \"bias\": true,\n  \"activation_function\": \"%s\"\n}\n",
                  d->in, d->out, bert_activation_name(d->activation, true));
    TRY(export_put(j, name, &out, err));
    TRY(path_format(name, err, "%zu_Dense/model.safetensors", module));
    tensor_list tensors = {j, &names_of_bert};
    tensor_list_add_dense(&tensors, "linear", d);
    return tensor_list_write_safetensors(&tensors, name, err);
}

thaw_status export_sentence_modules(export_job *j, const anatomy *bert, int64_t max_tokens,
                                    thaw_error *err) {
    const anatomy_chain *c = &bert->heads.sentence;
    TRY(export_displace(j, "config_sentence_transformers.json", err));
    if (!c->poolings)
        return export_displace(j, "modules.json", err);
    TRY(write_list(j, c, err));
    TRY(write_pooling(j, c->poolings, bert->encoder.width, err));
    for (size_t i = 0; i < c->count; i++)
        if (c->steps[i].matrix)
            TRY(write_dense(j, i + 2, &c->steps[i], err));
    buffer out = {0};
    buffer_printf(&out, "{\"max_seq_length\": %" PRId64 ", \"do_lower_case\": false}\n",
                  max_tokens);
    return export_put(j, "sentence_bert_config.json", &out, err);
}
