/* Between numbers and strings. */
#include "ops/numerals.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/c_locale.h"
#include "ops/text_operands.h"

#define SPACES " \t\n\v\f\r"

static bool parse_float(void *out, thaw_dtype dtype, const char *text, char **end) {
    locale_t before = c_locale_enter();
    double number = dtype == THAW_FLOAT64 ? strtod(text, end) : strtof(text, end);
    c_locale_leave(before);
    dtype_convert(out, dtype, &number, THAW_FLOAT64, 1);
    return true;
}

static bool parse_integer(void *out, thaw_dtype dtype, const char *text, char **end) {
    errno = 0;
    int64_t number =
        dtype == THAW_UINT64 ? (int64_t)strtoull(text, end, 10) : strtoll(text, end, 10);
    dtype_convert(out, dtype, &number, THAW_INT64, 1);
    return errno == 0 && dtype_read_int(out, dtype, 0) == number &&
           !(dtype == THAW_UINT64 && strchr(text, '-'));
}

thaw_status numeral_parse(void *out, thaw_dtype dtype, byte_string text, thaw_error *err) {
    char copy[400] = "", *end;
    memcpy(copy, text.data, size_min(text.size, sizeof copy - 1));
    bool fits = (dtype_is_float(dtype) ? parse_float : parse_integer)(out, dtype, copy, &end);
    if (fits && end > copy && end + strspn(end, SPACES) == copy + size_min(text.size, sizeof copy))
        return THAW_OK;
    return FAIL(err, THAW_ERROR_DATA, "\"%.60s\" is no %s", copy, dtype_name(dtype));
}

static thaw_status infer_parse(const op_typing *t) {
    thaw_dtype dtype = t->attrs[0].type->dtype;
    return dtype_is_numeric(dtype) ? infer_from_strings(t, dtype) : refuse_dtype(t, dtype);
}

static thaw_status eval_parse(const op_call *c) {
    for (size_t i = 0, count = tensor_count(c->out); i < count; i++)
        TRY(numeral_parse((char *)c->out->data + i * dtype_size(c->out->dtype), c->out->dtype,
                          string_at(c->in[0]->data, i), c->err));
    return THAW_OK;
}

const op_def op_parse_number = {.name = "parse_number",
                                .min_inputs = 1,
                                .max_inputs = 1,
                                .attrs = {{"type", ATTR_TYPE}},
                                .flags = OP_TAKES_UNRANKED,
                                .infer = infer_parse,
                                .eval = eval_parse};

enum { WIDEST = 4096 };

static thaw_status infer_format(const op_typing *t) {
    int64_t flag = t->attrs[FORMAT_FLAG].i;
    if (t->attrs[FORMAT_WIDTH].i > WIDEST || t->attrs[FORMAT_PRECISION].i > WIDEST ||
        !(flag == 0 || flag == ' ' || flag == '+' || flag == '-' || flag == '0'))
        return FAIL(t->err, THAW_ERROR_UNSUPPORTED, "thaw cannot write numbers in that form");
    t->out->dtype = THAW_STRING;
    type_copy_shape(t->out, t->in[0]);
    return THAW_OK;
}

static void put_float(buffer *out, double number, const attr *attrs) {
    int precision = attrs[FORMAT_PRECISION].i < 0 ? -1 : (int)attrs[FORMAT_PRECISION].i;
    int64_t style = attrs[FORMAT_STYLE].i;
    buffer_printf(out, style == 'e' ? "%.*e" : style == 'g' ? "%.*g" : "%.*f", precision, number);
}

/* Puts `count` of `c` before byte `at`. */
static void insert(buffer *out, size_t at, char c, size_t count) {
    size_t after = out->size - at;
    if (!buffer_extend(out, count))
        return;
    memmove(out->data + at + count, out->data + at, after);
    memset(out->data + at, c, count);
}

/* As printf's flags and width do. */
static void pad(buffer *out, bool is_number, const attr *attrs) {
    char flag = (char)attrs[FORMAT_FLAG].i;
    if (is_number && (flag == '+' || flag == ' ') && out->data[0] != '-')
        insert(out, 0, flag, 1);
    if (out->failed || attrs[FORMAT_WIDTH].i <= (int64_t)out->size)
        return;
    size_t missing = (size_t)attrs[FORMAT_WIDTH].i - out->size;
    if (is_number && flag == '0' && !strchr(out->data, 'n')) /* Not "inf" or "nan". */
        insert(out, out->data[0] == '-', '0', missing);
    else
        insert(out, flag == '-' ? out->size : 0, ' ', missing);
}

