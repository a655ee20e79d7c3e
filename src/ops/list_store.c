#include "ops/list_store.h"

#include <string.h>

#include "ops/operands.h"

typedef struct entry {
    const struct entry *older;
    size_t write; /* Which of the line's it was, from 1. */
    tensor item;  /* No data where the slot was emptied. */
} entry;

typedef struct list_line {
    const entry **slots;
    size_t capacity, writes;
    bool grows;
    tensor_type declared;
} list_line;

/* A list as it is kept: what its whole line shares is left out. */
typedef struct {
    list_line *line;
    size_t writes, length;
    const tensor *sample;
} version;

typedef struct list_table {
    version *versions; /* By handle - 1. */
    size_t count, capacity;
} list_table;

static void *allocate(const op_call *c, size_t count, size_t size) {
    arena *memory = &c->workspace->list_memory;
    void *block = arena_alloc(memory, count, size);
    if (!block)
        arena_fail(memory, c->err);
    return block;
}

/* Returns the array with room for `wanted` items, the new ones zeroed, or NULL. */
static void *enlarge(const op_call *c, void *items, size_t *capacity, size_t wanted, size_t size) {
    if (wanted <= *capacity)
        return items;
    size_t larger = size_max(wanted, 2 * *capacity);
    void *moved = allocate(c, larger, size);
    if (moved && items)
        memcpy(moved, items, *capacity * size);
    *capacity = moved ? larger : *capacity;
    return moved;
}

thaw_status list_find(list *out, const op_call *c) {
    const list_table *table = c->workspace->lists;
    uint64_t index = (uint64_t)int_at(c->in[0], 0) - 1;
    if (!table || index >= table->count)
        return MISFIT(c, "its first input is not a list");
    version v = table->versions[index];
    *out = (list){v.line, v.writes, v.length, v.line->grows, v.line->declared, v.sample};
    return THAW_OK;
}

thaw_status list_publish(const op_call *c, const list *l) {
    if (!c->workspace->lists)
        c->workspace->lists = allocate(c, 1, sizeof(list_table));
    list_table *table = c->workspace->lists;
    if (!table)
        return THAW_ERROR_MEMORY;
    if (table->count == LIST_LIMIT)
        return MISFIT(c, "one run may write to lists at most %d times", LIST_LIMIT);
    version *versions =
        enlarge(c, table->versions, &table->capacity, table->count + 1, sizeof *versions);
    if (!versions)
        return THAW_ERROR_MEMORY;
    table->versions = versions;
    versions[table->count++] = (version){l->line, l->writes, l->length, l->sample};
    *(int64_t *)c->out->data = (int64_t)table->count;
    return THAW_OK;
}

thaw_status list_start(list *out, const op_call *c, const tensor_type *declared, bool grows) {
    *out = (list){allocate(c, 1, sizeof(list_line)), .grows = grows, .declared = *declared};
    if (!out->line)
        return THAW_ERROR_MEMORY;
    *out->line = (list_line){.grows = grows, .declared = *declared};
    return THAW_OK;
}

void *list_keep(const op_call *c, const tensor *t) {
    void *copy = allocate(c, tensor_bytes(t), 1);
    return copy && tensor_bytes(t) > 0 ? memcpy(copy, t->data, tensor_bytes(t)) : copy;
}

const tensor *list_item(const list *l, size_t index) {
    const entry *e = index < l->line->capacity ? l->line->slots[index] : NULL;
    while (e && e->write > l->writes)
        e = e->older;
    return e && e->item.data ? &e->item : NULL;
}

static thaw_status add_entry(list *l, const op_call *c, size_t index, const tensor *item) {
    list_line *line = l->line;
    const entry **slots = enlarge(c, line->slots, &line->capacity, index + 1, sizeof *slots);
    if (!slots)
        return THAW_ERROR_MEMORY;
    line->slots = slots;
    entry *e = allocate(c, 1, sizeof *e);
    if (!e)
        return THAW_ERROR_MEMORY;
    l->writes = ++line->writes;
    *e = (entry){slots[index], l->writes, *item};
    slots[index] = e;
    l->sample = item->data ? &e->item : l->sample;
    return THAW_OK;
}

/* A list that has been written to before starts a line of its own. */
static thaw_status branch_off(list *l, const op_call *c) {
    list old = *l;
    TRY(list_start(l, c, &old.declared, old.grows));
    l->length = old.length;
    for (size_t i = 0; old.sample && i < size_min(old.length, old.line->capacity); i++)
        if (list_item(&old, i))
            TRY(add_entry(l, c, i, list_item(&old, i)));
    return THAW_OK;
}

thaw_status list_put(list *l, const op_call *c, size_t index, const tensor *item) {
    if (l->writes != l->line->writes)
        TRY(branch_off(l, c));
    return add_entry(l, c, index, item);
}

thaw_status list_resize(list *l, const op_call *c, int64_t length) {
    if (length < 0 || length > LIST_LIMIT)
        return MISFIT(c, "a list cannot have %" PRId64 " items", length);
    for (size_t i = l->length; i < size_min((size_t)length, l->line->capacity); i++)
        if (list_item(l, i))
            TRY(list_put(l, c, i, &(tensor){0}));
    l->length = (size_t)length;
    return THAW_OK;
}
