/* Examples made ready for one model and goal: checked, tokenized, and with numbers for labels. */
#ifndef THAW_TRAIN_SCORING_DATASET_H
#define THAW_TRAIN_SCORING_DATASET_H

#include "train/scoring/goal.h"
#include "train/scoring/tensor_head.h"

enum { NO_TARGET = -1 };

/* Some examples, as a model and a loss take them. */
typedef struct batch {
    size_t examples;
    /* For a model on tokens. The picks are each row's first token. A long sentence to tag is
     * several rows. */
    token_batch tokens;
    /* For one on tensors: one for each input of its signature, in that order, of its type and rank.
     * That of a scalar with a default is zeroed. */
    const tensor *inputs;
    /* For the sparse cross-entropy, int32 with one axis: a class for each row of scores (each
     * example, each token, or each position of a tensor), or NO_TARGET for one that does not count.
     * For the other losses, float32 [rows of scores, scores in a row]. */
    tensor targets;
    size_t counted; /* The rows of scores that count. A loss is the mean over them. */
} batch;

typedef struct dataset dataset;

/* The model's head must fit the goal already. A bad example is an error that names its file and
 * line. The examples and the model must outlive the dataset. */
thaw_status dataset_create(dataset **out, const thaw_examples *e, const thaw_model *m,
                           const goal *g, const reporter *to, thaw_error *err);
void dataset_free(dataset *d);

size_t dataset_count(const dataset *d);

/* What one example adds to a batch's `counted`, and to its tokens. */
size_t dataset_counted(const dataset *d, size_t index);
size_t dataset_tokens(const dataset *d, size_t index);

/* NULL for a model on tokens. */
const tensor_head *dataset_tensor_head(const dataset *d);

/* The batch is valid until the next. */
thaw_status dataset_batch(batch *out, dataset *d, const size_t *indices, size_t count,
                          thaw_error *err);

#endif
