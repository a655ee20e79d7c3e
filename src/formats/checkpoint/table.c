#include "formats/checkpoint/table.h"

#include <inttypes.h>
#include <snappy-c.h>
#include <string.h>

#include "base/checked.h"
#include "base/checksum.h"

/* Keys share their beginnings, so without a limit a small file could spell out very many bytes. */
enum { MOST_KEY_BYTES = 16 * 1024 };

typedef struct {
    const file *file;
    meter *meter;
    table_visit_fn visit;
    void *context;
    uint64_t data_end; /* Of the blocks read so far, which may not overlap. */
} table;

typedef struct {
    uint64_t offset, size;
} block_place;

static bool ends_with_magic(const file *f) {
    char end[TABLE_MAGIC_SIZE];
    return f->size >= TABLE_FOOTER_SIZE &&
           file_read(f, f->size - sizeof end, end, sizeof end, NULL) == THAW_OK &&
           memcmp(end, TABLE_MAGIC, sizeof end) == 0;
}

bool table_is_file(const char *path) {
    file *f;
    if (file_open(&f, path, NULL) != THAW_OK)
        return false;
    bool is_table = ends_with_magic(f);
    file_close(f);
    return is_table;
}

static thaw_status damaged(const table *t, uint64_t offset, const char *cause, thaw_error *err) {
    return FAIL(err, THAW_ERROR_MODEL,
                "%s: at byte %" PRIu64 ", %s, so the file is damaged; copy it again", t->file->path,
                offset, cause);
}

static thaw_status take_place(block_place *out, proto_cursor *handle) {
    out->offset = proto_take_number(handle, WIRE_VARINT);
    out->size = proto_take_number(handle, WIRE_VARINT);
    return handle->source->status;
}

/* In pieces: a block of a single-file checkpoint is as large as its largest tensor. */
static thaw_status verify_block(uint8_t *compression, const table *t, block_place at,
                                thaw_error *err) {
    if (size_add(size_add(at.offset, at.size), TABLE_TRAILER_SIZE) > t->file->size)
        return damaged(t, at.offset, "a block runs past the end", err);
    uint8_t piece[32 * 1024];
    uint32_t crc = 0, stored;
    for (size_t done = 0, size; done < at.size; done += size) {
        size = size_min(at.size - done, sizeof piece);
        TRY(file_read(t->file, at.offset + done, piece, size, err));
        crc = crc32c(crc, piece, size);
    }
    TRY(file_read(t->file, at.offset + at.size, piece, TABLE_TRAILER_SIZE, err));
    *compression = piece[0];
    memcpy(&stored, piece + 1, sizeof stored);
    if (!crc_is_right(stored, crc32c_mask(crc32c(crc, piece, 1))))
        return damaged(t, at.offset, "the checksum of a block is wrong", err);
    return THAW_OK;
}

/* Cuts off the restart points, which serve only to search. */
static bool keep_entries(proto_cursor *block) {
    if (proto_size(*block) < 4)
        return false;
    proto_cursor last = {block->source, block->end - 4, block->end};
    uint64_t tail = 4 * (proto_take_number(&last, WIRE_FIXED32) + 1);
    if (tail > proto_size(*block))
        return false;
    block->end -= tail;
    return true;
}

static thaw_status visit_entries(const table *t, block_place at, proto_cursor block,
                                 table_visit_fn visit, void *context, thaw_error *err) {
    const proto_source *source = block.source;
    char key[MOST_KEY_BYTES];
    size_t key_size = 0;
    if (!keep_entries(&block))
        return damaged(t, at.offset, "a block has no valid end", err);
    while (proto_size(block) > 0) {
        uint64_t shared = proto_take_number(&block, WIRE_VARINT);
        uint64_t fresh = proto_take_number(&block, WIRE_VARINT);
        uint64_t value_size = proto_take_number(&block, WIRE_VARINT);
        TRY(source->status);
        if (shared > key_size || fresh > sizeof key - shared ||
            size_add(fresh, value_size) > proto_size(block))
            return damaged(t, at.offset, "an entry does not fit in its block", err);
        proto_cursor value = {block.source, block.at + fresh, block.at + fresh + value_size};
        proto_read((proto_cursor){block.source, block.at, value.at}, key + shared);
        TRY(source->status);
        key_size = shared + fresh;
        block.at = value.end;
        TRY(visit(context, (byte_string){key, key_size}, value, err));
    }
    return source->status;
}

static thaw_status expand(char **out, size_t *size, const table *t, block_place at, char *packed,
                          thaw_error *err) {
    TRY(file_read(t->file, at.offset, packed, at.size, err));
    if (snappy_validate_compressed_buffer(packed, at.size) != SNAPPY_OK ||
        snappy_uncompressed_length(packed, at.size, size) != SNAPPY_OK)
        return damaged(t, at.offset, "a block is not valid Snappy", err);
    *out = meter_alloc(t->meter, THAW_MEMORY_GRAPH, *size, err);
    if (!*out)
        return THAW_ERROR_MEMORY;
    if (snappy_uncompress(packed, at.size, *out, size) != SNAPPY_OK)
        return damaged(t, at.offset, "a block is not valid Snappy", err);
    return THAW_OK;
}

static thaw_status read_block(const table *t, block_place at, table_visit_fn visit, void *context,
                              thaw_error *err) {
    uint8_t compression;
    proto_source source;
    TRY(verify_block(&compression, t, at, err));
    if (compression == BLOCK_PLAIN) {
        proto_open_file(&source, t->file, err);
        proto_cursor block = {&source, at.offset, at.offset + at.size};
        return visit_entries(t, at, block, visit, context, err);
    }
    if (compression != BLOCK_SNAPPY)
        return damaged(t, at.offset, "a block has an unknown compression", err);
    char *plain = NULL, *packed = meter_alloc(t->meter, THAW_MEMORY_GRAPH, at.size, err);
    size_t size = 0;
    thaw_status status = packed ? expand(&plain, &size, t, at, packed, err) : THAW_ERROR_MEMORY;
    meter_free(packed);
    if (status == THAW_OK)
        status = visit_entries(t, at, proto_open_memory(&source, plain, size, t->file->path, err),
                               visit, context, err);
    meter_free(plain);
    return status;
}

static thaw_status visit_data_block(void *context, byte_string key, proto_cursor handle,
                                    thaw_error *err) {
    (void)key;
    table *t = context;
    block_place at;
    TRY(take_place(&at, &handle));
    if (at.offset < t->data_end)
        return damaged(t, at.offset, "two blocks overlap", err);
    t->data_end = size_add(at.offset, at.size);
    return read_block(t, at, t->visit, t->context, err);
}

thaw_status table_read(const file *f, meter *m, table_visit_fn visit, void *context,
                       thaw_error *err) {
    if (!ends_with_magic(f))
        return FAIL(err, THAW_ERROR_MODEL,
                    "%s does not end as a checkpoint's table does, so it is cut short, damaged or "
                    "only a Git LFS pointer; copy or download it again",
                    f->path);
    table t = {f, m, visit, context};
    proto_source source;
    proto_cursor footer = proto_open_file(&source, f, err);
    footer.at = f->size - TABLE_FOOTER_SIZE;
    block_place filters, index;
    uint8_t compression;
    TRY(take_place(&filters, &footer));
    TRY(take_place(&index, &footer));
    TRY(verify_block(&compression, &t, filters, err));
    return read_block(&t, index, visit_data_block, &t, err);
}
