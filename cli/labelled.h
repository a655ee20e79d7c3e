/* What `train` and `eval` share: reading labelled examples, and naming the scores on them. */
#ifndef THAW_CLI_LABELLED_H
#define THAW_CLI_LABELLED_H

#include "job.h"

/* For reading --data, as the command line gives them. */
thaw_examples_options labelled_options(job *j);

typedef struct named_score {
    const char *name; /* As in JSON. */
    double value;
} named_score;

/* Those that the task has. */
typedef struct score_list {
    named_score items[5];
    size_t count;
} score_list;
score_list labelled_scores(const thaw_evaluation *evaluation);

#endif
