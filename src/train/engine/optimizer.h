/* The rules by which a gradient changes a weight. */
#ifndef THAW_TRAIN_ENGINE_OPTIMIZER_H
#define THAW_TRAIN_ENGINE_OPTIMIZER_H

#include "train/engine/engine.h"

typedef struct optimizer {
    thaw_optimizer kind;
    double epsilon, weight_decay, clip_norm;
} optimizer;

/* What is the same for all the parameters in one update. */
typedef struct optimizer_step {
    uint64_t number; /* From 1. */
    double learning_rate;
    double gradient_norm; /* Of all of them together. */
} optimizer_step;

static inline bool optimizer_has_moments(const optimizer *o) {
    return o->kind != THAW_OPTIMIZER_SGD;
}

void optimizer_apply(const optimizer *o, compute on, const optimizer_step *step, const parameter *p,
                     const float *gradient);

#endif
