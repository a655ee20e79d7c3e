/* Sums over rows of scores and their targets, from which an evaluation's figures follow. */
#ifndef THAW_TRAIN_SCORING_TALLY_H
#define THAW_TRAIN_SCORING_TALLY_H

#include <thaw/evaluation.h>

#include "base/arena.h"

typedef enum score_form {
    FORM_LOGITS, /* Or, for a regression, the values themselves. */
    FORM_PROBABILITIES,
    FORM_DECISIONS /* One number, the class. */
} score_form;

typedef struct label_counts {
    uint64_t support, predicted, right;
} label_counts;

/* Running means, and sums of products of the distances from them. */
typedef struct paired_moments {
    double count, mean_x, mean_y, xx, yy, xy;
} paired_moments;

typedef struct tally {
    /* Set these, and zero the rest. */
    thaw_loss loss;
    score_form form;
    size_t width;
    size_t class_count; /* 0 for a regression. */
    bool independent;   /* Each score is a label that is present or not. */

    uint64_t rows, decisions, right_decisions;
    double loss_sum, absolute_error_sum;
    paired_moments moments;
    label_counts *classes;
    uint64_t *confusion; /* [true, predicted]; NULL if the classes are independent, or too many. */
} tally;

thaw_status tally_start(tally *t, arena *memory, thaw_error *err);

/* For a target that is a class: the row's loss, the model's choice, and how that compares. */
void tally_add_loss(tally *t, const float *scores, size_t truth);
size_t tally_choose(const tally *t, const float *scores);
void tally_add_choice(tally *t, size_t truth, size_t choice);

/* All of that for a row with a target for each score. */
void tally_add_dense(tally *t, const float *scores, const float *targets);

#endif
