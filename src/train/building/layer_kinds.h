/* The kinds of layer that a Sequential model has: what each takes, and what it adds to a graph. */
#ifndef THAW_TRAIN_BUILDING_LAYER_KINDS_H
#define THAW_TRAIN_BUILDING_LAYER_KINDS_H

#include <thaw/sequential.h>

#include "model/model.h"

/* A model that is being built, layer by layer. */
typedef struct layer_stack {
    thaw_model *model;
    builder *b; /* Its `name` is that of the layer in hand. */
    uint64_t seed;
    value *top;         /* The last layer's output. */
    value *real_tokens; /* While `top` has a vector for each of an encoder's tokens: their mask. */
} layer_stack;

/* Keras's name for the first layer of a kind, or NULL if there is no such kind. */
const char *layer_kind_name(thaw_layer_kind kind);

/* Checks all that does not depend on the input, and fills in the defaults. */
thaw_status layer_settle(thaw_layer *l, thaw_error *err);

/* Puts a settled layer on top, reporting to the builder. Not for an encoder. */
void layer_build(layer_stack *s, const thaw_layer *l);

#endif
