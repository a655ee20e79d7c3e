/* A new model that starts as a copy of another: for new weights, or a new head. */
#ifndef THAW_MODEL_DERIVE_H
#define THAW_MODEL_DERIVE_H

#include "model/model.h"

/* float32 elements, in the weight's shape, to stand in its place. */
typedef struct new_values {
    const weight *replaces;
    const float *values;
} new_values;

typedef struct derivation {
    const new_values *changes;
    size_t change_count;
    bool borrows; /* The values are not copied, and must stay as they are while the model lives. */
} derivation;

/* Copies the graph, signatures and settings, without any optimizer's state. The copy holds
 * `source`, whose files it reads. Until it is first used, the caller may add nodes and weights to
 * it. */
thaw_status model_derive(thaw_model **out, thaw_model *source, const derivation *how,
                         thaw_error *err);

#endif
