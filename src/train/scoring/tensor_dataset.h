/* A dataset for a model on tensors. dataset.h gives the contract. */
#ifndef THAW_TRAIN_SCORING_TENSOR_DATASET_H
#define THAW_TRAIN_SCORING_TENSOR_DATASET_H

#include "train/scoring/dataset.h"
#include "train/scoring/tensor_head.h"

/* The examples stay in their own types, and each batch is converted. */
typedef struct tensor_dataset {
    const thaw_examples *source;
    tensor_head head;
    size_t input_count;
    tensor *inputs;     /* In the signature's order, and of the model's ranks. */
    thaw_dtype *dtypes; /* That the model takes them in; unknown for a switch. */
    tensor targets;
    bool sparse;
    size_t rows; /* Of scores for each example. */
} tensor_dataset;

/* Whether the examples are tensors, or texts for a model that does its own tokenizing. */
bool tensor_dataset_serves(const thaw_examples *e, const thaw_model *m);

/* The loss that fits the targets and the model's last op. */
thaw_status tensor_dataset_guess_loss(thaw_loss *out, const thaw_examples *e, const thaw_model *m,
                                      thaw_error *err);

/* The dataset, and a batch, are in `memory`. */
thaw_status tensor_dataset_make(tensor_dataset *out, arena *memory, const thaw_examples *e,
                                const thaw_model *m, thaw_loss loss, const reporter *to,
                                thaw_error *err);
thaw_status tensor_dataset_batch(batch *out, arena *memory, const tensor_dataset *d,
                                 const size_t *indices, size_t count, thaw_error *err);

#endif
