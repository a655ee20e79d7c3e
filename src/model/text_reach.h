/* The part of a model that text alone can compute. Graphs are often frozen with more: a loss that
 * needs labels, say. */
#ifndef THAW_MODEL_TEXT_REACH_H
#define THAW_MODEL_TEXT_REACH_H

#include "model/text_inputs.h"

/* Fills the empty `out` with the outputs that need no more than the inputs; or, if none does, with
 * all of them, so that compiling says what is missing. `spare`, unless NULL or out of reach too,
 * comes last, with no name. */
thaw_status text_reach_list_outputs(port_list *out, const thaw_model *m, const text_inputs *inputs,
                                    value *spare, thaw_error *err);

/* Copies those outputs into the empty `g`, and lists them in the empty `ports`. The caller frees
 * both. */
thaw_status text_reach_cut(graph *g, port_list *ports, const thaw_model *m,
                           const text_inputs *inputs, arena *lasting, thaw_error *err);

#endif
