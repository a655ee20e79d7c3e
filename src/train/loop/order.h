/* Which examples are held out, and in what order an epoch takes the others. Each random choice is
 * a hash of the seed and of a place in training, so a resumed run needs no generator's state. */
#ifndef THAW_TRAIN_LOOP_ORDER_H
#define THAW_TRAIN_LOOP_ORDER_H

#include "base/arena.h"

typedef struct example_order {
    uint64_t seed;
    size_t count;  /* Of those to train on. */
    size_t *kept;  /* In the data's order. */
    size_t *epoch; /* The same, until they are shuffled. */
    size_t *held_out, held_out_count;
} example_order;

/* Holds out `share` of the `total` examples at random, and at least one unless it is 0. */
thaw_status order_split(example_order *out, arena *memory, size_t total, double share,
                        uint64_t seed, thaw_error *err);

/* Orders the epoch that starts after that many updates. */
void order_shuffle(example_order *o, uint64_t updates);

/* For the dropout of one batch of the step that follows that many updates. */
uint64_t order_batch_seed(const example_order *o, uint64_t updates, size_t batch);

#endif
