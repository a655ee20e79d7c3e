/* What a SavedModel has no place for, and thaw keeps in its assets.extra: the labels, and how the
 * outputs are to be read. */
#ifndef THAW_FORMATS_SAVED_MODEL_EXTRAS_H
#define THAW_FORMATS_SAVED_MODEL_EXTRAS_H

#include "base/buffer.h"
#include "model/model.h"

#define EXTRAS_LABELS "assets.extra/thaw_labels.txt"
#define EXTRAS_SETTINGS "assets.extra/thaw_settings.json"

/* The content of each file. They write nothing if there is nothing to say. */
void extras_put_labels(buffer *out, const text_settings *text);
void extras_put_settings(buffer *out, const text_settings *text);

/* Reads those that lie beside the saved_model.pb at `path`. */
thaw_status extras_read(thaw_model *m, const char *path, thaw_error *err);

#endif
