/* Finding a folder's weights, and keeping count of which the model asks for. */
#include <string.h>

#include "formats/hf/importer.h"
#include "formats/safetensors/safetensors.h"

#define WHOLE_FILE "model.safetensors"
#define SHARD_INDEX "model.safetensors.index.json"

/* How many bytes of names go into a message. */
enum { MISSING_ROOM = 1400, UNUSED_ROOM = 100 };

static hf_weight *find_named(const hf_importer *im, const char *name) {
    size_t place = name_table_get(&im->places, name, strlen(name));
    return place == NAME_ABSENT ? NULL : &im->weights.items[place];
}

static thaw_status add_weight(hf_importer *im, weight w, const char *scope, thaw_error *err) {
    w.name = arena_printf(&im->model->memory, "%s%s", scope, w.name);
    if (!w.name)
        return arena_fail(&im->model->memory, err);
    const hf_weight *twin = find_named(im, w.name);
    if (twin)
        return FAIL(err, THAW_ERROR_MODEL, "%s: tensor \"%s\" is also in %s", w.file->path, w.name,
                    twin->stored->file->path);
    hf_weight entry = {0};
    TRY(model_add_weight(&entry.stored, im->model, &w, err));
    if (!VEC_PUSH(&im->weights, entry) ||
        !name_table_put(&im->places, w.name, strlen(w.name), im->weights.count - 1))
        return FAIL_MEMORY(err);
    const char *prefix = im->config.family->weight_prefix;
    if (strncmp(w.name, prefix, strlen(prefix)) == 0)
        im->prefix = prefix;
    return THAW_OK;
}

static thaw_status list_file(hf_importer *im, const char *folder, const char *name,
                             const char *scope, thaw_error *err) {
    path_buffer path;
    const file *f;
    TRY(path_inside(path, folder, name, err));
    if (!path_is_file(path))
        return FAIL(err, THAW_ERROR_MODEL,
                    "%s: the shard %s, which " SHARD_INDEX " names, is missing; download it",
                    folder, name);
    TRY(model_open_file(&f, im->model, path, err));
    safetensors contents;
    thaw_status status = safetensors_open(&contents, f, err);
    if (status == THAW_OK)
        status = safetensors_list(&contents, err);
    for (size_t i = 0; status == THAW_OK && i < contents.tensors.count; i++)
        status = add_weight(im, contents.tensors.items[i], scope, err);
    safetensors_close(&contents);
    return status;
}

static thaw_status list_shards(hf_importer *im, const char *folder, const hf_settings *index,
                               name_table *listed, const char *scope, thaw_error *err) {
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
        TRY(list_file(im, folder, shard, scope, err));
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
        {"tf_model.h5", "a Keras file", ", from_tf=True"},
        {"tf_model.h5.index.json", "a Keras file", ", from_tf=True"},
        {"flax_model.msgpack", "a Flax file", ", from_flax=True"},
        {"flax_model.msgpack.index.json", "a Flax file", ", from_flax=True"},
    };
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (folder_has_file(folder, others[i].name))
            return FAIL(err, THAW_ERROR_UNSUPPORTED,
                        "%s: the weights are in %s (%s), and thaw reads only " WHOLE_FILE
                        "; to write that, load the model in Python with from_pretrained(folder%s) "
                        "and call save_pretrained(folder)",
                        folder, others[i].name, others[i].kind, others[i].option);
    if (folder_has_file(folder, "model.onnx") || folder_has_file(folder, "onnx/model.onnx"))
        return FAIL(err, THAW_ERROR_UNSUPPORTED,
                    "%s: the weights are in model.onnx, and thaw does not read ONNX; use the model "
                    "that it was exported from, with its " WHOLE_FILE,
                    folder);
    return FAIL(err, THAW_ERROR_MODEL,
                "%s: there are no weights: the folder has neither " WHOLE_FILE " nor " SHARD_INDEX,
                folder);
}

