/* tf.train.Example: named lists of byte strings, floats or integers. */
#ifndef THAW_DATA_EXAMPLE_H
#define THAW_DATA_EXAMPLE_H

#include "base/proto.h"
#include "graph/dtype.h"

typedef struct example_feature {
    proto_cursor name;
    thaw_dtype dtype; /* String, float32 or int64; unknown for a feature with no list at all. */
    proto_numbers values;
} example_feature;

/* Set `example` to a cursor from proto_open_memory(), and look at its source's status afterwards.
 */
typedef struct example_reader {
    proto_cursor example, features;
} example_reader;

/* The features as they are written. Of two with one name, the later counts. */
bool example_next_feature(example_reader *reader, example_feature *out);

/* The feature of that name; one with no list if it is absent. */
example_feature example_find_feature(proto_cursor example, const char *name);

size_t example_count_values(example_feature feature);

/* Stores one element of the feature's type. A string points into the example. */
bool example_next_value(example_feature *feature, void *out);

#endif
