/* Which of a model's labels each label of some examples is. */
#ifndef THAW_TRAIN_SCORING_LABEL_MATCH_H
#define THAW_TRAIN_SCORING_LABEL_MATCH_H

#include "base/reporter.h"
#include "data/examples.h"
#include "text/labels.h"

typedef struct label_match {
    int32_t *classes;          /* For each label of the examples, the model's, or NO_LABEL. */
    const seen_label *missing; /* The first that the model lacks, or NULL. */
    bool by_position;          /* The examples' labels are numbers that count the model's from 0. */
} label_match;

thaw_status labels_match(label_match *out, arena *memory, const thaw_examples *e,
                         const label_list *own, thaw_error *err);

/* The same, but a missing label is an error, and counting positions gets a notice. */
thaw_status labels_match_all(label_match *out, arena *memory, const thaw_examples *e,
                             const label_list *own, const reporter *to, thaw_error *err);

/* Ends a message with the first few. */
void labels_append_names(thaw_error *message, const label_list *labels);

/* Makes the labels "0" and on. */
thaw_status labels_number(label_list *out, arena *memory, size_t count, thaw_error *err);

#endif
