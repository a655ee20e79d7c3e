/* A model often lies among things that are no part of it: other checkpoints, the same weights for
 * other frameworks, data, logs. So files are taken by name, or because opening the model did. */
#include "formats/copy.h"

#include <string.h>

#include "base/file_copy.h"
#include "formats/checkpoint/state_file.h"
#include "formats/folder.h"
#include "formats/hf/importer.h"
#include "formats/source.h"

static const char *const tokenizer_files[] = {"vocab.txt",
                                              "tokenizer.json",
                                              "tokenizer_config.json",
                                              "special_tokens_map.json",
                                              "added_tokens.json",
                                              "config.json",
                                              NULL};
static const char *const papers[] = {"README.md", "LICENSE", "LICENSE.txt", "NOTICE", NULL};
static const char *const hf_files[] = {"modules.json",
                                       "sentence_bert_config.json",
                                       "sentence_distilbert_config.json",
                                       "config_sentence_transformers.json",
                                       "model.safetensors.index.json",
                                       "tf_model.h5.index.json",
                                       NULL};
static const char *const checkpoint_files[] = {"bert_config.json", "graph.pbtxt", NULL};
static const char *const saved_model_files[] = {
    "variables", "assets", "assets.extra", "fingerprint.pb", "keras_metadata.pb", NULL};
static const char *const keras_files[] = {"metadata.json", "config.json", "assets", NULL};

/* From one folder to another, under the same names. */
typedef struct {
    output_set *files;
    name_table *taken; /* The paths written so far. */
    arena *memory;
    path_buffer from, to; /* Each is empty or ends in a slash. */
    int depth;
} copier;

static thaw_status take_as(const copier *c, const char *source, const char *name, thaw_error *err) {
    path_buffer target;
    TRY(path_format(target, err, "%s%s", c->to, name));
    const char *key = arena_strdup(c->memory, target);
    if (key && name_table_get(c->taken, key, strlen(key)) != NAME_ABSENT)
        return THAW_OK;
    if (!key || !name_table_put(c->taken, key, strlen(key), 0))
        return FAIL_MEMORY(err);
    file *f;
    TRY(file_open(&f, source, err));
    thaw_status status = file_copy(c->files, f, target, err);
    file_close(f);
    return status;
}

static thaw_status enter(copier *inner, const copier *c, const char *name, thaw_error *err) {
    enum { MOST_DEPTH = 16 };
    *inner = *c;
    if (++inner->depth > MOST_DEPTH)
        return FAIL(err, THAW_ERROR_MODEL, "%s lies too deep; does a link lead in a circle?",
                    c->from);
    TRY(path_format(inner->from, err, "%s%s/", c->from, name));
    return path_format(inner->to, err, "%s%s/", c->to, name);
}

static thaw_status take(const copier *c, const char *name, thaw_error *err);

static thaw_status take_entry(void *c, const char *path, const char *name, thaw_error *err) {
    (void)path;
    return take(c, name, err);
}

/* A file or a whole folder, if it is there. */
static thaw_status take(const copier *c, const char *name, thaw_error *err) {
    copier inner;
    path_buffer source;
    TRY(path_format(source, err, "%s%s", c->from, name));
    if (!path_is_folder(source))
        return path_is_file(source) ? take_as(c, source, name, err) : THAW_OK;
    TRY(enter(&inner, c, name, err));
    return folder_visit(source, take_entry, &inner, err);
}

static thaw_status take_all(const copier *c, const char *const *names, thaw_error *err) {
    for (; *names; names++)
        TRY(take(c, *names, err));
    return THAW_OK;
}

static thaw_status take_settings(const copier *c, const char *const *names, thaw_error *err) {
    TRY(take_all(c, names, err));
    TRY(take_all(c, tokenizer_files, err));
    return take_all(c, papers, err);
}

/* Weights, shards and the files of lookup tables. */
static thaw_status take_opened(const copier *c, const thaw_model *m, const char *but,
                               thaw_error *err) {
    size_t skipped = strlen(c->from);
    for (size_t i = 0; i < m->files.count; i++) {
        const char *path = m->files.items[i]->path;
        if (strcmp(path, but) == 0)
            continue;
        if (strncmp(path, c->from, skipped) != 0)
            return FAIL(err, THAW_ERROR_UNSUPPORTED, "%s lies outside the model's folder", path);
        TRY(take_as(c, path, path + skipped, err));
    }
    return THAW_OK;
}

static thaw_status take_module(const copier *c, const json_object *module, thaw_error *err) {
    const char *name = json_text(module, "path");
    copier inner;
    if (!name || !*name || strcmp(name, ".") == 0)
        return THAW_OK;
    TRY(path_inside(inner.from, c->from, name, err));
    TRY(enter(&inner, c, name, err));
    return take_settings(&inner, hf_files, err);
}

