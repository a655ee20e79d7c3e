/* The memory of the weights that train: one block, so that it can lie in huge pages. */
#ifndef THAW_TRAIN_ENGINE_PARAMETERS_H
#define THAW_TRAIN_ENGINE_PARAMETERS_H

#include "train/engine/training_graph.h"

/* In the order of the training graph's `weights`. A zeroed one is empty. */
typedef struct parameter_set {
    parameter *items;
    /* What the batches since the last update have gathered for each: the sum of the gradients, or a
     * statistic's next values. */
    float **pending;
    size_t count;
    float *block;
} parameter_set;

size_t parameters_bytes(const training_graph *t, bool with_moments);

/* Reads the weights. Free the set whatever the outcome. */
thaw_status parameters_load(parameter_set *out, const training_graph *t, bool with_moments,
                            int threads, thaw_error *err);
void parameters_free(parameter_set *set);

#endif
