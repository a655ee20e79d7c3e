/* The training loop.
 *
 * 1. What a step does depends only on the weights, the moments and its number. So a checkpoint of
 *    those resumes to the same bytes.
 * 2. A checkpoint at an interval is written in the middle of the next step, once its weights have
 *    given a finite loss. So a run that diverges keeps a good one.
 * 3. A step is reported before any checkpoint includes it. So a log never has a gap. */
#include "train/loop/fit.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/fingerprint.h"
#include "base/output_file.h"
#include "base/path.h"
#include "base/shortage.h"
#include "base/system.h"
#include "train/loop/events.h"
#include "train/loop/order.h"
#include "train/loop/recipe.h"
#include "train/loop/resume.h"
#include "train/scoring/evaluate.h"

/* A batch of more tokens goes through the engine in pieces, which bounds its activations. */
enum { MAX_PIECE_TOKENS = 2048 };

typedef struct fit {
    thaw_trainer *trainer;
    const thaw_examples *examples;
    thaw_fit_options options;
    arena memory;
    dataset *data, *eval_data;
    example_order order;
    uint64_t epoch_steps;
    fit_position at;
    resume_file checkpoint;
    bool has_checkpoint;
    uint64_t saved_step;
    double saved_at;
    event_file *events;
} fit;

/* ---- Before the first step ---- */

static thaw_status prepare_data(fit *f, thaw_error *err) {
    thaw_trainer *t = f->trainer;
    thaw_fit_options *o = &f->options;
    if (examples_count(f->examples) == 0)
        return FAIL(err, THAW_ERROR_DATA, "there are no examples to train on");
    if (o->eval && examples_count(o->eval) == 0)
        return FAIL(err, THAW_ERROR_DATA, "there are no examples to evaluate on");
    TRY(trainer_aim(t, f->examples, err));
    TRY(dataset_create(&f->data, f->examples, t->model, &t->goal, &t->reporter, err));
    if (o->eval)
        TRY(dataset_create(&f->eval_data, o->eval, t->model, &t->goal, &t->reporter, err));
    TRY(order_split(&f->order, &f->memory, dataset_count(f->data), o->eval_split, t->options.seed,
                    err));
    recipe_settle_fit(o, f->order.count, trainer_has_encoder(t));
    f->epoch_steps = size_divide_up(f->order.count, recipe_step_size(o));
    return THAW_OK;
}

static uint64_t fingerprint_path(const char *path) {
    return path ? fingerprint64(path, strlen(path)) : 0;
}

static thaw_status find_start(fit *f, thaw_error *err) {
    thaw_trainer *t = f->trainer;
    const char *path = f->options.checkpoint;
    f->has_checkpoint = f->options.resume && path_is_file(path);
    if (f->has_checkpoint && t->unfinished.checkpoint == fingerprint_path(path))
        f->checkpoint.updates_before = t->unfinished.updates_before;
    if (path)
        TRY(resume_describe_run(&f->checkpoint, err));
    TRY(trainer_start(t, f->has_checkpoint ? NULL : &t->reporter, err));
    TRY(shortage_check(err));
    if (f->has_checkpoint) {
        TRY(resume_read(&f->at, &f->checkpoint, err));
        report_notice(&t->reporter, "going on from %s, after step %" PRIu64 " of %" PRId64, path,
                      f->at.step, f->options.steps);
    } else if (f->options.resume) {
        report_notice(&t->reporter, "there is no %s, so training starts at its first step", path);
    } else if (path && unlink(path) != 0 && errno != ENOENT) {
        return FAIL_ERRNO(err, "cannot replace %s", path);
    }
    f->saved_step = f->at.step;
    f->saved_at = system_seconds();
    return THAW_OK;
}

/* ---- Checkpoints ---- */

/* Under a watch of its own, since it may follow a shortage. */
static thaw_status write_checkpoint(fit *f, thaw_error *err) {
    RETURN_WATCHED(resume_write(&f->checkpoint, &f->at, err), err);
}

