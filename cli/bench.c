#include <stdio.h>
#include <stdlib.h>

#include "command.h"
#include "heap.h"

/* The first run compiles and loads; the others settle the caches and the clock speed. */
enum { WARM_UP_RUNS = 3, FEWEST_RUNS = 10, MOST_RUNS = 10000, ENOUGH_MS = 2000 };

typedef struct timings {
    int batch, tokens;
    double *ms;
    size_t runs, capacity;
    double total_ms;
} timings;

static thaw_status time_run(double *ms, job *j, const thaw_tensors *inputs) {
    thaw_tensors *outputs;
    double start = clock_seconds();
    TRY(thaw_session_run(&outputs, j->session, inputs, NULL, 0, &j->error));
    *ms = (clock_seconds() - start) * 1e3;
    thaw_tensors_free(outputs);
    return THAW_OK;
}

static thaw_status measure(timings *t, job *j, const thaw_tensors *inputs) {
    for (int i = 0; i < WARM_UP_RUNS; i++)
        TRY(time_run(&t->ms[0], j, inputs));
    do {
        TRY(time_run(&t->ms[t->runs], j, inputs));
        t->total_ms += t->ms[t->runs++];
    } while (t->runs < t->capacity &&
             (GIVEN(j->args, RUNS) || t->runs < FEWEST_RUNS || t->total_ms < ENOUGH_MS));
    return THAW_OK;
}

static int compare(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* Of sorted times, interpolating between the two nearest. */
static double percentile(const timings *t, double percent) {
    double place = percent / 100 * (double)(t->runs - 1);
    size_t below = (size_t)place, above = below + (below + 1 < t->runs);
    return t->ms[below] + (place - (double)below) * (t->ms[above] - t->ms[below]);
}

static void report(const job *j, timings *t) {
    qsort(t->ms, t->runs, sizeof *t->ms, compare);
    const thaw_session_stats *s = thaw_session_get_stats(j->session);
    double median = percentile(t, 50), least = percentile(t, 0), most = percentile(t, 100);
    double p10 = percentile(t, 10), p90 = percentile(t, 90);
    if (GIVEN(j->args, JSON)) {
        printf("{\"median_ms\": %.4f, \"min_ms\": %.4f, \"max_ms\": %.4f, \"p10_ms\": %.4f, "
               "\"p90_ms\": %.4f, \"runs\": %zu, \"batch\": %d, \"tokens\": %d, \"threads\": %d, "
               "\"kernels\": \"%s\", \"precision\": \"%s\"}\n",
               median, least, most, p10, p90, t->runs, t->batch, t->tokens, s->threads, s->kernels,
               s->precision);
        return;
    }
    printf("median   %.3f ms\n", median);
    printf("spread   min %.3f, p10 %.3f, p90 %.3f, max %.3f ms\n", least, p10, p90, most);
    printf("runs     %zu\ninput    %d x %d tokens\n", t->runs, t->batch, t->tokens);
    printf("threads  %d\nkernels  %s, in %s\n", s->threads, s->kernels, s->precision);
}

static thaw_status bench(job *j) {
    const arguments *args = j->args;
    TRY(job_open_session(j, NULL));
    timings t = {args->batch, args->tokens,
                 .capacity = args->runs ? (size_t)args->runs : MOST_RUNS};
    thaw_tensors *inputs;
    TRY(thaw_model_sample_inputs(&inputs, j->model, &t.batch, &t.tokens, &j->error));
    t.ms = resize(NULL, t.capacity, sizeof *t.ms);
    thaw_status status = measure(&t, j, inputs);
    if (status == THAW_OK)
        report(j, &t);
    free(t.ms);
    thaw_tensors_free(inputs);
    return status;
}

const command bench_command = {
    .name = "bench",
    .usage = "MODEL [--batch N] [--tokens N] [--json]",
    .summary = "times the model",
    .details = "Times the model's outputs, after a warm-up, on an input with no padding.\n"
               "A graph of fixed size is timed at that size.",
    .options = {WITH(BATCH), WITH(TOKENS), WITH(RUNS), WITH(JSON), MODEL_OPTIONS, SESSION_OPTIONS},
    .run = bench,
};
