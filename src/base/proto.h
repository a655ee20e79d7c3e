/* A cursor over protobuf's wire format. It reads a file through a small window and hands out
 * positions, so a field that is skipped, such as a weight, is never read.
 *
 * The first fault sticks in the source, and from then on every cursor is at its end. So a loop over
 * fields needs no checks of its own: look at the source's `status` afterwards. */
#ifndef THAW_BASE_PROTO_H
#define THAW_BASE_PROTO_H

#include "base/arena.h"
#include "base/file.h"

typedef struct proto_source {
    const file *file; /* NULL if all the bytes are in memory. */
    const char *name; /* For messages. */
    const uint8_t *window;
    uint64_t window_start, window_size;
    thaw_status status;
    thaw_error *err;
    uint64_t implied; /* Values that readers have filled in, which its size does not bound. */
    uint8_t space[8192];
} proto_source;

/* The bytes from `at` to `end`: a message, a string or packed numbers. A zeroed one is empty. */
typedef struct proto_cursor {
    proto_source *source;
    uint64_t at, end;
} proto_cursor;

/* Both start `source`, which must not move afterwards, and give a cursor on all of it. */
proto_cursor proto_open_file(proto_source *source, const file *f, thaw_error *err);
proto_cursor proto_open_memory(proto_source *source, const void *data, size_t size,
                               const char *name, thaw_error *err);

typedef enum proto_wire {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_BYTES = 2,
    WIRE_FIXED32 = 5
} proto_wire;

typedef struct proto_field {
    uint32_t number;
    proto_wire wire;
    uint64_t bits;      /* Of a number; 0 for bytes. */
    proto_cursor bytes; /* Empty for a number. */
} proto_field;

bool proto_next(proto_cursor *message, proto_field *out);

/* The next field of that number. */
bool proto_next_of(proto_cursor *message, uint32_t number, proto_field *out);

/* The last field of that number, which is the one that counts; if none, an empty one numbered 0. */
proto_field proto_get(proto_cursor message, uint32_t number);

/* Goes through a repeated number, whether packed or not. Set the first three fields. */
typedef struct proto_numbers {
    proto_cursor message;
    uint32_t number;
    proto_wire wire;
    proto_cursor packed;
} proto_numbers;

bool proto_next_number(proto_numbers *numbers, uint64_t *bits);

/* A number with no key before it, as formats that borrow the encoding have. 0 after a fault. */
uint64_t proto_take_number(proto_cursor *c, proto_wire wire);

static inline size_t proto_size(proto_cursor c) {
    return c.end - c.at;
}

/* Copies the bytes to `into`. */
void proto_read(proto_cursor c, void *into);

/* A copy of the bytes with a NUL after them. Never NULL: after a fault it is "". */
const char *proto_text(proto_cursor c, arena *memory);

bool proto_equals(proto_cursor c, const char *text);

static inline float proto_float(uint64_t bits) {
    return (union {
               uint32_t bits;
               float number;
           }){.bits = (uint32_t)bits}
        .number;
}

#endif