static thaw_status save(fit *f, thaw_error *err) {
    TRY(write_checkpoint(f, err));
    f->has_checkpoint = true;
    f->saved_step = f->at.step;
    f->saved_at = system_seconds();
    return THAW_OK;
}

static thaw_status save_if_due(fit *f, thaw_error *err) {
    bool is_due = f->options.checkpoint && f->at.step > f->saved_step &&
                  system_seconds() - f->saved_at >= f->options.checkpoint_seconds;
    return is_due ? save(f, err) : THAW_OK;
}

static thaw_status fail_diverged(const fit *f, const char *what, uint64_t number, thaw_error *err) {
    error_set(err, THAW_ERROR_DATA, "%s not finite at step %" PRIu64 ", so training stops; %s",
              what, number,
              f->trainer->updates > 0 ? "try a lower --lr, or a --clip-norm"
                                      : "look for huge numbers, NaN or infinity in the data and "
                                        "the model, as `thaw run --trace` does");
    if (f->has_checkpoint)
        error_append(err, ". %s holds the model after step %" PRIu64, f->options.checkpoint,
                     f->saved_step);
    return THAW_ERROR_DATA;
}

/* For weights that are to be kept, though no later step will try them. */
static thaw_status check_weights(const fit *f, thaw_error *err) {
    size_t count;
    const parameter *parameters = engine_parameters(f->trainer->engine, &count);
    for (const parameter *p = parameters; p < parameters + count; p++)
        for (size_t i = 0; i < p->count; i++)
            if (!isfinite(p->values[i]))
                return fail_diverged(f, "the weights are", f->at.step, err);
    return THAW_OK;
}

static thaw_status stop(fit *f, thaw_error *err) {
    TRY(check_weights(f, err));
    if (f->options.checkpoint)
        TRY(save(f, err));
    return FAIL(err, THAW_ERROR_CANCELLED,
                "training was stopped after step %" PRIu64 " of %" PRId64, f->at.step,
                f->options.steps);
}

/* A later batch, or an evaluation, may be cancelled, or need more memory than any before it. */
static thaw_status keep_work(fit *f, thaw_status failure, thaw_error *err) {
    if (failure == THAW_ERROR_CANCELLED)
        return stop(f, err);
    if (failure == THAW_ERROR_MEMORY && f->options.checkpoint && f->at.step > f->saved_step &&
        check_weights(f, NULL) == THAW_OK && save(f, NULL) == THAW_OK)
        error_append(err, ". %s holds the model after step %" PRIu64 ", to resume from",
                     f->options.checkpoint, f->saved_step);
    return failure;
}

/* ---- One step ---- */

typedef struct run_of_examples {
    const size_t *indices;
    size_t count;
} run_of_examples;

static size_t sum_over(const dataset *d, run_of_examples run,
                       size_t (*measure)(const dataset *, size_t)) {
    size_t sum = 0;
    for (size_t i = 0; i < run.count; i++)
        sum += measure(d, run.indices[i]);
    return sum;
}

static run_of_examples take(run_of_examples *from, size_t most) {
    run_of_examples taken = {from->indices, size_min(most, from->count)};
    *from = (run_of_examples){from->indices + taken.count, from->count - taken.count};
    return taken;
}

/* A batch's pieces are of about one size, since a small one would use the processor badly. */
static run_of_examples take_piece(run_of_examples *from, const dataset *d) {
    size_t all = sum_over(d, *from, dataset_tokens);
    if (all <= MAX_PIECE_TOKENS)
        return take(from, from->count);
    size_t share = size_divide_up(all, size_divide_up(all, MAX_PIECE_TOKENS));
    size_t count = 1, tokens = dataset_tokens(d, from->indices[0]);
    for (; count < from->count && tokens < share; count++) {
        tokens += dataset_tokens(d, from->indices[count]);
        if (tokens > MAX_PIECE_TOKENS)
            break;
    }
    return take(from, count);
}

