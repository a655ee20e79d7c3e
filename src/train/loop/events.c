#include "train/loop/events.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/path.h"
#include "base/proto_writer.h"
#include "data/records.h"
#include "train/scoring/evaluate.h"

enum { EVENT_WALL_TIME = 1, EVENT_STEP, EVENT_FILE_VERSION, EVENT_SUMMARY = 5, EVENT_SESSION = 7 };
enum { SUMMARY_VALUE = 1, VALUE_TAG = 1, VALUE_NUMBER = 2 };
enum { SESSION_STATUS = 1, SESSION_STARTS = 1 };

struct event_file {
    FILE *stream;
    path_buffer path;
    buffer event, record;
};

static struct timespec wall_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now;
}

static void begin_event(event_file *f, uint64_t number) {
    struct timespec now = wall_clock();
    f->event.size = 0;
    proto_put_double(&f->event, EVENT_WALL_TIME, (double)now.tv_sec + (double)now.tv_nsec / 1e9);
    proto_put_number(&f->event, EVENT_STEP, number);
}

static thaw_status end_event(event_file *f, thaw_error *err) {
    f->record.size = 0;
    record_frame(&f->record, f->event.data, f->event.size);
    if (f->event.failed || f->record.failed)
        return FAIL_MEMORY(err);
    if (fwrite(f->record.data, f->record.size, 1, f->stream) != 1 || fflush(f->stream) != 0)
        return FAIL_ERRNO(err, "cannot write %s", f->path);
    return THAW_OK;
}

/* TensorBoard reads a folder's files in the order of their names. */
static thaw_status start(event_file *f, const char *folder, uint64_t first_step, thaw_error *err) {
    struct timespec now = wall_clock();
    TRY(path_make_folders(folder, err));
    TRY(path_format(f->path, err, "%s/events.out.tfevents.%010lld.%09ld.thaw", folder,
                    (long long)now.tv_sec, now.tv_nsec));
    f->stream = fopen(f->path, "wxe");
    if (!f->stream)
        return FAIL_ERRNO(err, "cannot write %s", f->path);
    begin_event(f, 0);
    proto_put_text(&f->event, EVENT_FILE_VERSION, "brain.Event:2");
    TRY(end_event(f, err));
    begin_event(f, first_step);
    size_t session = proto_begin(&f->event, EVENT_SESSION);
    proto_put_number(&f->event, SESSION_STATUS, SESSION_STARTS);
    proto_end(&f->event, session);
    return end_event(f, err);
}

thaw_status events_open(event_file **out, const char *folder, uint64_t first_step,
                        thaw_error *err) {
    *out = NULL;
    event_file *f = calloc(1, sizeof *f);
    if (!f)
        return FAIL_MEMORY(err);
    thaw_status status = start(f, folder, first_step, err);
    if (status == THAW_OK)
        *out = f;
    else
        events_close(f);
    return status;
}

static void put_scalar(buffer *out, const char *tag, double number) {
    if (isnan(number))
        return;
    size_t entry = proto_begin(out, SUMMARY_VALUE);
    proto_put_text(out, VALUE_TAG, tag);
    proto_put_float(out, VALUE_NUMBER, (float)number);
    proto_end(out, entry);
}

thaw_status events_add(event_file *f, uint64_t number, const thaw_fit_event *event,
                       thaw_error *err) {
    buffer *out = &f->event;
    begin_event(f, number);
    size_t summary = proto_begin(out, EVENT_SUMMARY);
    put_scalar(out, "train/loss", event->loss);
    put_scalar(out, "train/learning_rate", event->learning_rate);
    put_scalar(out, "train/gradient_norm", event->gradient_norm);
    put_scalar(out, "train/examples_per_second", (double)event->examples / event->seconds);
    if (event->ends_epoch)
        put_scalar(out, "train/epoch_loss", event->epoch_loss);
    if (event->evaluation) {
        const thaw_scores *scores = evaluation_scores(event->evaluation);
        put_scalar(out, "eval/loss", scores->loss);
        put_scalar(out, "eval/accuracy", scores->accuracy);
        put_scalar(out, "eval/f1", scores->f1);
        put_scalar(out, "eval/mean_absolute_error", scores->mean_absolute_error);
        put_scalar(out, "eval/correlation", scores->correlation);
    }
    proto_end(out, summary);
    return end_event(f, err);
}

void events_close(event_file *f) {
    if (!f)
        return;
    if (f->stream)
        fclose(f->stream);
    buffer_free(&f->event);
    buffer_free(&f->record);
    free(f);
}
