#include "data/npy.h"

#include <string.h>
#include <unzip.h>

#include "base/buffer.h"
#include "base/checked.h"
#include "base/path.h"
#include "base/system.h"
#include "data/stream.h"

static thaw_status fail_damaged(thaw_error *err) {
    return FAIL(err, THAW_ERROR_DATA, "the .npz archive is damaged or cut short");
}

/* Memory follows the bytes that really come out, and not the size that the archive claims. */
static thaw_status unpack(buffer *into, unzFile zip, const unz_file_info64 *entry,
                          thaw_error *err) {
    if (entry->flag & 1)
        return FAIL(err, THAW_ERROR_DATA, "the entry is encrypted");
    if (entry->compression_method != 0 && entry->compression_method != Z_DEFLATED)
        return FAIL(err, THAW_ERROR_DATA,
                    "the entry is packed by method %lu; thaw reads stored and deflated ones",
                    entry->compression_method);
    if (entry->uncompressed_size > MAX_INPUT_SIZE)
        return FAIL(err, THAW_ERROR_DATA, "the entry is larger than the limit of %zu bytes",
                    MAX_INPUT_SIZE);
    if (unzOpenCurrentFile(zip) != UNZ_OK)
        return fail_damaged(err);
    char chunk[16 * 1024];
    int got;
    into->size = 0;
    while (!into->failed && (got = unzReadCurrentFile(zip, chunk, sizeof chunk)) > 0)
        buffer_append(into, chunk, (size_t)got);
    bool sound = unzCloseCurrentFile(zip) == UNZ_OK; /* Checks the CRC. */
    if (into->failed)
        return FAIL_MEMORY(err);
    return sound && into->size == entry->uncompressed_size ? THAW_OK : fail_damaged(err);
}

static thaw_status read_entry(thaw_tensors *into, unzFile zip, buffer *bytes, thaw_error *err) {
    unz_file_info64 entry;
    path_buffer name;
    if (unzGetCurrentFileInfo64(zip, &entry, name, sizeof name, NULL, 0, NULL, 0) != UNZ_OK ||
        entry.size_filename >= sizeof name)
        return fail_damaged(err);
    thaw_tensor *t;
    TRY(error_at(unpack(bytes, zip, &entry, err), err, name));
    TRY(error_at(npy_parse(&t, bytes->data, bytes->size, err), err, name));
    char *ending = strrchr(name, '.');
    if (ending && strcmp(ending, ".npy") == 0)
        *ending = '\0';
    return tensors_add(into, name, t, err);
}

/* No entry gives more than it claims, but any number of them may share the same packed bytes. */
static thaw_status check_total_size(unzFile zip, thaw_error *err) {
    size_t total = 0;
    unz_file_info64 entry;
    for (int at = unzGoToFirstFile(zip); at == UNZ_OK; at = unzGoToNextFile(zip))
        if (unzGetCurrentFileInfo64(zip, &entry, NULL, 0, NULL, 0, NULL, 0) == UNZ_OK)
            total = size_add(total, size_min(entry.uncompressed_size, MAX_INPUT_SIZE));
    uint64_t usable = system_usable_memory();
    if (total <= usable)
        return THAW_OK;
    return FAIL(err, THAW_ERROR_MEMORY,
                "its arrays unpack to %.2f MB, and the machine or container has %.2f MB",
                (double)total / 1e6, (double)usable / 1e6);
}

static thaw_status read_entries(thaw_tensors *into, unzFile zip, buffer *bytes, thaw_error *err) {
    TRY(check_total_size(zip, err));
    int outcome = unzGoToFirstFile(zip);
    for (; outcome == UNZ_OK; outcome = unzGoToNextFile(zip))
        TRY(read_entry(into, zip, bytes, err));
    return outcome == UNZ_END_OF_LIST_OF_FILE ? THAW_OK : fail_damaged(err);
}

/* Closes `zip`, which is NULL if it could not be opened. */
static thaw_status read_archive(thaw_tensors *into, unzFile zip, thaw_error *err) {
    if (!zip)
        return fail_damaged(err);
    buffer bytes = {0};
    thaw_status status = read_entries(into, zip, &bytes, err);
    buffer_free(&bytes);
    unzClose(zip);
    return status;
}

/* minizip seeks, so it reads a gzipped archive from memory, through these callbacks. */
typedef struct memory_file {
    buffer bytes;
    size_t at;
} memory_file;

static void *memory_open(void *file, const void *name, int mode) {
    (void)name, (void)mode;
    return file;
}

static uLong memory_read(void *unused, void *file, void *into, uLong size) {
    (void)unused;
    memory_file *f = file;
    size = size_min(size, f->bytes.size - f->at);
    memcpy(into, f->bytes.data + f->at, size);
    f->at += size;
    return size;
}

static ZPOS64_T memory_tell(void *unused, void *file) {
    (void)unused;
    return ((memory_file *)file)->at;
}

static long memory_seek(void *unused, void *file, ZPOS64_T offset, int origin) {
    (void)unused;
    memory_file *f = file;
    size_t from = origin == ZLIB_FILEFUNC_SEEK_END   ? f->bytes.size
                  : origin == ZLIB_FILEFUNC_SEEK_CUR ? f->at
                                                     : 0;
    if (offset > f->bytes.size - from)
        return -1;
    f->at = from + offset;
    return 0;
}

static int memory_succeed(void *unused, void *file) {
    (void)unused, (void)file;
    return 0;
}

static thaw_status read_gzipped(thaw_tensors *into, stream *s, memory_file *f, thaw_error *err) {
    while (!stream_ended(s) && f->bytes.size <= MAX_INPUT_SIZE)
        TRY(stream_read(s, &f->bytes, err));
    if (!stream_ended(s))
        return FAIL(err, THAW_ERROR_DATA, "it is too large to unpack in memory; gunzip it first");
    zlib_filefunc64_def calls = {memory_open, memory_read,    NULL,           memory_tell,
                                 memory_seek, memory_succeed, memory_succeed, f};
    return read_archive(into, unzOpen2_64("", &calls), err);
}

thaw_status npz_read(thaw_tensors *into, const char *path, thaw_error *err) {
    stream *s;
    TRY(stream_open(&s, path, err));
    memory_file f = {0};
    thaw_status status = stream_read(s, &f.bytes, err);
    if (status == THAW_OK)
        status = stream_is_compressed(s) ? read_gzipped(into, s, &f, err)
                                         : read_archive(into, unzOpen64(path), err);
    buffer_free(&f.bytes);
    stream_close(s);
    return status;
}
