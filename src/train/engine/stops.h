/* Where a training graph stops the gradient. */
#ifndef THAW_TRAIN_ENGINE_STOPS_H
#define THAW_TRAIN_ENGINE_STOPS_H

#include "graph/builder.h"

/* Makes each op_stop_gradient that matters an op_detach, before the passes take them out. */
thaw_status stops_keep(graph *g, arena *lasting, thaw_error *err);

#endif
