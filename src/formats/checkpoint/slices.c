/* Tensors that were saved in slices. */
#include <string.h>

#include "base/checksum.h"
#include "formats/checkpoint/reader.h"

/* TensorFlow's ordered code: big-endian, with as many leading bits flipped as it has bytes. */
static void put_ordered(buffer *key, int64_t number) {
    uint64_t magnitude = (uint64_t)(number < 0 ? ~number : number);
    int size = 1;
    while (magnitude >> (7 * size - 1))
        size++;
    uint64_t code = (uint64_t)number ^ ((((uint64_t)1 << size) - 1) << (7 * size));
    while (size-- > 0)
        buffer_append(key, &(uint8_t){(uint8_t)(code >> (8 * size))}, 1);
}

static void put_key_start(buffer *key, const weight *whole) {
    buffer_append(key, "\0", 1);
    for (const char *c = whole->name; *c; c++)
        buffer_append(key, (char[]){*c, 0}, *c == '\xff' ? 2 : 1);
    uint8_t rank = (uint8_t)whole->shape.rank;
    buffer_append(key, (uint8_t[]){0, 1, rank > 0, rank}, rank > 0 ? 4 : 3);
}

bool slice_read(weight_part *part, buffer *key, const weight *whole, proto_cursor message) {
    enum { EXTENT = 1, START = 1, LENGTH };
    if (key)
        put_key_start(key, whole);
    *part = (weight_part){.elements = *whole};
    int axis = 0;
    for (proto_field extent; proto_next_of(&message, EXTENT, &extent); axis++) {
        if (axis == whole->shape.rank)
            return false;
        proto_field stated = proto_get(extent.bytes, LENGTH);
        uint64_t size = (uint64_t)whole->shape.dims[axis];
        uint64_t start = proto_get(extent.bytes, START).bits;
        uint64_t length = stated.number ? stated.bits : size;
        if (start > size || length > size - start)
            return false;
        part->corner[axis] = (int64_t)start;
        part->elements.shape.dims[axis] = (int64_t)length;
        if (key) {
            put_ordered(key, (int64_t)start);
            put_ordered(key, stated.number ? (int64_t)length : -1);
        }
    }
    return axis == whole->shape.rank;
}

static uint64_t scatter(int axis, int64_t position) {
    uint64_t hash = hash_bytes((uint64_t)axis, &position, sizeof position);
    return hash_bytes(hash, &hash, sizeof hash);
}

/* A box's volume with each axis stretched at random. Such volumes add up to the whole's only if
 * the boxes tile it, which spares comparing every pair. */
static uint64_t stretched_volume(const int64_t *corner, const shape *s) {
    uint64_t volume = 1;
    for (int axis = 0; axis < s->rank; axis++)
        volume *= scatter(axis, corner[axis] + s->dims[axis]) - scatter(axis, corner[axis]);
    return volume;
}

static bool cover_once(const weight *whole, const weight_part *parts, size_t count) {
    size_t elements = 0;
    uint64_t volume = 0;
    for (size_t i = 0; i < count; i++) {
        elements += shape_count(&parts[i].elements.shape);
        volume += stretched_volume(parts[i].corner, &parts[i].elements.shape);
    }
    return elements == shape_count(&whole->shape) &&
           volume == stretched_volume((int64_t[THAW_MAX_RANK]){0}, &whole->shape);
}

thaw_status slices_join(checkpoint_tensor *t, const weight_part *parts, size_t count, arena *memory,
                        thaw_error *err) {
    weight *whole = &t->elements;
    t->is_partial = !cover_once(whole, parts, count);
    whole->parts = parts;
    whole->part_count = count;
    if (t->is_partial)
        return THAW_OK;
    if (count == 1) {
        *whole = parts[0].elements;
        return THAW_OK;
    }
    if (whole->dtype != THAW_STRING && count > 0)
        return THAW_OK;
    void *elements = arena_alloc(memory, weight_bytes(whole), 1);
    if (!elements)
        return arena_fail(memory, err);
    if (count > 0)
        TRY(weight_load(whole, whole->dtype, elements, err));
    whole->data = elements;
    return THAW_OK;
}
