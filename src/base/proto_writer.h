/* Writing protobuf's wire format to a buffer, whose `failed` is the one thing to check. */
#ifndef THAW_BASE_PROTO_WRITER_H
#define THAW_BASE_PROTO_WRITER_H

#include "base/proto.h"

/* A number with no key before it, as in a packed list. */
void proto_put_varint(buffer *out, uint64_t number);

/* Fields. A zero is written like any other number. */
void proto_put_number(buffer *out, uint32_t field, uint64_t number);
void proto_put_fixed32(buffer *out, uint32_t field, uint32_t bits);
void proto_put_float(buffer *out, uint32_t field, float number);
void proto_put_double(buffer *out, uint32_t field, double number);
void proto_put_bytes(buffer *out, uint32_t field, const void *data, size_t size);
void proto_put_text(buffer *out, uint32_t field, const char *text);

/* Copies a field that was read. */
void proto_put_field(buffer *out, const proto_field *field);

/* What is written between these two, which nest, becomes one field: a message or a packed list. */
size_t proto_begin(buffer *out, uint32_t field);
void proto_end(buffer *out, size_t begun);

#endif
