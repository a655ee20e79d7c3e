/* Named tensors as a JSON object of nested lists. */
#ifndef THAW_DATA_TENSOR_JSON_H
#define THAW_DATA_TENSOR_JSON_H

#include <thaw/data.h>

#include "base/buffer.h"
#include "graph/tensor.h"

/* Adds the object's tensors to `into`, each of the type that its content shows: int64, uint64 if
 * need be, float64, bool or string. */
thaw_status tensors_parse_json(thaw_tensors *into, const char *text, size_t size, thaw_error *err);

thaw_status tensor_set_base64(thaw_tensor *t, size_t index, const char *text, size_t size,
                              thaw_error *err);

/* These write nothing if they fail. */
thaw_status tensors_put_json(buffer *out, const thaw_tensors *set, thaw_error *err);
thaw_status tensor_put_json(buffer *out, const tensor *t, const thaw_json_options *options,
                            thaw_error *err);

#endif
