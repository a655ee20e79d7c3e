#include "version.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "heap.h"
#include "messages.h"
#include "redact.h"
#include "stamp.h"

struct served_version {
    atomic_size_t holders;
    const server_options *options;
    char *name, *path;
    int64_t number;
    file_stamps *files;
    thaw_model *model;
    thaw_session *session;
    json_object *description;
    thaw_task task;
    worker *worker;
    bool is_loading;
};

/* Once requests run, a notice could be about somebody's text. */
static void on_notice(void *user, const char *message) {
    const served_version *v = user;
    if (v->is_loading)
        log_entry(v->options, "%s@%" PRId64 ": %s", v->name, v->number, message);
}

static bool on_cancelled(void *user) {
    const served_version *v = user;
    return v->worker && worker_is_cancelled(v->worker);
}

static thaw_status describe(served_version *v, thaw_error *err) {
    char *text;
    thaw_status status = thaw_model_inspect(&text, v->model, NULL, err);
    if (status != THAW_OK)
        return status;
    v->description = json_tokener_parse(text);
    thaw_string_free(text);
    if (!v->description)
        return set_memory_error(err);
    json_object_object_del(v->description, "tensors");
    return THAW_OK;
}

/* The first signature's name if the model has no default one; otherwise NULL. */
static const char *stand_in_signature(const served_version *v) {
    const json_object *all = json_object_object_get(v->description, "signature_defs");
    const json_object *first = json_object_array_get_idx(all, 0);
    return json_object_get_boolean(json_object_object_get(first, "in_use"))
               ? NULL
               : json_object_get_string(json_object_object_get(first, "name"));
}

/* Only a default signature can be prepared, so this opens the model again with one. */
static thaw_status try_signature(const char *path, const thaw_open_options *open, const char *name,
                                 thaw_error *err) {
    thaw_open_options options = *open;
    options.signature = name;
    options.notice = NULL;
    thaw_model *model = NULL;
    thaw_session *session = NULL;
    thaw_status status = thaw_model_open(&model, path, &options, err);
    if (status == THAW_OK)
        status = thaw_session_create(&session, model, NULL, err);
    if (status == THAW_OK)
        status = thaw_session_prepare(session, err);
    thaw_session_free(session);
    thaw_model_free(model);
    return status;
}

/* Predicting on no texts tells whether the model takes any, and what it does with them. */
static thaw_task find_task(thaw_session *session) {
    thaw_predictions *none;
    if (thaw_session_predict(&none, session, NULL, 0, &(thaw_error){0}) != THAW_OK)
        return THAW_TASK_AUTO;
    thaw_task found = thaw_predictions_task(none);
    thaw_predictions_free(none);
    return found;
}

static thaw_status load(served_version *v, const thaw_open_options *open, thaw_error *err) {
    if (!v->name || !v->path || !(v->files = file_stamps_take(v->path)))
        return set_memory_error(err);
    thaw_session_options session = {.struct_size = sizeof session,
                                    .threads = v->options->threads,
                                    .notice = on_notice,
                                    .cancelled = on_cancelled,
                                    .user = v};
    if (thaw_model_open(&v->model, v->path, open, err) != THAW_OK ||
        thaw_session_create(&v->session, v->model, &session, err) != THAW_OK ||
        describe(v, err) != THAW_OK)
        return err->status;
    const char *stand_in = stand_in_signature(v);
    thaw_status status = stand_in ? try_signature(v->path, open, stand_in, err)
                                  : thaw_session_prepare(v->session, err);
    if (status != THAW_OK)
        return status;
    v->task = find_task(v->session);
    v->is_loading = false;
    return worker_start(&v->worker, v->session, v->options->limits.queue, err);
}

static void version_free(served_version *v) {
    worker_stop(v->worker);
    json_object_put(v->description);
    thaw_session_free(v->session);
    thaw_model_free(v->model);
    free(v->name);
    free(v->path);
    free(v->files);
    free(v);
    heap_trim();
}

thaw_status version_load(served_version **out, const thaw_listing_entry *which,
                         const thaw_open_options *open, const server_options *options,
                         thaw_error *err) {
    *out = NULL;
    served_version *v = malloc(sizeof *v);
    if (!v)
        return set_memory_error(err);
    *v = (served_version){
        1, options, strdup(which->name), strdup(which->path), which->version, .is_loading = true};
    thaw_status status = load(v, open, err);
    if (status == THAW_OK)
        *out = v;
    else
        version_free(v);
    return status;
}

served_version *version_hold(served_version *v) {
    v->holders++;
    return v;
}

void version_release(served_version *v) {
    if (v && --v->holders == 0)
        version_free(v);
}

const char *version_name(const served_version *v) {
    return v->name;
}

int64_t version_number(const served_version *v) {
    return v->number;
}

thaw_task version_task(const served_version *v) {
    return v->task;
}

const json_object *version_description(const served_version *v) {
    return v->description;
}

bool version_was_overwritten(const served_version *v) {
    return file_stamps_were_written(v->files, v->path);
}

thaw_error version_redact(const served_version *v, const thaw_error *err) {
    thaw_error told = *err;
    redact_paths(&told, &(thaw_listing_entry){v->name, v->number, v->path});
    return told;
}

const thaw_model *version_model(const served_version *v) {
    return v->model;
}

worker *version_worker(const served_version *v) {
    return v->worker;
}
