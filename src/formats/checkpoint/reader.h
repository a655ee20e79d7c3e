/* What the parts of the checkpoint reader share. */
#ifndef THAW_FORMATS_CHECKPOINT_READER_H
#define THAW_FORMATS_CHECKPOINT_READER_H

#include "base/proto.h"
#include "formats/checkpoint/checkpoint.h"

/* The fields of BundleHeaderProto and BundleEntryProto. */
enum { HEADER_SHARDS = 1, HEADER_ENDIANNESS, HEADER_VERSION };
enum {
    ENTRY_DTYPE = 1,
    ENTRY_SHAPE,
    ENTRY_SHARD,
    ENTRY_OFFSET,
    ENTRY_SIZE,
    ENTRY_CRC,
    ENTRY_SLICE
};

/* Both fill `c->tensors`, whose names, strings and parts go in the model's memory. */
thaw_status bundle_read(checkpoint *c, thaw_model *m, const char *prefix, thaw_error *err);
thaw_status single_file_read(checkpoint *c, thaw_model *m, const char *path, thaw_error *err);

thaw_status checkpoint_add(checkpoint *c, const checkpoint_tensor *t, thaw_error *err);

/* Sets the type and shape of `w` from a DataType and a TensorShapeProto, if thaw has such. */
bool checkpoint_read_type(weight *w, uint64_t data_type, proto_cursor shape_message);

/* Sets the corner and the shape of `part` from a TensorSliceProto, and appends the key of the
 * slice's own entry to `key`, unless that is NULL. False if the slice is not inside `whole`. */
bool slice_read(weight_part *part, buffer *key, const weight *whole, proto_cursor message);

/* Makes the tensor of `parts`, which must live as long. */
thaw_status slices_join(checkpoint_tensor *t, const weight_part *parts, size_t count, arena *memory,
                        thaw_error *err);

#endif
