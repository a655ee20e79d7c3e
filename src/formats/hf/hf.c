#include "formats/hf/hf.h"

#include <stdlib.h>
#include <string.h>

#include "formats/hf/importer.h"

bool hf_is_folder(const char *folder) {
    return folder_has_file(folder, "config.json") || folder_has_file(folder, "modules.json");
}

static thaw_status parse_lower_cased(thaw_tokenizer **out, json_object *root,
                                     const tokenizer_options *options, thaw_error *err) {
    const json_object *normalizer = json_member(root, "normalizer", json_type_object);
    json_object_set_boolean(json_member(normalizer, "lowercase", json_type_boolean), true);
    const char *text = json_object_to_json_string_ext(root, JSON_C_TO_STRING_PLAIN);
    if (!text)
        return FAIL_MEMORY(err);
    return tokenizer_parse(out, text, strlen(text), options, err);
}

/* sentence-transformers' do_lower_case leaves accents alone, which no thaw_casing does; so the
 * tokenizer is made again from its own description. */
static thaw_status add_lower_casing(thaw_tokenizer **t, const tokenizer_options *options,
                                    thaw_error *err) {
    buffer written = {0};
    tokenizer_serialize(&written, *t);
    tokenizer_free(*t);
    *t = NULL;
    char *text;
    TRY(buffer_finish(&text, &written, err));
    json_object *root;
    thaw_status status = json_parse(&root, text, strlen(text), THAW_ERROR_MODEL, err);
    free(text);
    if (status == THAW_OK)
        status = parse_lower_cased(t, root, options, err);
    json_object_put(root);
    return status;
}

static thaw_status load_tokenizer(thaw_tokenizer **out, const hf_layout *layout, meter *m,
                                  const import_options *options, thaw_error *err) {
    tokenizer_options how = {m, options->casing, options->reporter, options->vocab_encoding};
    TRY(tokenizer_load(out, layout->transformer, &how, err));
    bool lower = layout->lower_case && options->casing == THAW_CASING_AUTO;
    return lower ? add_lower_casing(out, &how, err) : THAW_OK;
}

thaw_status hf_load_tokenizer(thaw_tokenizer **out, const char *folder,
                              const import_options *options, thaw_error *err) {
    *out = NULL;
    hf_layout layout;
    thaw_status status = hf_layout_read(&layout, folder, err);
    if (status == THAW_OK)
        status = load_tokenizer(out, &layout, options->meter, options, err);
    json_object_put(layout.modules);
    return status;
}

static void lower_limit(int *limit, int64_t other) {
    if (other > 0 && other < *limit)
        *limit = (int)other;
}

static thaw_status prepare_for_text(bert_importer *im, const hf_layout *layout,
                                    const import_options *options, thaw_error *err) {
    text_settings *text = &im->model->text;
    text->max_tokens = (int)im->config.sizes[BERT_POSITIONS];
    lower_limit(&text->max_tokens, layout->max_tokens);
    if (options->skip_tokenizer || !tokenizer_in_folder(layout->transformer))
        return THAW_OK;
    TRY(load_tokenizer(&text->tokenizer, layout, im->model->meter, options, err));
    if (layout->max_tokens == 0) /* sentence-transformers puts its own length in that place. */
        lower_limit(&text->max_tokens, tokenizer_max_tokens(text->tokenizer));
    return THAW_OK;
}

static thaw_status build_with_head(bert_importer *im, const hf_config *c, thaw_error *err) {
    bert_head head = hf_choose_head(im, c);
    TRY(im->b.status);
    im->config.labels = hf_count_labels(c);
    if (im->config.labels == 0 && (head == BERT_CLASSIFIER || head == BERT_TAGGER))
        TRY(hf_settings_size(&im->config.labels, &c->file, "num_labels", err));
    bert_build(im, head);
    hf_read_labels(im, c);
    return THAW_OK;
}

/* What a base says of its head is not true of a model that was trained from it. */
static thaw_status read_config(hf_config *c, const char *folder, const import_options *options,
                               thaw_error *err) {
    if (!options->base || folder_has_file(folder, "config.json"))
        return hf_config_read(c, folder, options->reporter, err);
    path_buffer base;
    TRY(formats_settings_folder(base, options->base, err));
    TRY(hf_config_read(c, *base ? base : folder, options->reporter, err));
    c->architecture = NULL;
    json_object_object_del(c->file.root, "id2label");
    json_object_object_del(c->file.root, "num_labels");
    return THAW_OK;
}

static thaw_status import(bert_importer *im, hf_config *c, const hf_layout *layout,
                          const import_options *options, thaw_error *err) {
    TRY(read_config(c, layout->transformer, options, err));
    im->config = c->bert;
    im->names = *c->family->names;
    TRY(hf_list_weights(im, layout->transformer, "", err));
    if (!bert_find(im, bert_module(im, im->names.embedding_norm), BERT_SCALE))
        im->names.scope = "";
    im->model->format = layout->modules ? "sentence-transformers" : "transformers";
    if (layout->modules)
        hf_build_sentence_model(im, layout);
    else
        TRY(build_with_head(im, c, err));
    TRY(bert_check_built(
        im, c->architecture ? c->architecture : "the model",
        "Check that the weights and config.json, with its \"architectures\", are of one model",
        err));
    bert_report_unused(im);
    return prepare_for_text(im, layout, options, err);
}

thaw_status hf_import(thaw_model *m, const char *folder, const import_options *options,
                      thaw_error *err) {
    bert_importer im;
    bert_start(&im, m, options->reporter, err);
    hf_config config = {0};
    hf_layout layout;
    thaw_status status = hf_layout_read(&layout, folder, err);
    if (status == THAW_OK)
        status = import(&im, &config, &layout, options, err);
    bert_finish(&im);
    json_object_put(layout.modules);
    json_object_put(config.file.root);
    return status;
}
