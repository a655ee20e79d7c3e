/* A model in training. It lasts from one fit to the next; fit.h has the loop. */
#ifndef THAW_TRAIN_LOOP_TRAINER_H
#define THAW_TRAIN_LOOP_TRAINER_H

#include "train/engine/engine.h"

struct thaw_trainer {
    thaw_model *source;         /* As it was compiled. */
    thaw_compile_options given; /* With its texts copied. */
    reporter reporter;
    arena memory;

    /* The first fit that gets as far as starting the engine settles these. */
    goal goal;
    thaw_compile_options options; /* With the defaults, and the goal's task and loss. */
    thaw_model *model;            /* With the head that the goal needs. */
    engine *engine;

    uint64_t updates; /* In all fits. */
    struct {
        uint64_t checkpoint; /* The fingerprint of its path, or 0 if there is no such fit. */
        uint64_t updates_before;
    } unfinished;     /* A last fit that has not reached its end, and may be resumed. */
    buffer ended_run; /* The record of a fit with a checkpoint, if the weights are its result. */
};

thaw_status trainer_create(thaw_trainer **out, thaw_model *m, const thaw_compile_options *options,
                           thaw_error *err);
void trainer_free(thaw_trainer *t);

/* Settles the goal, the options and the model, unless the engine has started. */
thaw_status trainer_aim(thaw_trainer *t, const thaw_examples *examples, thaw_error *err);

/* Starts the engine, unless it has started. `to` hears where Adam's moments come from. */
thaw_status trainer_start(thaw_trainer *t, const reporter *to, thaw_error *err);

static inline bool trainer_has_encoder(const thaw_trainer *t) {
    return t->goal.task != THAW_TASK_AUTO;
}

/* A model with the weights as they are now. One that `borrows` them costs no copy, but must be
 * released before the next update. */
thaw_status trainer_model(thaw_model **out, const thaw_trainer *t, bool borrows, thaw_error *err);

/* In slots.c. Fills the new engine's moments from the source's optimizer state, if it has any. */
thaw_status trainer_take_up_slots(thaw_trainer *t, const reporter *to, thaw_error *err);

#endif
