#include "ops/table.h"

#include <string.h>

#include "base/fingerprint.h"
#include "ops/text_operands.h"

enum { WORD = sizeof(uint32_t), HEADER_WORDS = 2, NUMBER_SIZE = 8 };

typedef struct {
    uint32_t entries, slot_count;
    uint32_t *slots, *offsets;
    char *bytes;
    size_t byte_count;
} table;

static thaw_dtype stored_dtype(thaw_dtype dtype) {
    return dtype_is_float(dtype) ? THAW_FLOAT64 : THAW_INT64;
}

/* An element as the table stores it. `number` is the room for one that is no string. */
static byte_string stored_element(uint64_t *number, const tensor *t, size_t index) {
    if (t->dtype == THAW_STRING)
        return string_at(t->data, index);
    dtype_convert(number, stored_dtype(t->dtype),
                  (const char *)t->data + index * dtype_size(t->dtype), t->dtype, 1);
    return (byte_string){(const char *)number, NUMBER_SIZE};
}

static size_t index_bytes(size_t entries, size_t slots) {
    return (HEADER_WORDS + slots + 2 * entries + 1) * WORD;
}

/* The tensor may come from a damaged file, so every read of it is bounded. */
static bool open_table(table *out, const tensor *t) {
    uint32_t *words = t->data;
    size_t size = tensor_bytes(t);
    if (size < index_bytes(0, 1) || (uintptr_t)words % WORD != 0 || words[1] == 0 ||
        size < index_bytes(words[0], words[1]))
        return false;
    size_t index = index_bytes(words[0], words[1]);
    *out = (table){.entries = words[0],
                   .slot_count = words[1],
                   .slots = words + HEADER_WORDS,
                   .offsets = words + HEADER_WORDS + words[1],
                   .bytes = (char *)words + index,
                   .byte_count = size - index};
    return true;
}

static byte_string piece(const table *t, size_t index) {
    size_t end = size_min(t->offsets[index + 1], t->byte_count);
    size_t start = size_min(t->offsets[index], end);
    return (byte_string){t->bytes + start, end - start};
}

