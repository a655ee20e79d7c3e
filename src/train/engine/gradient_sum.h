/* The op that takes each weight's gradient out of a run as soon as it is known, so that its buffer
 * serves the next weight's and no gradient is held twice. */
#ifndef THAW_TRAIN_ENGINE_GRADIENT_SUM_H
#define THAW_TRAIN_ENGINE_GRADIENT_SUM_H

#include "graph/op.h"

/* part, sum, adds. Adds `part` to `sum`, or unless the bool scalar `adds` copies it there. Gives
 * the new sum's squared norm, as a float64 scalar. This is the one op that writes to an input:
 * `sum` is fed, and no other node reads it. */
extern const op_def op_gradient_sum;

#endif
