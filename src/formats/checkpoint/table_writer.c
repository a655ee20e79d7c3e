#include <string.h>

#include "base/checksum.h"
#include "base/proto_writer.h"
#include "formats/checkpoint/table.h"

/* Each block has a single restart point, so a reader scans it; hence they are small. */
enum { BLOCK_BYTES = 4096 };

static void put_entry(buffer *block, const char *key, size_t shared, const buffer *content) {
    proto_put_varint(block, shared);
    proto_put_varint(block, strlen(key + shared));
    proto_put_varint(block, content->size);
    buffer_puts(block, key + shared);
    buffer_append(block, content->data, content->size);
    block->failed |= content->failed;
}

/* Moves the block to the file, and appends its place there to `handle`. */
static void put_block(buffer *out, buffer *block, buffer *handle) {
    const uint32_t restarts[] = {0, 1};
    buffer_append(block, restarts, sizeof restarts);
    proto_put_varint(handle, out->size);
    proto_put_varint(handle, block->size);
    buffer_append(block, &(char){BLOCK_PLAIN}, 1);
    uint32_t crc = crc32c_mask(crc32c(0, block->data, block->size));
    buffer_append(out, block->data, block->size);
    buffer_append(out, &crc, sizeof crc);
    out->failed |= block->failed;
    buffer_free(block);
}

static void end_data_block(table_writer *t) {
    if (t->block.size == 0 && !t->block.failed)
        return;
    buffer handle = {0};
    put_block(&t->file, &t->block, &handle);
    put_entry(&t->index, t->last_key.data ? t->last_key.data : "", 0, &handle);
    buffer_free(&handle);
}

void table_add(table_writer *t, const char *key, const buffer *content) {
    size_t shared = 0;
    while (t->block.size > 0 && shared < t->last_key.size &&
           key[shared] == t->last_key.data[shared])
        shared++;
    put_entry(&t->block, key, shared, content);
    t->last_key.size = 0;
    buffer_puts(&t->last_key, key);
    if (t->block.size >= BLOCK_BYTES)
        end_data_block(t);
}

void table_finish(table_writer *t) {
    buffer footer = {0}, no_filters = {0};
    end_data_block(t);
    put_block(&t->file, &no_filters, &footer);
    put_block(&t->file, &t->index, &footer);
    const char padding[TABLE_FOOTER_SIZE] = {0};
    buffer_append(&t->file, footer.data, footer.size);
    buffer_append(&t->file, padding, TABLE_FOOTER_SIZE - TABLE_MAGIC_SIZE - footer.size);
    buffer_append(&t->file, TABLE_MAGIC, TABLE_MAGIC_SIZE);
    t->file.failed |= footer.failed || t->last_key.failed;
    buffer_free(&footer);
    buffer_free(&t->last_key);
}
