#include "base/proto_writer.h"

#include <string.h>

enum { MOST_VARINT_BYTES = 10 };

static size_t encode_varint(uint8_t bytes[MOST_VARINT_BYTES], uint64_t number) {
    size_t size = 0;
    for (; number >= 0x80; number >>= 7)
        bytes[size++] = (uint8_t)(number | 0x80);
    bytes[size] = (uint8_t)number;
    return size + 1;
}

void proto_put_varint(buffer *out, uint64_t number) {
    uint8_t bytes[MOST_VARINT_BYTES];
    buffer_append(out, bytes, encode_varint(bytes, number));
}

static void put_key(buffer *out, uint32_t field, proto_wire wire) {
    proto_put_varint(out, (uint64_t)field << 3 | wire);
}

void proto_put_number(buffer *out, uint32_t field, uint64_t number) {
    put_key(out, field, WIRE_VARINT);
    proto_put_varint(out, number);
}

void proto_put_fixed32(buffer *out, uint32_t field, uint32_t bits) {
    put_key(out, field, WIRE_FIXED32);
    buffer_append(out, &bits, sizeof bits);
}

void proto_put_float(buffer *out, uint32_t field, float number) {
    put_key(out, field, WIRE_FIXED32);
    buffer_append(out, &number, sizeof number);
}

void proto_put_double(buffer *out, uint32_t field, double number) {
    put_key(out, field, WIRE_FIXED64);
    buffer_append(out, &number, sizeof number);
}

void proto_put_bytes(buffer *out, uint32_t field, const void *data, size_t size) {
    put_key(out, field, WIRE_BYTES);
    proto_put_varint(out, size);
    buffer_append(out, data, size);
}

void proto_put_text(buffer *out, uint32_t field, const char *text) {
    proto_put_bytes(out, field, text, strlen(text));
}

void proto_put_field(buffer *out, const proto_field *field) {
    put_key(out, field->number, field->wire);
    if (field->wire == WIRE_VARINT) {
        proto_put_varint(out, field->bits);
    } else if (field->wire == WIRE_BYTES) {
        proto_put_varint(out, proto_size(field->bytes));
        char *bytes = buffer_extend(out, proto_size(field->bytes));
        if (bytes)
            proto_read(field->bytes, bytes);
    } else {
        buffer_append(out, &field->bits, field->wire == WIRE_FIXED32 ? 4 : 8);
    }
}

size_t proto_begin(buffer *out, uint32_t field) {
    put_key(out, field, WIRE_BYTES);
    return out->size;
}

void proto_end(buffer *out, size_t begun) {
    uint8_t length[MOST_VARINT_BYTES];
    size_t size = out->size - begun, shift = encode_varint(length, size);
    if (!buffer_extend(out, shift))
        return;
    memmove(out->data + begun + shift, out->data + begun, size);
    memcpy(out->data + begun, length, shift);
}
