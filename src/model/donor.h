/* Running one model with the weights of another, the donor. */
#ifndef THAW_MODEL_DONOR_H
#define THAW_MODEL_DONOR_H

#include "model/model.h"

/* Gives a copy of `m` with the donor's weights, matched by name. Whatever shows that they are not
 * of one model is listed in the error: the weights, and the settings that both of them state. */
thaw_status model_take_weights(thaw_model **out, thaw_model *m, thaw_model *donor,
                               bool compares_labels, thaw_error *err);

#endif
