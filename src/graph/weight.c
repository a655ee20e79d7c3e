#include "graph/weight.h"

#include <stdlib.h>

#include "base/checked.h"
#include "base/checksum.h"

/* Small enough to be still in the core's own cache when the taker reads it. */
enum { PIECE_ELEMENTS = 48 * 1024 };

size_t weight_bytes(const weight *w) {
    return shape_count(&w->shape) * dtype_size(w->dtype);
}

const char *weight_role_name(weight_role role) {
    static const char *const names[] = {"weight", "optimizer", "counter", "metadata"};
    return names[role];
}

/* `crc`, unless NULL, is carried on over the bytes read. */
static thaw_status read_stored(const weight *w, size_t first, size_t count, void *into,
                               uint32_t *crc, thaw_error *err) {
    size_t size = dtype_size(w->dtype);
    TRY(file_read(w->file, w->offset + first * size, into, count * size, err));
    if (crc && w->has_checksum)
        *crc = crc32c(*crc, into, count * size);
    return THAW_OK;
}

static thaw_status read_as(const weight *w, size_t first, size_t count, thaw_dtype dtype,
                           void *into, uint32_t *crc, thaw_error *err) {
    size_t size = dtype_size(w->dtype);
    if (w->data) {
        dtype_convert(into, dtype, (const char *)w->data + first * size, w->dtype, count);
        return THAW_OK;
    }
    if (dtype == w->dtype)
        return read_stored(w, first, count, into, crc, err);
    uint64_t stored[4096];
    for (size_t done = 0, part; done < count; done += part) {
        part = size_min(count - done, sizeof stored / size);
        TRY(read_stored(w, first + done, part, stored, crc, err));
        dtype_convert((char *)into + done * dtype_size(dtype), dtype, stored, w->dtype, part);
    }
    return THAW_OK;
}

static thaw_status verify(const weight *w, uint32_t crc, thaw_error *err) {
    if (w->data || !w->has_checksum || crc == w->checksum)
        return THAW_OK;
    return FAIL(err, THAW_ERROR_MODEL,
                "%s: the checksum of tensor \"%s\" is wrong, so the file is damaged; copy it again",
                w->file->path, w->name ? w->name : "");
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
    size_t most = size_min(count, size_round_up(PIECE_ELEMENTS, granule));
    void *piece = malloc(most * dtype_size(dtype));
    if (!piece)
        return FAIL_MEMORY(err);
    uint32_t crc = 0;
    thaw_status status = THAW_OK;
    for (size_t first = 0; first < count && status == THAW_OK; first += most) {
        size_t part = size_min(count - first, most);
        status = read_as(w, first, part, dtype, piece, &crc, err);
        if (status == THAW_OK && take)
            status = take(context, piece, first, part, err);
    }
    free(piece);
    return status == THAW_OK ? verify(w, crc, err) : status;
}

thaw_status weight_load(const weight *w, thaw_dtype dtype, void *into, thaw_error *err) {
    uint32_t crc = 0;
    TRY(read_as(w, 0, shape_count(&w->shape), dtype, into, &crc, err));
    return verify(w, crc, err);
}