static bool same_bytes(byte_string a, byte_string b) {
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static bool is_taken(const table *t, size_t slot) {
    return t->slots[slot] > 0 && t->slots[slot] <= t->entries;
}

static byte_string value_in(const table *t, size_t slot) {
    return piece(t, 2 * (size_t)t->slots[slot] - 1);
}

/* The key's slot, or the free one that it would take. */
static size_t find_slot(const table *t, byte_string key) {
    size_t mask = t->slot_count - 1, slot = fingerprint64(key.data, key.size) & mask;
    for (size_t tried = 0; tried < mask && is_taken(t, slot); tried++, slot = (slot + 1) & mask)
        if (same_bytes(piece(t, 2 * (size_t)t->slots[slot] - 2), key))
            break;
    return slot;
}

static void put_piece(table *t, size_t index, byte_string bytes) {
    memcpy(t->bytes + t->offsets[index], bytes.data, bytes.size);
    t->offsets[index + 1] = t->offsets[index] + (uint32_t)bytes.size;
}

static thaw_status refuse_repeat(const tensor *keys, size_t index, thaw_error *err) {
    if (keys->dtype != THAW_STRING)
        return FAIL(err, THAW_ERROR_MODEL, "the key %" PRId64 " has two different values",
                    int_at(keys, index));
    byte_string key = string_at(keys->data, index);
    return FAIL(err, THAW_ERROR_MODEL, "the key \"%.*s\" has two different values",
                (int)size_min(key.size, 100), key.data);
}

static thaw_status fill(table *t, const tensor *keys, const tensor *values, bool last_wins,
                        thaw_error *err) {
    for (size_t i = 0; i < t->entries; i++) {
        uint64_t numbers[2];
        byte_string key = stored_element(&numbers[0], keys, i);
        byte_string item = stored_element(&numbers[1], values, i);
        put_piece(t, 2 * i, key);
        put_piece(t, 2 * i + 1, item);
        size_t slot = find_slot(t, key);
        if (is_taken(t, slot) && !last_wins && !same_bytes(value_in(t, slot), item))
            return refuse_repeat(keys, i, err);
        t->slots[slot] = (uint32_t)i + 1;
    }
    return THAW_OK;
}

thaw_status table_create(tensor *out, const tensor *keys, const tensor *values, bool last_wins,
                         arena *memory, thaw_error *err) {
    size_t count = tensor_count(keys), slots = 2;
    if (count != tensor_count(values))
        return FAIL(err, THAW_ERROR_MODEL, "%zu keys have %zu values", count, tensor_count(values));
    while (slots < 2 * count)
        slots *= 2;
    size_t size = index_bytes(count, slots);
    uint64_t number;
    for (size_t i = 0; i < count; i++)
        size += stored_element(&number, keys, i).size + stored_element(&number, values, i).size;
    if (size > UINT32_MAX)
        return FAIL(err, THAW_ERROR_UNSUPPORTED, "a table may take at most 4 GB");
    uint32_t *words = arena_alloc(memory, size, 1);
    if (!words)
        return arena_fail(memory, err);
    words[0] = (uint32_t)count;
    words[1] = (uint32_t)slots;
    *out = (tensor){THAW_UINT8, {1, {(int64_t)size}}, words};
    table t = {0};
    open_table(&t, out);
    return fill(&t, keys, values, last_wins, err);
}

static thaw_status refuse_damaged(const op_call *c) {
    return FAIL(c->err, THAW_ERROR_MODEL, "a lookup table is damaged");
}

static thaw_status infer_lookup(const op_typing *t) {
    TRY(expect_dtype(t, 0, THAW_UINT8));
    if (t->in[1]->dtype != THAW_STRING)
        TRY(expect_integers(t, 1));
    if (dim_differs(type_count(t->in[2]), dim_of(1)) && type_shapes_differ(t->in[1], t->in[2]))
        return MISFIT(t, "keys of shape %s cannot have defaults of shape %s",
                      type_text(t->in[1]).text, type_text(t->in[2]).text);
    t->out->dtype = t->in[2]->dtype;
    type_copy_shape(t->out, t->in[1]);
    return THAW_OK;
}

static thaw_status give_value(char *out, byte_string stored, const op_call *c) {
    thaw_dtype dtype = c->out->dtype;
    uint64_t number;
    if (dtype == THAW_STRING) {
        /* A table that is no constant lies in a buffer, which a later node may take over. */
        stored.data = arena_copy(&c->workspace->strings, stored.data, stored.size);
        memcpy(out, &stored, sizeof stored);
        return stored.data ? THAW_OK : arena_fail(&c->workspace->strings, c->err);
    }
    if (stored.size != NUMBER_SIZE)
        return refuse_damaged(c);
    memcpy(&number, stored.data, NUMBER_SIZE);
    dtype_convert(out, dtype, &number, stored_dtype(dtype), 1);
    return THAW_OK;
}

static thaw_status eval_lookup(const op_call *c) {
    table t;
    if (!open_table(&t, c->in[0]))
        return refuse_damaged(c);
    size_t size = dtype_size(c->out->dtype), step = tensor_count(c->in[2]) == 1 ? 0 : size;
    for (size_t i = 0, count = tensor_count(c->out); i < count; i++) {
        uint64_t number;
        size_t slot = find_slot(&t, stored_element(&number, c->in[1], i));
        char *out = (char *)c->out->data + i * size;
        if (is_taken(&t, slot))
            TRY(give_value(out, value_in(&t, slot), c));
        else
            memcpy(out, (const char *)c->in[2]->data + i * step, size);
    }
    return THAW_OK;
}

const op_def op_lookup = {.name = "lookup",
                          .min_inputs = 3,
                          .max_inputs = 3,
                          .flags = OP_TAKES_UNRANKED,
                          .infer = infer_lookup,
                          .eval = eval_lookup};

static thaw_status infer_size(const op_typing *t) {
    *t->out = (tensor_type){.dtype = THAW_INT64};
    return expect_dtype(t, 0, THAW_UINT8);
}

static thaw_status eval_size(const op_call *c) {
    table t;
    if (!open_table(&t, c->in[0]))
        return refuse_damaged(c);
    int64_t *keys = c->out->data;
    *keys = 0;
    for (size_t slot = 0; slot < t.slot_count; slot++)
        *keys += is_taken(&t, slot);
    return THAW_OK;
}

const op_def op_table_size = {.name = "table_size",
                              .min_inputs = 1,
                              .max_inputs = 1,
                              .flags = OP_TAKES_UNRANKED,
                              .infer = infer_size,
                              .eval = eval_size};
