#include "train/loop/trainer.h"

#include <stdlib.h>

#include "base/shortage.h"
#include "base/system.h"
#include "model/derive.h"
#include "model/text_program.h"
#include "train/building/head.h"
#include "train/loop/recipe.h"

static bool copy_texts(thaw_compile_options *o, arena *memory) {
    const char **globs = arena_alloc(memory, o->freeze_count + 1, sizeof *globs);
    for (size_t i = 0; globs && i < o->freeze_count; i++)
        if (!(globs[i] = arena_strdup(memory, o->freeze[i])))
            return false;
    o->freeze = globs;
    return globs && (!o->head || (o->head = arena_strdup(memory, o->head)));
}

thaw_status trainer_create(thaw_trainer **out, thaw_model *m, const thaw_compile_options *options,
                           thaw_error *err) {
    *out = NULL;
    TRY(recipe_check_compile(options, err));
    TRY(model_check_graph(m, err));
    TRY(model_require_signature(m, err));
    thaw_trainer *t = malloc(sizeof *t);
    if (!t)
        return FAIL_MEMORY(err);
    model_hold(m);
    *t = (thaw_trainer){
        m, *options, {.notice = options->notice, .user = options->user}, {.meter = m->meter}};
    if (t->given.threads == 0)
        t->given.threads = system_usable_cores();
    if (copy_texts(&t->given, &t->memory)) {
        *out = t;
        return THAW_OK;
    }
    thaw_status status = arena_fail(&t->memory, err);
    trainer_free(t);
    return status;
}

void trainer_free(thaw_trainer *t) {
    if (!t)
        return;
    buffer_free(&t->ended_run);
    engine_free(t->engine);
    model_release(t->model);
    arena_free(&t->memory);
    model_release(t->source);
    free(t);
}

/* A model keeps a length that is less than it can take, since somebody chose that. */
static thaw_status usual_length(int *max_tokens, const thaw_model *m, examples_kind kind,
                                thaw_error *err) {
    *max_tokens = m->text.max_tokens;
    if (kind != EXAMPLES_TEXTS && kind != EXAMPLES_WORDS)
        return THAW_OK;
    const text_program *text;
    TRY(text_program_get(&text, m, NULL, err));
    if (!text->task.max_tokens_chosen && text->task.max_tokens > RECIPE_MAX_TOKENS)
        *max_tokens = RECIPE_MAX_TOKENS;
    return THAW_OK;
}

static thaw_status adopt(thaw_trainer *t, thaw_model *fitted, examples_kind kind, thaw_error *err) {
    int max_tokens = t->options.max_tokens;
    if (max_tokens == 0 && trainer_has_encoder(t))
        TRY(usual_length(&max_tokens, fitted, kind, err));
    TRY(model_derive(&t->model, fitted, &(derivation){0}, err));
    t->model->text.max_tokens = max_tokens;
    t->model->precision = THAW_PRECISION_FP32; /* A checkpoint must keep every bit. */
    return THAW_OK;
}

static void report_unused_options(const thaw_trainer *t) {
    if (trainer_has_encoder(t))
        return;
    if (t->given.max_tokens > 0)
        report_notice(&t->reporter, "--max-tokens is for encoders, and changes nothing here");
    if (t->given.dropout != THAW_DEFAULT)
        report_notice(&t->reporter,
                      "--dropout is for encoders; any other layer keeps its own rate");
}

thaw_status trainer_aim(thaw_trainer *t, const thaw_examples *examples, thaw_error *err) {
    if (t->engine)
        return THAW_OK;
    model_release(t->model);
    t->model = NULL;
    thaw_compile_options *o = &t->options;
    *o = t->given;
    TRY(goal_from_examples(&t->goal, &t->memory, t->source, examples, o->task, o->loss,
                           &t->reporter, err));
    o->task = t->goal.task;
    o->loss = t->goal.loss;
    report_unused_options(t);
    recipe_settle_compile(o, &t->source->training, trainer_has_encoder(t));
    thaw_model *fitted;
    TRY(head_fit(&fitted, t->source, &t->goal, o->head, o->seed, &t->reporter, err));
    thaw_status status = adopt(t, fitted, examples_kind_of(examples), err);
    model_release(fitted);
    return status;
}

thaw_status trainer_start(thaw_trainer *t, const reporter *to, thaw_error *err) {
    if (t->engine)
        return THAW_OK;
    const thaw_compile_options *o = &t->options;
    engine_settings settings = {.goal = &t->goal,
                                .optimizer = o->optimizer,
                                .learning_rate = o->learning_rate,
                                .epsilon = o->epsilon,
                                .weight_decay = o->weight_decay,
                                .clip_norm = o->clip_norm,
                                .dropout = o->dropout,
                                .freeze = o->freeze,
                                .freeze_count = o->freeze_count,
                                .precision = o->precision,
                                .threads = o->threads,
                                .reporter = &t->reporter};
    TRY(engine_create(&t->engine, t->model, &settings, err));
    thaw_status status = trainer_take_up_slots(t, to, err);
    if (status == THAW_OK)
        status = shortage_check(err);
    if (status != THAW_OK) {
        engine_free(t->engine);
        t->engine = NULL;
    }
    return status;
}

static thaw_status record_run(thaw_model **m, const buffer *run, thaw_error *err) {
    if (run->size == 0 || ((*m)->training.run = arena_strdup(&(*m)->memory, run->data)))
        return THAW_OK;
    thaw_status status = arena_fail(&(*m)->memory, err);
    model_release(*m);
    *m = NULL;
    return status;
}

thaw_status trainer_model(thaw_model **out, const thaw_trainer *t, bool borrows, thaw_error *err) {
    *out = NULL;
    if (!t->engine) {
        model_hold(t->source);
        *out = t->source;
        return THAW_OK;
    }
    size_t count;
    const parameter *parameters = engine_parameters(t->engine, &count);
    new_values *changes = calloc(count + 1, sizeof *changes);
    if (!changes)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < count; i++)
        changes[i] = (new_values){parameters[i].source, parameters[i].values};
    thaw_status status = model_derive(out, t->model, &(derivation){changes, count, borrows}, err);
    free(changes);
    return status == THAW_OK ? record_run(out, &t->ended_run, err) : status;
}
