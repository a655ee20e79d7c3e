/* Counted allocation. A model has one meter, which all that is large or long-lived is charged to;
 * small things that last for one call use malloc. Thread-safe. Every `meter` may be NULL, for
 * memory that belongs to no model. */
#ifndef THAW_BASE_METER_H
#define THAW_BASE_METER_H

#include <thaw/model.h>

enum { METER_ALIGNMENT = 64, MEMORY_USES = THAW_MEMORY_RESULTS + 1 };

typedef struct meter meter;

/* `limit` is in bytes. For 0 it is what the system has, since Linux grants more and then kills the
 * process that uses it. Returns NULL when out of memory. */
meter *meter_create(uint64_t limit);
void meter_hold(meter *m);

/* Each block holds its meter too, so blocks may outlive this call. */
void meter_release(meter *m);

/* Uninitialised memory. On failure returns NULL, with THAW_ERROR_MEMORY in `err`. */
void *meter_alloc(meter *m, thaw_memory_use use, size_t size, thaw_error *err);
void meter_free(void *block);

/* The size to ask for so that a large block lies wholly in huge pages. */
size_t meter_fill_pages(size_t size);

/* Fails, stating the need, if `more` bytes on top of those in use would pass the limit. */
thaw_status meter_check(const meter *m, uint64_t more, thaw_error *err);

/* Whether the limit is the caller's, and not the system's. */
bool meter_has_chosen_limit(const meter *m);

uint64_t meter_used(const meter *m, thaw_memory_use use);

#endif
