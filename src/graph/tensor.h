/* Tensors whose sizes are all known: a plain view, and the owning kinds behind the public API. */
#ifndef THAW_GRAPH_TENSOR_H
#define THAW_GRAPH_TENSOR_H

#include "base/arena.h"
#include "base/name_table.h"
#include "base/vec.h"
#include "graph/dtype.h"

/* The most elements in a tensor, counting an empty axis as 1. Products of sizes cannot overflow. */
#define MAX_ELEMENTS ((int64_t)1 << 40)

/* For messages. */
#define SHAPE_LIMITS "8 axes or 2^40 elements"
#define INVALID_SHAPE                                                                              \
    "a tensor cannot have the shape %s: a size is negative, or it has more than " SHAPE_LIMITS

typedef struct shape {
    int rank;
    int64_t dims[THAW_MAX_RANK];
} shape;

/* Whether the rank and sizes are within the limits. All else here takes that for granted. */
bool shape_is_valid(const shape *s);
size_t shape_count(const shape *s);

/* The product of the sizes of axes `first` to `end` - 1. */
size_t shape_span(const shape *s, int first, int end);
bool shape_equal(const shape *a, const shape *b);

/* For messages: "[2, 128]". Use as `shape_text(&s).text`. */
typedef struct shape_string {
    char text[200];
} shape_string;
shape_string shape_text(const shape *s);

/* Row-major elements that somebody else owns. */
typedef struct tensor {
    thaw_dtype dtype;
    shape shape;
    void *data;
} tensor;

size_t tensor_count(const tensor *t);
size_t tensor_bytes(const tensor *t);

struct thaw_tensor {
    tensor view;
    arena strings;
};

/* Zeroed, and charged to `m` as a result. Checks the type and the shape. */
thaw_status tensor_create(thaw_tensor **out, meter *m, thaw_dtype dtype, const shape *s,
                          thaw_error *err);
thaw_status tensor_clone(thaw_tensor **out, meter *m, const tensor *source, thaw_error *err);
thaw_status tensor_set_string(thaw_tensor *t, size_t index, const char *bytes, size_t size,
                              thaw_error *err);
void tensor_free(thaw_tensor *t);

typedef struct named_tensor {
    char *name;
    thaw_tensor *tensor;
} named_tensor;

struct thaw_tensors {
    VEC(named_tensor) entries;
    name_table index; /* Into `entries`. */
};

thaw_status tensors_create(thaw_tensors **out, thaw_error *err);

/* Takes over `t`, even on failure. */
thaw_status tensors_add(thaw_tensors *set, const char *name, thaw_tensor *t, thaw_error *err);
thaw_tensor *tensors_find(const thaw_tensors *set, const char *name);
void tensors_free(thaw_tensors *set);

#endif
