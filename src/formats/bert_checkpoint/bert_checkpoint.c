#include "formats/bert_checkpoint/importer.h"

#include "base/shortage.h"
#include "formats/checkpoint/object_graph.h"

static void forget_graph(thaw_model *m) {
    graph_free(&m->graph);
    model_signature(m)->inputs.count = model_signature(m)->outputs.count = 0;
    m->text = (text_settings){0};
}

static thaw_status import(checkpoint_importer *im, thaw_error *err) {
    TRY(path_parent(im->folder, im->prefix, err));
    return object_graph_of(im->source) ? import_keras_bert(im, err) : import_google_bert(im, err);
}

thaw_status bert_checkpoint_build(bool *settled, thaw_model *m, const checkpoint *c,
                                  const char *prefix, const import_options *options,
                                  thaw_error *err) {
    thaw_error fault;
    checkpoint_importer im = {.source = c, .options = options, .prefix = prefix};
    bert_start(&im.bert, m, options->reporter, &fault);
    thaw_status status = import(&im, &fault);
    bert_finish(&im.bert);
    json_object_put(im.own.file.root);
    json_object_put(im.base.file.root);
    *settled = im.settled || status != THAW_OK;
    if (status != THAW_OK || !im.settled)
        forget_graph(m);
    TRY(shortage_check(err));
    if (status == THAW_OK && (im.settled || !options->base))
        return THAW_OK;
    if (status == THAW_OK)
        error_set(&fault, THAW_ERROR_MODEL,
                  "%s holds weights only, and their names are not those of a BERT that thaw knows, "
                  "so a base cannot help; export a SavedModel",
                  m->name);
    else if (options->base || status == THAW_ERROR_MEMORY)
        return FAIL(err, status, "%s", fault.message);

    /* The weights can still be inspected, compared and stripped. */
    m->obstacle = arena_strdup(&m->memory, fault.message);
    return m->obstacle ? THAW_OK : arena_fail(&m->memory, err);
}
