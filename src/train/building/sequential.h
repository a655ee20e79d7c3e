/* A list of layers, and the model that they make. */
#ifndef THAW_TRAIN_BUILDING_SEQUENTIAL_H
#define THAW_TRAIN_BUILDING_SEQUENTIAL_H

#include <thaw/sequential.h>

#include "model/model.h"

/* A zeroed one is empty. */
struct thaw_sequential {
    VEC(thaw_layer) layers; /* Settled, and each with a name of its own. */
    arena memory;
};

void sequential_clear(thaw_sequential *s);
thaw_status sequential_add(thaw_sequential *s, thaw_layer layer, thaw_error *err);
thaw_status sequential_build(thaw_model **out, const thaw_sequential *s,
                             const thaw_build_options *options, thaw_error *err);

#endif
