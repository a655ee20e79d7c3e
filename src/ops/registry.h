/* The ops that a stored graph may hold, to go through in turn. ops.h finds one by its name. */
#ifndef THAW_OPS_REGISTRY_H
#define THAW_OPS_REGISTRY_H

#include "graph/op.h"

/* NULL past the last. */
const op_def *op_at(size_t index);

#endif
