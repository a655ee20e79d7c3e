/* Taking out the layers that act otherwise in training. */
#include "ops/layers.h"
#include "passes/rewrite.h"

const rule phase_rules[] = {build_inference_form, NULL};