static thaw_status find_gradients(double *loss, fit *f, run_of_examples rest, size_t counted,
                                  thaw_error *err) {
    thaw_trainer *t = f->trainer;
    *loss = 0;
    for (size_t number = 0; rest.count > 0;) {
        run_of_examples left = take(&rest, (size_t)f->options.batch_size);
        while (left.count > 0) {
            run_of_examples piece = take_piece(&left, f->data);
            uint64_t seed = order_batch_seed(&f->order, t->updates, number++);
            batch b;
            double share;
            TRY(dataset_batch(&b, f->data, piece.indices, piece.count, err));
            TRY(engine_add_batch(&share, t->engine, &b, size_max(counted, 1), seed, err));
            *loss += share;
        }
    }
    return isfinite(*loss) ? THAW_OK : fail_diverged(f, "the loss is", f->at.step + 1, err);
}

static void advance(fit *f, thaw_fit_event *event, size_t counted) {
    fit_position *at = &f->at;
    if (at->step % f->epoch_steps == 0)
        *at = (fit_position){at->step};
    at->epoch_loss += event->loss * (double)counted;
    at->epoch_counted += counted;
    event->epoch_loss = at->epoch_loss / (double)size_max(at->epoch_counted, 1);
    event->epoch = at->step / f->epoch_steps + 1;
    event->step = ++at->step;
    event->steps = (uint64_t)f->options.steps;
    event->epochs = size_divide_up(event->steps, f->epoch_steps);
    event->ends_epoch = at->step % f->epoch_steps == 0 || at->step == event->steps;
    f->trainer->updates++;
}

static thaw_status take_step(thaw_fit_event *event, fit *f, thaw_error *err) {
    thaw_trainer *t = f->trainer;
    double started = system_seconds();
    size_t size = recipe_step_size(&f->options), first = f->at.step % f->epoch_steps * size;
    run_of_examples run = {f->order.epoch + first, size_min(size, f->order.count - first)};
    size_t counted = sum_over(f->data, run, dataset_counted);
    *event = (thaw_fit_event){.learning_rate = recipe_rate(&t->options, &f->options, f->at.step),
                              .examples = run.count,
                              .tokens = sum_over(f->data, run, dataset_tokens)};
    TRY(find_gradients(&event->loss, f, run, counted, err));
    event->seconds = system_seconds() - started;
    TRY(save_if_due(f, err));
    started = system_seconds();
    event->gradient_norm = engine_update(t->engine, event->learning_rate, t->updates + 1);
    if (!isfinite(event->gradient_norm))
        return fail_diverged(f, "the gradients are", f->at.step + 1, err);
    event->seconds += system_seconds() - started;
    advance(f, event, counted);
    return THAW_OK;
}

/* ---- After a step ---- */

static thaw_status evaluate(thaw_evaluation **out, const fit *f, thaw_error *err) {
    const thaw_trainer *t = f->trainer;
    thaw_session_options options = {.struct_size = sizeof options,
                                    .threads = t->options.threads,
                                    .cancelled = f->options.cancelled,
                                    .user = f->options.user};
    thaw_model *m;
    thaw_session *s;
    TRY(trainer_model(&m, t, true, err));
    thaw_status status = session_create(&s, m, &options, err);
    model_release(m);
    TRY(status);
    status = f->eval_data ? evaluate_dataset(out, s, &t->goal, f->eval_data, NULL, 0, NULL, err)
                          : evaluate_dataset(out, s, &t->goal, f->data, f->order.held_out,
                                             f->order.held_out_count, NULL, err);
    session_free(s);
    return status;
}

static thaw_status evaluate_watched(thaw_evaluation **out, const fit *f, thaw_error *err) {
    RETURN_WATCHED_RESULT(evaluate(out, f, err), out, evaluation_free, err);
}

