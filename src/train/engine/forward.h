/* A model's graph from a batch to its scores, after the passes, with stand-ins for the weights that
 * train and with its dropout on. */
#ifndef THAW_TRAIN_ENGINE_FORWARD_H
#define THAW_TRAIN_ENGINE_FORWARD_H

#include "model/text_program.h"
#include "train/engine/engine.h"

/* How a batch becomes the inputs of one run, or of several. */
typedef enum feeding {
    FEED_PACKED_TOKENS,
    FEED_PADDED_TOKENS,
    FEED_TENSORS,
    FEED_FIXED_TENSORS /* The model takes a fixed number of examples. */
} feeding;

typedef struct forward {
    feeding feeding;
    size_t input_count;
    size_t width;          /* The scores in a row. */
    text_program text;     /* For tokens. It has no program. */
    const size_t *ports;   /* For tensors: the signature's input that each of the graph's is. */
    size_t fixed_examples; /* For FEED_FIXED_TENSORS. */
} forward;

/* Leaves the graph in the empty `g`. Its one output is the scores. */
thaw_status forward_plan(forward *out, graph *g, const thaw_model *m,
                         const engine_settings *settings, arena *lasting, thaw_error *err);

/* Whether a run may give rows of scores that belong to no example. */
static inline bool forward_pads(const forward *f) {
    return f->feeding == FEED_PADDED_TOKENS || f->feeding == FEED_FIXED_TENSORS;
}

#endif
