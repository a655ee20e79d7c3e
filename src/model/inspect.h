/* Describing a model as JSON. */
#ifndef THAW_MODEL_INSPECT_H
#define THAW_MODEL_INSPECT_H

#include "model/model.h"

thaw_status model_inspect(char **out, const thaw_model *m, const thaw_inspect_options *options,
                          thaw_error *err);

#endif
