#include "progress.h"

#include <inttypes.h>
#include <math.h>

#include "labelled.h"
#include "terminal.h"

typedef struct line {
    char text[320];
} line;

/* "4:07" or "1:04:07". */
static line duration_text(double seconds) {
    line out;
    uint64_t whole = (uint64_t)fmin(seconds + 0.5, 1e15), minutes = whole / 60;
    if (minutes < 60)
        snprintf(out.text, sizeof out.text, "%" PRIu64 ":%02" PRIu64, minutes, whole % 60);
    else
        snprintf(out.text, sizeof out.text, "%" PRIu64 ":%02" PRIu64 ":%02" PRIu64, minutes / 60,
                 minutes % 60, whole % 60);
    return out;
}

static line pace_text(const progress *p, const thaw_fit_event *event) {
    line out;
    double speed = (double)p->examples / p->seconds;
    double left = p->seconds / (double)p->steps * (double)(event->steps - event->step);
    int used = snprintf(out.text, sizeof out.text, "%.*f examples/s", speed < 100, speed);
    if (event->step < event->steps)
        snprintf(out.text + used, sizeof out.text - (size_t)used, ", %.30s left",
                 duration_text(left).text);
    return out;
}

static line scores_text(const thaw_evaluation *evaluation) {
    line out = {""};
    score_list scores = evaluation ? labelled_scores(evaluation) : (score_list){0};
    for (size_t i = 0, used = 0; i < scores.count; i++)
        used += (size_t)snprintf(out.text + used, sizeof out.text - used, "%s %s %.4g",
                                 i ? "," : "; eval", scores.items[i].name, scores.items[i].value);
    return out;
}

void progress_show(progress *p, monitor *m, const thaw_fit_event *event) {
    p->steps++;
    p->examples += event->examples;
    p->seconds += event->seconds;
    if (event->ends_epoch) {
        say("epoch %" PRIu64 "/%" PRIu64 ", step %" PRIu64 ": loss %.4g%s; %s", event->epoch,
            event->epochs, event->step, event->epoch_loss, scores_text(event->evaluation).text,
            pace_text(p, event).text);
    } else if (monitor_redraws(m)) {
        line start;
        snprintf(start.text, sizeof start.text, "epoch %" PRIu64 "/%" PRIu64 " %s  loss %.4g, ",
                 event->epoch, event->epochs, bar_text(event->step, event->steps).text,
                 event->epoch_loss);
        status_show(start.text, pace_text(p, event).text);
    }
}
