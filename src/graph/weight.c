#include "graph/weight.h"

#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/checksum.h"

/* Small enough to be still in the core's own cache when the taker reads it. */
enum { PIECE_ELEMENTS = 48 * 1024 };

size_t weight_bytes(const weight *w) {
    return shape_count(&w->shape) * dtype_size(w->dtype);
}

thaw_dtype weight_stored_dtype(const weight *w) {
    return w->coding.dtype && !w->data ? w->coding.dtype : w->dtype;
}

size_t weight_stored_bytes(const weight *w) {
    return shape_count(&w->shape) * dtype_size(weight_stored_dtype(w));
}

size_t weight_content_bytes(const weight *w) {
    size_t bytes = 0;
    for (size_t i = 0; i < w->part_count; i++)
        bytes += weight_content_bytes(&w->parts[i].elements);
    if (w->parts)
        return bytes;
    if (w->dtype != THAW_STRING)
        return weight_stored_bytes(w);
    for (size_t i = 0, count = shape_count(&w->shape); i < count; i++)
        bytes += ((const byte_string *)w->data)[i].size;
    return bytes;
}

const char *weight_role_name(weight_role role) {
    static const char *const names[] = {"weight", "optimizer", "counter", "metadata"};
    return names[role];
}

/* `crc`, unless NULL, is carried on over the bytes read. */
static thaw_status read_stored(const weight *w, size_t first, size_t count, void *into,
                               uint32_t *crc, thaw_error *err) {
    size_t size = dtype_size(weight_stored_dtype(w));
    TRY(file_read(w->file, w->offset + first * size, into, count * size, err));
    if (crc && w->has_checksum)
        *crc = crc32c(*crc, into, count * size);
    return THAW_OK;
}

static thaw_status read_scaled(const weight *w, size_t first, size_t count, thaw_dtype dtype,
                               char *into, uint32_t *crc, thaw_error *err) {
    int8_t numbers[16384];
    float floats[1024];
    bool direct = dtype == THAW_FLOAT32;
    for (size_t done = 0, part; done < count; done += part) {
        part = size_min(count - done, direct ? COUNT_OF(numbers) : COUNT_OF(floats));
        void *to = into + done * dtype_size(dtype);
        TRY(read_stored(w, first + done, part, numbers, crc, err));
        if (memchr(numbers, INT8_MIN, part))
            return FAIL(err, THAW_ERROR_MODEL,
                        "%s: tensor \"%s\" has the number -128, which thaw never writes, so the "
                        "file is damaged; copy it again",
                        w->file->path, w->name ? w->name : "");
        dequantize(direct ? to : floats, w->coding.scales, w->coding.channels, numbers,
                   first + done, part);
        if (!direct)
            dtype_convert(to, dtype, floats, THAW_FLOAT32, part);
    }
    return THAW_OK;
}

static thaw_status read_whole(const weight *w, size_t first, size_t count, thaw_dtype dtype,
                              void *into, uint32_t *crc, thaw_error *err) {
    thaw_dtype stored_dtype = weight_stored_dtype(w);
    size_t size = dtype_size(stored_dtype);
    if (w->data) {
        dtype_convert(into, dtype, (const char *)w->data + first * size, w->dtype, count);
        return THAW_OK;
    }
    if (w->coding.scales)
        return read_scaled(w, first, count, dtype, into, crc, err);
    if (dtype == stored_dtype)
        return read_stored(w, first, count, into, crc, err);
    uint64_t stored[4096];
    for (size_t done = 0, part; done < count; done += part) {
        part = size_min(count - done, sizeof stored / size);
        TRY(read_stored(w, first + done, part, stored, crc, err));
        dtype_convert((char *)into + done * dtype_size(dtype), dtype, stored, stored_dtype, part);
    }
    return THAW_OK;
}

/* How many of the part's elements come before element `index` of the whole, which is not empty. */
static size_t count_before(const weight_part *p, const shape *whole, size_t index) {
    const shape *box = &p->elements.shape;
    size_t before = 0;
    for (int axis = 0; axis < whole->rank; axis++) {
        size_t stride = shape_span(whole, axis + 1, whole->rank);
        int64_t inside = (int64_t)(index / stride) - p->corner[axis];
        if (inside < 0)
            return before;
        if (inside >= box->dims[axis])
            return before + shape_span(box, axis, box->rank);
        before += (size_t)inside * shape_span(box, axis + 1, box->rank);
        index %= stride;
    }
    return before + index;
}

static size_t index_in_whole(const weight_part *p, const shape *whole, size_t index) {
    size_t result = 0, stride = 1;
    for (int axis = whole->rank - 1; axis >= 0; axis--) {
        size_t size = (size_t)p->elements.shape.dims[axis];
        result += ((size_t)p->corner[axis] + index % size) * stride;
        index /= size;
        stride *= (size_t)whole->dims[axis];
    }
    return result;
}

