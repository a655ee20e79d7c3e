#include "formats/hdf5/parser.h"

#include <string.h>

span span_take(span *s, size_t size) {
    if (size > s->size) {
        *s = (span){.overrun = true};
        return *s;
    }
    span taken = {s->data, size, s->overrun};
    if (size > 0)
        s->data += size;
    s->size -= size;
    return taken;
}

uint64_t span_number(span *s, size_t size) {
    span bytes = span_take(s, size);
    uint64_t number = 0;
    for (size_t i = bytes.size; i-- > 0;)
        number = number << 8 | bytes.data[i];
    return number;
}

bool span_tag(span *s, const char *tag) {
    span bytes = span_take(s, 4);
    return bytes.size == 4 && memcmp(bytes.data, tag, 4) == 0;
}

thaw_status hdf5_remember(hdf5_file *h, name_table *table, const void *key, size_t size,
                          size_t number, thaw_error *err) {
    const char *copy = arena_copy(&h->memory, key, size);
    return copy && name_table_put(table, copy, size, number) ? THAW_OK : FAIL_MEMORY(err);
}

thaw_status hdf5_read(span *out, hdf5_file *h, uint64_t address, uint64_t size, const char *what,
                      thaw_error *err) {
    *out = (span){0};
    if (size == 0)
        return THAW_OK;
    if (address > h->size || size > h->size - address || size > h->unread ||
        name_table_get(&h->visited, (const char *)&address, sizeof address) != NAME_ABSENT)
        return FAIL_DAMAGED(err, what, address);
    h->unread -= size;
    TRY(hdf5_remember(h, &h->visited, &address, sizeof address, 0, err));
    uint8_t *bytes = arena_alloc(&h->memory, size, 1);
    if (!bytes)
        return FAIL_MEMORY(err);
    *out = (span){.data = bytes, .size = size};
    return file_read(h->file, h->start + address, bytes, size, err);
}
