/* A folder for `transformers`: config.json, model.safetensors and the tokenizer's files. */
#include "formats/export/bert_tensors.h"

typedef struct {
    export_job *job;
    anatomy bert;
    const hf_family *family;
} exporter;

/* BERT's classes hold all that DistilBERT's do, but for the ReLU before a classifier. */
static thaw_status choose_family(exporter *x, thaw_error *err) {
    const anatomy_encoder *e = &x->bert.encoder;
    const anatomy_heads *h = &x->bert.heads;
    x->family = hf_family_of(e, h->pooler.matrix);
    if (!x->family->names->pre_classifier && h->pre_classifier.matrix)
        return ANATOMY_REFUSE(h->pre_classifier.value,
                              "a pooler with tanh, which a BERT needs before its classifier", err);
    if (!bert_activation_name(e->activation, false))
        return ANATOMY_REFUSE(e->layers[0].expand.value, "an activation that transformers has",
                              err);
    for (size_t i = 0; i < h->sentence.count; i++)
        if (!bert_activation_name(h->sentence.steps[i].activation, true))
            return ANATOMY_REFUSE(h->sentence.steps[i].value,
                                  "an activation that sentence-transformers has", err);
    return THAW_OK;
}

/* NULL for the bare encoder. */
static const char *head_class(const anatomy_heads *h) {
    if (h->fill_decoder.matrix)
        return h->classifier.matrix ? "ForPreTraining" : "ForMaskedLM";
    if (h->classifier.matrix)
        return "ForSequenceClassification";
    if (h->tagger.matrix)
        return "ForTokenClassification";
    return h->spans.matrix ? "ForQuestionAnswering" : NULL;
}

static thaw_status write_weights(const exporter *x, thaw_error *err) {
    const anatomy_heads *h = &x->bert.heads;
    tensor_list l = {x->job, x->family->names};
    const char *scope = head_class(h) ? l.names->scope : "";
    tensor_list_add_encoder(&l, scope, &x->bert.encoder);
    if (l.names->pooler && (h->classifier.matrix || !head_class(h))) {
        int64_t width = x->bert.encoder.width;
        anatomy_dense zeros = {.in = width, .out = width};
        tensor_list_add_pooler(&l, scope, h->pooler.matrix ? &h->pooler : &zeros);
        if (!h->pooler.matrix)
            report_notice(x->job->reporter,
                          "the model has no pooler, which BertModel wants; one of zeros is "
                          "written, so pooler_output means nothing");
    }
    tensor_list_add_heads(&l, &x->bert);
    TRY(export_displace(x->job, "model.safetensors.index.json", err));
    return tensor_list_write_safetensors(&l, "model.safetensors", err);
}

static thaw_status write_config(const exporter *x, thaw_error *err) {
    const hf_family *f = x->family;
    const anatomy_encoder *e = &x->bert.encoder;
    const anatomy_heads *h = &x->bert.heads;
    const thaw_tokenizer *tokenizer = x->job->model->text.tokenizer;
    buffer out = {0};
    buffer_printf(&out, "{\n  \"architectures\": [\"%s%s\"],\n  \"model_type\": \"%s\",\n",
                  f->class_prefix, head_class(h) ? head_class(h) : "Model", f->model_type);
    bert_put_config(&out, f, e, bert_activation_name(e->activation, false));
    bert_put_recipe(&out, f, h, &x->job->model->training);
    if (tokenizer && tokenizer_pad_id(tokenizer) < e->words.rows)
        buffer_printf(&out, ",\n  \"pad_token_id\": %d", tokenizer_pad_id(tokenizer));
    if (h->fill_decoder.matrix && !bert_ties_words(&x->bert))
        buffer_puts(&out, ",\n  \"tie_word_embeddings\": false");
    return bert_finish_config(x->job, "config.json", &out, h, err);
}

static thaw_status write_tokenizer(const exporter *x, int64_t max_tokens, thaw_error *err) {
    export_job *j = x->job;
    TRY(export_displace(j, "special_tokens_map.json", err));
    TRY(export_displace(j, "added_tokens.json", err));
    TRY(export_put_vocabulary(j, "", x->family->class_prefix, max_tokens, err));
    if (!j->model->text.tokenizer) {
        report_notice(j->reporter, "the model holds no vocabulary, so no tokenizer is written; "
                                   "give the one it was trained with as --vocab vocab.txt");
        return export_displace(j, "tokenizer.json", err);
    }
    buffer text = {0};
    tokenizer_serialize(&text, j->model->text.tokenizer);
    return export_put(j, "tokenizer.json", &text, err);
}

static thaw_status recognise(exporter *x, thaw_error *err) {
    const thaw_model *m = x->job->model;
    thaw_status status = anatomy_find(&x->bert, m, err);
    if (status == THAW_OK)
        status = error_at(choose_family(x, err), err, m->name);
    if (status == THAW_ERROR_UNSUPPORTED)
        error_append(err, "\nNo class of transformers can hold that. To leave out a head, name an "
                          "earlier tensor with --output NAME; or use --to saved-model.");
    return status;
}

static thaw_status write_folder(exporter *x, thaw_error *err) {
    const thaw_model *m = x->job->model;
    TRY(recognise(x, err));
    export_report_left_out(x->job, &x->bert.fused);
    int64_t max_tokens = bert_max_tokens(&x->bert, m);
    TRY(write_config(x, err));
    TRY(write_tokenizer(x, max_tokens, err));
    TRY(export_sentence_modules(x->job, &x->bert, max_tokens, err));
    return write_weights(x, err);
}

thaw_status export_transformers(export_job *j, thaw_error *err) {
    exporter x = {.job = j};
    thaw_status status = write_folder(&x, err);
    fused_model_free(&x.bert.fused);
    return status;
}
