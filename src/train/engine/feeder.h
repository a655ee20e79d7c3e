/* Cutting a batch into runs of a training graph. Most graphs take it whole. */
#ifndef THAW_TRAIN_ENGINE_FEEDER_H
#define THAW_TRAIN_ENGINE_FEEDER_H

#include "train/engine/training_graph.h"

/* Set `forward` and `inputs`; the rest starts as zeros. */
typedef struct feeder {
    const forward *forward;
    tensor *inputs; /* The training graph's. */
    VEC(uint64_t) padded;
    VEC(int32_t) rows;
} feeder;

/* Sets the forward graph's inputs, RUN_TARGETS and RUN_ROWS for a run that starts at example
 * `*next` of the batch, and moves that past the run's last. */
thaw_status feeder_next(size_t *next, feeder *f, const batch *b, thaw_error *err);
void feeder_free(feeder *f);

#endif
