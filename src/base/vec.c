#include "base/vec.h"

#include <stdlib.h>

#include "base/checked.h"
#include "base/shortage.h"

void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size) {
    if (items && wanted <= *capacity)
        return items;
    size_t larger = size_max(size_max(wanted, 8), size_mul(*capacity, 2));
    size_t size = size_mul(larger, item_size);
    void *moved = size > PTRDIFF_MAX ? NULL : realloc(items, size);
    if (!moved) {
        shortage_note_memory();
        return items;
    }
    *capacity = larger;
    return moved;
}
