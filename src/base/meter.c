#include "base/meter.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/system.h"

struct meter {
    atomic_size_t holders;
    uint64_t limit;
    bool is_chosen; /* The limit is the caller's, and not the system's. */
    _Atomic uint64_t total;
    _Atomic uint64_t used[MEMORY_USES];
};

/* Stands METER_ALIGNMENT bytes before each block. */
typedef struct {
    meter *owner;
    size_t size;
    thaw_memory_use use;
} block_header;

meter *meter_create(uint64_t limit) {
    meter *m = calloc(1, sizeof *m);
    if (m) {
        m->holders = 1;
        m->is_chosen = limit > 0;
        m->limit = limit > 0 ? limit : system_usable_memory();
    }
    return m;
}

void meter_hold(meter *m) {
    if (m)
        m->holders++;
}

void meter_release(meter *m) {
    if (m && atomic_fetch_sub(&m->holders, 1) == 1)
        free(m);
}

static thaw_status check_total(const meter *m, uint64_t used, uint64_t more, thaw_error *err) {
    if (size_add(used, more) <= m->limit)
        return THAW_OK;
    return FAIL(err, THAW_ERROR_MEMORY, "this needs at least %.2f MB of memory, and %s %.2f MB",
                ((double)used + (double)more) / 1e6,
                m->is_chosen ? "the limit is" : "the machine or container has",
                (double)m->limit / 1e6);
}

thaw_status meter_check(const meter *m, uint64_t more, thaw_error *err) {
    return m ? check_total(m, m->total, more, err) : THAW_OK;
}

bool meter_has_chosen_limit(const meter *m) {
    return m && m->is_chosen;
}

static thaw_status charge(meter *m, thaw_memory_use use, size_t size, thaw_error *err) {
    uint64_t total = m->total;
    do
        TRY(check_total(m, total, size, err));
    while (!atomic_compare_exchange_weak(&m->total, &total, total + size));
    m->used[use] += size;
    m->holders++;
    return THAW_OK;
}

static void refund(meter *m, thaw_memory_use use, size_t size) {
    m->total -= size;
    m->used[use] -= size;
    meter_release(m);
}

void *meter_alloc(meter *m, thaw_memory_use use, size_t size, thaw_error *err) {
    if (m && charge(m, use, size, err) != THAW_OK)
        return NULL;
    void *start = NULL;
    /* A pointer past its block's end would look like a leak to a checker. */
    size_t whole = size_add(size_max(size, 1), METER_ALIGNMENT);
    size_t alignment = whole >= HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES : METER_ALIGNMENT;
    if (size > PTRDIFF_MAX / 2 || posix_memalign(&start, alignment, whole) != 0) {
        if (m)
            refund(m, use, size);
        error_set(err, THAW_ERROR_MEMORY, "out of memory: no room for %.2f MB", (double)size / 1e6);
        return NULL;
    }
    system_prefer_huge_pages(start, whole);
    *(block_header *)start = (block_header){.owner = m, .size = size, .use = use};
    return (char *)start + METER_ALIGNMENT;
}

size_t meter_fill_pages(size_t size) {
    if (size < HUGE_PAGE_BYTES / 2)
        return size;
    return size_round_up(size_add(size, METER_ALIGNMENT), HUGE_PAGE_BYTES) - METER_ALIGNMENT;
}

void meter_free(void *block) {
    if (!block)
        return;
    block_header *header = (block_header *)((char *)block - METER_ALIGNMENT);
    if (header->owner)
        refund(header->owner, header->use, header->size);
    free(header);
}

uint64_t meter_used(const meter *m, thaw_memory_use use) {
    return m && (unsigned)use < MEMORY_USES ? m->used[use] : 0;
}
