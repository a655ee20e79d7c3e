/* Ops that turn strings into rows of pieces, and back. The number of pieces depends on the bytes,
 * so the shape rule counts them with the code that the evaluation stores them with. */
#include <string.h>
#include <utf8proc.h>

#include "ops/text_operands.h"

typedef struct {
    const attr *attrs;
    byte_string separator;
    int64_t *indices; /* Both NULL while counting. */
    byte_string *values;
    size_t count, row, column, longest;
} splitter;

static void add_piece(splitter *s, const char *start, size_t size) {
    if (s->values) {
        s->indices[2 * s->count] = (int64_t)s->row;
        s->indices[2 * s->count + 1] = (int64_t)s->column;
        s->values[s->count] = (byte_string){start, size};
    }
    s->count++;
    s->longest = size_max(s->longest, ++s->column);
}

static bool must_stop(const splitter *s) {
    return s->attrs[SPLIT_LIMIT].i > 0 && s->column == (size_t)s->attrs[SPLIT_LIMIT].i;
}

static void split_at_any(splitter *s, byte_string text) {
    for (size_t at = 0; s->separator.size == 0 && at < text.size; at++)
        add_piece(s, text.data + at, 1);
    for (size_t at = 0, start = 0; s->separator.size > 0 && text.size > 0 && at <= text.size;
         at++) {
        if (at < text.size && !memchr(s->separator.data, text.data[at], s->separator.size))
            continue;
        if (at > start || !s->attrs[SPLIT_SKIP_EMPTY].i)
            add_piece(s, text.data + start, at - start);
        start = at + 1;
    }
}

static void split_at_spaces(splitter *s, byte_string text) {
    for (text = skip_spaces(text); text.size > 0 && !must_stop(s);) {
        size_t size = 0;
        while (size < text.size && !is_ascii_space(text.data[size]))
            size++;
        add_piece(s, text.data, size);
        text = skip_spaces((byte_string){text.data + size, text.size - size});
    }
    if (must_stop(s))
        add_piece(s, text.data, text.size);
}

static void split_at_separator(splitter *s, byte_string text) {
    size_t start = 0, size = s->separator.size;
    for (size_t at = 0; at + size <= text.size && !must_stop(s);) {
        if (memcmp(text.data + at, s->separator.data, size) != 0) {
            at++;
            continue;
        }
        add_piece(s, text.data + start, at - start);
        start = at += size;
    }
    add_piece(s, text.data + start, text.size - start);
}

static void split_all(splitter *s, const void *strings, size_t count) {
    for (s->row = 0; s->row < count; s->row++) {
        s->column = 0;
        (s->attrs[SPLIT_AT_ANY].i ? split_at_any
         : s->separator.size      ? split_at_separator
                                  : split_at_spaces)(s, string_at(strings, s->row));
    }
}

static thaw_status infer_split(const op_typing *t) {
    TRY(expect_dtype(t, 0, THAW_STRING));
    TRY(expect_rank(t, 0, 1, 1));
    TRY(expect_single_string(t, 1));
    dim total = dim_unknown();
    size_t count;
    if (elements_known(&count, t->in[0]) && t->in[1]->data) {
        splitter s = {t->attrs, string_at(t->in[1]->data, 0)};
        split_all(&s, t->in[0]->data, count);
        total = dim_of((int64_t)s.count);
    }
    t->out[SPARSE_INDICES] = (tensor_type){THAW_INT64, 2, {total, dim_of(2)}};
    t->out[SPARSE_VALUES] = (tensor_type){THAW_STRING, 1, {total}};
    t->out[SPARSE_SHAPE] = (tensor_type){THAW_INT64, 1, {dim_of(2)}};
    return THAW_OK;
}

static thaw_status eval_split(const op_call *c) {
    splitter s = {c->attrs, string_at(c->in[1]->data, 0), c->out[SPARSE_INDICES].data,
                  c->out[SPARSE_VALUES].data};
    split_all(&s, c->in[0]->data, tensor_count(c->in[0]));
    int64_t *sizes = c->out[SPARSE_SHAPE].data;
    sizes[0] = (int64_t)s.row;
    sizes[1] = (int64_t)s.longest;
    return THAW_OK;
}

static int64_t three_outputs(const attr *attrs) {
    (void)attrs;
    return 3;
}

