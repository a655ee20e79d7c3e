#include "formats/formats.h"

#include <string.h>

#include "base/path.h"
#include "formats/bert_checkpoint/bert_checkpoint.h"
#include "formats/checkpoint/checkpoint.h"
#include "formats/folder.h"
#include "formats/foreign.h"
#include "formats/hf/hf.h"
#include "formats/keras/keras.h"
#include "formats/safetensors/safetensors.h"
#include "formats/saved_model/saved_model.h"
#include "formats/tensorflow/graph_def.h"
#include "formats/tensorflow/text_format.h"
#include "formats/thaw/native.h"

typedef struct {
    char bytes[1024];
    size_t size;
} file_head;

static thaw_status read_head(file_head *out, const char *path, thaw_error *err) {
    file *f;
    TRY(file_open(&f, path, err));
    out->size = size_min(f->size, sizeof out->bytes);
    thaw_status status = file_read(f, 0, out->bytes, out->size, err);
    file_close(f);
    return status;
}

/* People name the weights or the config as often as the folder. */
static bool is_part_of_hf_folder(path_buffer folder, const char *path, const file_head *head) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    return (strcmp(name, "config.json") == 0 || strcmp(name, "model.safetensors.index.json") == 0 ||
            strcmp(name, "tf_model.h5") == 0 ||
            (strncmp(name, "model", 5) == 0 && safetensors_looks_like(head->bytes, head->size))) &&
           path_format(folder, NULL, "%.*s.", (int)(name - path), path) == THAW_OK &&
           hf_is_folder(folder);
}

/* A checkpoint may lie beside a config.json, with or without other weights. */
static bool is_hf_model(const char *path) {
    path_buffer prefix;
    return path_is_folder(path) &&
           (hf_has_weights(path) || (hf_is_folder(path) && !checkpoint_find_prefix(prefix, path)));
}

/* The model does not name this vocabulary, so a fault in it is no reason not to open the model. */
static void take_vocabulary_of(thaw_model *m, const char *folder, const import_options *options) {
    tokenizer_options how = {m->meter, options->casing, options->reporter};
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
    m->format = "TensorFlow checkpoint";
    TRY(checkpoint_open(&c, m, prefix, err));
    thaw_status status = give_graph(m, c, prefix, options, err);
    checkpoint_free(c);
    return status;
}

/* Some folders of the hub hold one model in both forms. */
static bool is_saved_model_folder(path_buffer graph_file, const char *path) {
    return path_is_folder(path) && !folder_has_file(path, "model.safetensors") &&
           saved_model_find(graph_file, path);
}

static bool is_saved_model(const char *path, const file_head *head) {
    return saved_model_looks_like(head->bytes, head->size) ||
           pbtxt_identify(path) == PBTXT_SAVED_MODEL;
}

static thaw_status import_by_kind(thaw_model *m, const char *path, const import_options *options,
                                  thaw_error *err) {
    path_buffer prefix;
    if (is_saved_model_folder(prefix, path))
        return import_by_kind(m, prefix, options, err);
    if (path_is_folder(path) && keras_is_model(path))
        return keras_import(m, path, options->reporter, err);
    if (is_hf_model(path))
        return hf_import(m, path, options, err);
    if (checkpoint_find_prefix(prefix, path))
        return import_checkpoint(m, prefix, options, err);
    if (path_is_folder(path)) {
        TRY(checkpoint_check_choice(path, err));
        return foreign_refuse_folder(path, err);
    }
    file_head head;
    path_buffer folder;
    TRY(read_head(&head, path, err));
    if (native_is_file(path))
        return native_import(m, path, options, err);
    if (is_part_of_hf_folder(folder, path, &head))
        return hf_import(m, folder, options, err);
    if (keras_is_model(path))
        return keras_import(m, path, options->reporter, err);
    if (safetensors_looks_like(head.bytes, head.size))
        return FAIL(err, THAW_ERROR_MODEL,
                    "%s holds only weights; it must be the model.safetensors of a folder that also "
                    "has the model's config.json",
                    path);
    if (is_saved_model(path, &head))
        return saved_model_import(m, path, options, err);
    if (pbtxt_identify(path) == PBTXT_GRAPH_DEF)
        return pbtxt_import_graph_def(m, path, err);
    if (tf_looks_like_graph_def(head.bytes, head.size))
        return tf_import_graph_def(m, path, err);
    if (meta_file_looks_like(head.bytes, head.size) || pbtxt_identify(path) == PBTXT_META_GRAPH) {
        m->format = "TensorFlow meta graph";
        return meta_file_import(m, path, NULL, err);
    }
    return foreign_refuse_file(path, head.bytes, head.size, err);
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
    TRY(import_by_kind(m, *inner ? inner : path, options, err));
    if (*inner)
        take_vocabulary_of(m, path, options);
    return take_vocabulary_of_base(m, options, err);
}

thaw_status formats_settings_folder(path_buffer out, const char *path, thaw_error *err) {
    path_buffer found;
    file_head head;
    if (path_is_folder(path)) {
        /* Among several models, the folder's own files still serve. */
        bool is_inside = folder_find_model(found, path, NULL) == THAW_OK && path_is_folder(found);
        return path_format(out, err, "%s", is_inside ? found : path);
    }
    if (checkpoint_find_prefix(found, path))
        return path_parent(out, found, err);
    TRY(read_head(&head, path, err));
    if (!is_part_of_hf_folder(out, path, &head) || native_is_file(path))
        out[0] = '\0';
    return THAW_OK;
}

static thaw_status load_own_tokenizer(thaw_tokenizer **out, const char *path,
                                      const import_options *options, thaw_error *err) {
    tokenizer_options how = {options->meter, options->casing, options->reporter};
    path_buffer folder, inner, vocabulary;
    TRY(formats_settings_folder(folder, path, err));
    if (is_saved_model_folder(inner, folder) && saved_model_find_vocabulary(vocabulary, inner))
        return tokenizer_load(out, vocabulary, &how, err);
    bool is_bare = path_is_folder(path) && !tokenizer_in_folder(folder);
    if (is_bare && tokenizer_in_folder(path))
        return tokenizer_load(out, path, &how, err);
    if (is_bare && folder_find_model(inner, path, NULL) == THAW_OK && native_is_file(inner))
        return native_load_tokenizer(out, inner, options, err);
    if (*folder)
        return hf_load_tokenizer(out, folder, options, err);
    file_head head;
    TRY(read_head(&head, path, err));
    if (native_is_file(path))
        return native_load_tokenizer(out, path, options, err);
    if (is_saved_model(path, &head) && saved_model_find_vocabulary(vocabulary, path))
        return tokenizer_load(out, vocabulary, &how, err);
    if (is_saved_model(path, &head) || tf_looks_like_graph_def(head.bytes, head.size) ||
        pbtxt_identify(path) == PBTXT_GRAPH_DEF || keras_is_model(path))
        return FAIL(err, THAW_ERROR_NOT_FOUND,
                    "%s holds no vocabulary; give one as --vocab vocab.txt", path);
    return tokenizer_load(out, path, &how, err);
}

thaw_status formats_load_tokenizer(thaw_tokenizer **out, const char *path,
                                   const import_options *options, thaw_error *err) {
    thaw_status status = load_own_tokenizer(out, path, options, err);
    if (status != THAW_ERROR_NOT_FOUND || !options->base)
        return status;
    return error_at(load_own_tokenizer(out, options->base, options, err), err, "the base");
}
