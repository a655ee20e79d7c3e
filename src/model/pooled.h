/* A run whose outputs have one vector for each row of tokens, as a classifier's logits do, can be
 * done as a prediction is: on rows end to end, with the last layer for the needed tokens only. */
#ifndef THAW_MODEL_POOLED_H
#define THAW_MODEL_POOLED_H

#include "model/text_inputs.h"
#include "runtime/program.h"

typedef struct pooled_program {
    const program *program;   /* Its outputs are [rows, width]. */
    int feed_of[INPUT_ROLES]; /* Among the cut's feeds; -1 if there is none. */
    int32_t pad_id;
    const int *ranks; /* Of the outputs as the caller expects them: 1 or 2. */
} pooled_program;

/* A quick look, which rules out most of the cuts that cannot be pooled. */
bool pooled_may_serve(const graph_cut *cut);

/* Fills in all but `program`, and makes its graph in the empty `g`, which the caller frees.
 * `*out` is NULL unless it is proved that padding has no say in the outputs. */
thaw_status pooled_plan(pooled_program **out, graph *g, const thaw_model *m, const graph_cut *cut,
                        arena *lasting, thaw_error *err);

/* Takes the padding out of a run's inputs. `out->rows` is 0 unless each row is some real tokens and
 * then nothing but padding, which is all that the proof covers. */
thaw_status pooled_gather(token_batch *out, const pooled_program *p, const tensor *inputs,
                          arena *memory, thaw_error *err);

#endif
