#include "step_log.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "labelled.h"
#include "out_path.h"

#define OPENING "{\"step\": "

bool step_log_is_one(const char *path) {
    char head[sizeof OPENING - 1];
    FILE *stream = fopen(path, "r");
    if (!stream)
        return false;
    size_t size = fread(head, 1, sizeof head, stream);
    fclose(stream);
    return memcmp(head, OPENING, size) == 0;
}

/* The bytes of the whole lines, at the file's start, that are of steps before `step`. */
static off_t bytes_before(FILE *stream, uint64_t step) {
    char line[1024];
    off_t size = 0;
    while (fgets(line, sizeof line, stream) && strchr(line, '\n') &&
           strncmp(line, OPENING, strlen(OPENING)) == 0 &&
           strtoull(line + strlen(OPENING), NULL, 10) < step)
        size += (off_t)strlen(line);
    return size;
}

static bool start(step_log *log, uint64_t step) {
    if (!out_path_make_folders(log->path))
        return false;
    struct stat facts;
    bool goes_on = step > 1 && stat(log->path, &facts) == 0 && S_ISREG(facts.st_mode);
    log->stream = fopen(log->path, goes_on ? "r+" : "w");
    if (!log->stream || !goes_on)
        return log->stream;
    off_t kept = bytes_before(log->stream, step);
    return fseeko(log->stream, kept, SEEK_SET) == 0 && ftruncate(fileno(log->stream), kept) == 0;
}

static void put_figure(FILE *to, const char *prefix, const char *name, double value) {
    if (isfinite(value))
        fprintf(to, ", \"%s%s\": %.9g", prefix, name, value);
}

bool step_log_add(step_log *log, const thaw_fit_event *event) {
    if (!log->stream && !start(log, event->step))
        return false;
    FILE *to = log->stream;
    fprintf(to, OPENING "%" PRIu64 ", \"epoch\": %" PRIu64, event->step, event->epoch);
    put_figure(to, "", "loss", event->loss);
    put_figure(to, "", "learning_rate", event->learning_rate);
    put_figure(to, "", "gradient_norm", event->gradient_norm);
    fprintf(to, ", \"examples\": %" PRIu64 ", \"tokens\": %" PRIu64, event->examples,
            event->tokens);
    put_figure(to, "", "seconds", event->seconds);
    if (event->ends_epoch)
        put_figure(to, "", "epoch_loss", event->epoch_loss);
    score_list scores = event->evaluation ? labelled_scores(event->evaluation) : (score_list){0};
    for (size_t i = 0; i < scores.count; i++)
        put_figure(to, "eval_", scores.items[i].name, scores.items[i].value);
    fputs("}\n", to);
    return fflush(to) == 0 && !ferror(to);
}

void step_log_close(step_log *log) {
    if (log->stream)
        fclose(log->stream);
}
