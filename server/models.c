#include "models.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "exchange.h"
#include "names.h"
#include "threads.h"
#include "version.h"

/* How often a waiting request looks whether its client is still there. */
static const double glance_seconds = 0.25;

static double next_glance(const request *r) {
    return fmin(r->deadline, seconds_now() + glance_seconds);
}

static bool may_wait(request *r) {
    if (client_has_left(r->client))
        return reply_error(r, HTTP_CLIENT_LEFT, "the client closed the connection");
    return seconds_now() < r->deadline ||
           reply_error(r, HTTP_TIMEOUT, "no answer within %g seconds (--timeout)",
                       r->server->options->limits.work_seconds);
}

static void release_version(void *v) {
    version_release(v);
}

static void release_view(void *view) {
    catalog_view_free(view);
}

static void release_task(void *t) {
    task_release(t);
}

static const catalog_view *view_catalog(request *r) {
    catalog_view *view = catalog_look(r->server->catalog);
    if (!view)
        reply_out_of_memory(r);
    return view && request_own(r, view, release_view) ? view : NULL;
}

static bool refuse_lookup(request *r, lookup found, const char *name, int64_t number,
                          const thaw_error *why) {
    if (found == LOOKUP_NO_MODEL)
        return reply_error(r, HTTP_NOT_FOUND, "there is no model \"%s\"; GET /v1/models lists them",
                           name);
    if (found == LOOKUP_NO_VERSION)
        return reply_error(r, HTTP_NOT_FOUND, "%s has no version %" PRId64, name, number);
    return reply_error(r, HTTP_UNAVAILABLE, "%s cannot be loaded: %s", name, why->message);
}

static served_version *acquire(request *r, const char *name, int64_t number) {
    served_version *v;
    thaw_error why;
    lookup found;
    while ((found = catalog_acquire(&v, r->server->catalog, name, number, next_glance(r), &why)) ==
           LOOKUP_LOADING)
        if (!may_wait(r))
            return NULL;
    if (found != LOOKUP_FOUND) {
        refuse_lookup(r, found, name, number, &why);
        return NULL;
    }
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, version_number(v));
    if (!*r->served_name)
        reply_header(r, "Thaw-Model-Version", text);
    snprintf(r->served_name, sizeof r->served_name, "%s", version_name(v));
    r->served_number = version_number(v);
    return request_own(r, v, release_version) ? v : NULL;
}

served_version *request_version(request *r) {
    return acquire(r, r->model_name, r->version);
}

static served_version *acquire_only_model(request *r) {
    const catalog_view *view = view_catalog(r);
    if (!view)
        return NULL;
    const catalog_row *rows = view->rows;
    if (view->count > 0 && strcmp(rows[0].status.name, rows[view->count - 1].status.name) == 0)
        return acquire(r, rows[0].status.name, NEWEST_VERSION);
    reply_error(r, HTTP_BAD_REQUEST, "the request must name a model; GET /v1/models lists them");
    return NULL;
}

served_version *request_version_named(request *r, const char *name) {
    if (!name)
        return acquire_only_model(r);
    int64_t number;
    char bare[NAME_BYTES + 1]; /* A name that is cut to this is still too long to be a model's. */
    snprintf(bare, sizeof bare, "%.*s", (int)split_version(&number, name), name);
    return acquire(r, bare, number);
}

/* Takes over the task, which is NULL if memory ran out. */
static bool perform(task_result *out, request *r, served_version *v, task *t) {
    if (!t)
        return reply_out_of_memory(r);
    if (!request_own(r, t, release_task) || !may_wait(r))
        return false;
    if (!task_submit(t, version_worker(v)))
        return reply_error(r, HTTP_TOO_MANY,
                           "%zu requests already wait for %s (--max-queue); try again shortly",
                           r->server->options->limits.queue, version_name(v));
    while (!task_wait(t, next_glance(r)))
        if (!may_wait(r))
            return false;
    *out = task_get_result(t);
    if (!out->error)
        return true;
    thaw_error told = version_redact(v, out->error);
    return reply_failure(r, &told);
}

const thaw_tensors *request_run(request *r, served_version *v, const char *signature_name,
                                thaw_tensors *inputs, const char *const *outputs,
                                size_t output_count) {
    task_result result = {0};
    task *t = task_of_tensors(signature_name, inputs, outputs, output_count);
    return perform(&result, r, v, t) ? result.outputs : NULL;
}

bool request_predict(prediction_slice *out, request *r, served_version *v, const thaw_text *texts,
                     size_t count) {
    size_t copied = count * sizeof *texts;
    for (size_t i = 0; i < count; i++)
        copied += texts[i].text_size + (texts[i].pair ? texts[i].pair_size : 0);
    task_result result = {0};
    if (!request_admit_rows(r, count) || !request_reserve(r, copied) ||
        !perform(&result, r, v, task_of_texts(texts, count)))
        return false;
    *out = (prediction_slice){result.predictions, result.first_row};
    return true;
}

static bool is_asked_for(const request *r, const version_status *status) {
    return (!*r->model_name || strcmp(status->name, r->model_name) == 0) &&
           (r->version == NEWEST_VERSION || status->number == r->version);
}

bool request_statuses(status_list *out, request *r) {
    version_status waking = {r->model_name, r->version, VERSION_LOADING, .message = ""};
    if (*r->model_name) { /* Asking after an older version has it loaded, as using it does. */
        served_version *v;
        thaw_error why;
        lookup found = catalog_acquire(&v, r->server->catalog, r->model_name, r->version, 0, &why);
        version_release(v);
        if (found == LOOKUP_NO_MODEL || found == LOOKUP_NO_VERSION)
            return refuse_lookup(r, found, r->model_name, r->version, &why);
    }
    const catalog_view *view = view_catalog(r);
    version_status *items = view ? request_alloc(r, view->count + 1, sizeof *items) : NULL;
    if (!items)
        return false;
    size_t count = 0;
    for (size_t i = 0; i < view->count; i++)
        if (is_asked_for(r, &view->rows[i].status))
            items[count++] = view->rows[i].status;
    if (count == 0 && r->version != NEWEST_VERSION)
        items[count++] = waking;
    *out = (status_list){items, count};
    return count > 0 || !*r->model_name ||
           refuse_lookup(r, LOOKUP_NO_MODEL, r->model_name, r->version, &(thaw_error){0});
}
