/* Which of a model's optimizer tensors are Adam's moments, and of which weights. */
#ifndef THAW_TRAIN_LOOP_ADAM_STATE_H
#define THAW_TRAIN_LOOP_ADAM_STATE_H

#include "base/name_table.h"
#include "model/model.h"

/* In thaw's own checkpoints, each weight has its own count of updates, under this slot's name. */
#define ADAM_STEPS_SLOT "adam_steps"

enum { ADAM_FIRST, ADAM_SECOND, ADAM_MOMENTS };

typedef struct adam_slots {
    const weight *variable;
    const weight *moments[ADAM_MOMENTS]; /* Of its shape. */
    uint64_t steps; /* The updates that they have had, for the correction of their bias. */
} adam_slots;

typedef struct adam_state {
    adam_slots *slots; /* One for each of the model's weights, in their order. */
    name_table by_name;
} adam_state;

/* Free `out` whatever the outcome. */
thaw_status adam_state_find(adam_state *out, const thaw_model *m, thaw_error *err);
void adam_state_free(adam_state *s);

/* NULL unless the weight of that name has both moments. */
const adam_slots *adam_state_of(const adam_state *s, const char *name);

#endif
