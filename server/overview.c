#include "overview.h"

#include <inttypes.h>
#include <string.h>

#include "exchange.h"
#include "json_text.h"
#include "version.h"

bool answer_health(request *r) {
    status_list all;
    if (!request_statuses(&all, r))
        return false;
    bool available = false;
    for (size_t i = 0; i < all.count; i++)
        available |= all.items[i].state == VERSION_AVAILABLE;
    if (!available)
        return reply_error(r, HTTP_UNAVAILABLE, "no model is available");
    FILE *to = reply_start_json(r);
    return to && fputs("{\"status\": \"ok\"}\n", to) >= 0;
}

static void write_model(FILE *to, const version_status *s) {
    static const char *const tasks[] = {
        [THAW_TASK_AUTO] = "null",          [THAW_TASK_CLASSIFY] = "\"classify\"",
        [THAW_TASK_TAG] = "\"tag\"",        [THAW_TASK_ANSWER] = "\"answer\"",
        [THAW_TASK_FILL] = "\"fill\"",      [THAW_TASK_EMBED] = "\"embed\"",
        [THAW_TASK_REGRESS] = "\"regress\""};
    fputs("{\"id\": ", to);
    json_write_text(to, s->name);
    fprintf(to,
            ", \"version\": %" PRId64 ", \"task\": %s, \"object\": \"model\", \"created\": 0, "
            "\"owned_by\": \"thaw\"}",
            s->number, tasks[s->task]);
}

bool answer_models(request *r) {
    status_list all;
    FILE *to = request_statuses(&all, r) ? reply_start_json(r) : NULL;
    if (!to)
        return false;
    fputs("{\"object\": \"list\", \"data\": [", to);
    const char *last = NULL;
    for (const version_status *s = all.items; s < all.items + all.count; s++) {
        if (s->state != VERSION_AVAILABLE || (last && strcmp(last, s->name) == 0))
            continue;
        fputs(last ? ", " : "", to);
        write_model(to, s);
        last = s->name;
    }
    fputs("]}\n", to);
    return true;
}

typedef enum { AVAILABLE, WAITING, BATCHES, TEXTS, MEMORY, VERSION_METRICS } version_metric;

static const struct {
    const char *name, *type, *help;
} version_metrics[VERSION_METRICS] = {
    [AVAILABLE] = {"thaw_model_available", "gauge", "1 if loaded; 0 if loading or broken."},
    [WAITING] = {"thaw_model_waiting_requests", "gauge", "Requests in the queue."},
    [BATCHES] = {"thaw_model_batches_total", "counter", "Batches of texts that were answered."},
    [TEXTS] = {"thaw_model_texts_total", "counter", "Texts in those batches."},
    [MEMORY] = {"thaw_model_memory_bytes", "gauge", "Graph, weights, buffers and results."},
};

static uint64_t measure(served_version *v, version_metric metric) {
    if (!v || metric == AVAILABLE)
        return v != NULL;
    worker_counts counts = worker_count(version_worker(v));
    if (metric != MEMORY)
        return metric == WAITING ? counts.waiting : metric == TEXTS ? counts.texts : counts.batches;
    uint64_t bytes = 0;
    for (thaw_memory_use use = 0; use <= THAW_MEMORY_RESULTS; use++)
        bytes += thaw_model_memory(version_model(v), use);
    return bytes;
}

static void write_version_metric(FILE *to, const catalog_view *view, version_metric metric) {
    const char *name = version_metrics[metric].name;
    metrics_write_heading(to, name, version_metrics[metric].type, version_metrics[metric].help);
    for (const catalog_row *row = view->rows; row < view->rows + view->count; row++) {
        fprintf(to, "%s{model=", name);
        metrics_write_value(to, row->status.name);
        fprintf(to, ",version=\"%" PRId64 "\"} %" PRIu64 "\n", row->status.number,
                measure(row->loaded, metric));
    }
}

static void write_gauge(FILE *to, const char *name, const char *help, size_t value) {
    metrics_write_heading(to, name, "gauge", help);
    fprintf(to, "%s %zu\n", name, value);
}

bool answer_metrics(request *r) {
    server *s = r->server;
    FILE *to = reply_start(r, "text/plain; version=0.0.4; charset=utf-8");
    catalog_view *view = to ? catalog_look(s->catalog) : NULL;
    if (!view)
        return reply_out_of_memory(r);
    write_gauge(to, "thaw_connections", "Open connections.", clients_count(s->clients));
    write_gauge(to, "thaw_buffered_bytes", "Bytes that count against --max-buffered.",
                s->buffered_bytes);
    for (version_metric metric = 0; metric < VERSION_METRICS; metric++)
        write_version_metric(to, view, metric);
    catalog_view_free(view);
    metrics_write(s->metrics, to);
    return true;
}
