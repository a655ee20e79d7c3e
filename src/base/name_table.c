#include "base/name_table.h"

#include <stdlib.h>
#include <string.h>

#include "base/checksum.h"
#include "base/shortage.h"

typedef struct name_slot {
    const char *key; /* NULL in an empty slot. */
    size_t size;
    size_t number;
} name_slot;

/* The slot that holds the key, or the empty one where it belongs. Capacities are powers of two. */
static name_slot *locate(const name_table *table, const char *key, size_t size) {
    size_t mask = table->capacity - 1;
    for (size_t i = hash_bytes(0, key, size) & mask;; i = (i + 1) & mask) {
        name_slot *slot = &table->slots[i];
        if (!slot->key || (slot->size == size && memcmp(slot->key, key, size) == 0))
            return slot;
    }
}

static bool grow(name_table *table) {
    name_table larger = {.count = table->count,
                         .capacity = table->capacity ? table->capacity * 2 : 16};
    larger.slots = calloc(larger.capacity, sizeof *larger.slots);
    if (!larger.slots) {
        shortage_note_memory();
        return false;
    }
    for (size_t i = 0; i < table->capacity; i++) {
        const name_slot *slot = &table->slots[i];
        if (slot->key)
            *locate(&larger, slot->key, slot->size) = *slot;
    }
    free(table->slots);
    *table = larger;
    return true;
}

bool name_table_put(name_table *table, const char *key, size_t size, size_t number) {
    if (table->count >= table->capacity / 2 && !grow(table))
        return false;
    name_slot *slot = locate(table, key, size);
    table->count += !slot->key;
    *slot = (name_slot){.key = key, .size = size, .number = number};
    return true;
}

size_t name_table_get(const name_table *table, const char *key, size_t size) {
    if (table->count == 0)
        return NAME_ABSENT;
    const name_slot *slot = locate(table, key, size);
    return slot->key ? slot->number : NAME_ABSENT;
}

void name_table_clear(name_table *table) {
    if (table->count > 0)
        memset(table->slots, 0, table->capacity * sizeof *table->slots);
    table->count = 0;
}

void name_table_free(name_table *table) {
    free(table->slots);
    *table = (name_table){0};
}
