/* What the ops on byte strings share. Their results point into their inputs where they can, and
 * otherwise into the workspace's `strings`; both last for the whole run. */
#ifndef THAW_OPS_TEXT_OPERANDS_H
#define THAW_OPS_TEXT_OPERANDS_H

#include "base/buffer.h"
#include "ops/operands.h"

static inline byte_string string_at(const void *strings, size_t index) {
    byte_string s = ((const byte_string *)strings)[index];
    return s.size > 0 ? s : (byte_string){"", 0};
}

static inline void put_string(buffer *out, byte_string s) {
    buffer_append(out, s.data, s.size);
}

static inline bool is_ascii_space(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

byte_string skip_spaces(byte_string text);

enum { REPLACEMENT_CHARACTER = 0xfffd };

static inline bool is_continuation(char byte) {
    return (byte & 0xc0) == 0x80;
}

/* Reads UTF-8 from byte `*at`, and moves on. A broken sequence gives one -1 for as much of it as
 * might have begun a character. */
int32_t next_code_point(byte_string text, size_t *at);
void put_code_point(buffer *out, int32_t c);

/* Whether a shape rule can look at the input's elements, and how many there are. */
bool elements_known(size_t *count, const tensor_type *t);

/* The shape rule of an op that makes one element of `dtype` from each string of its first input. */
thaw_status infer_from_strings(const op_typing *t, thaw_dtype dtype);

/* The input must be one string. */
thaw_status expect_single_string(const op_typing *t, size_t input);

/* The input must be the bounds of rows: integers that rise from 0 to `total`. */
thaw_status check_row_splits(const op_typing *t, size_t input, dim total);

/* Appends output element `index` to `out`, which starts empty. */
typedef thaw_status (*string_maker)(buffer *out, const op_call *c, size_t index, void *context);

/* Moves what is in `made` to where it lasts for the run. */
thaw_status keep_string(byte_string *out, buffer *made, const op_call *c);

/* Fills the first output. */
thaw_status make_strings(const op_call *c, string_maker make, void *context);

#endif
