/* Running a model on a dataset's batch, as prediction runs it. */
#ifndef THAW_TRAIN_SCORING_BATCH_SCORES_H
#define THAW_TRAIN_SCORING_BATCH_SCORES_H

#include "model/session.h"
#include "model/text_program.h"
#include "train/scoring/dataset.h"

/* Both give a row of scores for each of the batch's targets, which is valid until the session next
 * runs or `memory` is freed. */
thaw_status score_tokens(batch_scores *out, thaw_session *s, const text_program *text,
                         const batch *b, thaw_error *err);
thaw_status score_tensors(batch_scores *out, arena *memory, thaw_session *s, const batch *b,
                          thaw_error *err);

#endif
