/* Where a path fits several kinds, the order of the tests here decides. */
#include "formats/source.h"

#include <string.h>

#include "base/checked.h"
#include "base/file.h"
#include "formats/checkpoint/checkpoint.h"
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

static source_kind kind_of_file(const char *path, const file_head *head) {
    if (native_is_file(path))
        return SOURCE_NATIVE;
    if (keras_is_model(path))
        return SOURCE_KERAS;
    if (safetensors_looks_like(head->bytes, head->size))
        return SOURCE_SAFETENSORS;
    pbtxt_kind text = pbtxt_identify(path);
    if (text == PBTXT_SAVED_MODEL || saved_model_looks_like(head->bytes, head->size))
        return SOURCE_SAVED_MODEL;
    if (text == PBTXT_GRAPH_DEF)
        return SOURCE_TEXT_GRAPH;
    if (tf_looks_like_graph_def(head->bytes, head->size))
        return SOURCE_GRAPH;
    if (text == PBTXT_META_GRAPH || meta_file_looks_like(head->bytes, head->size))
        return SOURCE_META_GRAPH;
    return SOURCE_UNKNOWN;
}

/* People name the weights or the config as often as the folder. */
static bool stands_for_hf_folder(const char *name, source_kind kind) {
    if (kind == SOURCE_SAFETENSORS && strncmp(name, "model", strlen("model")) == 0)
        return true;
    return kind != SOURCE_NATIVE &&
           (strcmp(name, "config.json") == 0 || strcmp(name, "model.safetensors.index.json") == 0 ||
            strcmp(name, "tf_model.h5") == 0);
}

static thaw_status settle(model_source *out, source_kind kind, const char *path, thaw_error *err) {
    out->kind = kind;
    return path_format(out->path, err, "%s", path);
}

static thaw_status identify_file(model_source *out, const char *path, thaw_error *err) {
    path_buffer found;
    if (checkpoint_find_prefix(found, path))
        return settle(out, SOURCE_CHECKPOINT, found, err);
    file_head head;
    TRY(read_head(&head, path, err));
    source_kind kind = kind_of_file(path, &head);
    if (stands_for_hf_folder(path_leaf(path), kind) &&
        path_beside(found, path, ".", NULL) == THAW_OK && hf_is_folder(found))
        return settle(out, SOURCE_HF, found, err);
    return settle(out, kind, path, err);
}

/* Some folders of the hub hold one model in both forms. */
bool source_find_saved_model(path_buffer out, const char *path) {
    return path_is_folder(path) && !folder_has_file(path, "model.safetensors") &&
           saved_model_find(out, path);
}

/* A checkpoint may lie beside a config.json, with or without other weights. */
static thaw_status identify_folder(model_source *out, const char *path, thaw_error *err) {
    path_buffer found;
    if (source_find_saved_model(found, path))
        return identify_file(out, found, err);
    if (keras_is_model(path))
        return settle(out, SOURCE_KERAS, path, err);
    if (hf_has_weights(path))
        return settle(out, SOURCE_HF, path, err);
    if (checkpoint_find_prefix(found, path))
        return settle(out, SOURCE_CHECKPOINT, found, err);
    return settle(out, hf_is_folder(path) ? SOURCE_HF : SOURCE_UNKNOWN, path, err);
}

thaw_status source_identify(model_source *out, const char *path, thaw_error *err) {
    return path_is_folder(path) ? identify_folder(out, path, err) : identify_file(out, path, err);
}

thaw_status source_refuse(const model_source *s, thaw_error *err) {
    if (path_is_folder(s->path)) {
        TRY(checkpoint_check_choice(s->path, err));
        return foreign_refuse_folder(s->path, err);
    }
    file_head head;
    TRY(read_head(&head, s->path, err));
    return foreign_refuse_file(s->path, head.bytes, head.size, err);
}
