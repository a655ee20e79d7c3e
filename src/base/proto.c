#include "base/proto.h"

#include <inttypes.h>
#include <string.h>

#include "base/checked.h"

proto_cursor proto_open_file(proto_source *source, const file *f, thaw_error *err) {
    *source = (proto_source){.file = f, .name = f->path, .window = source->space, .err = err};
    return (proto_cursor){source, 0, f->size};
}

proto_cursor proto_open_memory(proto_source *source, const void *data, size_t size,
                               const char *name, thaw_error *err) {
    *source = (proto_source){.name = name, .window = data, .window_size = size, .err = err};
    return (proto_cursor){source, 0, size};
}

static bool at_end(const proto_cursor *c) {
    return c->at >= c->end || c->source->status != THAW_OK;
}

static bool fault(const proto_cursor *c, const char *cause) {
    proto_source *s = c->source;
    if (s->status == THAW_OK)
        s->status =
            FAIL(s->err, THAW_ERROR_MODEL, "%s: at byte %" PRIu64 ", %s", s->name, c->at, cause);
    return false;
}

static bool overrun(const proto_cursor *c) {
    bool is_whole_file = c->source->file && c->end == c->source->file->size;
    return fault(c, is_whole_file ? "the file is cut short; copy or download it again"
                                  : "a field runs past its message, so the file is damaged");
}

static bool next_byte(proto_cursor *c, uint8_t *byte) {
    proto_source *s = c->source;
    if (at_end(c))
        return overrun(c);
    if (c->at - s->window_start >= s->window_size) {
        s->window_start = c->at;
        s->window_size = size_min(sizeof s->space, s->file->size - c->at);
        s->status = file_read(s->file, c->at, s->space, s->window_size, s->err);
    }
    *byte = s->window[c->at++ - s->window_start];
    return s->status == THAW_OK;
}

static bool read_number(proto_cursor *c, proto_wire wire, uint64_t *bits) {
    unsigned step = wire == WIRE_VARINT ? 7 : 8, width = wire == WIRE_FIXED32 ? 32 : 64;
    uint8_t byte = 0;
    *bits = 0;
    for (unsigned shift = 0; shift < width; shift += step) {
        if (!next_byte(c, &byte))
            return false;
        *bits |= (uint64_t)(wire == WIRE_VARINT ? byte & 0x7f : byte) << shift;
        if (wire == WIRE_VARINT && byte < 0x80)
            return true;
    }
    return wire != WIRE_VARINT || fault(c, "a number has no end, so the file is damaged");
}

bool proto_next(proto_cursor *message, proto_field *out) {
    uint64_t key, size;
    if (at_end(message) || !read_number(message, WIRE_VARINT, &key))
        return false;
    *out = (proto_field){.number = (uint32_t)(key >> 3),
                         .wire = (proto_wire)(key & 7),
                         .bytes.source = message->source};
    if (key < 8 || key > UINT32_MAX || (out->wire > WIRE_BYTES && out->wire != WIRE_FIXED32))
        return fault(message, "there is no valid field, so the file is damaged or of another kind");
    if (out->wire != WIRE_BYTES)
        return read_number(message, out->wire, &out->bits);
    if (!read_number(message, WIRE_VARINT, &size))
        return false;
    if (size > proto_size(*message))
        return overrun(message);
    out->bytes = (proto_cursor){message->source, message->at, message->at + size};
    message->at += size;
    return true;
}

bool proto_next_of(proto_cursor *message, uint32_t number, proto_field *out) {
    while (proto_next(message, out))
        if (out->number == number)
            return true;
    return false;
}

proto_field proto_get(proto_cursor message, uint32_t number) {
    proto_field last = {.bytes.source = message.source};
    for (proto_field field; proto_next_of(&message, number, &field);)
        last = field;
    return last;
}

bool proto_next_number(proto_numbers *numbers, uint64_t *bits) {
    while (at_end(&numbers->packed)) {
        proto_field field;
        if (!proto_next_of(&numbers->message, numbers->number, &field))
            return false;
        *bits = field.bits;
        if (field.wire != WIRE_BYTES)
            return true;
        numbers->packed = field.bytes;
    }
    return read_number(&numbers->packed, numbers->wire, bits);
}

uint64_t proto_take_number(proto_cursor *c, proto_wire wire) {
    uint64_t bits;
    return read_number(c, wire, &bits) ? bits : 0;
}

void proto_read(proto_cursor c, void *into) {
    if (at_end(&c))
        return;
    proto_source *s = c.source;
    if (c.at >= s->window_start && c.end <= s->window_start + s->window_size)
        memcpy(into, s->window + (c.at - s->window_start), proto_size(c));
    else
        s->status = file_read(s->file, c.at, into, proto_size(c), s->err);
}

const char *proto_text(proto_cursor c, arena *memory) {
    if (at_end(&c))
        return "";
    char *text = arena_alloc(memory, proto_size(c) + 1, 1);
    if (!text) {
        c.source->status = arena_fail(memory, c.source->err);
        return "";
    }
    proto_read(c, text);
    return text;
}

bool proto_equals(proto_cursor c, const char *text) {
    if (proto_size(c) != strlen(text))
        return false;
    for (uint8_t byte; *text; text++)
        if (!next_byte(&c, &byte) || byte != (uint8_t)*text)
            return false;
    return true;
}
