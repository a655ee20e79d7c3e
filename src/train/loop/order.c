#include "train/loop/order.h"

#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/fingerprint.h"

typedef enum purpose { FOR_SPLIT, FOR_SHUFFLE, FOR_DROPOUT } purpose;

static uint64_t draw(const example_order *o, purpose why, uint64_t updates, uint64_t index) {
    const uint64_t key[] = {o->seed, why}, place[] = {updates, index};
    return siphash64(key, (const char *)place, sizeof place);
}

static void shuffle(size_t *items, size_t count, const example_order *o, purpose why,
                    uint64_t updates) {
    for (size_t left = count; left > 1; left--) {
        size_t chosen = draw(o, why, updates, left) % left, item = items[chosen];
        items[chosen] = items[left - 1];
        items[left - 1] = item;
    }
}

static int compare(const void *a, const void *b) {
    size_t x = *(const size_t *)a, y = *(const size_t *)b;
    return (x > y) - (x < y);
}

thaw_status order_split(example_order *out, arena *memory, size_t total, double share,
                        uint64_t seed, thaw_error *err) {
    size_t held = share > 0 ? size_max(1, (size_t)(share * (double)total + 0.5)) : 0;
    if (held >= total)
        return FAIL(err, THAW_ERROR_DATA,
                    "holding out %zu of %zu examples leaves none to train on; lower --eval-split",
                    held, total);
    size_t count = total - held;
    size_t *all = arena_alloc(memory, total, sizeof *all);
    size_t *epoch = arena_alloc(memory, count, sizeof *epoch);
    if (!all || !epoch)
        return arena_fail(memory, err);
    *out = (example_order){seed, count, all, epoch, all + count, held};
    for (size_t i = 0; i < total; i++)
        all[i] = i;
    if (held > 0) {
        shuffle(all, total, out, FOR_SPLIT, 0);
        qsort(out->kept, count, sizeof *all, compare);
        qsort(out->held_out, held, sizeof *all, compare);
    }
    memcpy(epoch, all, count * sizeof *epoch);
    return THAW_OK;
}

void order_shuffle(example_order *o, uint64_t updates) {
    memcpy(o->epoch, o->kept, o->count * sizeof *o->epoch);
    shuffle(o->epoch, o->count, o, FOR_SHUFFLE, updates);
}

uint64_t order_batch_seed(const example_order *o, uint64_t updates, size_t batch) {
    return draw(o, FOR_DROPOUT, updates, batch);
}
