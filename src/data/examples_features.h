/* Examples from named tensors: the features of TFRecords, and the arrays of a `.npz`. */
#ifndef THAW_DATA_EXAMPLES_FEATURES_H
#define THAW_DATA_EXAMPLES_FEATURES_H

#include "base/buffer.h"
#include "base/reporter.h"
#include "data/examples.h"

/* Token ids as BERT's scripts name them. Each tensor holds `rows` examples, padded alike. */
typedef struct token_features {
    size_t rows;
    const tensor *ids, *labels;
    const tensor *mask, *segments, *is_real; /* May be NULL. */
} token_features;

/* NULL if there are none. */
const tensor *token_ids_of(const thaw_tensors *features);

/* `label_name` may be NULL. */
thaw_status token_features_find(token_features *out, const thaw_tensors *features, size_t rows,
                                const char *label_name, thaw_error *err);

/* Adds a row without its padding; or nothing, if the row itself only pads a batch. */
thaw_status token_features_add(thaw_examples *e, const token_features *f, size_t row,
                               uint64_t place, thaw_error *err);

/* One element as a label: a string as it is, and a number written into `scratch`. */
thaw_status feature_label(byte_string *out, buffer *scratch, const tensor *t, size_t index,
                          thaw_error *err);

static inline reporter examples_reporter(const thaw_examples_options *options) {
    return (reporter){
        .notice = options->notice, .user = options->user, .cancelled = options->cancelled};
}

/* In examples_records.c and examples_npz.c. They fill an empty set. */
thaw_status examples_read_records(thaw_examples *e, const char *path,
                                  const thaw_examples_options *options, thaw_error *err);
thaw_status examples_read_npz(thaw_examples *e, const char *path,
                              const thaw_examples_options *options, thaw_error *err);

#endif
