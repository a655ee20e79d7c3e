/* TensorFlow checkpoints of BERTs, built from their weights' names rather than a training graph. */
#ifndef THAW_FORMATS_BERT_CHECKPOINT_H
#define THAW_FORMATS_BERT_CHECKPOINT_H

#include "formats/checkpoint/checkpoint.h"
#include "formats/formats.h"

typedef enum bert_outcome {
    BERT_UNKNOWN,    /* It is no BERT that thaw knows. */
    BERT_NEEDS_META, /* It is a BERT and more, which its .meta can run. */
    BERT_SETTLED     /* The model has its graph, or else its `obstacle`. */
} bert_outcome;

/* Gives a graph to `m`, which has the weights of `c`. It stays without one unless the outcome is
 * BERT_SETTLED. */
thaw_status bert_checkpoint_build(bert_outcome *out, thaw_model *m, const checkpoint *c,
                                  const char *prefix, const import_options *options,
                                  thaw_error *err);

#endif
