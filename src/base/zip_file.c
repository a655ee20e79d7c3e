/* The records and their fields are those of PKWARE's APPNOTE.TXT, sections 4.3 and 4.5.3. */
#include "base/zip_file.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/checked.h"
#include "base/checksum.h"

/* Of the records, without the parts whose length varies. */
enum { LOCAL_SIZE = 30, LISTED_SIZE = 46, END_SIZE = 22, LOCATOR_SIZE = 20, END64_SIZE = 56 };

enum { LONGEST_FIELD = 65535, ZIP64_EXTRA = 1, MADE_ON_UNIX = 3, ENCRYPTED = 1 };
enum { PIECE_SIZE = 64 * 1024 };

static thaw_status fail_damaged(thaw_error *err) {
    return FAIL(err, THAW_ERROR_MODEL,
                "the archive is damaged or cut short; copy or download it again");
}

static uint64_t number(const char *at, size_t size) {
    uint64_t value = 0;
    memcpy(&value, at, size);
    return value;
}

static bool holds(const zip_file *zip, uint64_t offset, uint64_t size) {
    return offset <= zip->size && size <= zip->size - offset;
}

static thaw_status fetch(void *into, const zip_file *zip, uint64_t offset, size_t size,
                         thaw_error *err) {
    if (!holds(zip, offset, size))
        return fail_damaged(err);
    if (zip->file)
        return file_read(zip->file, offset, into, size, err);
    memcpy(into, zip->bytes + offset, size);
    return THAW_OK;
}

static thaw_status fetch_record(char *into, const zip_file *zip, uint64_t offset, size_t size,
                                const char *signature, thaw_error *err) {
    TRY(fetch(into, zip, offset, size, err));
    return memcmp(into, signature, 4) == 0 ? THAW_OK : fail_damaged(err);
}

/* ---- The list of entries ---- */

typedef struct {
    uint64_t offset, size, count;
} directory;

static thaw_status read_end64(directory *out, const zip_file *zip, uint64_t offset,
                              thaw_error *err) {
    char end[END64_SIZE];
    TRY(fetch_record(end, zip, offset, sizeof end, "PK\6\6", err));
    *out = (directory){number(end + 48, 8), number(end + 40, 8), number(end + 32, 8)};
    return THAW_OK;
}

/* The last record may be followed by a comment, and Zip64's locator stands before it. */
static thaw_status find_directory(directory *out, const zip_file *zip, char *space, size_t room,
                                  thaw_error *err) {
    size_t size = size_min(zip->size, room);
    TRY(fetch(space, zip, zip->size - size, size, err));
    for (size_t after = size; after >= END_SIZE; after--) {
        const char *end = space + after - END_SIZE;
        if (memcmp(end, "PK\5\6", 4) != 0 || number(end + 20, 2) > size - after)
            continue;
        if (end - space >= LOCATOR_SIZE && memcmp(end - LOCATOR_SIZE, "PK\6\7", 4) == 0)
            return read_end64(out, zip, number(end - LOCATOR_SIZE + 8, 8), err);
        *out = (directory){number(end + 16, 4), number(end + 12, 4), number(end + 10, 2)};
        return THAW_OK;
    }
    return fail_damaged(err);
}

/* Zip64's extra field holds, in this order, just those numbers that did not fit. */
static void widen(zip_entry *e, const char *field, size_t size) {
    uint64_t *numbers[] = {&e->size, &e->packed_size, &e->header_offset};
    for (size_t i = 0, at = 0; i < COUNT_OF(numbers) && at + 8 <= size; i++) {
        if (*numbers[i] == UINT32_MAX) {
            *numbers[i] = number(field + at, 8);
            at += 8;
        }
    }
}

static void read_extras(zip_entry *e, const char *extras, size_t size) {
    for (size_t at = 0; at + 4 <= size; at += 4 + number(extras + at + 2, 2))
        if (number(extras + at, 2) == ZIP64_EXTRA)
            widen(e, extras + at + 4, size_min(number(extras + at + 2, 2), size - at - 4));
}

/* Moves `*offset` to the next. */
static thaw_status list_entry(zip_file *zip, uint64_t *offset, char *space, thaw_error *err) {
    char head[LISTED_SIZE];
    TRY(fetch_record(head, zip, *offset, sizeof head, "PK\1\2", err));
    size_t name_size = number(head + 28, 2), extras_size = number(head + 30, 2);
    TRY(fetch(space, zip, *offset + sizeof head, name_size + extras_size, err));
    *offset += sizeof head + name_size + extras_size + number(head + 32, 2);
    zip_entry e = {.name = arena_copy(&zip->memory, space, name_size),
                   .size = number(head + 24, 4),
                   .packed_size = number(head + 20, 4),
                   .header_offset = number(head + 42, 4),
                   .crc = (uint32_t)number(head + 16, 4),
                   .method = (unsigned)number(head + 10, 2),
                   .mode = head[5] == MADE_ON_UNIX ? (unsigned)number(head + 40, 2) : 0,
                   .is_encrypted = number(head + 8, 2) & ENCRYPTED};
    read_extras(&e, space + name_size, extras_size);
    return e.name && VEC_PUSH(&zip->entries, e) ? THAW_OK : FAIL_MEMORY(err);
}

/* Entries that share their packed bytes would let a small file ask for work without end. */
static bool entries_fit(const zip_file *zip) {
    size_t total = 0;
    for (size_t i = 0; i < zip->entries.count; i++)
        total = size_add(total, zip->entries.items[i].packed_size);
    return total <= zip->size;
}

