/* The layers between an encoder and a new head's output, and the text that `--head` gives them in.
 */
#ifndef THAW_TRAIN_BUILDING_HEAD_LAYERS_H
#define THAW_TRAIN_BUILDING_HEAD_LAYERS_H

#include "formats/bert/config.h"

enum { MAX_HEAD_LAYERS = 32 };

/* A dense layer if it has units, else an activation if it has one, and else dropout. */
typedef struct head_layer {
    int64_t units;
    const bert_activation *activation;
    double rate;
    const char *module; /* What a dense layer's weights are named after; NULL for its number. */
} head_layer;

typedef struct head_layers {
    head_layer items[MAX_HEAD_LAYERS];
    size_t count;
} head_layers;

/* Reads "768,relu,dropout:0.1". A fault is THAW_ERROR_ARGUMENT. */
thaw_status head_layers_parse(head_layers *out, const char *text, thaw_error *err);

#endif
