/* What a model on tensors gives, and what it asks of its inputs, as far as its graph shows. */
#ifndef THAW_TRAIN_SCORING_TENSOR_HEAD_H
#define THAW_TRAIN_SCORING_TENSOR_HEAD_H

#include "model/model.h"

/* To a cross-entropy, an output that ends plainly is logits, and any other is probabilities. */
typedef enum head_ending {
    ENDS_PLAINLY,
    ENDS_IN_SOFTMAX, /* As one op, or written out. */
    ENDS_IN_SIGMOID,
    ENDS_IN_EXP /* Perhaps divided by something other than its sum. */
} head_ending;

/* Of an output of a graph that has been through the passes. */
head_ending head_ending_of(value *output);

typedef struct tensor_head {
    tensor_type type;
    size_t width; /* The scores in a row; 0 if unknown. */
    size_t rows;  /* Of scores for each example; 0 if that depends on the input. */
    head_ending ending;
    int64_t *id_limits; /* For each input: the rows of an embedding that it indexes, or 0. */
} tensor_head;

/* Fails unless the model has just one output. */
thaw_status tensor_head_find(tensor_head *out, arena *memory, const thaw_model *m, thaw_error *err);

/* A scalar with a default, such as a keep rate, which examples do not feed. */
bool input_is_switch(const port *input);

/* Whether the targets have a number for each score, and not one for each row of scores. */
bool tensor_head_takes_dense(const tensor_head *h, const tensor *targets);

#endif
