#include <stdlib.h>
#include <zlib.h>

#include "base/buffer.h"
#include "base/checksum.h"
#include "base/output_file.h"
#include "base/path.h"
#include "data/example_encoder.h"
#include "data/records.h"

struct thaw_record_writer {
    output_file *file; /* NULL once it is finished, or a write has failed. */
    example_encoder encoder;
    bool compressed;
    z_stream zip;
    buffer pending;
    unsigned char chunk[64 * 1024];
};

static thaw_compression compression_for(const char *path, thaw_compression chosen) {
    if (chosen != THAW_COMPRESSION_AUTO)
        return chosen;
    if (path_ends_with(path, ".zlib") || path_ends_with(path, ".zz"))
        return THAW_COMPRESSION_ZLIB;
    return path_ends_with(path, ".gz") ? THAW_COMPRESSION_GZIP : THAW_COMPRESSION_NONE;
}

thaw_status record_writer_open(thaw_record_writer **out, const char *path,
                               const thaw_records_options *options, thaw_error *err) {
    *out = NULL;
    thaw_record_writer *w = calloc(1, sizeof *w);
    if (!w)
        return FAIL_MEMORY(err);
    thaw_compression kind = compression_for(path, options->compression);
    int window = MAX_WBITS + (kind == THAW_COMPRESSION_GZIP ? 16 : 0);
    w->compressed = kind != THAW_COMPRESSION_NONE;
    bool ready = !w->compressed || deflateInit2(&w->zip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, window,
                                                8, Z_DEFAULT_STRATEGY) == Z_OK;
    thaw_status status =
        ready ? output_file_open(&w->file, path, options->replace, err) : FAIL_MEMORY(err);
    if (status == THAW_OK)
        *out = w;
    else
        record_writer_free(w);
    return status;
}

static thaw_status flush(thaw_record_writer *w, int mode, thaw_error *err) {
    if (w->pending.failed)
        return FAIL_MEMORY(err);
    size_t size = w->pending.size;
    w->pending.size = 0;
    if (!w->compressed)
        return output_file_write(w->file, w->pending.data, size, err);
    w->zip.next_in = (Bytef *)w->pending.data;
    w->zip.avail_in = (uInt)size;
    do {
        w->zip.next_out = w->chunk;
        w->zip.avail_out = sizeof w->chunk;
        deflate(&w->zip, mode);
        TRY(output_file_write(w->file, w->chunk, sizeof w->chunk - w->zip.avail_out, err));
    } while (w->zip.avail_out == 0);
    return THAW_OK;
}

static void put_with_crc(buffer *out, const void *data, size_t size) {
    uint32_t crc = crc32c_mask(crc32c(0, data, size));
    buffer_append(out, data, size);
    buffer_append(out, &crc, sizeof crc);
}

void record_frame(buffer *out, const void *data, size_t size) {
    put_with_crc(out, &(uint64_t){size}, sizeof(uint64_t));
    put_with_crc(out, data, size);
}

static thaw_status require_open(const thaw_record_writer *w, thaw_error *err) {
    return w->file
               ? THAW_OK
               : FAIL(err, THAW_ERROR_ARGUMENT, "the writer has finished, or has failed to write");
}

static thaw_status end_file(thaw_record_writer *w, thaw_status status, thaw_error *err) {
    status = output_file_finish(w->file, status, err);
    w->file = NULL;
    return status;
}

thaw_status record_writer_add(thaw_record_writer *w, const thaw_tensors *features,
                              thaw_error *err) {
    const buffer *example = &w->encoder.example;
    TRY(require_open(w, err));
    TRY(example_encode(&w->encoder, features, err));
    if (example->size > INT32_MAX)
        return FAIL(err, THAW_ERROR_DATA, "a record cannot be larger than 2 GiB");
    record_frame(&w->pending, example->data, example->size);
    bool can_wait = w->pending.size < sizeof w->chunk && !w->pending.failed;
    thaw_status status = can_wait ? THAW_OK : flush(w, Z_NO_FLUSH, err);
    return status == THAW_OK ? THAW_OK : end_file(w, status, err);
}

thaw_status record_writer_finish(thaw_record_writer *w, thaw_error *err) {
    TRY(require_open(w, err));
    return end_file(w, flush(w, Z_FINISH, err), err);
}

void record_writer_free(thaw_record_writer *w) {
    if (!w)
        return;
    if (w->file)
        end_file(w, THAW_ERROR_CANCELLED, NULL);
    deflateEnd(&w->zip);
    example_encoder_free(&w->encoder);
    buffer_free(&w->pending);
    free(w);
}