static thaw_status list_entries(zip_file *zip, char *space, size_t room, thaw_error *err) {
    directory d = {0};
    TRY(find_directory(&d, zip, space, room, err));
    if (!holds(zip, d.offset, d.size))
        return fail_damaged(err);
    for (uint64_t offset = d.offset; offset < d.offset + d.size;)
        TRY(list_entry(zip, &offset, space, err));
    /* Writers without Zip64 let the count wrap, or stop at its most. */
    bool is_whole = (uint16_t)zip->entries.count == (uint16_t)d.count || d.count == UINT16_MAX;
    return is_whole && entries_fit(zip) ? THAW_OK : fail_damaged(err);
}

static thaw_status read_directory(zip_file *zip, thaw_error *err) {
    enum { ROOM = 2 * LONGEST_FIELD };
    char *space = malloc(ROOM);
    thaw_status status = space ? list_entries(zip, space, ROOM, err) : FAIL_MEMORY(err);
    free(space);
    return status;
}

thaw_status zip_open(zip_file *out, const char *path, thaw_error *err) {
    *out = (zip_file){0};
    TRY(file_open(&out->file, path, err));
    out->size = out->file->size;
    return read_directory(out, err);
}

thaw_status zip_open_bytes(zip_file *out, const char *bytes, size_t size, thaw_error *err) {
    *out = (zip_file){.bytes = bytes, .size = size};
    return bytes ? read_directory(out, err) : fail_damaged(err);
}

void zip_close(zip_file *zip) {
    file_close(zip->file);
    arena_free(&zip->memory);
    free(zip->entries.items);
}

const zip_entry *zip_find(const zip_file *zip, const char *name) {
    for (size_t i = 0; i < zip->entries.count; i++)
        if (strcmp(zip->entries.items[i].name, name) == 0)
            return &zip->entries.items[i];
    return NULL;
}

/* ---- An entry's bytes ---- */

thaw_status zip_locate(uint64_t *out, const zip_file *zip, const zip_entry *entry,
                       thaw_error *err) {
    char head[LOCAL_SIZE];
    TRY(fetch_record(head, zip, entry->header_offset, sizeof head, "PK\3\4", err));
    *out = entry->header_offset + sizeof head + number(head + 26, 2) + number(head + 28, 2);
    return holds(zip, *out, entry->packed_size) ? THAW_OK : fail_damaged(err);
}

struct zip_reader {
    const zip_file *zip;
    const zip_entry *entry;
    uint64_t offset, packed_left, left;
    uint32_t crc;
    z_stream inflater;
    unsigned char packed[PIECE_SIZE];
};

thaw_status zip_reader_create(zip_reader **out, const zip_file *zip, const zip_entry *entry,
                              thaw_error *err) {
    *out = NULL;
    bool is_deflated = entry->method == ZIP_DEFLATED;
    if (entry->is_encrypted || (!is_deflated && entry->method != ZIP_STORED))
        return fail_damaged(err);
    uint64_t offset;
    TRY(zip_locate(&offset, zip, entry, err));
    zip_reader *r = calloc(1, sizeof *r);
    if (!r || (is_deflated && inflateInit2(&r->inflater, -MAX_WBITS) != Z_OK)) {
        free(r);
        return FAIL_MEMORY(err);
    }
    r->zip = zip;
    r->entry = entry;
    r->offset = offset;
    r->packed_left = entry->packed_size;
    r->left = entry->size;
    *out = r;
    return THAW_OK;
}

void zip_reader_free(zip_reader *r) {
    if (r && r->entry->method == ZIP_DEFLATED)
        inflateEnd(&r->inflater);
    free(r);
}

static thaw_status take_packed(zip_reader *r, void *into, size_t size, thaw_error *err) {
    if (size > r->packed_left)
        return fail_damaged(err);
    TRY(fetch(into, r->zip, r->offset, size, err));
    r->offset += size;
    r->packed_left -= size;
    return THAW_OK;
}

static thaw_status take_inflated(zip_reader *r, void *into, size_t size, thaw_error *err) {
    z_stream *z = &r->inflater;
    z->next_out = into;
    z->avail_out = (unsigned)size;
    while (z->avail_out > 0) {
        if (z->avail_in == 0) {
            z->next_in = r->packed;
            z->avail_in = (unsigned)size_min(r->packed_left, sizeof r->packed);
            TRY(take_packed(r, r->packed, z->avail_in, err));
        }
        int outcome = inflate(z, Z_NO_FLUSH);
        if (outcome == Z_MEM_ERROR)
            return FAIL_MEMORY(err);
        if (outcome != Z_OK && (outcome != Z_STREAM_END || z->avail_out > 0))
            return fail_damaged(err);
    }
    return THAW_OK;
}

thaw_status zip_read(size_t *got, zip_reader *r, void *into, size_t size, thaw_error *err) {
    *got = 0;
    size = size_min(size_min(size, r->left), INT32_MAX);
    TRY(r->entry->method == ZIP_DEFLATED ? take_inflated(r, into, size, err)
                                         : take_packed(r, into, size, err));
    r->crc = (uint32_t)crc32(r->crc, into, (unsigned)size);
    r->left -= size;
    if (r->left == 0 && !crc_is_right(r->entry->crc, r->crc))
        return fail_damaged(err);
    *got = size;
    return THAW_OK;
}

static thaw_status append_rest(buffer *into, zip_reader *r, thaw_error *err) {
    do {
        size_t got, size = size_min(r->left, PIECE_SIZE);
        char *space = buffer_extend(into, size);
        TRY(space ? zip_read(&got, r, space, size, err) : FAIL_MEMORY(err));
    } while (r->left > 0);
    return THAW_OK;
}

thaw_status zip_read_all(buffer *into, const zip_file *zip, const zip_entry *entry,
                         thaw_error *err) {
    zip_reader *r;
    TRY(zip_reader_create(&r, zip, entry, err));
    thaw_status status = append_rest(into, r, err);
    zip_reader_free(r);
    return status;
}
