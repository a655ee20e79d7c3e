#include "text/vocabulary.h"

#include <string.h>

#include "base/checked.h"
#include "base/checksum.h"
#include "base/utf8.h"
#include "text/unicode.h"

thaw_status vocabulary_reserve(vocabulary *v, arena *memory, size_t count, size_t bytes,
                               thaw_error *err) {
    if (count == 0)
        return FAIL(err, THAW_ERROR_MODEL, "the vocabulary is empty");
    if (count > MAX_VOCABULARY_IDS || bytes > MAX_VOCABULARY_BYTES)
        return FAIL(err, THAW_ERROR_UNSUPPORTED,
                    "%zu tokens of %zu bytes in all are too many for a vocabulary", count, bytes);
    size_t slots = 16;
    while (slots < 2 * count)
        slots *= 2;
    *v = (vocabulary){.slot_mask = slots - 1};
    v->entries = arena_alloc(memory, count, sizeof *v->entries);
    v->slots = arena_alloc(memory, slots, sizeof *v->slots);
    v->spare_text = arena_alloc(memory, bytes + count, 1);
    return v->entries && v->slots && v->spare_text ? THAW_OK : arena_fail(memory, err);
}

/* The slot that holds the token, or the empty one where it belongs. */
static uint32_t *locate(const vocabulary *v, const char *text, size_t size) {
    for (size_t i = hash_bytes(0, text, size) & v->slot_mask;; i = (i + 1) & v->slot_mask) {
        if (v->slots[i] == 0)
            return &v->slots[i];
        const vocabulary_entry *entry = &v->entries[v->slots[i] - 1];
        if (entry->size == size && memcmp(entry->text, text, size) == 0)
            return &v->slots[i];
    }
}

void vocabulary_put(vocabulary *v, const char *text, size_t size, int32_t id) {
    uint32_t *slot = locate(v, text, size);
    if (*slot == 0) {
        memcpy(v->spare_text, text, size);
        v->entries[v->count++] = (vocabulary_entry){.text = v->spare_text, .size = (uint32_t)size};
        v->spare_text += size + 1;
        v->longest = size_max(v->longest, size);
        *slot = (uint32_t)v->count;
    }
    v->entries[*slot - 1].id = id;
}

int32_t vocabulary_find(const vocabulary *v, const char *text, size_t size) {
    uint32_t slot = size <= v->longest ? *locate(v, text, size) : 0;
    return slot ? v->entries[slot - 1].id : NO_TOKEN;
}

static bool has_capital(const vocabulary_entry *entry) {
    if (entry->text[0] == '[' || entry->text[0] == '<')
        return false;
    for (size_t at = 0, length; at < entry->size; at += length) {
        int32_t point = utf8_decode(entry->text + at, entry->size - at, &length);
        int32_t lowered[UNICODE_MAX_PARTS];
        if (point >= 'a' && point <= 'z')
            continue;
        unicode_lower(lowered, point);
        if (lowered[0] != point)
            return true;
    }
    return false;
}

bool vocabulary_is_cased(const vocabulary *v) {
    /* An alphabet's worth; or in a small vocabulary, one token in a hundred. */
    size_t needed = size_min(26, size_divide_up(v->count, 100));
    for (size_t i = 0; i < v->count && needed > 0; i++)
        needed -= has_capital(&v->entries[i]);
    return needed == 0;
}
