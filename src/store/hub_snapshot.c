#include "store/hub_snapshot.h"

#include <string.h>

#include "base/checked.h"
#include "base/json.h"
#include "store/hub_download.h"

/* One pass over the files that are needed, to survey or to complete. */
typedef struct walk {
    hub_remote *remote; /* NULL in a survey. */
    const hub_cache *cache;
    const char *commit;
    path_buffer snapshot;
    buffer missing; /* Names, each with its NUL: neither cached nor marked absent, nor fetched. */
} walk;

/* Here and below, `folder` is "" for the repository's root. */
static thaw_status name_in(path_buffer out, const char *folder, const char *leaf, thaw_error *err) {
    TRY(path_format(out, err, "%s%s%s", folder, *folder ? "/" : "", leaf));
    if (!hub_is_plain_path(out))
        return FAIL(err, THAW_ERROR_MODEL,
                    "names a file that is not plainly inside the model's folder");
    return THAW_OK;
}

static bool has(const walk *w, const char *folder, const char *leaf) {
    path_buffer name;
    return name_in(name, folder, leaf, NULL) == THAW_OK && folder_has_file(w->snapshot, name);
}

static thaw_status fetch_if_any(walk *w, const char *folder, const char *leaf, thaw_error *err) {
    path_buffer name;
    TRY(name_in(name, folder, leaf, err));
    if (folder_has_file(w->snapshot, name) || hub_cache_is_absent(w->cache, w->commit, name))
        return THAW_OK;
    hub_file file = {.commit = w->commit, .name = name};
    if (w->remote)
        TRY(error_at(hub_remote_describe(&file, w->remote, err), err, name));
    if (file.exists)
        return error_at(hub_download(w->remote, w->cache, &file, err), err, name);
    buffer_append(&w->missing, name, strlen(name) + 1);
    return w->missing.failed ? FAIL_MEMORY(err) : THAW_OK;
}

static thaw_status fail_lacking(const walk *w, const char *what, thaw_error *err) {
    if (w->remote)
        return FAIL(err, THAW_ERROR_MODEL, "the repository has no %s", what);
    return FAIL(err, THAW_ERROR_NOT_FOUND, "the cached copy has no %s", what);
}

static thaw_status fetch(walk *w, const char *folder, const char *leaf, thaw_error *err) {
    TRY(fetch_if_any(w, folder, leaf, err));
    return has(w, folder, leaf) ? THAW_OK : fail_lacking(w, leaf, err);
}

/* Calls `visit` on the content of a JSON file that is in the snapshot. */
static thaw_status visit_json(walk *w, const char *folder, const char *leaf,
                              thaw_status (*visit)(walk *w, const char *folder,
                                                   json_object *content, thaw_error *err),
                              thaw_error *err) {
    path_buffer name, path;
    json_object *content;
    TRY(name_in(name, folder, leaf, err));
    TRY(path_inside(path, w->snapshot, name, err));
    TRY(json_read_file(&content, path, THAW_ERROR_MODEL, err));
    thaw_status status = error_at(visit(w, folder, content, err), err, name);
    json_object_put(content);
    return status;
}

static thaw_status fetch_shards(walk *w, const char *folder, json_object *index, thaw_error *err) {
    json_object *shards = json_member(index, "weight_map", json_type_object);
    if (!shards)
        return FAIL(err, THAW_ERROR_MODEL, "there is no \"weight_map\"");
    json_object_iter entry;
    json_object_object_foreachC(shards, entry) {
        const char *shard = json_text(shards, entry.key);
        if (!path_ends_with(shard, ".safetensors") && !path_ends_with(shard, ".h5"))
            return FAIL(err, THAW_ERROR_MODEL,
                        "names a shard that is not a .safetensors or .h5 file");
        TRY(fetch(w, folder, shard, err));
    }
    return THAW_OK;
}

static thaw_status fail_without_weights(const walk *w, const char *folder, thaw_error *err) {
    static const char *const pickles[] = {"pytorch_model.bin", "pytorch_model.bin.index.json"};
    for (size_t i = 0; w->remote && i < COUNT_OF(pickles); i++) {
        path_buffer name;
        hub_file file = {.commit = w->commit, .name = name};
        TRY(name_in(name, folder, pickles[i], err));
        TRY(hub_remote_describe(&file, w->remote, err));
        if (file.exists)
            return FAIL(err, THAW_ERROR_UNSUPPORTED,
                        "the weights are only in a Python pickle (%s), which thaw does not read "
                        "since it can run code; look for a pull request that adds "
                        "model.safetensors and name it as @refs/pr/NUMBER, or load the model in "
                        "transformers and call save_pretrained()",
                        name);
    }
    return fail_lacking(w, "model.safetensors", err);
}

