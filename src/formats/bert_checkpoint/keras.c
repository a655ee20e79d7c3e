/* TensorFlow 2 checkpoints of transformers' and the Model Garden's BERTs.
 *
 * A key is the path from whatever object was saved, so it differs from program to program. The
 * object graph also has each variable's own name, which does not. */
#include "base/proto.h"
#include "formats/bert_checkpoint/importer.h"
#include "formats/checkpoint/object_graph.h"

static thaw_status add_variables(checkpoint_importer *im, proto_cursor objects, arena *passing,
                                 thaw_error *err) {
    for (proto_field object; proto_next_of(&objects, OBJECT_NODE, &object);)
        for (proto_field a; proto_next_of(&object.bytes, OBJECT_ATTRIBUTE, &a);) {
            const char *key = proto_text(proto_get(a.bytes, ATTRIBUTE_KEY).bytes, passing);
            const char *name = proto_text(proto_get(a.bytes, ATTRIBUTE_FULL_NAME).bytes, passing);
            const weight *w = checkpoint_find(im->source, key);
            if (w && w->role == ROLE_WEIGHT && dtype_is_float(w->dtype) && w->shape.rank > 0)
                TRY(bert_add_variable(&im->bert, w, name, err));
        }
    return objects.source->status;
}

/* Looks the variables up by `names`, and tells whether they are an encoder. */
static thaw_status try_names(bool *found, checkpoint_importer *im, const bert_names *names,
                             proto_cursor objects, thaw_error *err) {
    arena passing = {.meter = im->bert.model->meter};
    im->bert.names = *names;
    im->bert.weights.count = 0;
    name_table_free(&im->bert.places);
    thaw_status status = add_variables(im, objects, &passing, err);
    arena_free(&passing);
    TRY(status);
    *found = measure_encoder(&im->bert);
    return im->bert.b.status;
}

static thaw_status configure(checkpoint_importer *im, thaw_error *err) {
    im->settled = true;
    TRY(settle_config(im, err));
    if (!im->own.family && !im->options->base)
        return FAIL(
            err, THAW_ERROR_MODEL,
            "%s holds weights only: they are a BERT's, but it has no config; name the model "
            "that it was trained from with --base",
            im->bert.model->name);
    return THAW_OK;
}

static thaw_status import_transformers(checkpoint_importer *im, const hf_family *family,
                                       thaw_error *err) {
    TRY(configure(im, err));
    hf_config about = {.family = family, .file.root = im->own.file.root};
    return build_checkpoint(im, hf_head_of_variables(&im->bert, &about), err);
}

/* The object that the first edge of that name leads to, or SIZE_MAX. Only the edges of object
 * `from` count, unless that is SIZE_MAX. */
static size_t follow_edge(proto_cursor objects, size_t from, const char *name) {
    proto_field object, edge;
    for (size_t i = 0; proto_next_of(&objects, OBJECT_NODE, &object); i++)
        while ((from == SIZE_MAX || from == i) && proto_next_of(&object.bytes, OBJECT_CHILD, &edge))
            if (proto_equals(proto_get(edge.bytes, CHILD_NAME).bytes, name))
                return proto_get(edge.bytes, CHILD_NODE).bits;
    return SIZE_MAX;
}

/* The span labeller, the tagger and the first releases' classifier call their variables the same,
 * but keep them in different objects. */
static bert_head choose_garden_labeller(checkpoint_importer *im, proto_cursor objects) {
    size_t classifier = follow_edge(objects, SIZE_MAX, "classifier");
    thaw_task task = im->options->task;
    if (follow_edge(objects, SIZE_MAX, "span_labeling") != SIZE_MAX)
        return BERT_ANSWERER;
    if (classifier != SIZE_MAX && follow_edge(objects, classifier, "kernel") != SIZE_MAX)
        return BERT_TAGGER;
    if (task == THAW_TASK_AUTO)
        report_notice(im->bert.reporter,
                      "%s does not show what its head is for; it is read as a classifier of texts, "
                      "unless --task says tag or answer",
                      im->bert.model->name);
    im->bert.names.classifier = im->bert.names.tagger;
    return task == THAW_TASK_ANSWER ? BERT_ANSWERER
           : task == THAW_TASK_TAG  ? BERT_TAGGER
                                    : BERT_CLASSIFIER;
}

static bert_head choose_garden_head(checkpoint_importer *im, proto_cursor objects) {
    bert_importer *bert = &im->bert;
    if (im->options->task == THAW_TASK_FILL)
        return BERT_FILLER;
    if (bert_find(bert, bert->names.classifier, BERT_MATRIX))
        return BERT_CLASSIFIER;
    return bert_find(bert, bert->names.tagger, BERT_MATRIX) ? choose_garden_labeller(im, objects)
                                                            : BERT_BARE;
}

static thaw_status import_garden(checkpoint_importer *im, proto_cursor objects, thaw_error *err) {
    bert_importer *bert = &im->bert;
    bert_names *names = &bert->names;
    TRY(configure(im, err));
    /* The Garden's "gelu" is the tanh form. */
    if (bert->config.activation->op == &op_gelu)
        bert->config.activation = bert_find_activation("gelu_new");
    if (!bert_find(bert, names->pre_classifier, BERT_MATRIX))
        names->pre_classifier = NULL;
    if (bert_find(bert, bert_layer_module(bert, 0, "self_attention_output"), BERT_MATRIX))
        names->attention_out = "self_attention_output"; /* In the first releases. */
    bert_pass_over_all(bert, "cls/predictions/");
    bert_pass_over_all(bert, "next_sentence/");
    return build_checkpoint(im, choose_garden_head(im, objects), err);
}

static thaw_status import_by_names(checkpoint_importer *im, proto_cursor objects, thaw_error *err) {
    bool found;
    for (size_t i = 0; i < HF_FAMILIES; i++) {
        TRY(try_names(&found, im, hf_families[i].names, objects, err));
        if (found)
            return import_transformers(im, &hf_families[i], err);
    }
    TRY(try_names(&found, im, &names_of_garden, objects, err));
    return found ? import_garden(im, objects, err) : THAW_OK;
}

thaw_status import_keras_bert(checkpoint_importer *im, thaw_error *err) {
    const byte_string *message = object_graph_of(im->source);
    proto_source source;
    proto_cursor objects =
        proto_open_memory(&source, message->data, message->size, im->prefix, err);
    TRY(import_by_names(im, objects, err));
    if (im->settled)
        bert_report_unused(&im->bert);
    return THAW_OK;
}
