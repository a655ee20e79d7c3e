#include "formats/thaw/fields.h"

#include <string.h>

void put_number(buffer *out, uint64_t number) {
    do {
        uint8_t byte = (uint8_t)((number & 0x7f) | (number > 0x7f ? 0x80 : 0));
        buffer_append(out, &byte, 1);
        number >>= 7;
    } while (number != 0);
}

void put_text(buffer *out, const char *text) {
    buffer_append(out, text, strlen(text) + 1);
}

void put_optional_text(buffer *out, const char *text) {
    put_number(out, text != NULL);
    if (text)
        put_text(out, text);
}

void put_type(buffer *out, const tensor_type *type) {
    put_text(out, dtype_name(type->dtype));
    put_number(out, type->rank == RANK_UNKNOWN ? 0 : (uint64_t)type->rank + 1);
    for (int axis = 0; axis < type->rank; axis++) {
        dim size = type->dims[axis];
        put_number(out, dim_is_number(size) ? (uint64_t)size.factor + 1 : 0);
    }
}

void fields_damaged(field_reader *r, const char *cause) {
    builder_fail(r->b, THAW_ERROR_MODEL, "%s", cause);
}

void fields_unknown(field_reader *r, const char *meaning, const char *name) {
    builder_fail(r->b, THAW_ERROR_UNSUPPORTED,
                 "thaw " THAW_VERSION " does not know the %s \"%.200s\"; use a newer thaw", meaning,
                 name);
}

static size_t bytes_left(const field_reader *r) {
    return fields_ok(r) ? (size_t)(r->end - r->at) : 0;
}

const char *take_bytes(field_reader *r, size_t size) {
    if (size > bytes_left(r)) {
        fields_damaged(r, "the record is cut short");
        return NULL;
    }
    r->at += size;
    return r->at - size;
}

const char *take_text(field_reader *r) {
    const char *text = take_bytes(r, strnlen(r->at, bytes_left(r)) + 1);
    return text ? text : "";
}

const char *take_optional_text(field_reader *r) {
    return take_number(r, 1) ? take_text(r) : NULL;
}

uint64_t take_number(field_reader *r, uint64_t most) {
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        const uint8_t *byte = (const uint8_t *)take_bytes(r, 1);
        if (!byte || (shift == 63 && *byte > 1))
            break;
        number |= (uint64_t)(*byte & 0x7f) << shift;
        if (number > most)
            break;
        if (*byte < 0x80)
            return number;
    }
    fields_damaged(r, "a number is out of range");
    return 0;
}

size_t take_count(field_reader *r) {
    return take_number(r, bytes_left(r));
}

int take_word(field_reader *r, const word_list *list) {
    const char *word = take_text(r);
    int number = word_list_find(list, word);
    if (number >= 0)
        return number;
    fields_unknown(r, list->meaning, word);
    return 0;
}

tensor_type take_type(field_reader *r) {
    const char *name = take_text(r);
    tensor_type type = {.dtype = dtype_from_name(name)};
    if (strcmp(dtype_name(type.dtype), name) != 0)
        fields_unknown(r, "element type", name);
    uint64_t rank = take_number(r, THAW_MAX_RANK + 1);
    type.rank = rank == 0 ? RANK_UNKNOWN : (int)rank - 1;
    for (int axis = 0; axis < type.rank; axis++) {
        uint64_t size = take_number(r, MAX_ELEMENTS + 1);
        type.dims[axis] = size == 0 ? dim_unknown() : dim_of((int64_t)size - 1);
    }
    return type;
}
