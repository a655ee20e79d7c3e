/* From the ops of inference, which want constant weights, to those that training differentiates. */
#ifndef THAW_TRAIN_ENGINE_UNFUSE_H
#define THAW_TRAIN_ENGINE_UNFUSE_H

#include "train/engine/trainable.h"

/* A moving mean or variance, and the share of it that each batch leaves. */
typedef struct moving_statistic {
    const trainable *weight;
    double momentum;
} moving_statistic;

typedef VEC(moving_statistic) statistic_list;

/* `g` is a forward graph. For each entry that `statistics` gains, it gains an output: the batch's
 * own statistic. What lies below all that trains is left as it is, and so is packed only once. */
thaw_status unfuse_for_training(statistic_list *statistics, graph *g, arena *lasting,
                                thaw_error *err);

#endif
