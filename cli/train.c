#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "command.h"
#include "heap.h"
#include "interrupt.h"
#include "labelled.h"
#include "out_path.h"
#include "progress.h"
#include "step_log.h"
#include "terminal.h"

#define CHECKPOINT_ENDING ".checkpoint"

typedef struct training {
    job *job;
    char *out, *checkpoint;
    bool replaces_out;
    bool may_have_ended; /* There is an OUT, and no checkpoint to resume from. */
    thaw_examples *examples, *eval;
    step_log log;
    int log_errno;
    progress progress;
} training;

static const char *check(const arguments *args) {
    if (!args->data)
        return "train needs --data FILE, the labelled examples to learn from";
    if (!args->out)
        return args->outputs.count > 0 ? "train needs -o OUT; --output names a tensor, not a file"
                                       : "train needs -o OUT, the .thaw file to write";
    if (args->epochs && args->steps)
        return "give either --epochs or --steps, not both";
    if (args->eval && GIVEN(args, EVAL_SPLIT))
        return "give either --eval or --eval-split, not both";
    if (args->precision == THAW_PRECISION_INT8)
        return "train takes --precision fp32 or bf16; convert the trained model to int8";
    if (args->pooling || (args->task && args->task != THAW_TASK_CLASSIFY &&
                          args->task != THAW_TASK_REGRESS && args->task != THAW_TASK_TAG))
        return "train takes --task classify, regress or tag, and no --pooling";
    return NULL;
}

/* ---- The files, checked before any work is done ---- */

static bool is_file(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode);
}

static thaw_status fail_writing(job *j, const char *path, int cause) {
    return job_fail(j, THAW_ERROR_IO, "cannot write %s: %s", path, strerror(cause));
}

static thaw_status check_folder_of(job *j, const char *path) {
    return out_path_is_writable(path) ? THAW_OK : fail_writing(j, path, errno);
}

static bool is_same_file(const char *a, const char *b) {
    struct stat x, y;
    return strcmp(a, b) == 0 || (stat(a, &x) == 0 && stat(b, &y) == 0 && S_ISREG(x.st_mode) &&
                                 x.st_dev == y.st_dev && x.st_ino == y.st_ino);
}

/* Even the model may not be replaced: resuming needs it as it was. */
static thaw_status check_distinct(training *t) {
    enum { WRITTEN = 3 };
    const arguments *args = t->job->args;
    const struct {
        const char *role, *path;
    } files[] = {{"-o", t->out},         {"the checkpoint", t->checkpoint},
                 {"--log", args->log},   {"the model", args->words.items[WORD_MODEL]},
                 {"--data", args->data}, {"--eval", args->eval}};
    for (size_t a = 0; a < WRITTEN; a++)
        for (size_t b = a + 1; files[a].path && b < sizeof files / sizeof *files; b++)
            if (files[b].path && is_same_file(files[a].path, files[b].path))
                return job_fail(t->job, THAW_ERROR_IO,
                                "%s and %s are the same file, %s; write to another name",
                                files[a].role, files[b].role, files[a].path);
    return THAW_OK;
}

static thaw_status check_out(training *t) {
    job *j = t->job;
    const char *out = t->out;
    bool forces = GIVEN(j->args, FORCE), resumes = GIVEN(j->args, RESUME);
    if (is_file(t->checkpoint) && !resumes && !forces)
        return job_fail(j, THAW_ERROR_IO,
                        "%s is from a run that has not ended; pass --resume to go on with it, or "
                        "--force to start again",
                        t->checkpoint);
    /* A run that is killed at its very end leaves both files. */
    t->replaces_out = forces || is_file(t->checkpoint);
    if (access(out, F_OK) == 0 && !is_file(out))
        return job_fail(j, THAW_ERROR_IO, "%s exists, and is not a regular file", out);
    t->may_have_ended = is_file(out) && !t->replaces_out;
    if (t->may_have_ended && !resumes)
        return job_fail(j, THAW_ERROR_IO, "%s already exists; pass --force to replace it", out);
    return check_folder_of(j, out);
}

