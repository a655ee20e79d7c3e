/* A model's graph after the passes, with open sizes still open: the form in which its structure
 * shows, whatever it came from. */
#ifndef THAW_MODEL_FUSED_H
#define THAW_MODEL_FUSED_H

#include "model/text_inputs.h"

typedef VEC(const char *) port_names;

/* A zeroed one is empty. Free it whatever the outcome. */
typedef struct fused_model {
    graph graph;
    arena memory;
    port_names inputs, outputs; /* In the order of the graph's. */
    text_inputs text;           /* Only from fused_model_for_text(). */
} fused_model;

/* From tokens to the outputs that need nothing more. `spare`, unless NULL, is a tensor of the
 * model's graph that becomes one more output, with a NULL name, if it too needs nothing more. */
thaw_status fused_model_for_text(fused_model *out, const thaw_model *m, value *spare,
                                 thaw_error *err);

/* To all the outputs, from the inputs that they need. Scalars with a default keep it. */
thaw_status fused_model_for_tensors(fused_model *out, const thaw_model *m, thaw_error *err);

/* The input of a graph for text, or NULL. */
value *fused_model_input(const fused_model *f, input_role role);

size_t fused_model_count(const fused_model *f, const op_def *op);

void fused_model_free(fused_model *f);

#endif
