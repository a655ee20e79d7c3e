/* New weights. Their numbers depend on the seed and on their names alone. */
#ifndef THAW_TRAIN_BUILDING_INITIALIZER_H
#define THAW_TRAIN_BUILDING_INITIALIZER_H

#include "model/model.h"

typedef enum distribution {
    ALL_EQUAL, /* To the scale. */
    UNIFORM,   /* Between minus the scale and the scale. */
    NORMAL     /* With the scale as its standard deviation. */
} distribution;

typedef struct initializer {
    distribution from;
    double scale;
    uint64_t seed;
} initializer;

/* Adds a float32 weight to a model that is not yet in use, and a constant for it to the graph. The
 * name must be in the model's memory; NULL counts as a lack of that. */
value *build_new_weight(builder *b, thaw_model *m, const char *name, shape s, initializer how);

#endif