/* It may be a pipe or a device. */
static thaw_status check_log(job *j, const char *path) {
    struct stat facts;
    if (stat(path, &facts) != 0)
        return check_folder_of(j, path);
    if (S_ISDIR(facts.st_mode))
        return fail_writing(j, path, EISDIR);
    if (access(path, W_OK) != 0)
        return fail_writing(j, path, errno);
    if (!S_ISREG(facts.st_mode) || facts.st_size == 0 || GIVEN(j->args, FORCE) ||
        (GIVEN(j->args, RESUME) && step_log_is_one(path)))
        return THAW_OK;
    return job_fail(j, THAW_ERROR_IO, "%s already exists; pass --force to replace it", path);
}

/* ---- Training ---- */

static thaw_status read_examples(training *t) {
    job *j = t->job;
    thaw_examples_options options = labelled_options(j);
    TRY(thaw_examples_read(&t->examples, j->args->data, &options, &j->error));
    if (!j->args->eval)
        return THAW_OK;
    options.limit = 0;
    options.for_evaluation = true;
    return thaw_examples_read(&t->eval, j->args->eval, &options, &j->error);
}

static thaw_status compile(training *t) {
    job *j = t->job;
    const arguments *args = j->args;
    thaw_open_options open = job_open_options(j);
    open.precision = THAW_PRECISION_FP32;
    TRY(job_open_model(j, &open));
    thaw_compile_options options = THAW_COMPILE_OPTIONS_INIT;
    options.weight_decay = GIVEN(args, WEIGHT_DECAY) ? args->weight_decay : THAW_DEFAULT;
    options.clip_norm = GIVEN(args, CLIP_NORM) ? args->clip_norm : THAW_DEFAULT;
    options.dropout = GIVEN(args, DROPOUT) ? args->dropout : THAW_DEFAULT;
    options.task = (thaw_task)args->task;
    options.loss = (thaw_loss)args->loss;
    options.optimizer = (thaw_optimizer)args->optimizer;
    options.learning_rate = args->lr;
    options.epsilon = args->epsilon;
    options.head = args->head;
    options.freeze = args->freeze.items;
    options.freeze_count = args->freeze.count;
    options.precision = (thaw_precision)args->precision;
    options.seed = args->seed;
    options.max_tokens = args->max_tokens;
    options.threads = args->threads;
    options.notice = monitor_notice;
    options.user = &j->monitor;
    return thaw_model_compile(&j->trainer, j->model, &options, &j->error);
}

static bool after_step(void *user, const thaw_fit_event *event) {
    training *t = user;
    if (t->progress.steps == 0)
        interrupt_defer(); /* Until now there was nothing to lose. */
    progress_show(&t->progress, &t->job->monitor, event);
    if (t->log.path && !step_log_add(&t->log, event))
        t->log_errno = errno ? errno : EIO;
    if (!t->log_errno && !interrupt_is_waiting())
        return true;
    say("stopping, and writing %s", t->checkpoint);
    return false;
}

static thaw_fit_options fit_options(training *t) {
    const arguments *args = t->job->args;
    thaw_fit_options options = THAW_FIT_OPTIONS_INIT;
    options.warmup_steps = GIVEN(args, WARMUP_STEPS) ? (int64_t)args->warmup_steps : THAW_DEFAULT;
    options.epochs = args->epochs;
    options.steps = args->steps;
    options.batch_size = args->batch_size;
    options.accumulate = args->accumulate;
    options.schedule = (thaw_schedule)args->schedule;
    options.keep_order = GIVEN(args, NO_SHUFFLE);
    options.eval = t->eval;
    options.eval_split = args->eval_split;
    options.checkpoint = t->checkpoint;
    options.checkpoint_seconds = args->checkpoint_every;
    options.resume = GIVEN(args, RESUME);
    options.logdir = args->logdir;
    options.callback = after_step;
    options.user = t;
    return options;
}

