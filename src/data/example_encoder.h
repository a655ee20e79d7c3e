/* From named tensors to tf.train.Examples. A feature must be of one kind throughout a file, or
 * TensorFlow cannot parse it, and JSON writers often print 1.0 as 1; so the first example that
 * gives a feature values settles its kind. */
#ifndef THAW_DATA_EXAMPLE_ENCODER_H
#define THAW_DATA_EXAMPLE_ENCODER_H

#include "base/buffer.h"
#include "base/name_table.h"
#include "graph/tensor.h"

/* Starts as zeros. */
typedef struct example_encoder {
    arena names;
    name_table kinds;
    buffer example; /* The last one. */
} example_encoder;

/* An example that is refused settles nothing. */
thaw_status example_encode(example_encoder *e, const thaw_tensors *features, thaw_error *err);
void example_encoder_free(example_encoder *e);

#endif
