/* Tensors, and named sets of them.
 * Any number of threads may read one; a thread that changes one must have it to itself. */
#ifndef THAW_TENSOR_H
#define THAW_TENSOR_H

#include <thaw/common.h>

#define THAW_MAX_RANK 8

typedef enum thaw_dtype {
    THAW_DTYPE_UNKNOWN = 0,
    THAW_FLOAT32 = 1,
    THAW_FLOAT64 = 2,
    THAW_FLOAT16 = 3,
    THAW_BFLOAT16 = 4,
    THAW_INT8 = 5,
    THAW_INT16 = 6,
    THAW_INT32 = 7,
    THAW_INT64 = 8,
    THAW_UINT8 = 9,
    THAW_UINT16 = 10,
    THAW_UINT32 = 11,
    THAW_UINT64 = 12,
    THAW_BOOL = 13,  /* One byte, 0 or 1. */
    THAW_STRING = 14 /* Byte strings, which may hold NULs. */
} thaw_dtype;

/* NumPy's name for the type, or "bfloat16", "string" or "unknown". */
THAW_API const char *thaw_dtype_name(thaw_dtype dtype);

typedef struct thaw_tensor thaw_tensor;

/* Makes a tensor of zeros, or of empty strings. */
THAW_API thaw_status thaw_tensor_create(thaw_tensor **out, thaw_dtype dtype, const int64_t *shape,
                                        int rank, thaw_error *err);
THAW_API void thaw_tensor_free(thaw_tensor *tensor);

THAW_API thaw_dtype thaw_tensor_dtype(const thaw_tensor *tensor);
THAW_API int thaw_tensor_rank(const thaw_tensor *tensor);
THAW_API const int64_t *thaw_tensor_shape(const thaw_tensor *tensor);
THAW_API size_t thaw_tensor_count(const thaw_tensor *tensor);

/* The elements in row-major order, to read or write. NULL for strings. */
THAW_API void *thaw_tensor_data(const thaw_tensor *tensor);

/* Element `index` of a string tensor, and its size. NULL if there is no such element. */
THAW_API const char *thaw_tensor_string(const thaw_tensor *tensor, size_t index, size_t *size);

/* Copies `size` bytes into element `index` of a string tensor. */
THAW_API thaw_status thaw_tensor_set_string(thaw_tensor *tensor, size_t index, const char *bytes,
                                            size_t size, thaw_error *err);

/* Tensors by name, in the order they were added. The set owns them. */
typedef struct thaw_tensors thaw_tensors;

THAW_API thaw_status thaw_tensors_create(thaw_tensors **out, thaw_error *err);
THAW_API void thaw_tensors_free(thaw_tensors *set);

/* Takes over `tensor`, even on failure. A name that the set already holds is an error. */
THAW_API thaw_status thaw_tensors_add(thaw_tensors *set, const char *name, thaw_tensor *tensor,
                                      thaw_error *err);

THAW_API size_t thaw_tensors_count(const thaw_tensors *set);

/* These three return NULL where there is no such entry. */
THAW_API const char *thaw_tensors_name(const thaw_tensors *set, size_t index);
THAW_API thaw_tensor *thaw_tensors_at(const thaw_tensors *set, size_t index);
THAW_API thaw_tensor *thaw_tensors_find(const thaw_tensors *set, const char *name);

#endif
