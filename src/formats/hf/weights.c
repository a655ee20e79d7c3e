/* Finding the files of a folder's weights, and listing what they hold. */
#include <string.h>

#include "formats/hdf5/hdf5.h"
#include "formats/hf/hf.h"
#include "formats/hf/importer.h"
#include "formats/safetensors/safetensors.h"

#define WHOLE_FILE "model.safetensors"
#define KERAS_FILE "tf_model.h5"
#define SHARDED ".index.json"

typedef struct listing listing;

typedef struct container {
    const char *whole, *index;
    thaw_status (*list)(const listing *l, const file *f, thaw_error *err);
} container;

struct listing {
    bert_importer *im;
    const container *kind;
    const char *folder, *scope;
};

static thaw_status keep_weight(const weight **out, const listing *l, weight w, thaw_error *err) {
    thaw_model *m = l->im->model;
    w.name = arena_printf(&m->memory, "%s%s", l->scope, w.name);
    if (!w.name)
        return arena_fail(&m->memory, err);
    size_t twin = name_table_get(&l->im->places, w.name, strlen(w.name));
    if (twin < l->im->weights.count)
        return FAIL(err, THAW_ERROR_MODEL, "%s: tensor \"%s\" is also in %s", w.file->path, w.name,
                    l->im->weights.items[twin].stored->file->path);
    return model_add_weight(out, m, &w, err);
}

static thaw_status add_tensors(const listing *l, safetensors *contents, thaw_error *err) {
    TRY(safetensors_list(contents, err));
    for (size_t i = 0; i < contents->tensors.count; i++) {
        const weight *w;
        TRY(keep_weight(&w, l, contents->tensors.items[i], err));
        TRY(bert_add(l->im, w, w->name, err));
    }
    return THAW_OK;
}

static thaw_status list_safetensors(const listing *l, const file *f, thaw_error *err) {
    safetensors contents;
    thaw_status status = safetensors_open(&contents, f, err);
    if (status == THAW_OK)
        status = add_tensors(l, &contents, err);
    safetensors_close(&contents);
    return status;
}

/* A path is a layer's group and then the variable's name. Tied embeddings are in two groups. */
static thaw_status add_datasets(const listing *l, const hdf5_file *h, name_table *seen,
                                thaw_error *err) {
    size_t count;
    const hdf5_dataset *datasets = hdf5_datasets(h, &count);
    for (size_t i = 0; i < count; i++) {
        const weight *w;
        TRY(hdf5_check(h, &datasets[i], err));
        TRY(keep_weight(&w, l, datasets[i].weight, err));
        const char *variable = w->name + strcspn(w->name, "/");
        if (strstr(variable, "/embeddings/") &&
            name_table_get(seen, variable, strlen(variable)) != NAME_ABSENT)
            continue;
        if (!name_table_put(seen, variable, strlen(variable), i))
            return FAIL_MEMORY(err);
        TRY(bert_add_variable(l->im, w, w->name, err));
    }
    return THAW_OK;
}

static thaw_status list_keras(const listing *l, const file *f, thaw_error *err) {
    hdf5_file *h;
    TRY(hdf5_open(&h, f, 0, f->size, err));
    l->im->config.mask_value = l->im->names.tensorflow_mask;
    name_table seen = {0};
    thaw_status status = add_datasets(l, h, &seen, err);
    name_table_free(&seen);
    hdf5_close(h);
    return status;
}

static const container containers[] = {{WHOLE_FILE, WHOLE_FILE SHARDED, list_safetensors},
                                       {KERAS_FILE, KERAS_FILE SHARDED, list_keras}};

static const container *find_container(const char *folder) {
    for (size_t i = 0; i < COUNT_OF(containers); i++)
        if (folder_has_file(folder, containers[i].whole) ||
            folder_has_file(folder, containers[i].index))
            return &containers[i];
    return NULL;
}

bool hf_has_weights(const char *folder) {
    return find_container(folder) != NULL;
}

static thaw_status list_file(const listing *l, const char *name, thaw_error *err) {
    path_buffer path;
    const file *f;
    TRY(path_inside(path, l->folder, name, err));
    if (!path_is_file(path))
        return FAIL(err, THAW_ERROR_MODEL,
                    "%s: the shard %s, which %s names, is missing; download it", l->folder, name,
                    l->kind->index);
    TRY(model_open_file(&f, l->im->model, path, err));
    return l->kind->list(l, f, err);
}

static thaw_status list_shards(const listing *l, const hf_settings *index, name_table *listed,
                               thaw_error *err) {
    json_object *map = json_member(index->root, "weight_map", json_type_object);
    if (!map)
        return FAIL(err, THAW_ERROR_MODEL, "%s: there is no weight_map", index->path);
    json_object_iter member;
    json_object_object_foreachC(map, member) {
        if (!json_object_is_type(member.val, json_type_string))
            return FAIL(err, THAW_ERROR_MODEL, "%s: no shard is named for \"%s\"", index->path,
                        member.key);
        const char *shard = json_object_get_string(member.val);
        if (name_table_get(listed, shard, strlen(shard)) != NAME_ABSENT)
            continue;
        if (!name_table_put(listed, shard, strlen(shard), 0))
            return FAIL_MEMORY(err);
        TRY(list_file(l, shard, err));
    }
    return THAW_OK;
}

static thaw_status fail_without_weights(const char *folder, thaw_error *err) {
    static const char pickle[] = "a Python pickle, which can run code";
    static const struct {
        const char *name, *kind, *option;
    } others[] = {
        {"pytorch_model.bin", pickle, ""},
        {"pytorch_model.bin.index.json", pickle, ""},
        {"flax_model.msgpack", "a Flax file", ", from_flax=True"},
        {"flax_model.msgpack.index.json", "a Flax file", ", from_flax=True"},
    };
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (folder_has_file(folder, others[i].name))
            return FAIL(
                err, THAW_ERROR_UNSUPPORTED,
                "%s: the weights are in %s (%s), which thaw does not read; to write " WHOLE_FILE
                ", load the model in Python with from_pretrained(folder%s) "
                "and call save_pretrained(folder)",
                folder, others[i].name, others[i].kind, others[i].option);
    if (folder_has_file(folder, "model.onnx") || folder_has_file(folder, "onnx/model.onnx"))
        return FAIL(err, THAW_ERROR_UNSUPPORTED,
                    "%s: the weights are in model.onnx, and thaw does not read ONNX; use the model "
                    "that it was exported from, with its " WHOLE_FILE,
                    folder);
    return FAIL(err, THAW_ERROR_MODEL,
                "%s: there are no weights: the folder has neither " WHOLE_FILE " nor " KERAS_FILE,
                folder);
}

thaw_status hf_list_weights(bert_importer *im, const char *folder, const char *scope,
                            thaw_error *err) {
    listing l = {im, find_container(folder), folder, scope};
    if (!l.kind)
        return fail_without_weights(folder, err);
    if (folder_has_file(folder, l.kind->whole))
        return list_file(&l, l.kind->whole, err);
    hf_settings index;
    name_table listed = {0};
    thaw_status status = hf_settings_read(&index, folder, l.kind->index, true, err);
    if (status == THAW_OK)
        status = list_shards(&l, &index, &listed, err);
    name_table_free(&listed);
    json_object_put(index.root);
    return status;
}
