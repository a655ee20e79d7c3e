/* Comparing two models' tensors, by name. */
#ifndef THAW_MODEL_DIFF_H
#define THAW_MODEL_DIFF_H

#include "model/model.h"

thaw_status model_diff(char **out, const thaw_model *a, const thaw_model *b, thaw_error *err);

#endif
