/* Reading zip files, Zip64 included. minizip would do, but Debian 12's ignores Zip64's sizes and
 * offsets, which Python writes from 2 GB on.
 *
 * Damage is THAW_ERROR_MODEL, so that callers can say it in their own words. */
#ifndef THAW_BASE_ZIP_FILE_H
#define THAW_BASE_ZIP_FILE_H

#include "base/arena.h"
#include "base/file.h"
#include "base/vec.h"

enum { ZIP_STORED = 0, ZIP_DEFLATED = 8 };

typedef struct zip_entry {
    char *name;
    uint64_t size, packed_size, header_offset;
    uint32_t crc;
    unsigned method;
    unsigned mode; /* As in stat(); 0 unless the zip was made on Unix. */
    bool is_encrypted;
} zip_entry;

/* Its bytes are those of `file`, or else `bytes`. */
typedef struct zip_file {
    file *file;
    const char *bytes;
    uint64_t size;
    arena memory;
    VEC(zip_entry) entries;
} zip_file;

/* These read the list of entries. Close `out` whatever the outcome. `bytes` is borrowed. */
thaw_status zip_open(zip_file *out, const char *path, thaw_error *err);
thaw_status zip_open_bytes(zip_file *out, const char *bytes, size_t size, thaw_error *err);
void zip_close(zip_file *zip);

/* The first entry of that name, or NULL. */
const zip_entry *zip_find(const zip_file *zip, const char *name);

/* Where the entry's packed bytes start. */
thaw_status zip_locate(uint64_t *out, const zip_file *zip, const zip_entry *entry, thaw_error *err);

typedef struct zip_reader zip_reader;

/* An entry that is encrypted, or neither stored nor deflated, counts as damaged. */
thaw_status zip_reader_create(zip_reader **out, const zip_file *zip, const zip_entry *entry,
                              thaw_error *err);
void zip_reader_free(zip_reader *r);

/* Gives up to `size` bytes, and 0 once the entry has given its stated size. The call that
 * reaches that end checks the CRC. */
thaw_status zip_read(size_t *got, zip_reader *r, void *into, size_t size, thaw_error *err);

/* Appends the whole entry. Memory follows the bytes that really come out. */
thaw_status zip_read_all(buffer *into, const zip_file *zip, const zip_entry *entry,
                         thaw_error *err);

#endif
