/* What each class of `transformers` puts on the encoder. */
#include <string.h>

#include "formats/hf/importer.h"

static void build_bare(hf_importer *im, const hf_encoding *e) {
    im->model->text.pooling = THAW_POOLING_MEAN;
    hf_add_output(im, "last_hidden_state", e->states);
    if (e->pooled)
        hf_add_output(im, "pooler_output", e->pooled);
}

/* Returns the number of labels. */
static int64_t classify(hf_importer *im, value *x) {
    int64_t count = hf_count_labels(im);
    hf_add_output(im, "logits", hf_linear(im, "classifier", x, im->config.sizes[HF_WIDTH], count));
    if (im->b.status == THAW_OK) /* Only now is the count known to be no larger than a file. */
        hf_read_labels(im, (size_t)count);
    return count;
}

/* As the text-classification pipeline chooses. */
static score_kind choose_scores(const hf_config *config, int64_t labels) {
    const char *problem = json_text(config->file.root, "problem_type");
    if (problem && strcmp(problem, "regression") == 0)
        return SCORES_FINAL;
    if (labels == 1 || (problem && strcmp(problem, "multi_label_classification") == 0))
        return SCORES_BINARY_LOGITS;
    return SCORES_LOGITS;
}

static void build_classifier(hf_importer *im, const hf_encoding *e) {
    builder *b = &im->b;
    const char *module = im->config.family->pre_classifier;
    int64_t width = im->config.sizes[HF_WIDTH];
    value *x = e->pooled;
    if (module) {
        b->name = module;
        x = hf_linear(im, module, build_take(b, e->states, 1, 0), width, width);
        x = BUILD(b, &op_relu, x);
    }
    im->model->text.scores = choose_scores(&im->config, classify(im, x));
}

static void build_tagger(hf_importer *im, const hf_encoding *e) {
    classify(im, e->states);
}

static void build_answerer(hf_importer *im, const hf_encoding *e) {
    value *logits = hf_linear(im, "qa_outputs", e->states, im->config.sizes[HF_WIDTH], 2);
    hf_add_output(im, "start_logits", build_take(&im->b, logits, -1, 0));
    hf_add_output(im, "end_logits", build_take(&im->b, logits, -1, 1));
}

/* A file may hold a shared weight under either of its names, or both. */
static value *score_words(hf_importer *im, const hf_encoding *e) {
    const hf_config *c = &im->config;
    const hf_family *f = c->family;
    int64_t width = c->sizes[HF_WIDTH], words = c->sizes[HF_WORDS];
    value *x = hf_linear(im, f->fill_transform, e->states, width, width);
    x = hf_layer_norm(im, f->fill_norm, hf_activate(&im->b, c->activation, x));

    im->b.name = f->fill_decoder;
    bool tied = json_flag(c->file.root, "tie_word_embeddings", true);
    const char *bias_module = hf_find(im, f->fill_decoder, "bias") ? f->fill_decoder : f->fill_bias;
    value *matrix = hf_constant(im, tied ? e->word_table : f->fill_decoder, "weight",
                                (shape){2, {words, width}});
    value *bias = hf_constant(im, bias_module, "bias", (shape){1, {words}});
    hf_pass_over(im, f->fill_decoder, "weight");
    hf_pass_over(im, f->fill_bias, "bias");
    return build_linear(&im->b, x, matrix, bias, true);
}

static void build_filler(hf_importer *im, const hf_encoding *e) {
    hf_add_output(im, "logits", score_words(im, e));
}

static void build_pretraining(hf_importer *im, const hf_encoding *e) {
    const char *module = im->config.family->next_sentence;
    hf_add_output(im, "logits", build_name(&im->b, score_words(im, e), "prediction_logits"));
    if (e->pooled && hf_find(im, module, "weight"))
        hf_add_output(im, "seq_relationship_logits",
                      hf_linear(im, module, e->pooled, im->config.sizes[HF_WIDTH], 2));
}

typedef struct head {
    const char *class_suffix;
    thaw_task task;
    void (*build)(hf_importer *im, const hf_encoding *e);
} head;

enum { BARE, CLASSIFIER, TAGGER, ANSWERER, FILLER, PRETRAINING };

static const head heads[] = {
    [BARE] = {"Model", THAW_TASK_EMBED, build_bare},
    [CLASSIFIER] = {"ForSequenceClassification", THAW_TASK_CLASSIFY, build_classifier},
    [TAGGER] = {"ForTokenClassification", THAW_TASK_TAG, build_tagger},
    [ANSWERER] = {"ForQuestionAnswering", THAW_TASK_ANSWER, build_answerer},
    [FILLER] = {"ForMaskedLM", THAW_TASK_FILL, build_filler},
    [PRETRAINING] = {"ForPreTraining", THAW_TASK_FILL, build_pretraining},
};

static const head *head_of_class(const hf_config *c) {
    size_t size = strlen(c->family->class_prefix);
    if (strncmp(c->architecture, c->family->class_prefix, size) != 0)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(heads); i++)
        if (strcmp(c->architecture + size, heads[i].class_suffix) == 0)
            return &heads[i];
    return NULL;
}

/* A pooler does not prove a classifier of texts: old taggers were saved with one. */
static bool classifies_texts(hf_importer *im) {
    const hf_family *f = im->config.family;
    if (f->pre_classifier)
        return hf_find(im, f->pre_classifier, "weight");
    return hf_find(im, HF_NAME(im, "%s%s", im->prefix, f->pooler), "weight") &&
           !hf_labels_are_tags(&im->config);
}

static const head *head_of_weights(hf_importer *im) {
    const hf_family *f = im->config.family;
    const head *found = &heads[BARE];
    if (hf_find(im, "qa_outputs", "weight"))
        found = &heads[ANSWERER];
    else if (hf_find(im, "classifier", "weight"))
        found = &heads[classifies_texts(im) ? CLASSIFIER : TAGGER];
    else if (hf_find(im, f->fill_transform, "weight"))
        found = &heads[FILLER];
    if (found != &heads[BARE])
        report_notice(im->options->reporter,
                      "%s has no architectures; by its weights, the model is read as %s%s",
                      im->config.file.path, f->class_prefix, found->class_suffix);
    return found;
}

void hf_build_with_head(hf_importer *im) {
    const hf_config *c = &im->config;
    const head *h = c->architecture ? head_of_class(c) : head_of_weights(im);
    if (!h || (h == &heads[PRETRAINING] && !c->family->next_sentence)) {
        builder_fail(&im->b, THAW_ERROR_UNSUPPORTED,
                     "%s: thaw does not support the architecture %s; to use its encoder alone, set "
                     "\"architectures\" to [\"%sModel\"]",
                     c->file.path, c->architecture, c->family->class_prefix);
        return;
    }
    im->model->text.task = h->task;
    hf_encoding e = hf_build_encoder(im, h == &heads[CLASSIFIER]);
    h->build(im, &e);
}
