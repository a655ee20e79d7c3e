/* The parts of a Keras model, from whichever container they came in. */
#ifndef THAW_FORMATS_KERAS_SOURCE_H
#define THAW_FORMATS_KERAS_SOURCE_H

#include "base/json.h"
#include "formats/hdf5/hdf5.h"
#include "model/model.h"

typedef struct keras_source {
    json_object *config; /* NULL if there are only weights. */
    size_t config_size;
    json_object *training_config; /* Of an .h5 file that was compiled, or NULL. */
    hdf5_file *weights;
    bool is_archive; /* The weights are laid out as in a `.keras` file. */
    bool is_theano;
    long version, release; /* Of the Keras that wrote it: 3 and 15 for 3.15.1. */
} keras_source;

/* Close `out` whatever the outcome. The weights' file stays open as long as `m` lives. */
thaw_status keras_source_open(keras_source *out, thaw_model *m, const char *path, thaw_error *err);
void keras_source_close(keras_source *source);

#endif
