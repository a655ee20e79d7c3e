/* What the recogniser's files share. All of it looks through reshapes, which keep the order of the
 * elements: a tensor is taken as its rows of some width, however its leading axes are grouped. */
#ifndef THAW_MODEL_ANATOMY_PARTS_H
#define THAW_MODEL_ANATOMY_PARTS_H

#include "model/anatomy/anatomy.h"
#include "passes/match.h"

/* The weight that `v` is, or NULL. */
const weight *anatomy_weight(value *v);

/* Whether `part`, broadcast to `whole`, is its elements over and over in their order. */
bool anatomy_repeats_in(const value *part, const value *whole);

/* These match a layer that ends at `*v`, and move `*v` to the layer's input. `residual` gets the
 * layer norm that is added to the result; if it is NULL, none may be. */
thaw_status anatomy_take_dense(anatomy_dense *out, value **residual, value **v, thaw_error *err);

/* All norms have the encoder's width and epsilon, which the first sets. */
thaw_status anatomy_take_norm(anatomy_norm *out, anatomy_encoder *e, value **v, thaw_error *err);

bool anatomy_same_activation(anatomy_activation a, anatomy_activation b);

/* Position `index` of one axis of `x`. */
typedef struct anatomy_pick {
    value *x;
    int axis;
    int64_t index;
} anatomy_pick;

bool anatomy_match_pick(anatomy_pick *out, const value *v);

/* The input behind casts and reshapes that keep whole numbers as they are. */
value *anatomy_skip_casts(value *v);

/* Whether `v` is 1 for real tokens and 0 for padding: the mask input, or a test of the ids. */
bool anatomy_is_mask(value *v, const fused_model *f);

/* ---- embeddings.c: reads the sum that the first layer norm takes ---- */

thaw_status anatomy_find_embeddings(anatomy_encoder *e, value *sum, const fused_model *f,
                                    const thaw_model *m, thaw_error *err);

#endif
