/* Keras models: one HDF5 file; or a `.keras` zip of a config and weights, or its unpacked folder.
 *
 * The config becomes a tree of layers (layer.h), each layer is given its weights (weights.c), and
 * then the model is called as Keras would call it (call.h), which adds the nodes. */
#ifndef THAW_FORMATS_KERAS_KERAS_H
#define THAW_FORMATS_KERAS_KERAS_H

#include "model/model.h"

/* Whether `path` is an HDF5 file, or a zip or a folder with the parts of a `.keras` file. */
bool keras_is_model(const char *path);

/* An HDF5 file without a config gives a model that has weights and no graph. */
thaw_status keras_import(thaw_model *m, const char *path, const reporter *to, thaw_error *err);

#endif