static thaw_status fetch_weights(walk *w, const char *folder, thaw_error *err) {
    static const struct {
        const char *whole, *index;
    } kinds[] = {{"model.safetensors", "model.safetensors.index.json"},
                 {"tf_model.h5", "tf_model.h5.index.json"}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        TRY(fetch_if_any(w, folder, kinds[i].whole, err));
        if (has(w, folder, kinds[i].whole))
            return THAW_OK;
        TRY(fetch_if_any(w, folder, kinds[i].index, err));
        if (has(w, folder, kinds[i].index))
            return visit_json(w, folder, kinds[i].index, fetch_shards, err);
    }
    return fail_without_weights(w, folder, err);
}

static thaw_status fetch_tokenizer(walk *w, const char *folder, thaw_error *err) {
    static const char *const leaves[] = {"tokenizer.json", "vocab.txt", "tokenizer_config.json",
                                         "special_tokens_map.json", "added_tokens.json"};
    for (size_t i = 0; i < COUNT_OF(leaves); i++)
        TRY(fetch_if_any(w, folder, leaves[i], err));
    return THAW_OK;
}

static thaw_status fetch_encoder(walk *w, const char *folder, thaw_error *err) {
    TRY(fetch(w, folder, "config.json", err));
    TRY(fetch_weights(w, folder, err));
    return fetch_tokenizer(w, folder, err);
}

/* sentence-transformers: the first module is the encoder, and the others work on its output. */
static thaw_status fetch_modules(walk *w, const char *root, json_object *modules, thaw_error *err) {
    if (json_length(modules) == 0)
        return FAIL(err, THAW_ERROR_MODEL, "expected a list of modules");
    for (size_t i = 0; i < json_length(modules); i++) {
        const char *path = json_text(json_object_array_get_idx(modules, i), "path");
        const char *folder = path && strcmp(path, ".") != 0 ? path : root;
        if (i == 0) {
            TRY(fetch_encoder(w, folder, err));
            TRY(fetch_if_any(w, folder, "sentence_bert_config.json", err));
        } else if (*folder) {
            TRY(fetch_if_any(w, folder, "config.json", err));
            TRY(fetch_if_any(w, folder, "model.safetensors", err));
        }
    }
    return THAW_OK;
}

static thaw_status fetch_needed(walk *w, store_need need, thaw_error *err) {
    TRY(hub_cache_snapshot(w->snapshot, w->cache, w->commit, err));
    if (need == STORE_WITHOUT_WEIGHTS) {
        TRY(fetch(w, "", "config.json", err));
        return fetch_tokenizer(w, "", err);
    }
    if (need == STORE_TOKENIZER_ONLY) {
        TRY(fetch_tokenizer(w, "", err));
        bool found = has(w, "", "tokenizer.json") || has(w, "", "vocab.txt");
        return found ? THAW_OK : fail_lacking(w, "tokenizer.json or vocab.txt", err);
    }
    TRY(fetch_if_any(w, "", "modules.json", err));
    if (has(w, "", "modules.json"))
        return visit_json(w, "", "modules.json", fetch_modules, err);
    return fetch_encoder(w, "", err);
}

thaw_status hub_snapshot_survey(buffer *unknown, const hub_cache *cache, const char *commit,
                                store_need need, thaw_error *err) {
    walk w = {.cache = cache, .commit = commit};
    thaw_status status = fetch_needed(&w, need, err);
    for (size_t at = 0; at < w.missing.size; at += strlen(w.missing.data + at) + 1)
        buffer_printf(unknown, "%s%s", at ? ", " : "", w.missing.data + at);
    buffer_free(&w.missing);
    if (unknown->failed)
        return FAIL_MEMORY(err);
    return status;
}

thaw_status hub_snapshot_complete(hub_remote *remote, const hub_cache *cache, const char *commit,
                                  store_need need, thaw_error *err) {
    walk w = {.remote = remote, .cache = cache, .commit = commit};
    thaw_status status = fetch_needed(&w, need, err);
    /* Marks are for ever, so none is left by a mirror that had only part of the model. */
    if (status == THAW_OK)
        for (size_t at = 0; at < w.missing.size; at += strlen(w.missing.data + at) + 1)
            hub_cache_mark_absent(cache, commit, w.missing.data + at);
    buffer_free(&w.missing);
    return status;
}
