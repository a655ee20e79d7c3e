/* Taking out the layers that act otherwise in training. */
#include "ops/layers.h"
#include "passes/match.h"
#include "passes/rewrite.h"

/* A batch norm whose statistics change is being trained. */
static value *settle_phase(builder *b, value *v) {
    bool trains = value_is(v, &op_batch_norm) && match_stand_in(value_input(v, BATCH_NORM_MEAN)) &&
                  match_stand_in(value_input(v, BATCH_NORM_VARIANCE));
    return trains ? NULL : build_inference_form(b, v);
}

const rule phase_rules[] = {settle_phase, NULL};