/* The step is reported even if its evaluation fails, since a checkpoint may follow. */
static thaw_status report(bool *goes_on, fit *f, thaw_fit_event event, thaw_error *err) {
    thaw_evaluation *evaluation = NULL;
    thaw_status evaluated = THAW_OK;
    if (event.ends_epoch && (f->eval_data || f->order.held_out_count > 0))
        evaluated = evaluate_watched(&evaluation, f, err);
    event.evaluation = evaluation;
    thaw_status status =
        f->events ? events_add(f->events, f->trainer->updates, &event, err) : THAW_OK;
    if (status == THAW_OK && f->options.callback)
        *goes_on = f->options.callback(f->options.user, &event);
    evaluation_free(evaluation);
    return status == THAW_OK ? keep_work(f, evaluated, err) : status;
}

static thaw_status take_steps(fit *f, thaw_error *err) {
    for (uint64_t first = f->at.step; f->at.step < (uint64_t)f->options.steps;) {
        uint64_t into_epoch = f->at.step % f->epoch_steps;
        if (!f->options.keep_order && (into_epoch == 0 || f->at.step == first))
            order_shuffle(&f->order, f->trainer->updates - into_epoch);
        thaw_fit_event event;
        thaw_status status = take_step(&event, f, err);
        if (status != THAW_OK) {
            engine_discard(f->trainer->engine);
            return keep_work(f, status, err);
        }
        bool goes_on = true;
        TRY(report(&goes_on, f, event, err));
        if (!goes_on)
            return stop(f, err);
    }
    return check_weights(f, err);
}

static thaw_status run_fit(fit *f, thaw_error *err) {
    thaw_trainer *t = f->trainer;
    TRY(recipe_check_fit(&f->options, err));
    if (f->options.checkpoint) {
        TRY(output_file_check(f->options.checkpoint, true, err));
        output_file_sweep(f->options.checkpoint);
    }
    TRY(prepare_data(f, err));
    TRY(find_start(f, err));
    buffer_free(&t->ended_run);
    t->unfinished.checkpoint = fingerprint_path(f->options.checkpoint);
    t->unfinished.updates_before = f->checkpoint.updates_before;
    if (f->options.logdir)
        TRY(events_open(&f->events, f->options.logdir, t->updates + 1, err));
    reporter watcher = {.user = f->options.user, .cancelled = f->options.cancelled};
    engine_watch(t->engine, &watcher);
    thaw_status status = take_steps(f, err);
    engine_watch(t->engine, NULL);
    TRY(status);
    t->unfinished.checkpoint = 0;
    t->ended_run = f->checkpoint.run;
    f->checkpoint.run = (buffer){0};
    return THAW_OK;
}

static void begin(fit *f, thaw_trainer *t, const thaw_examples *examples,
                  const thaw_fit_options *options) {
    *f = (fit){t, examples, *options, {.meter = t->source->meter, .use = THAW_MEMORY_BUFFERS}};
    f->checkpoint = (resume_file){t, examples, &f->options, t->updates};
}

static thaw_status finish(fit *f, thaw_status status) {
    events_close(f->events);
    resume_free(&f->checkpoint);
    dataset_free(f->eval_data);
    dataset_free(f->data);
    arena_free(&f->memory);
    return status;
}

thaw_status fit_run(thaw_trainer *t, const thaw_examples *examples, const thaw_fit_options *options,
                    thaw_error *err) {
    fit f;
    begin(&f, t, examples, options);
    return finish(&f, run_fit(&f, err));
}

static thaw_status check_result(fit *f, const char *path, thaw_error *err) {
    TRY(recipe_check_fit(&f->options, err));
    TRY(prepare_data(f, err));
    TRY(resume_describe_run(&f->checkpoint, err));
    TRY(resume_check_result(&f->checkpoint, path, err));
    return shortage_check(err);
}

thaw_status fit_check_result(thaw_trainer *t, const thaw_examples *examples,
                             const thaw_fit_options *options, const char *path, thaw_error *err) {
    fit f;
    begin(&f, t, examples, options);
    return finish(&f, check_result(&f, path, err));
}
