/* The fields that a `.thaw` file's records are made of, written and read. */
#ifndef THAW_FORMATS_NATIVE_FIELDS_H
#define THAW_FORMATS_NATIVE_FIELDS_H

#include "formats/thaw/layout.h"

void put_number(buffer *out, uint64_t number);
void put_text(buffer *out, const char *text);
void put_optional_text(buffer *out, const char *text);

/* A size that is not a number is stored as unknown. */
void put_type(buffer *out, const tensor_type *type);

/* Failures go to the builder. After one, every field reads as zero or "", and none is left. */
typedef struct field_reader {
    const char *at, *end;
    builder *b;
} field_reader;

void fields_damaged(field_reader *r, const char *cause);

/* For something that is well formed, but that this version does not know. */
void fields_unknown(field_reader *r, const char *meaning, const char *name);

static inline bool fields_ok(const field_reader *r) {
    return r->b->status == THAW_OK;
}

/* What these return points into the records. */
const char *take_bytes(field_reader *r, size_t size);
const char *take_text(field_reader *r);
const char *take_optional_text(field_reader *r);

uint64_t take_number(field_reader *r, uint64_t most);

/* The length of a list, whose items take a byte or more each. */
size_t take_count(field_reader *r);

/* The number of a word in the list. */
int take_word(field_reader *r, const word_list *list);
tensor_type take_type(field_reader *r);

#endif
