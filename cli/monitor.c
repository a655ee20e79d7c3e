#include "monitor.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "heap.h"
#include "terminal.h"

enum { NOTICES_SHOWN = 3 };

static const double redraw_seconds = 0.1;

double clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void replace(char **kept, const char *text) {
    free(*kept);
    *kept = duplicate(text, strlen(text));
}

static bool same_but_for_numbers(const char *a, const char *b) {
    for (;; a++, b++) {
        a += strspn(a, "0123456789");
        b += strspn(b, "0123456789");
        if (*a != *b || !*a)
            return *a == *b;
    }
}

/* The last kind takes all that no other has room for. */
static notice_kind *kind_of(monitor *m, const char *message) {
    for (size_t i = 0; i < m->kind_count; i++)
        if (i == NOTICE_KINDS - 1 || same_but_for_numbers(m->kinds[i].last, message))
            return &m->kinds[i];
    return &m->kinds[m->kind_count++];
}

void monitor_notice(void *user, const char *message) {
    monitor *m = user;
    notice_kind *kind = kind_of(m, message);
    if (++kind->count > NOTICES_SHOWN)
        return;
    replace(&kind->last, message);
    if (m->about)
        say("%s (%s)", message, m->about);
    else
        say("%s", message);
}

bool monitor_redraws(monitor *m) {
    if (!is_terminal(stderr) || clock_seconds() - m->drawn_at < redraw_seconds)
        return false;
    m->drawn_at = clock_seconds();
    return true;
}

static void draw_bar(const char *what, uint64_t done, uint64_t total) {
    char line[160];
    if (total > 0)
        snprintf(line, sizeof line, "%s of %s  ", bar_text(done, total).text,
                 size_text(total).text);
    else
        snprintf(line, sizeof line, "%s  ", size_text(done).text);
    status_show(line, what);
}

bool monitor_progress(void *user, const char *what, uint64_t done, uint64_t total) {
    monitor *m = user;
    bool fresh = !m->download || strcmp(m->download, what) != 0;
    if (fresh)
        replace(&m->download, what);
    if (is_terminal(stderr)) {
        if (monitor_redraws(m) || fresh)
            draw_bar(what, done, total);
    } else if (fresh && total > 0) {
        say("downloading %s (%s)", what, size_text(total).text);
    } else if (fresh) {
        say("downloading %s", what);
    }
    return true;
}

static void pad(int width, int used) {
    fprintf(stderr, "%*s", used < width ? width - used : 1, "");
}

void monitor_trace(void *user, const thaw_trace_event *event) {
    monitor *m = user;
    fprintf(stderr, "%9.3f ms  ", event->seconds * 1e3);
    put_text(stderr, event->op);
    pad(16, (int)strlen(event->op));
    int used = fprintf(stderr, "%s [", thaw_dtype_name(event->dtype));
    for (int axis = 0; axis < event->rank; axis++)
        used += fprintf(stderr, "%s%" PRId64, axis ? ", " : "", event->shape[axis]);
    pad(28, used + fprintf(stderr, "]"));
    used = isnan(event->min) ? fprintf(stderr, "-")
                             : fprintf(stderr, "%.5g to %.5g", event->min, event->max);
    pad(26, used);
    put_text(stderr, event->name);
    fputs(event->finite ? "\n" : "  (not finite)\n", stderr);
    if (event->finite || m->first_non_finite)
        return;
    char place[1024];
    snprintf(place, sizeof place, "%s%s%s", event->op, *event->name ? " at " : "", event->name);
    replace(&m->first_non_finite, place);
}

void monitor_sum_up(const monitor *m) {
    for (size_t i = 0; i < m->kind_count; i++)
        if (m->kinds[i].count > NOTICES_SHOWN)
            say("and %" PRIu64 " more like this: %s", m->kinds[i].count - NOTICES_SHOWN,
                m->kinds[i].last);
    if (m->first_non_finite)
        say("the first op to give NaN or infinity is %s", m->first_non_finite);
}

void monitor_free(monitor *m) {
    for (size_t i = 0; i < m->kind_count; i++)
        free(m->kinds[i].last);
    free(m->download);
    free(m->first_non_finite);
}
