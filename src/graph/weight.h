/* A constant tensor: a place in a file, read when it is needed, or elements in memory. */
#ifndef THAW_GRAPH_WEIGHT_H
#define THAW_GRAPH_WEIGHT_H

#include "base/file.h"
#include "graph/quantize.h"
#include "graph/tensor.h"

typedef enum weight_role { ROLE_WEIGHT, ROLE_OPTIMIZER, ROLE_COUNTER, ROLE_METADATA } weight_role;

/* How a file holds a float32 weight in fewer bits. Reading gives the floats that they stand for. */
typedef struct weight_coding {
    thaw_dtype dtype; /* THAW_BFLOAT16 or THAW_INT8; zero where the file holds them as they are. */
    const float *scales; /* With THAW_INT8, one for each of the channels. */
    channel_layout channels;
} weight_coding;

typedef struct weight {
    const char *name; /* NULL for a literal: a constant that is part of the graph, not learnt. */
    weight_role role;
    thaw_dtype dtype;
    shape shape;
    const void *data; /* Aligned elements, or NULL if they are in the file. Strings never are. */
    const file *file;
    uint64_t offset;
    bool has_checksum;
    uint32_t checksum;    /* CRC-32C of the bytes in the file. */
    weight_coding coding; /* Like the three above, it has no meaning once `data` is set. */
    /* For a tensor that is stored in boxes, which cover it once. `file` then serves messages. */
    const struct weight_part *parts;
    size_t part_count;
} weight;

typedef struct weight_part {
    int64_t corner[THAW_MAX_RANK]; /* Of the box, in the whole. */
    weight elements;               /* Of the same type and rank, and not itself in parts. */
} weight_part;

size_t weight_bytes(const weight *w);

/* The type and the size of the elements where they lie. */
thaw_dtype weight_stored_dtype(const weight *w);
size_t weight_stored_bytes(const weight *w);

/* For reports: as weight_stored_bytes(), but strings count by their text. */
size_t weight_content_bytes(const weight *w);
const char *weight_role_name(weight_role role);

/* Reads `count` elements, from element `first`, as `dtype`. The checksum is not verified. */
thaw_status weight_read(const weight *w, size_t first, size_t count, thaw_dtype dtype, void *into,
                        thaw_error *err);

typedef thaw_status (*weight_piece_fn)(void *context, const void *elements, size_t first,
                                       size_t count, thaw_error *err);

/* Passes all the elements to `take` as `dtype`, in order, in small pieces that are each a multiple
 * of `granule` elements, and then verifies the checksum. `take` may be NULL. */
thaw_status weight_stream(const weight *w, thaw_dtype dtype, size_t granule, weight_piece_fn take,
                          void *context, thaw_error *err);

/* Reads all the elements as `dtype`, and verifies the checksum. */
thaw_status weight_load(const weight *w, thaw_dtype dtype, void *into, thaw_error *err);

/* `return weight_fail_checksum(w, err)`. */
thaw_status weight_fail_checksum(const weight *w, thaw_error *err);

#endif
