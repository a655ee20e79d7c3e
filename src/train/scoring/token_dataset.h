/* A dataset for a model on tokens. dataset.h gives the contract. */
#ifndef THAW_TRAIN_SCORING_TOKEN_DATASET_H
#define THAW_TRAIN_SCORING_TOKEN_DATASET_H

#include "train/scoring/dataset.h"

typedef struct token_dataset token_dataset;

/* The caller frees `*out` whatever the outcome. */
thaw_status token_dataset_create(token_dataset **out, const thaw_examples *e, const thaw_model *m,
                                 const goal *g, const reporter *to, thaw_error *err);
void token_dataset_free(token_dataset *d);

size_t token_dataset_counted(const token_dataset *d, size_t index);
size_t token_dataset_tokens(const token_dataset *d, size_t index);

/* The batch is in `memory`. */
thaw_status token_dataset_batch(batch *out, arena *memory, const token_dataset *d,
                                const size_t *indices, size_t count, thaw_error *err);

#endif
