/* Element types, and conversion between them. */
#ifndef THAW_GRAPH_DTYPE_H
#define THAW_GRAPH_DTYPE_H

#include <thaw/tensor.h>

/* An element of a THAW_STRING tensor. Whoever owns the tensor owns the bytes. */
typedef struct byte_string {
    const char *data;
    size_t size;
} byte_string;

/* 0 for a type that thaw does not know. */
size_t dtype_size(thaw_dtype dtype);
const char *dtype_name(thaw_dtype dtype);
thaw_dtype dtype_from_name(const char *name);

bool dtype_is_float(thaw_dtype dtype);
bool dtype_is_integer(thaw_dtype dtype);

/* Floats, integers and bool: the types that dtype_convert() takes. */
bool dtype_is_numeric(thaw_dtype dtype);

/* Converts as a cast does: integers wrap, floats round to nearest even or, on the way to an
 * integer, lose their fraction, and all but zero is true. Both arrays must be aligned. */
void dtype_convert(void *to, thaw_dtype to_dtype, const void *from, thaw_dtype from_dtype,
                   size_t count);

/* One element of a numeric array. */
double dtype_read_double(const void *array, thaw_dtype dtype, size_t index);
int64_t dtype_read_int(const void *array, thaw_dtype dtype, size_t index);

#endif
