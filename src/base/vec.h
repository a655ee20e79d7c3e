/* Growing arrays. A zeroed one is empty; free(v.items) ends it. */
#ifndef THAW_BASE_VEC_H
#define THAW_BASE_VEC_H

#include <stdbool.h>
#include <stddef.h>

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
    }

/* Makes room for `wanted` items in all. Both macros give false when out of memory. */
#define VEC_RESERVE(v, wanted)                                                                     \
    ((v)->items = vec_grow((v)->items, &(v)->capacity, (wanted), sizeof *(v)->items),              \
     (v)->items && (v)->capacity >= (wanted))

#define VEC_PUSH(v, ...)                                                                           \
    (VEC_RESERVE((v), (v)->count + 1) ? ((v)->items[(v)->count++] = (__VA_ARGS__), true) : false)

/* Returns the array, moved or not. On failure it and `*capacity` are as they were. */
void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

#endif
