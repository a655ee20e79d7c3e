/* TensorFlow checkpoints of BERTs, built from their weights' names rather than a training graph. */
#ifndef THAW_FORMATS_BERT_CHECKPOINT_H
#define THAW_FORMATS_BERT_CHECKPOINT_H

#include "formats/checkpoint/checkpoint.h"
#include "formats/formats.h"

/* Gives `m`, which has the weights of `c`, its graph or else its `obstacle`. `*settled` is false if
 * it is no BERT that thaw knows, or has a head that only its .meta can run. */
thaw_status bert_checkpoint_build(bool *settled, thaw_model *m, const checkpoint *c,
                                  const char *prefix, const import_options *options,
                                  thaw_error *err);

#endif
