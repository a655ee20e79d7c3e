/* Training. A trainer holds its own, changing copy of a model's weights, and its optimizer's state;
 * the model itself never changes. Use a trainer from one thread at a time. */
#ifndef THAW_TRAIN_H
#define THAW_TRAIN_H

#include <thaw/evaluation.h>

typedef struct thaw_trainer thaw_trainer;

typedef enum thaw_optimizer {
    THAW_OPTIMIZER_AUTO = 0, /* AdamW for an encoder; otherwise the model's own, or Adam. */
    THAW_OPTIMIZER_SGD = 1,
    THAW_OPTIMIZER_ADAM = 2, /* By Keras's rule. */
    THAW_OPTIMIZER_ADAMW = 3 /* By PyTorch's. */
} thaw_optimizer;

typedef enum thaw_schedule {
    THAW_SCHEDULE_AUTO = 0, /* Linear for an encoder, and otherwise constant. */
    THAW_SCHEDULE_CONSTANT = 1,
    THAW_SCHEDULE_LINEAR = 2 /* Up from 0 during the warm-up, and then down to 0. */
} thaw_schedule;

/* For a number whose 0 means something, this leaves the choice to thaw. */
#define THAW_DEFAULT (-1)

/* Zero or NULL in any other field does the same. docs/training.md gives the defaults. */
typedef struct thaw_compile_options {
    size_t struct_size;
    double weight_decay; /* These three start as THAW_DEFAULT; 0 switches each off. */
    double clip_norm;
    double dropout; /* Of an encoder and its head. */

    thaw_task task; /* Classify, regress or tag; by default, as the examples show. */
    thaw_loss loss;
    thaw_optimizer optimizer;
    double learning_rate;
    double epsilon;
    const char *head;          /* Layers before an encoder's output: "768,relu,dropout:0.1". */
    const char *const *freeze; /* Globs on the names of weights that are not to change. */
    size_t freeze_count;
    thaw_precision precision; /* fp32, or bf16 for the products; the weights stay fp32. */
    uint64_t seed;            /* Of new weights, dropout and shuffling. */
    int max_tokens;           /* Where texts are cut. The trained model stores it. */
    int threads;
    thaw_notice_fn notice;
    void *user; /* Passed to the callback, for as long as the trainer lives. */
} thaw_compile_options;

#define THAW_COMPILE_OPTIONS_INIT                                                                  \
    {                                                                                              \
        .struct_size = sizeof(thaw_compile_options), .weight_decay = THAW_DEFAULT,                 \
        .clip_norm = THAW_DEFAULT, .dropout = THAW_DEFAULT                                         \
    }

/* Makes a trainer, which keeps the model alive. What depends on the data, such as an encoder's new
 * head, is settled by the first thaw_trainer_fit(). */
THAW_API thaw_status thaw_model_compile(thaw_trainer **out, thaw_model *model,
                                        const thaw_compile_options *options, thaw_error *err);
THAW_API void thaw_trainer_free(thaw_trainer *trainer);

/* Only the library makes these, and later versions may add fields at the end. */
typedef struct thaw_fit_event {
    uint64_t step, steps;   /* Updates done so far in this fit, and in all. */
    uint64_t epoch, epochs; /* That the step was in, counting from 1; and the last. */
    bool ends_epoch;        /* Or ends the fit. */
    double loss;            /* Of this step, before its update. */
    double epoch_loss;      /* The mean over the epoch so far. */
    double learning_rate;
    double gradient_norm;              /* Before clipping. */
    uint64_t examples, tokens;         /* In this step. */
    double seconds;                    /* That this step took. */
    const thaw_evaluation *evaluation; /* At the end of an epoch, given data for it; else NULL. */
} thaw_fit_event;

/* Called after each step, on the thread of the fit. The event and its evaluation last only for the
 * call. Of the trainer's functions, it may use thaw_trainer_model() and thaw_trainer_save().
 * Return false to stop: a checkpoint is written, if one was asked for, and the fit returns
 * THAW_ERROR_CANCELLED. */
typedef bool (*thaw_fit_fn)(void *user, const thaw_fit_event *event);

typedef struct thaw_fit_options {
    size_t struct_size;
    int64_t warmup_steps; /* Starts as THAW_DEFAULT. */

    int epochs;
    int64_t steps; /* In place of `epochs`. */
    int batch_size;
    int accumulate; /* Batches to each update, which equals that of one batch so much larger. */
    thaw_schedule schedule;
    bool keep_order; /* Do not shuffle. */

    const thaw_examples *eval; /* To evaluate on after each epoch; */
    double eval_split;         /* or this share of the examples, held out. */

    /* The file to keep the state of training in. Remove it once the trained model is saved. */
    const char *checkpoint;
    double checkpoint_seconds; /* Between two checkpoints. */
    bool resume; /* Go on from `checkpoint`, if it exists, with this or a new trainer. */

    const char *logdir; /* A folder for TensorBoard's event files. */
    thaw_fit_fn callback;
    thaw_cancelled_fn cancelled; /* Stops as `callback` does, but drops the step in hand. */
    void *user;
} thaw_fit_options;

#define THAW_FIT_OPTIONS_INIT                                                                      \
    { .struct_size = sizeof(thaw_fit_options), .warmup_steps = THAW_DEFAULT }

/* Trains. Every example is checked before the first step. A later call goes on with the weights
 * and the optimizer's state that this one leaves, on a schedule of its own. A loss that is not
 * finite is THAW_ERROR_DATA, and its step changes nothing. The same model, examples and options
 * give the same weights, on any number of threads. */
THAW_API thaw_status thaw_trainer_fit(thaw_trainer *trainer, const thaw_examples *examples,
                                      const thaw_fit_options *options, thaw_error *err);

/* For a program that was killed, and finds its result but no checkpoint. Succeeds if the file at
 * `path` was saved at the end of that very fit, which must have had a `checkpoint`. Any other model
 * is THAW_ERROR_DATA, with what differs. It does not train. */
THAW_API thaw_status thaw_trainer_check_result(thaw_trainer *trainer, const thaw_examples *examples,
                                               const thaw_fit_options *options, const char *path,
                                               thaw_error *err);

/* A model with the weights as they are now, to predict with, evaluate or save. It outlives the
 * trainer, and later training does not change it. */
THAW_API thaw_status thaw_trainer_model(thaw_model **out, const thaw_trainer *trainer,
                                        thaw_error *err);

/* As thaw_model_save() of that model, but with no copy of the weights in memory. */
THAW_API thaw_status thaw_trainer_save(const thaw_trainer *trainer, const char *path,
                                       const thaw_save_options *options, thaw_error *err);

#endif
