/* NumPy's .npy and .npz files. */
#ifndef THAW_DATA_NPY_H
#define THAW_DATA_NPY_H

#include "base/output_file.h"
#include "graph/tensor.h"

/* The most bytes in a file of inputs, or in one array of an archive once unpacked. */
#define MAX_INPUT_SIZE ((size_t)1 << 32)

bool npy_has_magic(const char *bytes, size_t size);

/* Reads versions 1 to 3, in either byte order and either order of axes. */
thaw_status npy_parse(thaw_tensor **out, const char *bytes, size_t size, thaw_error *err);

/* Writes a numeric tensor. bfloat16, which NumPy lacks, is widened to float32. */
thaw_status npy_write(output_file *f, const tensor *t, thaw_error *err);

/* Adds each array of the archive, which may be gzipped, to `into`. */
thaw_status npz_read(thaw_tensors *into, const char *path, thaw_error *err);

#endif
