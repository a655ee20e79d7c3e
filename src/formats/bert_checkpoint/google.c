/* Checkpoints with the variable names of Google's modeling.py. */
#include <string.h>

#include "formats/bert_checkpoint/importer.h"

#define WORD_TABLE "bert/embeddings/word_embeddings"

/* What comes before the encoder's names, as "module/" does after training on a TF Hub module: the
 * first `*size` bytes of the result. */
static const char *find_outer_scope(size_t *size, const checkpoint *c) {
    for (size_t i = 0; !checkpoint_find(c, WORD_TABLE) && i < c->tensors.count; i++) {
        const char *name = c->tensors.items[i].elements.name;
        const char *found = strstr(name, "/" WORD_TABLE);
        if (found && strcmp(found + 1, WORD_TABLE) == 0) {
            *size = (size_t)(found + 1 - name);
            return name;
        }
    }
    *size = 0;
    return "";
}

/* Counts and scalars steer training, and what is named after a weight is some optimizer's. */
static bool is_learnt(const weight *w, const checkpoint *c) {
    if (!w || w->role != ROLE_WEIGHT || !dtype_is_float(w->dtype) || w->shape.rank == 0)
        return false;
    const char *slash = strrchr(w->name, '/');
    return !slash || name_table_get(&c->by_key, w->name, (size_t)(slash - w->name)) == NAME_ABSENT;
}

static thaw_status add_weights(checkpoint_importer *im, thaw_error *err) {
    size_t size;
    const char *scope = find_outer_scope(&size, im->source);
    for (size_t i = 0; i < im->source->tensors.count; i++) {
        const weight *w = im->source->tensors.items[i].listed;
        if (is_learnt(w, im->source))
            TRY(bert_add(&im->bert, w, w->name + (strncmp(w->name, scope, size) ? 0 : size), err));
    }
    return THAW_OK;
}

/* Whether every weight is the encoder's, or of one head of Google's scripts or the taggers'. */
static bool is_plain(bert_importer *im) {
    size_t heads = 0, others = 0, pooler = 0;
    for (size_t i = 0; i < im->weights.count; i++) {
        const char *key = im->weights.items[i].key;
        if (strcmp(key, "output_weights") == 0 || strcmp(key, "output_bias") == 0 ||
            strncmp(key, "cls/squad/output_", strlen("cls/squad/output_")) == 0)
            heads++;
        else if (strncmp(key, "bert/pooler/dense/", strlen("bert/pooler/dense/")) == 0)
            pooler++;
        else if (!strstr(key, "cls/predictions/") && !strstr(key, "cls/seq_relationship/"))
            others++;
    }
    enum { OF_EMBEDDINGS = 5, OF_LAYER = 16 };
    return (heads == 0 || heads == 2) && pooler <= 2 &&
           others == OF_EMBEDDINGS + OF_LAYER * (size_t)im->config.sizes[BERT_LAYERS];
}

static bool has_meta(const checkpoint_importer *im) {
    path_buffer path;
    return path_format(path, NULL, "%s.meta", im->prefix) == THAW_OK && path_is_file(path);
}

static bert_head choose_labeller(checkpoint_importer *im, head_input input) {
    thaw_task task = im->options->task;
    if (input != FED_UNSEEN)
        return input == FED_TOKENS ? BERT_TAGGER : BERT_CLASSIFIER;
    if (!bert_find(&im->bert, bert_module(&im->bert, im->bert.names.pooler), BERT_MATRIX))
        return BERT_TAGGER;
    if (task == THAW_TASK_AUTO)
        report_notice(im->bert.reporter,
                      "%s has no graph to show what output_weights is for; it is read as a "
                      "classifier of texts, and --task tag reads it as a tagger",
                      im->bert.model->name);
    return task == THAW_TASK_TAG ? BERT_TAGGER : BERT_CLASSIFIER;
}

static bert_head choose_head(checkpoint_importer *im, const graph_facts *facts) {
    bert_importer *bert = &im->bert;
    if (bert_find(bert, bert->names.answerer, BERT_MATRIX))
        return BERT_ANSWERER;
    if (bert_find(bert, bert->names.classifier, BERT_MATRIX))
        return choose_labeller(im, facts->head);
    return BERT_BARE;
}

thaw_status import_google_bert(checkpoint_importer *im, thaw_error *err) {
    bert_importer *bert = &im->bert;
    bert->names = names_of_google;
    TRY(add_weights(im, err));
    if (!measure_encoder(bert))
        return bert->b.status;

    const bert_weight *matrix = bert_find(bert, bert->names.classifier, BERT_MATRIX);
    graph_facts facts;
    TRY(read_graph_facts(&facts, im, matrix ? matrix->stored->name : NULL, err));
    thaw_task task = im->options->task;
    bool is_known = is_plain(bert) && facts.head != FED_OTHERWISE;
    bool needs_head = task != THAW_TASK_EMBED && task != THAW_TASK_FILL;
    bert->config.sizes[BERT_HEADS] = facts.heads;
    im->settled = is_known || !needs_head || !has_meta(im);
    if (!im->settled) /* The base's vocabulary will be used, so it must still fit. */
        return im->options->base ? settle_config(im, err) : THAW_OK;

    TRY(settle_config(im, err));
    if (facts.head != FED_UNSEEN)
        bert->config.scores = facts.scores;
    if (facts.activation)
        bert->config.activation = facts.activation;
    bert_head head = task == THAW_TASK_FILL ? BERT_FILLER
                     : is_known             ? choose_head(im, &facts)
                                            : BERT_BARE;
    TRY(build_checkpoint(im, head, err));
    bert_pass_over_all(bert, "cls/predictions/");
    bert_pass_over_all(bert, "cls/seq_relationship/");
    bert_report_unused(bert);
    return THAW_OK;
}
