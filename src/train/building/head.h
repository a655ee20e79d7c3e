/* Giving an encoder the head that a goal needs. */
#ifndef THAW_TRAIN_BUILDING_HEAD_H
#define THAW_TRAIN_BUILDING_HEAD_H

#include "train/scoring/goal.h"

/* Gives a model whose default output fits the goal, with the goal's task and labels. That is `m`'s
 * own head if it fits and there are no `layers`; otherwise a new one, drawn from `seed`, with a
 * notice if it replaces one. `layers` is the text of `--head`, or NULL. For a goal on tensors, it
 * holds `m` once more and gives that. */
thaw_status head_fit(thaw_model **out, thaw_model *m, const goal *g, const char *layers,
                     uint64_t seed, const reporter *to, thaw_error *err);

#endif
