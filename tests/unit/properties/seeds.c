#include "seeds.h"

#include <stdlib.h>

static size_t seed_in_hand; /* 0 between cases. */
static uint64_t sequence;

size_t for_each_seed(size_t usual, void (*property)(void)) {
    size_t first = 1, last = usual;
    char *chosen = getenv("THAW_SEEDS");
    if (chosen) {
        first = last = strtoul(chosen, &chosen, 10);
        if (*chosen == '-')
            last = strtoul(chosen + 1, &chosen, 10);
        if (*chosen || first == 0 || last < first)
            fail_msg("THAW_SEEDS must be a seed or a range of them, such as 7 or 1-5000");
    }
    for (seed_in_hand = first; seed_in_hand <= last; seed_in_hand++) {
        sequence = seed_in_hand * 0x9e3779b97f4a7c15u; /* Neighbours must not start alike. */
        sequence ^= sequence >> 29;
        property();
    }
    seed_in_hand = 0;
    return last - first + 1;
}

int name_failed_seed(void **state) {
    (void)state;
    if (seed_in_hand)
        print_error("To try this case again: THAW_SEEDS=%zu\n", seed_in_hand);
    seed_in_hand = 0;
    return 0;
}

int below(int bound) {
    return (int)random_below(&sequence, (size_t)bound);
}

int between(int least, int most) {
    return least + below(most - least + 1);
}

bool one_in(int times) {
    return below(times) == 0;
}

float any_float(void) {
    return random_float(&sequence);
}

void any_order(int64_t *order, int count) {
    for (int i = 0; i < count; i++) {
        int other = below(i + 1);
        order[i] = other < i ? order[other] : i;
        order[other] = i;
    }
}
