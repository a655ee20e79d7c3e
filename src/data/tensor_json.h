/* Named tensors as a JSON object of nested lists. */
#ifndef THAW_DATA_TENSOR_JSON_H
#define THAW_DATA_TENSOR_JSON_H

#include "base/buffer.h"
#include "graph/tensor.h"

/* Adds the object's tensors to `into`, each of the type that its content shows: int64, uint64 if
 * need be, float64, bool or string. */
thaw_status tensors_parse_json(thaw_tensors *into, const char *text, size_t size, thaw_error *err);

void tensors_put_json(buffer *out, const thaw_tensors *set);

#endif
