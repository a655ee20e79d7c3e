#include <stdlib.h>
#include <zlib.h>

#include "base/buffer.h"
#include "base/checksum.h"
#include "base/output_file.h"
#include "base/path.h"
#include "data/records.h"

struct record_writer {
    output_file *file;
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

thaw_status record_writer_open(record_writer **out, const char *path,
                               const thaw_records_options *options, thaw_error *err) {
    *out = NULL;
    record_writer *w = calloc(1, sizeof *w);
    if (!w)
        return FAIL_MEMORY(err);
    thaw_compression kind = compression_for(path, options->compression);
    int window = MAX_WBITS + (kind == THAW_COMPRESSION_GZIP ? 16 : 0);
    w->compressed = kind != THAW_COMPRESSION_NONE;
    bool ready = !w->compressed || deflateInit2(&w->zip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, window,
                                                8, Z_DEFAULT_STRATEGY) == Z_OK;
    thaw_status status =
        ready ? output_file_open(&w->file, path, options->replace, err) : FAIL_MEMORY(err);
    if (status == THAW_OK) {
        *out = w;
        return THAW_OK;
    }
    deflateEnd(&w->zip);
    free(w);
    return status;
}

static thaw_status flush(record_writer *w, int mode, thaw_error *err) {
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

thaw_status record_writer_add(record_writer *w, const void *data, size_t size, thaw_error *err) {
    if (size > INT32_MAX)
        return FAIL(err, THAW_ERROR_DATA, "a record cannot be larger than 2 GiB");
    record_frame(&w->pending, data, size);
    return w->pending.size < sizeof w->chunk ? THAW_OK : flush(w, Z_NO_FLUSH, err);
}

thaw_status record_writer_finish(record_writer *w, thaw_status status, thaw_error *err) {
    if (status == THAW_OK)
        status = flush(w, Z_FINISH, err);
    status = output_file_finish(w->file, status, err);
    deflateEnd(&w->zip);
    buffer_free(&w->pending);
    free(w);
    return status;
}