thaw_status hf_list_weights(hf_importer *im, const char *folder, const char *scope,
                            thaw_error *err) {
    if (folder_has_file(folder, WHOLE_FILE))
        return list_file(im, folder, WHOLE_FILE, scope, err);
    if (!folder_has_file(folder, SHARD_INDEX))
        return fail_without_weights(folder, err);
    hf_settings index;
    name_table listed = {0};
    thaw_status status = hf_settings_read(&index, folder, SHARD_INDEX, true, err);
    if (status == THAW_OK)
        status = list_shards(im, folder, &index, &listed, scope, err);
    name_table_free(&listed);
    json_object_put(index.root);
    return status;
}

const char *hf_keep_name(hf_importer *im, const char *name) {
    if (!name)
        builder_fail_memory(&im->b);
    return name ? name : "";
}

static hf_weight *find_part(const hf_importer *im, const char *module, const char *part) {
    path_buffer name;
    return path_format(name, NULL, "%s.%s", module, part) == THAW_OK ? find_named(im, name) : NULL;
}

hf_weight *hf_find(const hf_importer *im, const char *module, const char *part) {
    hf_weight *found = find_part(im, module, part);
    if (found || !strstr(module, "LayerNorm"))
        return found;
    return find_part(im, module, strcmp(part, "weight") == 0 ? "gamma" : "beta");
}

static void list_name(name_list *list, size_t room, const char *name) {
    list->count++;
    if (list->text.size < room)
        buffer_printf(&list->text, "%s%.200s", list->shown++ ? ", " : "", name);
}

static const char *finish_list(name_list *list) {
    if (list->shown < list->count)
        buffer_printf(&list->text, " and %zu more", list->count - list->shown);
    return list->text.failed ? "(out of memory)" : list->text.data;
}

value *hf_constant(hf_importer *im, const char *module, const char *part, shape wanted) {
    builder *b = &im->b;
    hf_weight *found = hf_find(im, module, part);
    if (!found) {
        /* Past a failure of another kind the walk is no guide to what the model needs. */
        if (b->status == THAW_OK || im->missing.count > 0)
            list_name(&im->missing, MISSING_ROOM, HF_NAME(im, "%s.%s", module, part));
        return builder_fail(b, THAW_ERROR_MODEL, "weights are missing");
    }
    const weight *w = found->stored;
    found->expected = true;
    if (!dtype_is_float(w->dtype))
        return builder_fail(b, THAW_ERROR_UNSUPPORTED,
                            "%s: tensor \"%s\" is %s, and thaw reads no quantized weights; use the "
                            "original model",
                            w->file->path, w->name, dtype_name(w->dtype));
    if (!shape_equal(&w->shape, &wanted))
        return builder_fail(b, THAW_ERROR_MODEL,
                            "%s: tensor \"%s\" has the shape %s, but config.json calls for %s; the "
                            "two are not of one model",
                            w->file->path, w->name, shape_text(&w->shape).text,
                            shape_text(&wanted).text);
    if (!found->constant)
        found->constant = build_name(b, build_constant(b, w, THAW_FLOAT32), w->name);
    return found->constant;
}

void hf_pass_over(hf_importer *im, const char *module, const char *part) {
    hf_weight *found = find_part(im, module, part);
    if (found)
        found->expected = true;
}

static void report_unused(const hf_importer *im, const char *folder) {
    name_list unused = {0};
    for (size_t i = 0; i < im->weights.count; i++)
        if (!im->weights.items[i].expected)
            list_name(&unused, UNUSED_ROOM, im->weights.items[i].stored->name);
    if (unused.count > 0)
        report_notice(im->options->reporter, "%s: the model does not use %s", folder,
                      finish_list(&unused));
    buffer_free(&unused.text);
}

thaw_status hf_account_for_weights(hf_importer *im, const char *folder, thaw_error *err) {
    const hf_config *c = &im->config;
    if (im->missing.count > 0)
        return FAIL(err, THAW_ERROR_MODEL,
                    "%s: %s lacks %zu of its weights: %s. Check that the weights and config.json, "
                    "with its \"architectures\", are of one model",
                    folder, c->architecture ? c->architecture : "the model", im->missing.count,
                    finish_list(&im->missing));
    TRY(im->b.status);
    report_unused(im, im->model->name);
    return THAW_OK;
}
