/* What training is to teach a model, and what evaluation holds it to. */
#ifndef THAW_TRAIN_SCORING_GOAL_H
#define THAW_TRAIN_SCORING_GOAL_H

#include "data/examples.h"
#include "model/model.h"

typedef struct goal {
    /* Classify, regress or tag, for a model on tokens. THAW_TASK_AUTO for one on tensors. */
    thaw_task task;
    thaw_loss loss;    /* Never THAW_LOSS_AUTO. */
    label_list labels; /* In the order of the model's scores. None for regression or tensors. */
} goal;

/* For training: the goal that the examples set. `task` and `loss` are the user's, or AUTO. The
 * labels are the model's own, in its order, if its head has a score for each label of the examples;
 * otherwise they are the examples', whole numbers in numeric order. They are kept in `memory`. */
thaw_status goal_from_examples(goal *out, arena *memory, const thaw_model *m,
                               const thaw_examples *e, thaw_task task, thaw_loss loss,
                               const reporter *to, thaw_error *err);

/* For evaluation: the goal of the model as it is. */
thaw_status goal_from_model(goal *out, arena *memory, const thaw_model *m, const thaw_examples *e,
                            thaw_loss loss, thaw_error *err);

#endif
