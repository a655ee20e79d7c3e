/* What the reader and the writer of `.thaw` files must agree on. Nothing here may ever change its
 * meaning; docs/file-format.md says how the format grows. */
#ifndef THAW_FORMATS_NATIVE_LAYOUT_H
#define THAW_FORMATS_NATIVE_LAYOUT_H

#include "formats/safetensors/safetensors.h"
#include "formats/thaw/narrow.h"

#define NATIVE_VERSION_KEY "thaw_format"
#define NATIVE_VERSION "1"

#define NATIVE_PREFIX "__thaw__/"
#define NATIVE_GRAPH NATIVE_PREFIX "graph"
#define NATIVE_TOKENIZER NATIVE_PREFIX "tokenizer.json"
#define NATIVE_SCALES NATIVE_PREFIX "scales/" /* And then the key of their weight. */
#define NATIVE_CHECKSUMS NATIVE_PREFIX "checksums"

/* An opened file's `format` is this and then the source's, which so survives another save. */
#define NATIVE_FORMAT_FROM "thaw, from "

/* The file's words for the members of an enum, by number, so that the numbers are free to change.
 */
typedef struct word_list {
    const char *meaning;
    const char *words[8];
} word_list;

/* The number of a word, or -1. */
int word_list_find(const word_list *list, const char *word);

extern const word_list native_tasks, native_precisions, native_poolings, native_scores,
    native_inputs, native_roles, native_attr_kinds, native_losses, native_optimizers;

/* The last entry of the checksums: one over what the header says of `tensors`, and their own
 * checksums. They are in the order of their names; that of the checksums is passed over. */
uint32_t native_seal(const weight *tensors, size_t count);

/* ---- graph_writer.c ---- */

/* The weights that go into the container, each under the name it has there. */
typedef struct stored_tensors {
    VEC(weight) list; /* Of one that is narrowed, only the name, the type and the shape. */
    arena names;
    narrow_plan narrowing;
    name_table narrowed; /* From a name in `list`, into the plan's weights. */
    bool takes_state;    /* An optimizer's, even if no node reads it. */
} stored_tensors;

/* Appends the model's records to `out`, and the weights that they refer to to `stored`. */
thaw_status native_write_graph(buffer *out, stored_tensors *stored, const thaw_model *m,
                               thaw_error *err);

/* ---- graph_reader.c ---- */

/* Fills in the model from `records`, which are in its memory. Sets `claimed[i]` for each tensor of
 * `container` that they refer to, and refuses one that is claimed already. */
thaw_status native_read_graph(thaw_model *m, const char *records, size_t size,
                              const safetensors *container, bool *claimed, thaw_error *err);

#endif
