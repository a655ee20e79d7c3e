/* The header of a .npy file: a Python dictionary that describes the bytes after it. */
#ifndef THAW_DATA_NPY_HEADER_H
#define THAW_DATA_NPY_HEADER_H

#include "base/buffer.h"
#include "graph/tensor.h"

#define NPY_MAGIC "\x93NUMPY"

typedef struct npy_header {
    thaw_dtype dtype;
    shape shape;
    size_t item_size;
    bool big_endian, fortran_order;
    bool wide; /* Strings are UTF-32. */
    size_t data_offset;
} npy_header;

/* `bytes` is the whole file, which starts with the magic. */
thaw_status npy_header_parse(npy_header *out, const char *bytes, size_t size, thaw_error *err);

/* For little-endian, row-major elements of a numeric type that NumPy has. */
void npy_header_put(buffer *out, thaw_dtype dtype, const shape *s);

#endif