static thaw_status format_element(buffer *out, const op_call *c, size_t index, void *context) {
    (void)context;
    const tensor *x = c->in[0];
    if (x->dtype == THAW_BOOL) {
        buffer_puts(out, int_at(x, index) ? "true" : "false");
        return THAW_OK;
    }
    if (x->dtype == THAW_STRING)
        buffer_append(out, string_at(x->data, index).data, string_at(x->data, index).size);
    else if (dtype_is_float(x->dtype))
        put_float(out, dtype_read_double(x->data, x->dtype, index), c->attrs);
    else if (x->dtype == THAW_UINT64)
        buffer_printf(out, "%" PRIu64, (uint64_t)int_at(x, index));
    else
        buffer_printf(out, "%" PRId64, int_at(x, index));
    if (!out->failed)
        pad(out, x->dtype != THAW_STRING, c->attrs);
    return THAW_OK;
}

static thaw_status eval_format(const op_call *c) {
    return make_strings(c, format_element, NULL);
}

const op_def op_format = {.name = "format",
                          .min_inputs = 1,
                          .max_inputs = 1,
                          .attrs = {{"style", ATTR_INT},
                                    {"precision", ATTR_INT},
                                    {"width", ATTR_INT},
                                    {"flag", ATTR_INT}},
                          .flags = OP_TAKES_UNRANKED,
                          .infer = infer_format,
                          .eval = eval_format};

/* The bytes that each string gives: the length asked for, or else the one that all must have. */
static thaw_status raw_length(dim *out, const op_typing *t) {
    size_t count;
    *out = dim_unknown();
    if (t->in[1]) {
        TRY(expect_integers(t, 1));
        TRY(expect_single(t, 1));
        *out = type_element(t->in[1], 0);
    } else if (t->in[0]->dtype == THAW_STRING && elements_known(&count, t->in[0])) {
        *out = dim_of(count ? (int64_t)string_at(t->in[0]->data, 0).size : 0);
        for (size_t i = 1; i < count; i++)
            if (!dim_is(*out, (int64_t)string_at(t->in[0]->data, i).size))
                return MISFIT(t, "strings 0 and %zu are not of one length", i);
    }
    return THAW_OK;
}

static thaw_status infer_raw(const op_typing *t) {
    dim length;
    TRY(infer_parse(t));
    TRY(raw_length(&length, t));
    int64_t size = (int64_t)dtype_size(t->out->dtype);
    if (dim_is_number(length) && length.factor % size != 0)
        return MISFIT(t, "%" PRId64 " bytes are no whole number of %s", length.factor,
                      dtype_name(t->out->dtype));
    return t->out->rank == RANK_UNKNOWN
               ? THAW_OK
               : append_axis(t, t->out, dim_divide_exactly(length, dim_of(size)));
}

static void swap_bytes(char *elements, size_t count, size_t size) {
    for (size_t i = 0; i < count; i++, elements += size) {
        for (size_t low = 0, high = size - 1; low < high; low++, high--) {
            char byte = elements[low];
            elements[low] = elements[high];
            elements[high] = byte;
        }
    }
}

static thaw_status eval_raw(const op_call *c) {
    size_t size = dtype_size(c->out->dtype);
    size_t length = (size_t)c->out->shape.dims[c->in[0]->shape.rank] * size;
    char *out = c->out->data;
    memset(out, 0, tensor_bytes(c->out));
    for (size_t i = 0, count = tensor_count(c->in[0]); i < count; i++) {
        byte_string raw = string_at(c->in[0]->data, i);
        memcpy(out + i * length, raw.data, size_min(raw.size, length));
    }
    if (c->attrs[RAW_BIG_ENDIAN].i)
        swap_bytes(out, tensor_count(c->out), size);
    for (size_t i = 0; c->out->dtype == THAW_BOOL && i < tensor_count(c->out); i++)
        out[i] = (char)(out[i] != 0);
    return THAW_OK;
}

const op_def op_decode_raw = {.name = "decode_raw",
                              .min_inputs = 1,
                              .max_inputs = 2,
                              .attrs = {{"type", ATTR_TYPE}, {"big_endian", ATTR_INT}},
                              .flags = OP_TAKES_UNRANKED,
                              .infer = infer_raw,
                              .eval = eval_raw};
