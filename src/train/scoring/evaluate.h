/* Holding a model's scores to the targets. */
#ifndef THAW_TRAIN_SCORING_EVALUATE_H
#define THAW_TRAIN_SCORING_EVALUATE_H

#include "model/session.h"
#include "train/scoring/dataset.h"
#include "train/scoring/evaluation.h"

/* On `count` examples of the dataset, or if `indices` is NULL on all. */
thaw_status evaluate_dataset(thaw_evaluation **out, thaw_session *s, const goal *g, dataset *d,
                             const size_t *indices, size_t count, const reporter *to,
                             thaw_error *err);

/* On all the examples, with the model's own goal. Notices go to the session. */
thaw_status evaluate_examples(thaw_evaluation **out, thaw_session *s, const thaw_examples *e,
                              thaw_loss loss, const reporter *progress, thaw_error *err);

#endif
