/* A new model that starts as a copy of another: for new weights, or a new head. */
#ifndef THAW_MODEL_DERIVE_H
#define THAW_MODEL_DERIVE_H

#include "model/model.h"

/* float32 elements, in the weight's shape, to stand in its place. */
typedef struct new_values {
    const weight *replaces;
    const float *values;
    const weight *stored; /* In place of `values`: one of the donor's, of the same shape. */
} new_values;

typedef struct derivation {
    const new_values *changes;
    size_t change_count;
    bool borrows; /* The values are not copied, and must stay as they are while the model lives. */
    thaw_model *donor; /* Which the copy holds; or NULL. */
    /* If set, these tensors of the source are the outputs of the copy's one signature, and it has
     * only the nodes, inputs and weights that they need. Their names must outlive it. */
    const port_list *outputs;
} derivation;

/* Copies the graph, signatures and settings, without any optimizer's state. The copy holds
 * `source`, whose files it reads. Until it is first used, the caller may add nodes and weights to
 * it. */
thaw_status model_derive(thaw_model **out, thaw_model *source, const derivation *how,
                         thaw_error *err);

#endif
