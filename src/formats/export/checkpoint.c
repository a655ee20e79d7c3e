/* A TensorFlow checkpoint: a BERT as Google's code names it, and anything else as it is. */
#include "formats/export/bert_tensors.h"

/* Of those that Google's code takes. */
static const char *activation_name(anatomy_activation f) {
    if (f.op == &op_gelu || f.op == &op_gelu_tanh)
        return "gelu";
    return !f.op || f.op == &op_relu || f.op == &op_tanh ? bert_activation_name(f, false) : NULL;
}

static thaw_status check_google_holds(const anatomy *bert, thaw_error *err) {
    const anatomy_heads *h = &bert->heads;
    if (!activation_name(bert->encoder.activation))
        return ANATOMY_REFUSE(bert->encoder.layers[0].expand.value, "an activation that BERT has",
                              err);
    if (h->pre_classifier.matrix)
        return ANATOMY_REFUSE(h->pre_classifier.value, "a pooler with tanh", err);
    if (h->fill_decoder.matrix && !bert_ties_words(bert))
        return ANATOMY_REFUSE(h->fill_decoder.value, "tied to the table of words", err);
    for (size_t i = 0; i < h->sentence.count; i++)
        if (h->sentence.steps[i].matrix)
            return ANATOMY_REFUSE(h->sentence.steps[i].value, "one of BERT's heads", err);
    return THAW_OK;
}

/* Google's code passes over the keys that it does not know. */
static thaw_status write_config(export_job *j, const anatomy *bert, thaw_error *err) {
    const anatomy_encoder *e = &bert->encoder;
    buffer out = {0};
    buffer_puts(&out, "{\n");
    bert_put_config(&out, &hf_families[HF_BERT], e, activation_name(e->activation));
    if (e->activation.op == &op_gelu_tanh)
        buffer_puts(&out, ",\n  \"" GOOGLE_TANH_GELU "\": true");
    if ((float)e->epsilon != (float)BERT_EPSILON)
        report_notice(j->reporter,
                      "the layer norms' epsilon is %g, which " GOOGLE_CONFIG " states, but "
                      "Google's code always uses %g",
                      e->epsilon, BERT_EPSILON);
    buffer_puts(&out, ",\n  \"hidden_dropout_prob\": 0.1,\n  \"attention_probs_dropout_prob\": 0.1,"
                      "\n  \"initializer_range\": 0.02");
    return bert_finish_config(j, GOOGLE_CONFIG, &out, &bert->heads, err);
}

static thaw_status write_bert(export_job *j, const char *name, const anatomy *bert,
                              thaw_error *err) {
    const anatomy_heads *h = &bert->heads;
    TRY(export_check_folder(j, err));
    export_report_left_out(j, &bert->fused);
    if (h->sentence.poolings)
        report_notice(j->reporter, "a checkpoint does not say how the token vectors are pooled, "
                                   "so it holds the encoder alone");
    TRY(write_config(j, bert, err));
    TRY(export_put_vocabulary(j, "", "Bert", bert_max_tokens(bert, j->model), err));
    tensor_list l = {j, &names_of_google};
    tensor_list_add_encoder(&l, l.names->scope, &bert->encoder);
    if (h->pooler.matrix && !h->tagger.matrix) /* Beside one, a tagger looks like a classifier. */
        tensor_list_add_pooler(&l, l.names->scope, &h->pooler);
    tensor_list_add_heads(&l, bert);
    return tensor_list_write_bundle(&l, name, err);
}

static thaw_status write_own_names(export_job *j, const char *name, thaw_error *err) {
    const thaw_model *m = j->model;
    checkpoint_item *items = arena_alloc(&j->memory, m->weights.count + 1, sizeof *items);
    if (!items)
        return arena_fail(&j->memory, err);
    size_t count = 0;
    for (size_t i = 0; i < m->weights.count; i++) {
        const weight *w = m->weights.items[i];
        if (w->role == ROLE_WEIGHT || w->role == ROLE_COUNTER)
            items[count++] = (checkpoint_item){w->name, w};
    }
    if (count == 0)
        return FAIL(err, THAW_ERROR_MODEL, "%s has no weights to write", m->name);
    return export_put_bundle(j, name, items, count, err);
}

static thaw_status write_weights(export_job *j, const char *name, anatomy *bert, thaw_error *err) {
    thaw_error why = {0};
    thaw_status status = anatomy_find(bert, j->model, &why);
    if (status == THAW_OK)
        status = check_google_holds(bert, &why);
    if (status == THAW_OK)
        return write_bert(j, name, bert, err);
    bool attends = fused_model_count(&bert->fused, &op_attention) > 0;
    if (status == THAW_ERROR_MEMORY || (attends && status != THAW_ERROR_UNSUPPORTED))
        return FAIL(err, status, "%s", why.message);
    if (attends)
        report_notice(j->reporter, "%s; so the weights keep their own names, not Google's",
                      why.message);
    return write_own_names(j, name, err);
}

thaw_status export_checkpoint(export_job *j, const char *name, thaw_error *err) {
    path_buffer path;
    TRY(path_format(path, err, "%s.meta", name));
    TRY(export_displace(j, path, err));
    anatomy bert;
    thaw_status status = write_weights(j, name, &bert, err);
    fused_model_free(&bert.fused);
    TRY(status);
    TRY(path_format(path, err, "%s/%s", j->folder, name));
    return checkpoint_write_state(&j->files, path, err);
}