const op_def op_split_strings = {
    .name = "split_strings",
    .min_inputs = 2,
    .max_inputs = 2,
    .attrs = {{"at_any", ATTR_INT}, {"skip_empty", ATTR_INT}, {"limit", ATTR_INT}},
    .flags = OP_TAKES_UNRANKED,
    .infer = infer_split,
    .eval = eval_split,
    .output_count = three_outputs};

/* What stands for a fault: the replacement, or -1 for nothing. */
static thaw_status mend(int32_t *c, const attr *attrs, thaw_error *err) {
    if (attrs[UNICODE_ERRORS].i == UNICODE_STRICT)
        return FAIL(err, THAW_ERROR_DATA, "a string is not valid Unicode");
    int64_t with = attrs[UNICODE_REPLACEMENT].i;
    bool is_valid = with <= 0x10ffff && with >= 0 && utf8proc_codepoint_valid((int32_t)with);
    *c = attrs[UNICODE_ERRORS].i == UNICODE_IGNORE ? -1
         : is_valid                                ? (int32_t)with
                                                   : REPLACEMENT_CHARACTER;
    return THAW_OK;
}

/* `out` is NULL while counting. */
static thaw_status decode_all(size_t *total, tensor *out, const void *strings, size_t count,
                              const attr *attrs, thaw_error *err) {
    *total = 0;
    for (size_t i = 0; i < count; i++) {
        byte_string text = string_at(strings, i);
        for (size_t at = 0, start = 0; at < text.size; start = at) {
            int32_t c = next_code_point(text, &at);
            if (c < (attrs[UNICODE_NO_CONTROLS].i ? ' ' : 0))
                TRY(mend(&c, attrs, err));
            if (out && c >= 0) {
                ((int32_t *)out[1].data)[*total] = c;
                ((int64_t *)out[2].data)[*total] = (int64_t)start;
            }
            *total += c >= 0;
        }
        if (out)
            ((int64_t *)out[0].data)[i + 1] = (int64_t)*total;
    }
    return THAW_OK;
}

static thaw_status infer_decode(const op_typing *t) {
    TRY(expect_dtype(t, 0, THAW_STRING));
    dim total = dim_unknown();
    size_t count, found;
    if (elements_known(&count, t->in[0])) {
        TRY(decode_all(&found, NULL, t->in[0]->data, count, t->attrs, t->err));
        total = dim_of((int64_t)found);
    }
    t->out[0] = (tensor_type){THAW_INT64, 1, {dim_add(type_count(t->in[0]), dim_of(1))}};
    t->out[1] = (tensor_type){THAW_INT32, 1, {total}};
    t->out[2] = (tensor_type){THAW_INT64, 1, {total}};
    return THAW_OK;
}

static thaw_status eval_decode(const op_call *c) {
    size_t total;
    *(int64_t *)c->out[0].data = 0;
    return decode_all(&total, c->out, c->in[0]->data, tensor_count(c->in[0]), c->attrs, c->err);
}

const op_def op_decode_utf8 = {
    .name = "decode_utf8",
    .min_inputs = 1,
    .max_inputs = 1,
    .attrs = {{"errors", ATTR_INT}, {"replacement", ATTR_INT}, {"no_controls", ATTR_INT}},
    .flags = OP_TAKES_UNRANKED,
    .infer = infer_decode,
    .eval = eval_decode,
    .output_count = three_outputs};

static thaw_status infer_encode(const op_typing *t) {
    TRY(expect_dtype(t, 0, THAW_INT32));
    TRY(check_row_splits(t, 1, type_count(t->in[0])));
    *t->out = (tensor_type){THAW_STRING, 1, {dim_add(type_count(t->in[1]), dim_of(-1))}};
    return THAW_OK;
}

static thaw_status encode_row(buffer *out, const op_call *c, size_t row, void *context) {
    (void)context;
    for (int64_t at = int_at(c->in[1], row); at < int_at(c->in[1], row + 1); at++) {
        int32_t point = ((const int32_t *)c->in[0]->data)[at];
        if (!utf8proc_codepoint_valid(point))
            TRY(mend(&point, c->attrs, c->err));
        if (point >= 0)
            put_code_point(out, point);
    }
    return THAW_OK;
}

static thaw_status eval_encode(const op_call *c) {
    return make_strings(c, encode_row, NULL);
}

const op_def op_encode_utf8 = {.name = "encode_utf8",
                               .min_inputs = 2,
                               .max_inputs = 2,
                               .attrs = {{"errors", ATTR_INT}, {"replacement", ATTR_INT}},
                               .flags = OP_TAKES_UNRANKED,
                               .infer = infer_encode,
                               .eval = eval_encode};
