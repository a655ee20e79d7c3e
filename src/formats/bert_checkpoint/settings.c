/* Piecing a config together from a checkpoint's weights, its folder and its base. */
#include <inttypes.h>

#include "formats/bert_checkpoint/importer.h"

static int64_t size_of_axis(const bert_weight *w, int rank, int axis) {
    return w && w->stored->shape.rank == rank ? w->stored->shape.dims[axis] : 0;
}

static const bert_weight *find_table(bert_importer *im, const char *name) {
    return bert_find(im, bert_module(im, name), BERT_TABLE);
}

static const bert_weight *find_matrix(bert_importer *im, int64_t layer, const char *name) {
    return bert_find(im, bert_layer_module(im, layer, name), BERT_MATRIX);
}

bool measure_encoder(bert_importer *im) {
    const bert_names *n = &im->names;
    im->config = (bert_config){.epsilon = BERT_EPSILON, .mask_value = n->tensorflow_mask};
    int64_t *sizes = im->config.sizes;
    sizes[BERT_WORDS] = size_of_axis(find_table(im, n->words), 2, 0);
    sizes[BERT_WIDTH] = size_of_axis(find_table(im, n->words), 2, 1);
    sizes[BERT_POSITIONS] = size_of_axis(find_table(im, n->positions), 2, 0);
    sizes[BERT_SEGMENTS] = size_of_axis(find_table(im, n->segments), 2, 0);
    sizes[BERT_INNER_WIDTH] = size_of_axis(find_matrix(im, 0, n->expand), 2, 1);
    sizes[BERT_HEADS] = size_of_axis(find_matrix(im, 0, n->query), 3, 1);
    while (find_matrix(im, sizes[BERT_LAYERS], n->query))
        sizes[BERT_LAYERS]++;
    return sizes[BERT_WORDS] > 0 && sizes[BERT_WIDTH] > 0 && sizes[BERT_POSITIONS] > 0 &&
           sizes[BERT_LAYERS] > 0;
}

/* Takes what is not yet known from `stated`, which `source` is the name of. */
static thaw_status adopt(bert_importer *im, const hf_config *stated, const char *source,
                         thaw_error *err) {
    const hf_family *family = stated->family ? stated->family : &hf_families[HF_BERT];
    bert_config *known = &im->config;
    bool fits = !stated->family || !family->names->segments == !im->names.segments;
    error_set(err, THAW_ERROR_MODEL, "%s is not of the same model as %s:", source, im->model->name);
    if (!fits)
        error_append(err, "\n  model_type is %s, which the weights' names are not of",
                     family->model_type);
    for (bert_size i = 0; i < BERT_SIZES; i++) {
        int64_t size = stated->bert.sizes[i];
        if (known->sizes[i] == 0)
            known->sizes[i] = size;
        if (size == 0 || size == known->sizes[i])
            continue;
        fits = false;
        error_append(err, "\n  %s is %" PRId64 ", but the checkpoint has %" PRId64,
                     family->sizes[i].key, size, known->sizes[i]);
    }
    if (!known->activation && stated->bert.activation) {
        known->activation = stated->bert.activation;
        known->epsilon = stated->bert.epsilon;
        known->scores = stated->bert.scores;
        known->recipe = stated->bert.recipe;
    }
    return fits ? THAW_OK : THAW_ERROR_MODEL;
}

thaw_status settle_config(checkpoint_importer *im, thaw_error *err) {
    const import_options *options = im->options;
    bert_config *known = &im->bert.config;
    TRY(read_folder_config(&im->own, im->folder, options->reporter, err));
    TRY(adopt(&im->bert, &im->own, im->own.file.path, err));
    if (options->base) {
        TRY(read_base_config(&im->base, options->base, options->reporter, err));
        TRY(adopt(&im->bert, &im->base, BERT_NAME(&im->bert, "the base %s", options->base), err));
    }
    int64_t heads = known->sizes[BERT_HEADS], width = known->sizes[BERT_WIDTH];
    if (heads == 0)
        return FAIL(err, THAW_ERROR_MODEL,
                    "%s holds weights only: they are a BERT's, but do not show its number of "
                    "attention heads; name the model that it was trained from with --base",
                    im->bert.model->name);
    if (width % heads != 0)
        return FAIL(err, THAW_ERROR_MODEL,
                    "%s: its width, %" PRId64 ", cannot be split among %" PRId64 " attention heads",
                    im->bert.model->name, width, heads);
    if (!known->activation)
        known->activation = bert_find_activation("gelu");
    return THAW_OK;
}

const hf_config *stated_config(const checkpoint_importer *im) {
    return im->own.family ? &im->own : im->base.family ? &im->base : NULL;
}

thaw_status build_checkpoint(checkpoint_importer *im, bert_head head, thaw_error *err) {
    bert_importer *bert = &im->bert;
    bert_build(bert, head);
    const hf_config *stated = stated_config(im);
    if (stated && bert->config.labels > 0 && hf_count_labels(stated) == bert->config.labels) {
        hf_read_labels(bert, stated);
        if (stated == &im->base)
            report_notice(bert->reporter, "the labels are the base's; --labels gives others");
    }
    bert->model->text.max_tokens =
        (int)size_min((size_t)bert->config.sizes[BERT_POSITIONS], INT32_MAX);
    return bert_check_built(bert, "the model",
                            "Check that it is a plain BERT, and was trained for this task", err);
}
