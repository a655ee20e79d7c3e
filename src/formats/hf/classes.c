/* Which class of `transformers` a model is of. */
#include <string.h>

#include "formats/hf/importer.h"

/* How a class's name ends, and how the scope of its variables does in TensorFlow. */
static const struct {
    const char *suffix, *scope;
} classes[BERT_HEAD_KINDS] = {
    [BERT_BARE] = {"Model", "bert_model"},
    [BERT_CLASSIFIER] = {"ForSequenceClassification", "bert_for_sequence_classification"},
    [BERT_TAGGER] = {"ForTokenClassification", "bert_for_token_classification"},
    [BERT_ANSWERER] = {"ForQuestionAnswering", "bert_for_question_answering"},
    [BERT_FILLER] = {"ForMaskedLM", "bert_for_masked_lm"},
    [BERT_PRETRAINING] = {"ForPreTraining", "bert_for_pre_training"},
};

static bert_head head_of_class(bert_importer *im, const hf_config *c) {
    size_t size = strlen(c->family->class_prefix);
    const char *name = c->architecture + (strncmp(c->architecture, "TF", 2) == 0 ? 2 : 0);
    bool is_of_family = strncmp(name, c->family->class_prefix, size) == 0;
    for (bert_head head = 0; is_of_family && head < BERT_HEAD_KINDS; head++)
        if (strcmp(name + size, classes[head].suffix) == 0 &&
            (head != BERT_PRETRAINING || im->names.next_sentence))
            return head;
    builder_fail(&im->b, THAW_ERROR_UNSUPPORTED,
                 "%s: thaw does not support the architecture %s; to use its encoder alone, set "
                 "\"architectures\" to [\"%sModel\"]",
                 c->file.path, c->architecture, c->family->class_prefix);
    return BERT_BARE;
}

/* A pooler does not prove a classifier of texts: old taggers were saved with one. */
static bool classifies_texts(bert_importer *im, const hf_config *c) {
    if (im->names.pre_classifier)
        return bert_find(im, im->names.pre_classifier, BERT_MATRIX);
    return bert_find(im, bert_module(im, im->names.pooler), BERT_MATRIX) && !hf_labels_are_tags(c);
}

static bert_head head_of_weights(bert_importer *im, const hf_config *c, const char *lack) {
    bert_head found = BERT_BARE;
    if (bert_find(im, im->names.answerer, BERT_MATRIX))
        found = BERT_ANSWERER;
    else if (bert_find(im, im->names.classifier, BERT_MATRIX))
        found = classifies_texts(im, c) ? BERT_CLASSIFIER : BERT_TAGGER;
    else if (bert_find(im, im->names.fill_transform, BERT_MATRIX))
        found = BERT_FILLER;
    if (found != BERT_BARE)
        report_notice(im->reporter, "%s; by its weights, the model is read as %s%s", lack,
                      c->family->class_prefix, classes[found].suffix);
    return found;
}

bert_head hf_choose_head(bert_importer *im, const hf_config *c) {
    if (c->architecture)
        return head_of_class(im, c);
    return head_of_weights(im, c, BERT_NAME(im, "%s has no architectures", c->file.path));
}

bert_head hf_head_of_variables(bert_importer *im, const hf_config *c) {
    const char *module = bert_layer_module(im, 0, im->names.query);
    const bert_weight *query = bert_find(im, module, BERT_MATRIX);
    const char *key = query ? query->key : "";
    for (bert_head head = 0; head < BERT_HEAD_KINDS; head++)
        if (strstr(key, classes[head].scope))
            return head;
    if (strstr(key, "bert_for_")) /* A class whose head thaw lacks, as for multiple choice. */
        return BERT_BARE;
    return head_of_weights(im, c, BERT_NAME(im, "%s does not name its class", im->model->name));
}
