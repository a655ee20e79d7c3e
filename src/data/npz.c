#include "data/npy.h"

#include <string.h>

#include "base/checked.h"
#include "base/system.h"
#include "base/zip_file.h"
#include "data/stream.h"

static thaw_status blame_data(thaw_status status, thaw_error *err) {
    return status == THAW_ERROR_MODEL
               ? FAIL(err, THAW_ERROR_DATA, "the .npz archive is damaged or cut short")
               : status;
}

static thaw_status unpack(buffer *into, const zip_file *zip, const zip_entry *entry,
                          thaw_error *err) {
    if (entry->is_encrypted)
        return FAIL(err, THAW_ERROR_DATA, "the entry is encrypted");
    if (entry->method != ZIP_STORED && entry->method != ZIP_DEFLATED)
        return FAIL(err, THAW_ERROR_DATA,
                    "the entry is packed by method %u; thaw reads stored and deflated ones",
                    entry->method);
    if (entry->size > MAX_INPUT_SIZE)
        return FAIL(err, THAW_ERROR_DATA, "the entry is larger than the limit of %zu bytes",
                    MAX_INPUT_SIZE);
    into->size = 0;
    return blame_data(zip_read_all(into, zip, entry, err), err);
}

static thaw_status read_entry(thaw_tensors *into, const zip_file *zip, const zip_entry *entry,
                              buffer *bytes, thaw_error *err) {
    thaw_tensor *t;
    TRY(error_at(unpack(bytes, zip, entry, err), err, entry->name));
    TRY(error_at(npy_parse(&t, bytes->data, bytes->size, err), err, entry->name));
    char *ending = strrchr(entry->name, '.');
    if (ending && strcmp(ending, ".npy") == 0)
        *ending = '\0';
    return tensors_add(into, entry->name, t, err);
}

/* No entry gives more than it claims. */
static thaw_status check_total_size(const zip_file *zip, thaw_error *err) {
    size_t total = 0;
    for (size_t i = 0; i < zip->entries.count; i++)
        total = size_add(total, size_min(zip->entries.items[i].size, MAX_INPUT_SIZE));
    uint64_t usable = system_usable_memory();
    if (total <= usable)
        return THAW_OK;
    return FAIL(err, THAW_ERROR_MEMORY,
                "its arrays unpack to %.2f MB, and the machine or container has %.2f MB",
                (double)total / 1e6, (double)usable / 1e6);
}

static thaw_status read_entries(thaw_tensors *into, const zip_file *zip, thaw_error *err) {
    buffer bytes = {0};
    thaw_status status = check_total_size(zip, err);
    for (size_t i = 0; status == THAW_OK && i < zip->entries.count; i++)
        status = read_entry(into, zip, &zip->entries.items[i], &bytes, err);
    buffer_free(&bytes);
    return status;
}

/* A zip is read from its end, so a gzipped one is first unpacked into `bytes`. */
static thaw_status open_zip(zip_file *out, stream *s, buffer *bytes, const char *path,
                            thaw_error *err) {
    TRY(stream_read(s, bytes, err));
    if (!stream_is_compressed(s))
        return blame_data(zip_open(out, path, err), err);
    while (!stream_ended(s) && bytes->size <= MAX_INPUT_SIZE)
        TRY(stream_read(s, bytes, err));
    if (!stream_ended(s))
        return FAIL(err, THAW_ERROR_DATA, "it is too large to unpack in memory; gunzip it first");
    return blame_data(zip_open_bytes(out, bytes->data, bytes->size, err), err);
}

thaw_status npz_read(thaw_tensors *into, const char *path, thaw_error *err) {
    stream *s;
    TRY(stream_open(&s, path, err));
    zip_file zip = {0};
    buffer bytes = {0};
    thaw_status status = open_zip(&zip, s, &bytes, path, err);
    if (status == THAW_OK)
        status = read_entries(into, &zip, err);
    zip_close(&zip);
    buffer_free(&bytes);
    stream_close(s);
    return status;
}
