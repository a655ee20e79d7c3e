#include "formats/formats.h"

#include "base/path.h"
#include "formats/bert_checkpoint/bert_checkpoint.h"
#include "formats/checkpoint/checkpoint.h"
#include "formats/folder.h"
#include "formats/hf/hf.h"
#include "formats/keras/keras.h"
#include "formats/safetensors/safetensors.h"
#include "formats/saved_model/saved_model.h"
#include "formats/source.h"
#include "formats/tensorflow/graph_def.h"
#include "formats/tensorflow/text_format.h"
#include "formats/thaw/native.h"

/* The model does not name this vocabulary, so a fault in it is no reason not to open the model. */
static void take_vocabulary_of(thaw_model *m, const char *folder, const import_options *options) {
    tokenizer_options how = {m->meter, options->casing, options->reporter, options->vocab_encoding};
    thaw_error fault;
    if (!m->text.tokenizer && !options->skip_tokenizer && tokenizer_in_folder(folder) &&
        tokenizer_load(&m->text.tokenizer, folder, &how, &fault) != THAW_OK)
        report_notice(options->reporter, "the vocabulary is not used: %s", fault.message);
    int limit = m->text.tokenizer ? tokenizer_max_tokens(m->text.tokenizer) : 0;
    if (limit > 0 && limit < m->text.max_tokens)
        m->text.max_tokens = limit;
}

/* Gives the weights a graph where there is a way to; without one they can still be inspected,
 * compared and converted. */
static thaw_status give_graph(thaw_model *m, const checkpoint *c, const char *prefix,
                              const import_options *options, thaw_error *err) {
    bool settled;
    path_buffer folder, meta;
    TRY(bert_checkpoint_build(&settled, m, c, prefix, options, err));
    TRY(path_format(meta, err, "%s.meta", prefix));
    if (!settled && !path_is_file(meta))
        return THAW_OK;
    TRY(path_parent(folder, prefix, err));
    take_vocabulary_of(m, folder, options);
    return settled ? THAW_OK : meta_file_import(m, meta, c, err);
}

static thaw_status import_checkpoint(thaw_model *m, const char *prefix,
                                     const import_options *options, thaw_error *err) {
    checkpoint *c;
    m->format = CHECKPOINT_FORMAT;
    TRY(checkpoint_open(&c, m, prefix, err));
    thaw_status status = give_graph(m, c, prefix, options, err);
    checkpoint_free(c);
    return status;
}

static thaw_status list_tensors(thaw_model *m, safetensors *s, thaw_error *err) {
    TRY(safetensors_list(s, err));
    for (size_t i = 0; i < s->tensors.count; i++) {
        weight w = s->tensors.items[i];
        const weight *kept;
        if (!(w.name = arena_strdup(&m->memory, w.name)))
            return arena_fail(&m->memory, err);
        TRY(model_add_weight(&kept, m, &w, err));
    }
    return THAW_OK;
}

static thaw_status import_bare_weights(thaw_model *m, const char *path, thaw_error *err) {
    const file *f;
    safetensors s;
    m->format = "safetensors";
    TRY(model_open_file(&f, m, path, err));
    thaw_status status = safetensors_open(&s, f, err);
    if (status == THAW_OK)
        status = list_tensors(m, &s, err);
    safetensors_close(&s);
    return status;
}

static thaw_status import_source(thaw_model *m, const model_source *s,
                                 const import_options *options, thaw_error *err) {
    switch (s->kind) {
    case SOURCE_NATIVE:
        return native_import(m, s->path, options, err);
    case SOURCE_HF:
        return hf_import(m, s->path, options, err);
    case SOURCE_SAFETENSORS:
        if (options->takes_bare_weights)
            return import_bare_weights(m, s->path, err);
        return FAIL(err, THAW_ERROR_MODEL,
                    "%s holds only weights; it must be the model.safetensors of a folder that also "
                    "has the model's config.json",
                    s->path);
    case SOURCE_KERAS:
        return keras_import(m, s->path, options->reporter, err);
    case SOURCE_CHECKPOINT:
        return import_checkpoint(m, s->path, options, err);
    case SOURCE_SAVED_MODEL:
        return saved_model_import(m, s->path, options, err);
    case SOURCE_META_GRAPH:
        m->format = "TensorFlow meta graph";
        return meta_file_import(m, s->path, NULL, err);
    case SOURCE_GRAPH:
        return tf_import_graph_def(m, s->path, err);
    case SOURCE_TEXT_GRAPH:
        return pbtxt_import_graph_def(m, s->path, err);
    case SOURCE_UNKNOWN:
        break;
    }
    return source_refuse(s, err);
}