static thaw_status take_hf(const copier *c, const char *folder, thaw_error *err) {
    hf_layout layout;
    thaw_status status = hf_layout_read(&layout, folder, err);
    for (size_t i = 0; i < json_length(layout.modules) && status == THAW_OK; i++)
        status = take_module(c, json_object_array_get_idx(layout.modules, i), err);
    json_object_put(layout.modules);
    return status == THAW_OK ? take_settings(c, hf_files, err) : status;
}

typedef struct {
    const copier *copier;
    const char *stem;
} part_search;

static thaw_status take_part(void *context, const char *path, const char *name, thaw_error *err) {
    const part_search *s = context;
    size_t size = strlen(s->stem);
    if (strncmp(name, s->stem, size) != 0)
        return THAW_OK;
    const char *ending = name + size;
    bool is_part = strcmp(ending, ".index") == 0 || strcmp(ending, ".meta") == 0 ||
                   strncmp(ending, ".data-", strlen(".data-")) == 0;
    return is_part ? take_as(s->copier, path, name, err) : THAW_OK;
}

static thaw_status take_checkpoint(const copier *c, const char *prefix, thaw_error *err) {
    path_buffer folder, state;
    TRY(path_parent(folder, prefix, err));
    TRY(folder_visit(folder, take_part, &(part_search){c, path_leaf(prefix)}, err));
    TRY(take_settings(c, checkpoint_files, err));
    TRY(path_format(state, err, "%s" STATE_FILE_NAME, c->to));
    if (name_table_get(c->taken, state, strlen(state)) != NAME_ABSENT)
        return THAW_OK;
    buffer text = {0};
    state_file_put(&text, path_leaf(prefix));
    thaw_status status =
        text.failed ? FAIL_MEMORY(err) : output_set_put(c->files, state, text.data, text.size, err);
    buffer_free(&text);
    return status;
}

/* A file is told by its content, but found in a folder by its name. NULL if it keeps its own. */
static const char *name_for(const model_source *s) {
    switch (s->kind) {
    case SOURCE_NATIVE:
        return "model.thaw";
    case SOURCE_KERAS:
        return path_is_folder(s->path)             ? NULL
               : path_ends_with(s->path, ".keras") ? "model.keras"
                                                   : "model.h5";
    case SOURCE_SAVED_MODEL:
        return path_ends_with(s->path, ".pbtxt") ? "saved_model.pbtxt" : "saved_model.pb";
    case SOURCE_META_GRAPH:
        return "model.meta";
    case SOURCE_GRAPH:
        return "model.pb";
    case SOURCE_TEXT_GRAPH:
        return "model.pbtxt";
    default:
        return NULL;
    }
}

static thaw_status take_model(copier *c, const thaw_model *m, const char *path, thaw_error *err) {
    model_source s;
    TRY(source_identify(&s, path, err));
    bool is_folder = s.kind != SOURCE_CHECKPOINT && path_is_folder(s.path);
    TRY(is_folder ? path_format(c->from, err, "%s/", s.path)
                  : path_beside(c->from, s.path, "", err));
    const char *name = name_for(&s);
    if (name)
        TRY(take_as(c, s.path, name, err));
    TRY(take_opened(c, m, name ? s.path : "", err));
    if (s.kind == SOURCE_HF)
        return take_hf(c, s.path, err);
    if (s.kind == SOURCE_CHECKPOINT)
        return take_checkpoint(c, s.path, err);
    if (s.kind == SOURCE_SAVED_MODEL)
        return take_settings(c, saved_model_files, err);
    return is_folder ? take_all(c, keras_files, err) : THAW_OK;
}

/* A vocabulary beside the model's file or folder serves it, so it must stay there. */
static thaw_status take_any(copier *c, const thaw_model *m, const char *path, thaw_error *err) {
    path_buffer inner;
    TRY(folder_find_model(inner, path, err));
    if (*inner && tokenizer_in_folder(path)) {
        TRY(path_format(c->from, err, "%s/", path));
        TRY(take_all(c, tokenizer_files, err));
        copier outer = *c;
        if (path_is_folder(inner))
            TRY(enter(c, &outer, "model", err));
    }
    return take_model(c, m, *inner ? inner : path, err);
}

thaw_status formats_copy(output_set *files, const thaw_model *m, const char *path,
                         const char *folder, thaw_error *err) {
    name_table taken = {0};
    arena memory = {0};
    copier c = {files, &taken, &memory};
    thaw_status status = path_format(c.to, err, "%s/", folder);
    if (status == THAW_OK)
        status = take_any(&c, m, path, err);
    name_table_free(&taken);
    arena_free(&memory);
    return status;
}
