/* TensorFlow's checkpoints: bundles (PREFIX.index and PREFIX.data-*), and the older single file. */
#ifndef THAW_FORMATS_CHECKPOINT_CHECKPOINT_H
#define THAW_FORMATS_CHECKPOINT_CHECKPOINT_H

#include "base/name_table.h"
#include "base/path.h"
#include "model/model.h"

/* The `format` of a model that is one. */
#define CHECKPOINT_FORMAT "TensorFlow checkpoint"

/* The string in which TensorFlow 2 says which object each tensor belongs to. */
#define CHECKPOINT_OBJECT_GRAPH "_CHECKPOINTABLE_OBJECT_GRAPH"

/* How the index describes a tensor that thaw has no type for, such as a dataset's position. */
typedef struct opaque_type {
    uint64_t data_type;
    byte_string shape; /* A TensorShapeProto. */
    uint32_t checksum;
} opaque_type;

typedef struct checkpoint_tensor {
    weight elements; /* Named by its key. Of an opaque tensor, the stored bytes if it is whole. */
    const opaque_type *opaque; /* Usually NULL. */
    bool is_partial;           /* Its slices do not cover it exactly once. Only a slot may be so. */
    const weight *listed;      /* The model's record of it; NULL if it is opaque or partial. */
} checkpoint_tensor;

typedef struct checkpoint {
    VEC(checkpoint_tensor) tensors;
    name_table by_key;
} checkpoint;

/* Finds the checkpoint that `path` stands for: its prefix, any of its files, or a folder, whose
 * latest is meant. */
bool checkpoint_find_prefix(path_buffer prefix, const char *path);

/* For a path in which that finds none: fails, naming them, if it is a folder with several. */
thaw_status checkpoint_check_choice(const char *path, thaw_error *err);

/* Adds every tensor to the model's weights, with its role and checksum. Numbers stay in the files.
 * A sliced tensor is one weight, whose `parts` are the slices. */
thaw_status checkpoint_open(checkpoint **out, thaw_model *m, const char *prefix, thaw_error *err);

/* NULL if there is none. The weight belongs to the model, and so outlives `c`. */
const weight *checkpoint_find(const checkpoint *c, const char *key);

/* The tensor whose key is those bytes, opaque or not; or NULL. */
checkpoint_tensor *checkpoint_lookup(const checkpoint *c, const char *key, size_t size);

/* The role that TensorFlow 1's naming gives a key, which need not be in the checkpoint, among those
 * that are. `dims` is NULL if the shape is not known. */
weight_role checkpoint_role_by_name(const checkpoint *c, const char *key, const shape *dims);

void checkpoint_free(checkpoint *c);

#endif
