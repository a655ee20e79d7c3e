/* Tensors from and to files. include/thaw/data.h gives the contract. */
#ifndef THAW_DATA_TENSOR_FILES_H
#define THAW_DATA_TENSOR_FILES_H

#include "graph/tensor.h"

thaw_status tensors_read(thaw_tensors **out, const char *path, const char *encoding,
                         thaw_error *err);
thaw_status tensor_read(thaw_tensor **out, const char *path, thaw_error *err);
thaw_status tensors_write(char **out, const thaw_tensors *set, const char *folder, bool replace,
                          thaw_error *err);

#endif
