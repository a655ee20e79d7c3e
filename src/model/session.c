#include "model/session.h"

#include <stdlib.h>

#include "base/pool.h"
#include "base/shortage.h"
#include "base/system.h"
#include "graph/narrowing.h"
#include "model/program_cache.h"
#include "model/text_program.h"
#include "model/trial.h"

thaw_status session_create(thaw_session **out, thaw_model *m, const thaw_session_options *options,
                           thaw_error *err) {
    *out = NULL;
    if (options->threads < 0 || options->threads > POOL_MAX_THREADS)
        return FAIL(err, THAW_ERROR_ARGUMENT, "the number of threads must be from 1 to %d",
                    POOL_MAX_THREADS);
    TRY(model_check_graph(m, err));
    thaw_session *s = malloc(sizeof *s);
    if (!s)
        return FAIL_MEMORY(err);
    int threads = options->threads ? options->threads : system_usable_cores();
    compute on = {m->programs->weights.kernels, (int)size_min((size_t)threads, POOL_MAX_THREADS)};
    *s = (thaw_session){.model = m,
                        .executor = {.on = on,
                                     .workspace = {.meter = m->meter, .precision = m->precision},
                                     .reporter = &s->reporter,
                                     .trace = options->trace,
                                     .limits_growth = !meter_has_chosen_limit(m->meter)},
                        .memory = {.meter = m->meter, .use = THAW_MEMORY_BUFFERS},
                        .reporter = {.notice = options->notice,
                                     .user = options->user,
                                     .cancelled = options->cancelled},
                        .stats = {.kernels = kernels_name(on.kernels),
                                  .threads = on.threads,
                                  .precision = precision_name(m->precision)}};
    model_hold(m);
    *out = s;
    return THAW_OK;
}

void session_free(thaw_session *s) {
    if (!s)
        return;
    executor_free(&s->executor);
    arena_free(&s->memory);
    buffer_free(&s->program_key);
    name_table_free(&s->lookup);
    text_workspace_free(s->text);
    free(s->scores.items);
    model_release(s->model);
    free(s);
}

thaw_status session_execute(thaw_session *s, const program *p, const tensor *inputs,
                            thaw_error *err) {
    double start = system_seconds();
    size_t buffers;
    TRY(executor_bind(&buffers, &s->executor, p, inputs, err));
    TRY(program_cache_load(s->model->programs, p, buffers, s->executor.on.threads, err));
    double loaded = system_seconds();
    thaw_status status = executor_run(&s->executor, p, err);
    s->stats.load_seconds += loaded - start;
    s->stats.compute_seconds += system_seconds() - loaded;
    return error_at(status, err, s->model->name);
}

static thaw_status compile_for_tensors(const program **out, thaw_session *s, thaw_error *err) {
    trial t;
    thaw_status status = trial_choose_cut(&t, s->model, &(thaw_inspect_options){0}, err);
    graph_cut cut = trial_cut(&t);
    if (status == THAW_OK)
        status = error_at(program_cache_get(out, s->model->programs, &cut, &s->program_key, err),
                          err, s->model->name);
    trial_free(&t);
    return status;
}

/* A model with a vocabulary may still have no task, and then it runs on tensors alone. */
static thaw_status compile_for_first_call(const program **out, thaw_session *s, thaw_error *err) {
    const text_program *text;
    if (!s->model->text.tokenizer ||
        text_program_get(&text, s->model, &s->reporter, NULL) != THAW_OK)
        return compile_for_tensors(out, s, err);
    *out = text->program;
    return THAW_OK;
}

thaw_status session_prepare(thaw_session *s, thaw_error *err) {
    const program *p;
    double start = system_seconds();
    TRY(compile_for_first_call(&p, s, err));
    TRY(shortage_check(err));
    double compiled = system_seconds();
    s->stats.compile_seconds += compiled - start;
    TRY(reporter_poll(&s->reporter, err));
    TRY(program_cache_load(s->model->programs, p, 0, s->executor.on.threads, err));
    s->stats.load_seconds += system_seconds() - compiled;
    return THAW_OK;
}