/* How many of the part's elements at a time are neighbours in the whole too. */
static size_t run_length(const weight_part *p, const shape *whole) {
    int axis = whole->rank > 0 ? whole->rank - 1 : 0;
    while (axis > 0 && p->elements.shape.dims[axis] == whole->dims[axis])
        axis--;
    return shape_span(&p->elements.shape, axis, whole->rank);
}

/* Both orders are row-major, so what a part has of a range of the whole is a range of the part. */
static thaw_status read_part(const weight_part *p, const shape *whole, size_t first, size_t count,
                             thaw_dtype dtype, char *into, uint32_t *crc, thaw_error *err) {
    uint64_t piece[4096];
    size_t size = dtype_size(dtype), run = run_length(p, whole);
    size_t end = count_before(p, whole, first + count);
    for (size_t at = count_before(p, whole, first), held; at < end; at += held) {
        held = size_min(end - at, sizeof piece / size);
        TRY(read_whole(&p->elements, at, held, dtype, piece, crc, err));
        for (size_t done = 0, moved; done < held; done += moved) {
            moved = size_min(held - done, run - (at + done) % run);
            memcpy(into + (index_in_whole(p, whole, at + done) - first) * size,
                   (char *)piece + done * size, moved * size);
        }
    }
    return THAW_OK;
}

static bool is_in_parts(const weight *w) {
    return w->parts && !w->data;
}

/* `crcs`, unless NULL, has one for each part, or else just one. */
static thaw_status read_as(const weight *w, size_t first, size_t count, thaw_dtype dtype,
                           void *into, uint32_t *crcs, thaw_error *err) {
    if (!is_in_parts(w))
        return read_whole(w, first, count, dtype, into, crcs, err);
    for (size_t i = 0; i < w->part_count && count > 0; i++)
        TRY(read_part(&w->parts[i], &w->shape, first, count, dtype, into, crcs ? &crcs[i] : NULL,
                      err));
    return THAW_OK;
}

thaw_status weight_fail_checksum(const weight *w, thaw_error *err) {
    return FAIL(err, THAW_ERROR_MODEL,
                "%s: the checksum of tensor \"%s\" is wrong, so the file is damaged; copy it again",
                w->file->path, w->name ? w->name : "");
}

static thaw_status verify(const weight *w, const uint32_t *crcs, thaw_error *err) {
    for (size_t i = 0; i < (is_in_parts(w) ? w->part_count : 1); i++) {
        const weight *stored = is_in_parts(w) ? &w->parts[i].elements : w;
        if (!stored->data && stored->has_checksum && !crc_is_right(stored->checksum, crcs[i]))
            return weight_fail_checksum(stored, err);
    }
    return THAW_OK;
}

thaw_status weight_read(const weight *w, size_t first, size_t count, thaw_dtype dtype, void *into,
                        thaw_error *err) {
    return read_as(w, first, count, dtype, into, NULL, err);
}

thaw_status weight_stream(const weight *w, thaw_dtype dtype, size_t granule, weight_piece_fn take,
                          void *context, thaw_error *err) {
    size_t count = shape_count(&w->shape);
    if (count == 0)
        return THAW_OK;
    if (!take && weight_stored_dtype(w) != w->dtype) { /* The checksum needs no decoding. */
        weight stored = *w;
        stored.dtype = w->coding.dtype;
        stored.coding = (weight_coding){0};
        return weight_stream(&stored, stored.dtype, granule, NULL, NULL, err);
    }
    size_t most = size_min(count, size_round_up(PIECE_ELEMENTS, granule));
    void *piece = malloc(most * dtype_size(dtype));
    uint32_t *crcs = calloc(w->part_count + 1, sizeof *crcs);
    thaw_status status = piece && crcs ? THAW_OK : FAIL_MEMORY(err);
    for (size_t first = 0; first < count && status == THAW_OK; first += most) {
        size_t part = size_min(count - first, most);
        status = read_as(w, first, part, dtype, piece, crcs, err);
        if (status == THAW_OK && take)
            status = take(context, piece, first, part, err);
    }
    if (status == THAW_OK)
        status = verify(w, crcs, err);
    free(piece);
    free(crcs);
    return status;
}

thaw_status weight_load(const weight *w, thaw_dtype dtype, void *into, thaw_error *err) {
    uint32_t *crcs = calloc(w->part_count + 1, sizeof *crcs);
    if (!crcs)
        return FAIL_MEMORY(err);
    thaw_status status = read_as(w, 0, shape_count(&w->shape), dtype, into, crcs, err);
    if (status == THAW_OK)
        status = verify(w, crcs, err);
    free(crcs);
    return status;
}
