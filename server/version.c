#include "version.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "basics.h"

static const char usual_signature[] = "serving_default";

struct served_signature {
    served_version *version;
    thaw_model *model;
    thaw_session *session;
    json_object *description;
};

struct served_version {
    atomic_size_t holders;
    const server_options *options;
    char *name, *path;
    int64_t number;
    thaw_task task;
    worker *worker;
    bool is_loading;

    served_signature *standard; /* The default signature. */
    json_object *names;         /* Of all signatures, in its description. */
    bool is_undecided;          /* None of those is the default one; otherwise the first is. */
    pthread_mutex_t lock;       /* Guards `named`. */
    served_signature **named;   /* One for each name; NULL until it is asked for. */
};

/* Once requests run, a notice could be about somebody's text. */
static void on_notice(void *user, const char *message) {
    const served_version *v = user;
    if (v->is_loading)
        log_entry(v->options, "%s@%" PRId64 ": %s", v->name, v->number, message);
}

static bool on_cancelled(void *user) {
    return worker_is_cancelled(((served_version *)user)->worker);
}

static void signature_free(served_signature *s) {
    if (!s)
        return;
    json_object_put(s->description);
    thaw_session_free(s->session);
    thaw_model_free(s->model);
    free(s);
}

static thaw_status describe(served_signature *s, thaw_error *err) {
    char *text;
    thaw_status status = thaw_model_inspect(&text, s->model, NULL, err);
    if (status != THAW_OK)
        return status;
    s->description = json_tokener_parse(text);
    thaw_string_free(text);
    if (!s->description)
        return set_memory_error(err);
    json_object_object_del(s->description, "tensors");
    return THAW_OK;
}

static thaw_status signature_open(served_signature **out, served_version *v,
                                  const thaw_open_options *open, thaw_error *err) {
    served_signature *s = calloc(1, sizeof *s);
    if (!s)
        return set_memory_error(err);
    s->version = v;
    thaw_session_options session = {.struct_size = sizeof session,
                                    .threads = v->options->threads,
                                    .notice = on_notice,
                                    .cancelled = on_cancelled,
                                    .user = v};
    if (thaw_model_open(&s->model, v->path, open, err) != THAW_OK ||
        thaw_session_create(&s->session, s->model, &session, err) != THAW_OK ||
        describe(s, err) != THAW_OK) {
        signature_free(s);
        return err->status;
    }
    *out = s;
    return THAW_OK;
}

static size_t signature_count(const served_version *v) {
    return v->names ? json_object_array_length(v->names) : 0;
}

static const char *signature_name(const served_version *v, size_t index) {
    return json_object_get_string(json_object_array_get_idx(v->names, index));
}

/* The count of signatures if there is none of that name. */
static size_t find_signature(const served_version *v, const char *name) {
    size_t index = 0;
    while (index < signature_count(v) && strcmp(signature_name(v, index), name) != 0)
        index++;
    return index;
}

static thaw_status refuse_signature(const served_version *v, const char *name, thaw_error *err) {
    set_error(err, THAW_ERROR_DATA, "%s has no signature \"%.100s\"; it has %s", v->name, name,
              signature_count(v) > 0 ? signature_name(v, 0) : usual_signature);
    for (size_t i = 1; i < signature_count(v); i++) {
        size_t used = strlen(err->message);
        snprintf(err->message + used, sizeof err->message - used, ", %s", signature_name(v, i));
    }
    return THAW_ERROR_DATA;
}

/* The outputs and roles on the command line are those of the default signature. */
static thaw_status open_named(served_version *v, size_t index, thaw_error *err) {
    thaw_open_options open = v->options->open;
    open.signature = signature_name(v, index);
    open.output_count = 0;
    open.ids_input = open.mask_input = open.segments_input = NULL;
    open.notice = NULL;
    open.progress = NULL;
    open.cancelled = NULL;
    return signature_open(&v->named[index], v, &open, err);
}

thaw_status version_signature(served_signature **out, served_version *v, const char *name,
                              thaw_error *err) {
    *out = v->standard;
    if (!name || !*name)
        return THAW_OK;
    size_t index = find_signature(v, name);
    if (index == signature_count(v))
        return strcmp(name, usual_signature) == 0 ? THAW_OK : refuse_signature(v, name, err);
    if (index == 0 && !v->is_undecided)
        return THAW_OK;
    pthread_mutex_lock(&v->lock);
    thaw_status status = v->named[index] ? THAW_OK : open_named(v, index, err);
    *out = v->named[index];
    pthread_mutex_unlock(&v->lock);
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
    if (!v->name || !v->path)
        return set_memory_error(err);
    if (worker_start(&v->worker, v->options->limits.queue, err) != THAW_OK ||
        signature_open(&v->standard, v, open, err) != THAW_OK)
        return err->status;
    v->names = json_object_object_get(v->standard->description, "signatures");
    size_t count = signature_count(v);
    v->is_undecided = count > 1 && !open->signature && find_signature(v, usual_signature) == count;
    if (!(v->named = calloc(count + 1, sizeof *v->named)))
        return set_memory_error(err);

    served_signature *first;
    if (version_signature(&first, v, v->is_undecided ? signature_name(v, 0) : NULL, err) !=
            THAW_OK ||
        thaw_session_prepare(first->session, err) != THAW_OK)
        return err->status;
    v->task = find_task(v->standard->session);
    return THAW_OK;
}

thaw_status version_load(served_version **out, const thaw_listing_entry *which,
                         const thaw_open_options *open, const server_options *options,
                         thaw_error *err) {
    *out = NULL;
    served_version *v = malloc(sizeof *v);
    if (!v)
        return set_memory_error(err);
    *v = (served_version){.holders = 1,
                          .options = options,
                          .name = strdup(which->name),
                          .path = strdup(which->path),
                          .number = which->version,
                          .is_loading = true};
    pthread_mutex_init(&v->lock, NULL);
    thaw_status status = load(v, open, err);
    v->is_loading = false;
    if (status == THAW_OK)
        *out = v;
    else
        version_release(v);
    return status;
}

served_version *version_hold(served_version *v) {
    v->holders++;
    return v;
}

void version_release(served_version *v) {
    if (!v || --v->holders > 0)
        return;
    worker_stop(v->worker);
    for (size_t i = 0; v->named && i < signature_count(v); i++)
        signature_free(v->named[i]);
    signature_free(v->standard);
    pthread_mutex_destroy(&v->lock);
    free(v->named);
    free(v->path);
    free(v->name);
    free(v);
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

worker *version_worker(const served_version *v) {
    return v->worker;
}

served_signature *version_default_signature(const served_version *v) {
    return v->standard;
}

served_version *signature_version(const served_signature *s) {
    return s->version;
}

thaw_model *signature_model(const served_signature *s) {
    return s->model;
}

thaw_session *signature_session(const served_signature *s) {
    return s->session;
}

const json_object *signature_description(const served_signature *s) {
    return s->description;
}
