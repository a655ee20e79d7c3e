/* Many small allocations that are freed together. A zeroed arena is ready, and uncounted. */
#ifndef THAW_BASE_ARENA_H
#define THAW_BASE_ARENA_H

#include "base/error.h"
#include "base/meter.h"

typedef struct arena {
    meter *meter;
    thaw_memory_use use;
    struct arena_chunk *chunks;
    char *next;
    size_t left;
    size_t refused; /* The size of the last request that failed. */
} arena;

/* All of these return NULL on failure; arena_fail() then says why. */

/* Zeroed, and aligned for any type. */
void *arena_alloc(arena *a, size_t count, size_t size);

/* Adds a NUL after the copy, so that it serves for text too. */
void *arena_copy(arena *a, const void *data, size_t size);
char *arena_strdup(arena *a, const char *text);
char *arena_printf(arena *a, const char *format, ...) PRINTF_LIKE(2, 3);

/* `return arena_fail(a, err)`: reports the meter's limit if that was the cause. */
static inline thaw_status arena_fail(const arena *a, thaw_error *err) {
    if (meter_check(a->meter, a->refused, err) == THAW_OK)
        return FAIL_MEMORY(err);
    return THAW_ERROR_MEMORY;
}

/* Makes all that is in `other` live as long as `a`, and leaves `other` empty. */
void arena_adopt(arena *a, arena *other);

/* Empties the arena but keeps its memory, as one piece, so that the same use again needs no more.
 */
void arena_recycle(arena *a);

/* Frees everything. The arena may be used again. */
void arena_free(arena *a);

#endif
