#include "data/npy_header.h"

#include <inttypes.h>
#include <string.h>

#include "base/checked.h"

enum { VERSION_AT = 6, LENGTH_AT = 8, ALIGNMENT = 64 };

static const char *const codes[] = {
    [THAW_FLOAT16] = "f2", [THAW_FLOAT32] = "f4", [THAW_FLOAT64] = "f8", [THAW_BOOL] = "b1",
    [THAW_INT8] = "i1",    [THAW_INT16] = "i2",   [THAW_INT32] = "i4",   [THAW_INT64] = "i8",
    [THAW_UINT8] = "u1",   [THAW_UINT16] = "u2",  [THAW_UINT32] = "u4",  [THAW_UINT64] = "u8"};

/* The take_ functions step over what they find at the start of `rest`, after any spaces. */

static void skip(byte_string *rest, size_t size) {
    rest->data += size;
    rest->size -= size;
}

static bool take(byte_string *rest, const char *word) {
    while (rest->size > 0 && rest->data[0] == ' ')
        skip(rest, 1);
    size_t size = strlen(word);
    if (rest->size < size || memcmp(rest->data, word, size) != 0)
        return false;
    skip(rest, size);
    return true;
}

static bool take_string(byte_string *out, byte_string *rest) {
    if (!take(rest, "'") && !take(rest, "\""))
        return false;
    const char *end = memchr(rest->data, rest->data[-1], rest->size);
    if (!end)
        return false;
    *out = (byte_string){rest->data, (size_t)(end - rest->data)};
    skip(rest, out->size + 1);
    return true;
}

static bool take_number(int64_t *out, byte_string *rest) {
    take(rest, "");
    size_t before = rest->size;
    for (*out = 0; rest->size > 0 && rest->data[0] >= '0' && rest->data[0] <= '9'; skip(rest, 1))
        if (!CHECKED_MUL(out, *out, 10) || !CHECKED_ADD(out, *out, rest->data[0] - '0'))
            return false;
    return rest->size < before;
}

static bool is(byte_string s, const char *word) {
    return take(&s, word) && s.size == 0;
}

static thaw_status fail_damaged(thaw_error *err) {
    return FAIL(err, THAW_ERROR_DATA, "the .npy header is damaged");
}

static thaw_status take_shape(shape *s, byte_string *rest, thaw_error *err) {
    if (!take(rest, "("))
        return fail_damaged(err);
    for (s->rank = 0; !take(rest, ")"); s->rank++) {
        if (s->rank == THAW_MAX_RANK)
            return FAIL(err, THAW_ERROR_DATA, "the array has more than %d axes", THAW_MAX_RANK);
        if (!take_number(&s->dims[s->rank], rest))
            return fail_damaged(err);
        take(rest, "L"); /* Python 2's long integers. */
        take(rest, ",");
    }
    return shape_is_valid(s) ? THAW_OK : fail_damaged(err);
}

static bool read_code(npy_header *h, byte_string code) {
    h->big_endian = take(&code, ">");
    if (!h->big_endian && !take(&code, "<") && !take(&code, "|"))
        take(&code, "=");
    for (size_t dtype = 0; dtype < COUNT_OF(codes); dtype++)
        if (codes[dtype] && is(code, codes[dtype])) {
            h->dtype = (thaw_dtype)dtype;
            h->item_size = dtype_size(h->dtype);
            return true;
        }
    int64_t length;
    h->wide = take(&code, "U");
    if (!(h->wide || take(&code, "S")) || !take_number(&length, &code) || length == 0)
        return false;
    h->dtype = THAW_STRING;
    h->item_size = size_mul((size_t)length, h->wide ? 4 : 1);
    return code.size == 0;
}

static thaw_status take_dtype(npy_header *h, byte_string *rest, thaw_error *err) {
    byte_string code;
    if (take(rest, "["))
        return FAIL(err, THAW_ERROR_DATA, "the array is structured; save each field on its own");
    if (!take_string(&code, rest))
        return fail_damaged(err);
    if (is(code, "|O"))
        return FAIL(err, THAW_ERROR_DATA,
                    "the array holds pickled Python objects; save it as numbers or strings");
    if (!read_code(h, code))
        return FAIL(
            err, THAW_ERROR_DATA,
            "the array's type, %.*s, is not an integer, float, bool or string that thaw has",
            (int)size_min(code.size, 20), code.data);
    return THAW_OK;
}

static thaw_status parse_dictionary(npy_header *h, byte_string rest, thaw_error *err) {
    bool has_order = false, has_shape = false;
    if (!take(&rest, "{"))
        return fail_damaged(err);
    for (byte_string key; !take(&rest, "}"); take(&rest, ",")) {
        if (!take_string(&key, &rest) || !take(&rest, ":"))
            return fail_damaged(err);
        if (is(key, "descr")) {
            TRY(take_dtype(h, &rest, err));
        } else if (is(key, "shape")) {
            TRY(take_shape(&h->shape, &rest, err));
            has_shape = true;
        } else if (is(key, "fortran_order")) {
            h->fortran_order = take(&rest, "True");
            has_order = h->fortran_order || take(&rest, "False");
        } else {
            return fail_damaged(err);
        }
    }
    return h->item_size > 0 && has_order && has_shape ? THAW_OK : fail_damaged(err);
}

thaw_status npy_header_parse(npy_header *out, const char *bytes, size_t size, thaw_error *err) {
    *out = (npy_header){0};
    if (size < LENGTH_AT + sizeof(uint32_t))
        return FAIL(err, THAW_ERROR_DATA, "the .npy header is cut short");
    int version = (unsigned char)bytes[VERSION_AT];
    if (version < 1 || version > 3)
        return FAIL(err, THAW_ERROR_DATA, "a .npy file of version %d; thaw reads 1 to 3", version);
    uint32_t length = 0;
    size_t start = LENGTH_AT + (version == 1 ? sizeof(uint16_t) : sizeof(uint32_t));
    memcpy(&length, bytes + LENGTH_AT, start - LENGTH_AT);
    if (length > size - start)
        return FAIL(err, THAW_ERROR_DATA, "the .npy header is cut short");
    out->data_offset = start + length;
    return parse_dictionary(out, (byte_string){bytes + start, length}, err);
}

void npy_header_put(buffer *out, thaw_dtype dtype, const shape *s) {
    buffer_append(out, NPY_MAGIC "\1\0\0\0", LENGTH_AT + sizeof(uint16_t));
    size_t start = out->size;
    buffer_printf(out, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                  dtype_size(dtype) == 1 ? '|' : '<', codes[dtype]);
    for (int axis = 0; axis < s->rank; axis++)
        buffer_printf(out, "%s%" PRId64, axis ? ", " : "", s->dims[axis]);
    buffer_puts(out, s->rank == 1 ? ",), }" : "), }");
    buffer_printf(out, "%*s\n", (int)(ALIGNMENT - 1 - out->size % ALIGNMENT), "");
    if (!out->failed)
        memcpy(out->data + LENGTH_AT, &(uint16_t){(uint16_t)(out->size - start)}, sizeof(uint16_t));
}
