/* Where a training graph drops elements. Each place gets a stream of its own. */
#ifndef THAW_TRAIN_ENGINE_DROPOUT_H
#define THAW_TRAIN_ENGINE_DROPOUT_H

#include "model/model.h"

typedef struct dropout_plan {
    double hidden, attention, head; /* An encoder's rates. */
    bool spares_attention_output;
    int64_t streams; /* Given out so far. */
} dropout_plan;

/* `rate` is the user's, or THAW_DEFAULT. */
dropout_plan dropout_plan_for(const training_hints *hints, double rate);

/* Switches on the model's own dropout layers, before the passes take them out. */
thaw_status dropout_switch_on(dropout_plan *plan, graph *g, arena *lasting, thaw_error *err);

/* Adds BERT's dropout to a fused graph that has attention, where it has none of its own: after the
 * embeddings' norm, on attention's weights, before each residual that the plan does not spare, and
 * before the last layer. */
thaw_status dropout_add_to_encoder(dropout_plan *plan, graph *g, arena *lasting, thaw_error *err);

/* Whether `v` is the stand-in for the seed that all of those read. */
bool dropout_is_seed(const value *v);

#endif
