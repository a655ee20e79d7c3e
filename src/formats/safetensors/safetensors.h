/* The safetensors container: an 8-byte size, a JSON header of that size, then the tensors' bytes
 * with no gaps. */
#ifndef THAW_FORMATS_SAFETENSORS_H
#define THAW_FORMATS_SAFETENSORS_H

#include "base/json.h"
#include "base/output_file.h"
#include "graph/weight.h"

#define SAFETENSORS_METADATA "__metadata__"

enum { SAFETENSORS_HEADER_START = 8, SAFETENSORS_MAX_HEADER = 100 * 1000 * 1000 };

/* Whether a file that starts with these bytes, of which it takes 9, is meant as safetensors. */
bool safetensors_looks_like(const void *head, size_t size);

/* The format's name for a type, or NULL; and back. */
const char *safetensors_dtype_name(thaw_dtype dtype);
thaw_dtype safetensors_dtype(const char *name);

/* The order of names: bytewise. */
void safetensors_sort(weight *tensors, size_t count);

/* ---- reader.c ---- */

typedef struct safetensors {
    const file *file;
    json_object *header;
    uint64_t data_start;
    VEC(weight) tensors; /* In the order of their names, which the header owns. */
} safetensors;

/* Parses the header. Call safetensors_close() whatever the outcome; it leaves `f` open. */
thaw_status safetensors_open(safetensors *out, const file *f, thaw_error *err);
void safetensors_close(safetensors *s);

/* The value, or NULL. */
const char *safetensors_metadata(const safetensors *s, const char *key);

/* Fills in `tensors`, and checks that they cover the rest of the file exactly. Reads none. */
thaw_status safetensors_list(safetensors *s, thaw_error *err);

/* One of the listed tensors, or NULL. */
weight *safetensors_find(const safetensors *s, const char *name);

/* ---- writer.c: the header, and then each tensor in the same order ---- */

/* Orders tensors so that each is aligned for its type, and as many as can be to 64 bytes. */
void safetensors_arrange(weight *tensors, size_t count);

/* The metadata, one pair, comes first. The tensors are numeric, with distinct names in UTF-8. */
thaw_status safetensors_write_header(output_file *out, const char *key, const char *text,
                                     const weight *tensors, size_t count, thaw_error *err);

/* Copies the elements in small pieces, and gives their CRC-32C. */
thaw_status safetensors_write_tensor(uint32_t *checksum, output_file *out, const weight *w,
                                     thaw_error *err);

#endif
