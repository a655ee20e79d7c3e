#include "ops/text_operands.h"

#include <string.h>
#include <utf8proc.h>

#include "base/utf8.h"

byte_string skip_spaces(byte_string text) {
    while (text.size > 0 && is_ascii_space(*text.data))
        text = (byte_string){text.data + 1, text.size - 1};
    return text;
}

/* Whether the bytes, which are no character, would be one if they went on. */
static bool could_begin_character(const char *bytes, size_t size) {
    char whole[4] = "\x80\x80\x80\x80";
    size_t length;
    memcpy(whole, bytes, size);
    return utf8_decode(whole, sizeof whole, &length) >= 0;
}

int32_t next_code_point(byte_string text, size_t *at) {
    size_t length, left = text.size - *at;
    int32_t c = utf8_decode(text.data + *at, left, &length);
    while (c < 0 && length < size_min(left, 3) &&
           could_begin_character(text.data + *at, length + 1))
        length++;
    *at += length;
    return c;
}

void put_code_point(buffer *out, int32_t c) {
    uint8_t bytes[4];
    buffer_append(out, bytes, (size_t)utf8proc_encode_char(c, bytes));
}

bool elements_known(size_t *count, const tensor_type *t) {
    shape s;
    *count = type_to_shape(&s, t) ? shape_count(&s) : SIZE_MAX;
    return t->data || *count == 0;
}

thaw_status infer_from_strings(const op_typing *t, thaw_dtype dtype) {
    t->out->dtype = dtype;
    type_copy_shape(t->out, t->in[0]);
    return expect_dtype(t, 0, THAW_STRING);
}

thaw_status expect_single_string(const op_typing *t, size_t input) {
    TRY(expect_dtype(t, input, THAW_STRING));
    return expect_single(t, input);
}

thaw_status check_row_splits(const op_typing *t, size_t input, dim total) {
    size_t count;
    TRY(expect_integers(t, input));
    TRY(expect_rank(t, input, 1, 1));
    if (!elements_known(&count, t->in[input]))
        return THAW_OK;
    int64_t end = 0;
    bool rises = count > 0 && dim_is(type_element(t->in[input], 0), 0);
    for (size_t i = 1; rises && i < count; i++) {
        int64_t next = type_element(t->in[input], i).factor;
        rises = next >= end;
        end = next;
    }
    if (rises && !dim_differs(total, dim_of(end)))
        return THAW_OK;
    return MISFIT(t, "the row splits of %s do not rise from 0 to the number of values",
                  t->node->op->name);
}

thaw_status keep_string(byte_string *out, buffer *made, const op_call *c) {
    arena *strings = &c->workspace->strings;
    if (made->failed)
        return FAIL_MEMORY(c->err);
    *out = (byte_string){made->size ? arena_copy(strings, made->data, made->size) : "", made->size};
    made->size = 0;
    return out->data ? THAW_OK : arena_fail(strings, c->err);
}

thaw_status make_strings(const op_call *c, string_maker make, void *context) {
    buffer made = {0};
    thaw_status status = THAW_OK;
    for (size_t i = 0, count = tensor_count(c->out); i < count && status == THAW_OK; i++) {
        status = make(&made, c, i, context);
        if (status == THAW_OK)
            status = keep_string((byte_string *)c->out->data + i, &made, c);
    }
    buffer_free(&made);
    return status;
}
