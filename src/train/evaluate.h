/* Holding a model's scores to the targets. */
#ifndef THAW_TRAIN_EVALUATE_H
#define THAW_TRAIN_EVALUATE_H

#include "model/session.h"
#include "train/dataset.h"

/* On `count` examples of the dataset, or if `indices` is NULL on all. */
thaw_status evaluate_dataset(thaw_evaluation **out, thaw_session *s, const goal *g, dataset *d,
                             const size_t *indices, size_t count, const reporter *to,
                             thaw_error *err);

const thaw_scores *evaluation_scores(const thaw_evaluation *e);
void evaluation_free(thaw_evaluation *e);

#endif
