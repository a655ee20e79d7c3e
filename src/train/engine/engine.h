/* One model's changing weights, and the program that finds their gradients. It knows nothing of
 * epochs, schedules or files. Its results are the same on any number of threads. */
#ifndef THAW_TRAIN_ENGINE_ENGINE_H
#define THAW_TRAIN_ENGINE_ENGINE_H

#include "train/scoring/dataset.h"

typedef struct engine_settings {
    const goal *goal;         /* The model's output already fits it. */
    thaw_optimizer optimizer; /* Not AUTO. */
    double learning_rate;     /* Only to tell the user; each update is given its own. */
    double epsilon, weight_decay, clip_norm;
    double dropout; /* In place of all of an encoder's rates, unless it is THAW_DEFAULT. */
    const char *const *freeze; /* A glob that matches no weight is an error. */
    size_t freeze_count;
    thaw_precision precision;
    int threads;
    const reporter *reporter;
} engine_settings;

/* A weight that training changes: by its gradient or, like a batch norm's mean, by a rule. */
typedef struct parameter {
    const weight *source; /* The model's, with the name and the shape. */
    size_t count;
    float *values;
    float *first_moment, *second_moment; /* Adam's, starting as zeros; otherwise NULL. */
    uint64_t earlier_updates;            /* That those had before this engine's first. */
} parameter;

typedef struct engine engine;

/* Holds the model, and reads its weights. An op with no gradient is refused by name. What the
 * model asks for and training does not do is given in a notice. */
thaw_status engine_create(engine **out, thaw_model *m, const engine_settings *settings,
                          thaw_error *err);
void engine_free(engine *e);

/* The caller may write to their numbers before the first batch, and read them between updates. */
const parameter *engine_parameters(const engine *e, size_t *count);

/* For moments that the caller has taken from elsewhere. */
void engine_set_earlier_updates(engine *e, size_t index, uint64_t count);

/* Batches poll `to`, which may be NULL, until the next call of this. */
void engine_watch(engine *e, const reporter *to);

/* Adds to the gradients that of the batch's summed loss over `total`, and gives that loss. `total`
 * is the `counted` of all the batches of this update. Dropout depends on `seed` alone. A failure
 * clears the gradients. */
thaw_status engine_add_batch(double *loss, engine *e, const batch *b, size_t total, uint64_t seed,
                             thaw_error *err);

/* The gradient so far of parameter `index`, or NULL if it has none. */
const float *engine_gradient(const engine *e, size_t index);

/* Clips the gradients, makes update `number`, counting from 1, and clears them. Returns their
 * norm before clipping; if that is not finite, no parameter changes. */
double engine_update(engine *e, double learning_rate, uint64_t number);

/* Clears the gradients, and changes no parameter. */
void engine_discard(engine *e);

#endif
