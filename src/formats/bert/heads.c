/* What is put on the encoder for each task. */
#include "formats/bert/importer.h"

static void list_encodings(bert_importer *im, const bert_encoding *e) {
    bert_add_output(im, im->names.dialect->states, e->states);
    if (e->pooled)
        bert_add_output(im, im->names.dialect->pooled, e->pooled);
}

static void build_bare(bert_importer *im, const bert_encoding *e) {
    im->model->text.pooling = THAW_POOLING_MEAN;
    list_encodings(im, e);
}

static value *score_labels(bert_importer *im, const char *module, value *x) {
    const bert_weight *bias = bert_find(im, module, BERT_BIAS);
    if (im->config.labels == 0)
        im->config.labels = bias ? (int64_t)size_max(shape_count(&bias->stored->shape), 1) : 1;
    value *logits = bert_linear(im, module, x, im->config.sizes[BERT_WIDTH], im->config.labels);
    return build_name(&im->b, logits, "logits");
}

static void list_scores(bert_importer *im, value *logits, score_kind kind) {
    bool normalises = im->names.dialect->lists_all_outputs && kind != SCORES_FINAL;
    /* A sigmoid beside its own logits would pass for a second head. */
    if (!normalises || kind == SCORES_LOGITS)
        bert_add_output(im, "logits", logits);
    if (normalises)
        bert_add_output(im, "probabilities",
                        BUILD(&im->b, kind == SCORES_LOGITS ? &op_softmax : &op_sigmoid, logits));
}

static void build_classifier(bert_importer *im, const bert_encoding *e) {
    builder *b = &im->b;
    const char *module = im->names.pre_classifier;
    int64_t width = im->config.sizes[BERT_WIDTH];
    value *x = e->pooled;
    if (module) {
        b->name = module;
        x = bert_linear(im, module, build_take(b, e->states, 1, 0), width, width);
        x = BUILD(b, im->names.pre_classifier_op, x);
    }
    value *logits = score_labels(im, im->names.classifier, x);
    /* A softmax of one number says nothing; transformers' pipeline takes its sigmoid. */
    score_kind kind = im->config.scores;
    if (kind == SCORES_LOGITS && im->config.labels == 1)
        kind = im->names.dialect->lists_all_outputs ? SCORES_FINAL : SCORES_BINARY_LOGITS;
    if (kind == SCORES_FINAL && im->config.labels == 1)
        im->model->text.task = THAW_TASK_REGRESS;
    list_scores(im, logits, im->model->text.scores = kind);
}

static void build_tagger(bert_importer *im, const bert_encoding *e) {
    im->model->training.head_dropout = im->config.recipe.tagger_dropout;
    list_scores(im, score_labels(im, im->names.tagger, e->states), SCORES_LOGITS);
}

static void build_answerer(bert_importer *im, const bert_encoding *e) {
    value *logits = bert_linear(im, im->names.answerer, e->states, im->config.sizes[BERT_WIDTH], 2);
    bert_add_output(im, "start_logits", build_take(&im->b, logits, -1, 0));
    bert_add_output(im, "end_logits", build_take(&im->b, logits, -1, 1));
}

/* A file may hold a shared weight under either of its names, or both. */
static value *score_words(bert_importer *im, const bert_encoding *e) {
    const bert_config *c = &im->config;
    const bert_names *n = &im->names;
    int64_t width = c->sizes[BERT_WIDTH], words = c->sizes[BERT_WORDS];
    value *x = bert_linear(im, n->fill_transform, e->states, width, width);
    x = bert_layer_norm(im, n->fill_norm, bert_activate(&im->b, c->activation, x));

    im->b.name = n->fill_decoder;
    const char *biased = bert_find(im, n->fill_decoder, BERT_BIAS) ? n->fill_decoder : n->fill_bias;
    value *matrix = bert_constant(im, c->untied ? n->fill_decoder : bert_module(im, n->words),
                                  BERT_TABLE, (shape){2, {words, width}});
    value *bias = bert_constant(im, biased, BERT_BIAS, (shape){1, {words}});
    bert_pass_over(im, n->fill_decoder, BERT_MATRIX);
    bert_pass_over(im, n->fill_bias, BERT_BIAS);
    return build_linear(&im->b, x, matrix, bias, true);
}

static void build_filler(bert_importer *im, const bert_encoding *e) {
    bert_add_output(im, "logits", score_words(im, e));
}

static void build_pretraining(bert_importer *im, const bert_encoding *e) {
    const char *module = im->names.next_sentence;
    bert_add_output(im, "logits", build_name(&im->b, score_words(im, e), "prediction_logits"));
    if (e->pooled && bert_find(im, module, BERT_MATRIX))
        bert_add_output(im, "seq_relationship_logits",
                        bert_linear(im, module, e->pooled, im->config.sizes[BERT_WIDTH], 2));
}

static const struct {
    thaw_task task;
    void (*build)(bert_importer *im, const bert_encoding *e);
} heads[BERT_HEAD_KINDS] = {
    [BERT_BARE] = {THAW_TASK_EMBED, build_bare},
    [BERT_CLASSIFIER] = {THAW_TASK_CLASSIFY, build_classifier},
    [BERT_TAGGER] = {THAW_TASK_TAG, build_tagger},
    [BERT_ANSWERER] = {THAW_TASK_ANSWER, build_answerer},
    [BERT_FILLER] = {THAW_TASK_FILL, build_filler},
    [BERT_PRETRAINING] = {THAW_TASK_FILL, build_pretraining},
};

void bert_build(bert_importer *im, bert_head head) {
    im->model->text.task = heads[head].task;
    if (head != BERT_CLASSIFIER && head != BERT_TAGGER)
        im->config.labels = 0;
    bert_encoding e = bert_build_encoder(im, head == BERT_CLASSIFIER && !im->names.pre_classifier);
    heads[head].build(im, &e);
    if (head != BERT_BARE && im->names.dialect->lists_all_outputs)
        list_encodings(im, &e);
}
