#include "job.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "heap.h"
#include "terminal.h"

thaw_open_options job_open_options(job *j) {
    const arguments *args = j->args;
    return (thaw_open_options){.struct_size = sizeof(thaw_open_options),
                               .signature = args->signature,
                               .tags = args->tags,
                               .base = args->base,
                               .weights = args->weights,
                               .repository = args->repository,
                               .vocab = args->vocab,
                               .labels = args->labels,
                               .vocab_encoding = args->encodings[FILE_VOCAB],
                               .labels_encoding = args->encodings[FILE_LABELS],
                               .ids_input = args->roles[ROLE_IDS],
                               .mask_input = args->roles[ROLE_MASK],
                               .segments_input = args->roles[ROLE_SEGMENTS],
                               .outputs = args->outputs.items,
                               .output_count = args->outputs.count,
                               .task = (thaw_task)args->task,
                               .pooling = (thaw_pooling)args->pooling,
                               .casing = (thaw_casing)args->casing,
                               .max_tokens = args->max_tokens,
                               .precision = (thaw_precision)args->precision,
                               .max_memory = args->max_memory,
                               .notice = monitor_notice,
                               .progress = monitor_progress,
                               .user = &j->monitor};
}

thaw_status job_open_model(job *j, const thaw_open_options *options) {
    thaw_open_options usual = job_open_options(j);
    double start = clock_seconds();
    thaw_status status = thaw_model_open(&j->model, j->args->words.items[WORD_MODEL],
                                         options ? options : &usual, &j->error);
    j->open_seconds = clock_seconds() - start;
    status_clear();
    return status;
}

thaw_status job_open_session(job *j, const thaw_open_options *options) {
    TRY(job_open_model(j, options));
    thaw_session_options session = THAW_SESSION_OPTIONS_INIT;
    session.threads = j->args->threads;
    session.notice = monitor_notice;
    session.trace = GIVEN(j->args, TRACE) ? monitor_trace : NULL;
    session.user = &j->monitor;
    return thaw_session_create(&j->session, j->model, &session, &j->error);
}

thaw_status job_flush(job *j) {
    if (fflush(stdout) == 0 && !ferror(stdout))
        return THAW_OK;
    return job_fail(j, THAW_ERROR_IO, "cannot write to standard output: %s", strerror(errno));
}

thaw_status job_fail(job *j, thaw_status status, const char *format, ...) {
    thaw_error error = {status};
    va_list values;
    va_start(values, format);
    vsnprintf(error.message, sizeof error.message, format, values);
    va_end(values);
    j->error = error;
    return status;
}

static void print_time(const char *stage, double seconds) {
    fprintf(stderr, "  %-14s%10.1f ms\n", stage, seconds * 1e3);
}

static void print_memory(const char *use, uint64_t bytes) {
    fprintf(stderr, "  %-14s%10.1f MB\n", use, (double)bytes / 1e6);
}

void job_print_stats(const job *j) {
    const thaw_session_stats *s = j->session ? thaw_session_get_stats(j->session) : NULL;
    fputs("time\n", stderr);
    print_time("open", j->open_seconds);
    if (s) {
        print_time("compile", s->compile_seconds);
        print_time("load weights", s->load_seconds);
        print_time("tokenize", s->tokenize_seconds);
        print_time("compute", s->compute_seconds);
        print_time("decode", s->decode_seconds);
    }
    print_time("total", clock_seconds() - j->started);
    fputs("memory\n", stderr);
    if (j->model) {
        print_memory("graph", thaw_model_memory(j->model, THAW_MEMORY_GRAPH));
        print_memory("weights", thaw_model_memory(j->model, THAW_MEMORY_WEIGHTS));
        print_memory("buffers", thaw_model_memory(j->model, THAW_MEMORY_BUFFERS));
    }
    uint64_t peak = peak_resident_bytes();
    if (peak > 0)
        print_memory("process peak", peak);
    if (!s)
        return;
    fprintf(stderr, "work\n  %-14s%10s\n  %-14s%10d\n", "kernels", s->kernels, "threads",
            s->threads);
    fprintf(stderr, "  %-14s%10s\n", "precision", s->precision);
    if (s->texts > 0)
        fprintf(stderr, "  %-14s%10" PRIu64 "\n  %-14s%10" PRIu64 "\n", "texts", s->texts, "tokens",
                s->tokens);
}

void job_close(job *j) {
    thaw_trainer_free(j->trainer);
    thaw_session_free(j->session);
    thaw_model_free(j->model);
    monitor_free(&j->monitor);
}