static thaw_status check_ended(training *t) {
    job *j = t->job;
    thaw_fit_options options = fit_options(t);
    TRY(thaw_trainer_check_result(j->trainer, t->examples, &options, t->out, &j->error));
    say("this run has ended already, and %s is its result", t->out);
    return THAW_OK;
}

static thaw_status fit(training *t) {
    job *j = t->job;
    thaw_fit_options options = fit_options(t);
    thaw_status status = thaw_trainer_fit(j->trainer, t->examples, &options, &j->error);
    status_clear();
    if (status != THAW_ERROR_CANCELLED)
        return status;
    if (t->log_errno)
        status = fail_writing(j, t->log.path, t->log_errno);
    return job_fail(j, status, "%s; the same command with --resume goes on", j->error.message);
}

/* The checkpoint goes last, so that the work is in one file or the other at every moment. */
static thaw_status save(training *t) {
    job *j = t->job;
    thaw_save_options options = THAW_SAVE_OPTIONS_INIT;
    options.replace = t->replaces_out;
    TRY(thaw_trainer_save(j->trainer, t->out, &options, &j->error));
    if (unlink(t->checkpoint) != 0 && errno != ENOENT)
        say("cannot remove %s: %s", t->checkpoint, strerror(errno));
    return THAW_OK;
}

static thaw_status work(training *t) {
    job *j = t->job;
    const arguments *args = j->args;
    TRY(check_distinct(t));
    TRY(check_out(t));
    if (args->log)
        TRY(check_log(j, args->log));
    TRY(read_examples(t));
    TRY(compile(t));
    if (t->may_have_ended)
        return check_ended(t);
    TRY(fit(t));
    return save(t);
}

static thaw_status train(job *j) {
    char *out = out_path_of_model(j->args->out);
    size_t size = strlen(out) + sizeof CHECKPOINT_ENDING;
    training t = {j, out, resize(NULL, size, 1), .log = {j->args->log}};
    snprintf(t.checkpoint, size, "%s" CHECKPOINT_ENDING, out);
    thaw_status status = work(&t);
    step_log_close(&t.log);
    thaw_examples_free(t.eval);
    thaw_examples_free(t.examples);
    free(t.checkpoint);
    free(out);
    return status;
}

const command train_command = {
    .name = "train",
    .usage = "MODEL --data FILE -o OUT [--eval FILE] [--resume]",
    .summary = "fine-tunes the model on labelled examples",
    .details = "Trains the model, and writes it as one .thaw file. An encoder gets the head that\n"
               "the labels need, and BERT's usual recipe unless these options say otherwise.\n"
               "After Ctrl-C or a crash, the same command with --resume goes on.",
    .options = {EXAMPLE_OPTIONS,
                WITH(OUT),
                WITH(FORCE),
                WITH(EVAL),
                WITH(EVAL_SPLIT),
                WITH(HEAD),
                WITH(FREEZE),
                WITH(LOSS),
                WITH(EPOCHS),
                WITH(STEPS),
                WITH(BATCH_SIZE),
                WITH(ACCUMULATE),
                WITH(OPTIMIZER),
                WITH(LR),
                WITH(SCHEDULE),
                WITH(WARMUP_STEPS),
                WITH(WEIGHT_DECAY),
                WITH(CLIP_NORM),
                WITH(EPSILON),
                WITH(DROPOUT),
                WITH(SEED),
                WITH(NO_SHUFFLE),
                WITH(LOG),
                WITH(LOGDIR),
                WITH(CHECKPOINT_EVERY),
                WITH(RESUME),
                MODEL_OPTIONS,
                WITH(THREADS)},
    .check = check,
    .run = train,
};
