#include "data/npy.h"

#include <string.h>
#include <utf8proc.h>

#include "base/checked.h"
#include "data/npy_header.h"

bool npy_has_magic(const char *bytes, size_t size) {
    return size >= strlen(NPY_MAGIC) && memcmp(bytes, NPY_MAGIC, strlen(NPY_MAGIC)) == 0;
}

/* Where in the file the element is that comes at `index` in row-major order. */
static size_t stored_index(const npy_header *h, size_t index) {
    if (!h->fortran_order)
        return index;
    size_t stored = 0;
    for (int axis = h->shape.rank - 1; axis >= 0; axis--) {
        size_t size = (size_t)h->shape.dims[axis];
        stored = stored * size + index % size;
        index /= size;
    }
    return stored;
}

static void copy_number(void *to, const char *from, size_t size, bool big_endian) {
    for (size_t i = 0; i < size; i++)
        ((char *)to)[i] = from[big_endian ? size - 1 - i : i];
}

static void copy_numbers(const tensor *t, const npy_header *h, const char *items) {
    size_t count = tensor_count(t), size = h->item_size;
    unsigned char *to = t->data;
    if (!h->fortran_order && !h->big_endian)
        memcpy(to, items, count * size);
    else
        for (size_t i = 0; i < count; i++)
            copy_number(to + i * size, items + stored_index(h, i) * size, size, h->big_endian);
    for (size_t i = 0; t->dtype == THAW_BOOL && i < count; i++)
        to[i] = to[i] != 0;
}

static thaw_status narrow(buffer *out, const npy_header *h, const char *item, thaw_error *err) {
    for (size_t at = 0; at < h->item_size; at += sizeof(int32_t)) {
        int32_t point;
        uint8_t bytes[4];
        copy_number(&point, item + at, sizeof point, h->big_endian);
        if (!utf8proc_codepoint_valid(point))
            return FAIL(err, THAW_ERROR_DATA, "a string holds 0x%x, which is not a character",
                        (unsigned)point);
        buffer_append(out, bytes, (size_t)utf8proc_encode_char(point, bytes));
    }
    return out->failed ? FAIL_MEMORY(err) : THAW_OK;
}

static thaw_status copy_strings(thaw_tensor *t, const npy_header *h, const char *items,
                                buffer *scratch, thaw_error *err) {
    for (size_t i = 0, count = tensor_count(&t->view); i < count; i++) {
        byte_string s = {items + stored_index(h, i) * h->item_size, h->item_size};
        if (h->wide) {
            scratch->size = 0;
            TRY(narrow(scratch, h, s.data, err));
            s = (byte_string){scratch->data, scratch->size};
        }
        while (s.size > 0 && s.data[s.size - 1] == '\0')
            s.size--; /* NumPy pads strings to one length. */
        TRY(tensor_set_string(t, i, s.data, s.size, err));
    }
    return THAW_OK;
}

thaw_status npy_parse(thaw_tensor **out, const char *bytes, size_t size, thaw_error *err) {
    *out = NULL;
    if (!npy_has_magic(bytes, size))
        return FAIL(err, THAW_ERROR_DATA, "not a .npy array");
    npy_header h;
    TRY(npy_header_parse(&h, bytes, size, err));
    size_t needed = size_mul(shape_count(&h.shape), h.item_size), held = size - h.data_offset;
    if (needed != held)
        return FAIL(err, THAW_ERROR_DATA, "%s: %s of shape %s takes %zu bytes, but there are %zu",
                    held < needed ? "the array is cut short" : "more follows the array",
                    dtype_name(h.dtype), shape_text(&h.shape).text, needed, held);
    TRY(tensor_create(out, NULL, h.dtype, &h.shape, err));
    if (h.dtype != THAW_STRING) {
        copy_numbers(&(*out)->view, &h, bytes + h.data_offset);
        return THAW_OK;
    }
    buffer scratch = {0};
    thaw_status status = copy_strings(*out, &h, bytes + h.data_offset, &scratch, err);
    buffer_free(&scratch);
    if (status != THAW_OK) {
        tensor_free(*out);
        *out = NULL;
    }
    return status;
}

static thaw_status write_widened(output_file *f, const tensor *t, thaw_error *err) {
    float chunk[4096];
    for (size_t at = 0, count = tensor_count(t); at < count; at += COUNT_OF(chunk)) {
        size_t taken = size_min(COUNT_OF(chunk), count - at);
        dtype_convert(chunk, THAW_FLOAT32, (const uint16_t *)t->data + at, t->dtype, taken);
        TRY(output_file_write(f, chunk, taken * sizeof *chunk, err));
    }
    return THAW_OK;
}

thaw_status npy_write(output_file *f, const tensor *t, thaw_error *err) {
    bool widen = t->dtype == THAW_BFLOAT16;
    buffer header = {0};
    npy_header_put(&header, widen ? THAW_FLOAT32 : t->dtype, &t->shape);
    if (header.failed) {
        buffer_free(&header);
        return FAIL_MEMORY(err);
    }
    thaw_status status = output_file_write(f, header.data, header.size, err);
    buffer_free(&header);
    TRY(status);
    return widen ? write_widened(f, t, err) : output_file_write(f, t->data, tensor_bytes(t), err);
}
