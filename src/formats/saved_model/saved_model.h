/* TensorFlow's graphs that keep their variables apart: SavedModels, and checkpoints' .meta files.
 */
#ifndef THAW_FORMATS_SAVED_MODEL_SAVED_MODEL_H
#define THAW_FORMATS_SAVED_MODEL_SAVED_MODEL_H

#include "base/path.h"
#include "formats/checkpoint/checkpoint.h"
#include "formats/formats.h"

/* Finds the saved_model.pb or .pbtxt of a folder, or of its highest numbered version. */
bool saved_model_find(path_buffer out, const char *folder);

/* Whether a file that starts with these bytes may be a saved_model.pb, or a .meta. */
bool saved_model_looks_like(const void *head, size_t size);
bool meta_file_looks_like(const void *head, size_t size);

/* Reads a saved_model.pb, and the variables and assets beside it. */
thaw_status saved_model_import(thaw_model *m, const char *path, const import_options *options,
                               thaw_error *err);

/* Finds the vocab.txt that was exported with the saved_model.pb at `path`. */
bool saved_model_find_vocabulary(path_buffer out, const char *path);

/* Reads a .meta as a graph for prediction: dropout is taken out, and the outputs of an input
 * pipeline are the inputs. `variables` was opened on `m`, or is NULL if there is no checkpoint. */
thaw_status meta_file_import(thaw_model *m, const char *path, const checkpoint *variables,
                             thaw_error *err);

#endif
