/* Tensors from a request's body, and into its reply. */
#ifndef THAW_SERVER_TENSORFLOW_TENSORS_H
#define THAW_SERVER_TENSORFLOW_TENSORS_H

#include "request.h"

typedef struct tensor_source {
    const char *name;
    thaw_dtype dtype;   /* What the model takes; if unknown, the values decide. */
    json_object *value; /* One element, or nested lists. */
    bool is_in_rows;    /* `value` is a list of objects, and each has a row under `name`. */
    const char *where;  /* Starts a message about it; may be "". */
} tensor_source;

/* Whether it is an object of named values, and not {"b64": "..."}. */
bool is_named_values(const json_object *value);

/* Adds the tensor to `set`, and gives it. */
const thaw_tensor *read_tensor(request *r, thaw_tensors *set, const tensor_source *source);

/* Writes the part of the output `name` that is at `index` on its first `index_count` axes. */
bool write_tensor(FILE *to, request *r, const char *name, const thaw_tensor *tensor,
                  const int64_t *index, int index_count);

#endif
