/* Which of a graph's weights training changes. Each gives way to a stand-in (see match_stand_in()),
 * so that the passes find the same structure as in inference, but fold none of them away. */
#ifndef THAW_TRAIN_ENGINE_TRAINABLE_H
#define THAW_TRAIN_ENGINE_TRAINABLE_H

#include "train/engine/engine.h"

typedef struct trainable {
    weight stand_in;
    const weight *source;
    bool is_statistic; /* A batch norm's moving mean or variance, which no gradient moves. */
} trainable;

/* `g` is cut from the model's graph, and not yet simplified. */
thaw_status trainable_mark(graph *g, const thaw_model *m, const engine_settings *settings,
                           arena *lasting, thaw_error *err);

/* The weight that `v` stands in for, or NULL. */
const trainable *trainable_of(const value *v);

#endif