/* A base need not have a vocabulary. */
static thaw_status take_vocabulary_of_base(thaw_model *m, const import_options *options,
                                           thaw_error *err) {
    if (m->text.tokenizer || options->skip_tokenizer || !options->base)
        return THAW_OK;
    import_options alone = *options;
    alone.base = NULL;
    thaw_error fault;
    thaw_status status = formats_load_tokenizer(&m->text.tokenizer, options->base, &alone, &fault);
    if (status == THAW_OK || status == THAW_ERROR_NOT_FOUND)
        return THAW_OK;
    return FAIL(err, status, "the base: %s", fault.message);
}

thaw_status formats_import(thaw_model *m, const char *path, const import_options *options,
                           thaw_error *err) {
    path_buffer inner;
    TRY(folder_find_model(inner, path, err));
    model_source s;
    TRY(source_identify(&s, *inner ? inner : path, err));
    TRY(import_source(m, &s, options, err));
    if (*inner)
        take_vocabulary_of(m, path, options);
    return take_vocabulary_of_base(m, options, err);
}

/* Among several models, the folder's own files still serve. */
static thaw_status settings_within(path_buffer out, const char *folder, thaw_error *err) {
    path_buffer inner;
    bool is_inside = folder_find_model(inner, folder, NULL) == THAW_OK && path_is_folder(inner);
    return path_format(out, err, "%s", is_inside ? inner : folder);
}

thaw_status formats_settings_folder(path_buffer out, const char *path, thaw_error *err) {
    if (path_is_folder(path))
        return settings_within(out, path, err);
    model_source s;
    TRY(source_identify(&s, path, err));
    if (s.kind == SOURCE_CHECKPOINT)
        return path_parent(out, s.path, err);
    return path_format(out, err, "%s", s.kind == SOURCE_HF ? s.path : "");
}

static thaw_status load_vocabulary(thaw_tokenizer **out, const char *path,
                                   const import_options *options, thaw_error *err) {
    tokenizer_options how = {options->meter, options->casing, options->reporter,
                             options->vocab_encoding};
    return tokenizer_load(out, path, &how, err);
}

/* `folder` has the settings of the model at `path`. */
static thaw_status load_tokenizer_of_folder(thaw_tokenizer **out, const char *path,
                                            const char *folder, const import_options *options,
                                            thaw_error *err) {
    path_buffer inner, vocabulary;
    if (source_find_saved_model(inner, folder) && saved_model_find_vocabulary(vocabulary, inner))
        return load_vocabulary(out, vocabulary, options, err);
    bool is_bare = path_is_folder(path) && !tokenizer_in_folder(folder);
    if (is_bare && tokenizer_in_folder(path))
        return load_vocabulary(out, path, options, err);
    if (is_bare && folder_find_model(inner, path, NULL) == THAW_OK && native_is_file(inner))
        return native_load_tokenizer(out, inner, options, err);
    return hf_load_tokenizer(out, folder, options, err);
}

/* A file that is no model is taken for a vocabulary. */
static thaw_status load_tokenizer_of_file(thaw_tokenizer **out, const char *path,
                                          const import_options *options, thaw_error *err) {
    model_source s;
    path_buffer vocabulary;
    TRY(source_identify(&s, path, err));
    if (s.kind == SOURCE_UNKNOWN)
        return load_vocabulary(out, path, options, err);
    if (s.kind == SOURCE_NATIVE)
        return native_load_tokenizer(out, path, options, err);
    if (s.kind == SOURCE_SAVED_MODEL && saved_model_find_vocabulary(vocabulary, path))
        return load_vocabulary(out, vocabulary, options, err);
    return FAIL(err, THAW_ERROR_NOT_FOUND, "%s holds no vocabulary; give one as --vocab vocab.txt",
                path);
}

static thaw_status load_own_tokenizer(thaw_tokenizer **out, const char *path,
                                      const import_options *options, thaw_error *err) {
    path_buffer folder;
    TRY(formats_settings_folder(folder, path, err));
    return *folder ? load_tokenizer_of_folder(out, path, folder, options, err)
                   : load_tokenizer_of_file(out, path, options, err);
}

thaw_status formats_load_tokenizer(thaw_tokenizer **out, const char *path,
                                   const import_options *options, thaw_error *err) {
    thaw_status status = load_own_tokenizer(out, path, options, err);
    if (status != THAW_ERROR_NOT_FOUND || !options->base)
        return status;
    return error_at(load_own_tokenizer(out, options->base, options, err), err, "the base");
}
