/* Reverse-mode differentiation, from the ops' own gradients. */
#ifndef THAW_PASSES_GRADIENT_H
#define THAW_PASSES_GRADIENT_H

#include "graph/builder.h"

/* Adds to the builder's graph the gradient of the sum of `loss` for each of `count` values, and
 * sets `gradients` to them; NULL for one that the loss does not depend on. Fails, naming them all,
 * if ops with no gradient lie between those values and the loss. */
void passes_differentiate(value **gradients, builder *b, value *loss, value *const *values,
                          size_t count);

#endif
