#include "formats/safetensors/safetensors.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are read as they lie in memory");

static const char *const dtype_names[] = {
    [THAW_FLOAT32] = "F32",   [THAW_FLOAT64] = "F64", [THAW_FLOAT16] = "F16",
    [THAW_BFLOAT16] = "BF16", [THAW_INT8] = "I8",     [THAW_INT16] = "I16",
    [THAW_INT32] = "I32",     [THAW_INT64] = "I64",   [THAW_UINT8] = "U8",
    [THAW_UINT16] = "U16",    [THAW_UINT32] = "U32",  [THAW_UINT64] = "U64",
    [THAW_BOOL] = "BOOL"};

bool safetensors_looks_like(const void *head, size_t size) {
    uint64_t header_size;
    if (size <= SAFETENSORS_HEADER_START)
        return false;
    memcpy(&header_size, head, sizeof header_size);
    return header_size >= 2 && header_size <= SAFETENSORS_MAX_HEADER &&
           ((const char *)head)[SAFETENSORS_HEADER_START] == '{';
}

const char *safetensors_dtype_name(thaw_dtype dtype) {
    return (size_t)dtype < COUNT_OF(dtype_names) ? dtype_names[dtype] : NULL;
}

thaw_dtype safetensors_dtype(const char *name) {
    for (size_t i = 0; i < COUNT_OF(dtype_names); i++)
        if (dtype_names[i] && strcmp(dtype_names[i], name) == 0)
            return (thaw_dtype)i;
    return THAW_DTYPE_UNKNOWN;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const weight *)a)->name, ((const weight *)b)->name);
}

void safetensors_sort(weight *tensors, size_t count) {
    if (count > 0)
        qsort(tensors, count, sizeof *tensors, compare_names);
}

weight *safetensors_find(const safetensors *s, const char *name) {
    if (s->tensors.count == 0)
        return NULL;
    return bsearch(&(weight){.name = name}, s->tensors.items, s->tensors.count, sizeof(weight),
                   compare_names);
}
