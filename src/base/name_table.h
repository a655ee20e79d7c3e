/* A hash table from byte strings to numbers. It borrows its keys. A zeroed table is empty. */
#ifndef THAW_BASE_NAME_TABLE_H
#define THAW_BASE_NAME_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NAME_ABSENT SIZE_MAX

typedef struct name_table {
    struct name_slot *slots;
    size_t count, capacity;
} name_table;

/* Adds the key, or changes its number. Returns false when out of memory. */
bool name_table_put(name_table *table, const char *key, size_t size, size_t number);

/* The key's number, or NAME_ABSENT. */
size_t name_table_get(const name_table *table, const char *key, size_t size);

/* Empties it, but keeps its room. */
void name_table_clear(name_table *table);

void name_table_free(name_table *table);

#endif
