#include "metrics.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static const double bounds[] = {0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1,
                                0.25,  0.5,    1,     2.5,  5,     10,   30};

/* Models come and go. Past MAX_SERIES, new ones are counted without their names. */
enum { BUCKETS = sizeof bounds / sizeof *bounds, MAX_SERIES = 2000 };

/* The requests of one route and model: those with one code, or with any if it is 0. */
typedef struct series {
    struct series *next;
    const char *route;
    int code;
    uint64_t count, within[BUCKETS];
    double seconds;
    char model[];
} series;

struct metrics {
    pthread_mutex_t lock;
    series *all;
    size_t count;
};

metrics *metrics_create(void) {
    metrics *m = calloc(1, sizeof *m);
    if (m)
        pthread_mutex_init(&m->lock, NULL);
    return m;
}

void metrics_free(metrics *m) {
    if (!m)
        return;
    for (series *s; (s = m->all); free(s))
        m->all = s->next;
    pthread_mutex_destroy(&m->lock);
    free(m);
}

static series *find_series(metrics *m, const char *route, const char *model, int code) {
    series **place = &m->all;
    for (series *s; (s = *place); place = &s->next)
        if (s->code == code && strcmp(s->route, route) == 0 && strcmp(s->model, model) == 0)
            return s;
    if (m->count >= MAX_SERIES && *model)
        return find_series(m, route, "", code);
    size_t size = strlen(model) + 1;
    series *s = calloc(1, sizeof *s + size);
    if (!s)
        return NULL;
    s->route = route;
    s->code = code;
    memcpy(s->model, model, size);
    m->count++;
    return *place = s;
}

static void add(series *s, double seconds) {
    if (!s)
        return;
    s->count++;
    s->seconds += seconds;
    for (size_t i = 0; i < BUCKETS; i++)
        s->within[i] += seconds <= bounds[i];
}

void metrics_record(metrics *m, const char *route, const char *model, int code, double seconds) {
    pthread_mutex_lock(&m->lock);
    add(find_series(m, route, model, code), seconds);
    add(find_series(m, route, model, 0), seconds);
    pthread_mutex_unlock(&m->lock);
}

void metrics_write_heading(FILE *to, const char *name, const char *type, const char *help) {
    fprintf(to, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void metrics_write_value(FILE *to, const char *text) {
    fputc('"', to);
    for (ssize_t length; *text; text += length > 0 ? length : 1) {
        int32_t point;
        length = utf8proc_iterate((const uint8_t *)text, -1, &point);
        if (length <= 0)
            fputs("\xef\xbf\xbd", to);
        else if (point == '"' || point == '\\' || point == '\n')
            fprintf(to, "\\%c", point == '\n' ? 'n' : point);
        else
            fwrite(text, 1, (size_t)length, to);
    }
    fputc('"', to);
}

/* Leaves the braces open. */
static void start_sample(FILE *to, const char *name, const series *s) {
    fprintf(to, "%s{route=\"%s\",model=", name, s->route);
    metrics_write_value(to, s->model);
}

static void write_histogram(FILE *to, const series *s) {
    for (size_t i = 0; i < BUCKETS; i++) {
        start_sample(to, "thaw_request_seconds_bucket", s);
        fprintf(to, ",le=\"%g\"} %" PRIu64 "\n", bounds[i], s->within[i]);
    }
    start_sample(to, "thaw_request_seconds_bucket", s);
    fprintf(to, ",le=\"+Inf\"} %" PRIu64 "\n", s->count);
    start_sample(to, "thaw_request_seconds_sum", s);
    fprintf(to, "} %.6f\n", s->seconds);
    start_sample(to, "thaw_request_seconds_count", s);
    fprintf(to, "} %" PRIu64 "\n", s->count);
}

void metrics_write(metrics *m, FILE *to) {
    pthread_mutex_lock(&m->lock);
    metrics_write_heading(to, "thaw_requests_total", "counter", "Requests, by their outcome.");
    for (const series *s = m->all; s; s = s->next) {
        if (s->code == 0)
            continue;
        start_sample(to, "thaw_requests_total", s);
        fprintf(to, ",code=\"%d\"} %" PRIu64 "\n", s->code, s->count);
    }
    metrics_write_heading(to, "thaw_request_seconds", "histogram",
                          "The time from a request's headers to its reply.");
    for (const series *s = m->all; s; s = s->next)
        if (s->code == 0)
            write_histogram(to, s);
    pthread_mutex_unlock(&m->lock);
}
