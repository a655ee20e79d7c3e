/* Writing a bundle of one shard, as both generations of TensorFlow read it. */
#ifndef THAW_FORMATS_CHECKPOINT_WRITER_H
#define THAW_FORMATS_CHECKPOINT_WRITER_H

#include "base/output_file.h"
#include "formats/checkpoint/checkpoint.h"
#include "graph/weight_view.h"

typedef struct checkpoint_item {
    const char *key;
    const weight *elements;
    const opaque_type *opaque; /* Usually NULL. */
    const weight_view *view;   /* Usually NULL. Otherwise `elements` is its header. */
} checkpoint_item;

/* Adds PREFIX.index and its data file to `files`. Sorts the items, and streams each, verifying its
 * checksum. A tensor in parts is written whole; TensorFlow restores slices from that too. */
thaw_status checkpoint_write(output_set *files, const char *prefix, checkpoint_item *items,
                             size_t count, thaw_error *err);

/* Adds the `checkpoint` file that names `prefix` as the latest of its folder. One that is there
 * already is left as it is, since training may go on from it. */
thaw_status checkpoint_write_state(output_set *files, const char *prefix, thaw_error *err);

#endif
