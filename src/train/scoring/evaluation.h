/* The figures that follow from a tally, and their JSON. docs/data.md defines them. */
#ifndef THAW_TRAIN_SCORING_EVALUATION_H
#define THAW_TRAIN_SCORING_EVALUATION_H

#include "base/buffer.h"
#include "train/scoring/entities.h"

struct thaw_evaluation {
    thaw_scores scores;
    thaw_label_scores *labels;
    size_t label_count;
    label_list confused; /* The classes of the table, of which there may be none. */
    uint64_t *confusion;
    arena memory;
};

/* `classes` names the tally's. `entities` is NULL unless the task is tagging. */
thaw_status evaluation_create(thaw_evaluation **out, uint64_t examples, const tally *t,
                              const label_list *classes, const entity_tally *entities,
                              thaw_error *err);
void evaluation_free(thaw_evaluation *e);

const thaw_scores *evaluation_scores(const thaw_evaluation *e);
void evaluation_put_json(buffer *out, const thaw_evaluation *e);

#endif
