#include "formats/checkpoint/writer.h"

#include <stdlib.h>
#include <string.h>

#include "base/checksum.h"
#include "base/proto_writer.h"
#include "formats/checkpoint/reader.h"
#include "formats/checkpoint/state_file.h"
#include "formats/checkpoint/table.h"
#include "formats/tensorflow/messages.h"

/* One tensor on its way to the data file. */
typedef struct {
    output_file *to;
    const weight *from;
    size_t size;
    uint32_t checksum;
} transfer;

/* Then the stream verifies it, and it need not be worked out twice. */
static bool has_own_checksum(const weight *w) {
    return w->has_checksum && !w->data && !w->parts;
}

static thaw_status put_bytes(transfer *t, const void *data, size_t size, thaw_error *err) {
    if (!has_own_checksum(t->from))
        t->checksum = crc32c(t->checksum, data, size);
    t->size += size;
    return output_file_write(t->to, data, size, err);
}

static thaw_status put_piece(void *context, const void *elements, size_t first, size_t count,
                             thaw_error *err) {
    (void)first;
    transfer *t = context;
    return put_bytes(t, elements, count * dtype_size(t->from->dtype), err);
}

/* The layout is described in bundle.c. */
static thaw_status put_strings(transfer *t, thaw_error *err) {
    const byte_string *strings = t->from->data;
    size_t count = shape_count(&t->from->shape);
    buffer bytes = {0};
    for (size_t i = 0; i < count; i++) {
        uint64_t length = strings[i].size;
        proto_put_varint(&bytes, length);
        t->checksum = crc32c(t->checksum, &length, length > UINT32_MAX ? 8 : 4);
    }
    size_t lengths = bytes.size;
    buffer_append(&bytes, &(uint32_t){crc32c_mask(t->checksum)}, 4);
    for (size_t i = 0; i < count; i++)
        buffer_append(&bytes, strings[i].data, strings[i].size);
    t->size = bytes.size;
    if (!bytes.failed)
        t->checksum = crc32c(t->checksum, bytes.data + lengths, bytes.size - lengths);
    thaw_status status =
        bytes.failed ? FAIL_MEMORY(err) : output_file_write(t->to, bytes.data, bytes.size, err);
    buffer_free(&bytes);
    return status;
}

static thaw_status put_elements(transfer *t, const checkpoint_item *item, thaw_error *err) {
    const weight *w = item->elements;
    if (item->opaque ? !w->file : tf_data_type(w->dtype) == 0)
        return FAIL(err, THAW_ERROR_UNSUPPORTED,
                    "tensor \"%s\" is of a type that thaw cannot write to a checkpoint", item->key);
    if (w->dtype == THAW_STRING)
        return put_strings(t, err);
    if (item->view)
        return weight_view_stream(item->view, put_piece, t, err);
    TRY(weight_stream(w, w->dtype, 1, put_piece, t, err));
    if (item->opaque)
        t->checksum = item->opaque->checksum;
    else if (has_own_checksum(w) && t->size > 0)
        t->checksum = w->checksum;
    return THAW_OK;
}

static void put_type(buffer *entry, const checkpoint_item *item) {
    enum { DIM = 2, SIZE = 1 };
    const weight *w = item->elements;
    const opaque_type *opaque = item->opaque;
    proto_put_number(entry, ENTRY_DTYPE, opaque ? opaque->data_type : tf_data_type(w->dtype));
    size_t dims = proto_begin(entry, ENTRY_SHAPE);
    if (opaque)
        buffer_append(entry, opaque->shape.data, opaque->shape.size);
    for (int axis = 0; !opaque && axis < w->shape.rank; axis++) {
        size_t one = proto_begin(entry, DIM);
        proto_put_number(entry, SIZE, (uint64_t)w->shape.dims[axis]);
        proto_end(entry, one);
    }
    proto_end(entry, dims);
}

static void add_header(table_writer *index) {
    enum { PRODUCER = 1 };
    buffer header = {0};
    proto_put_number(&header, HEADER_SHARDS, 1);
    size_t version = proto_begin(&header, HEADER_VERSION);
    proto_put_number(&header, PRODUCER, 1);
    proto_end(&header, version);
    table_add(index, "", &header);
    buffer_free(&header);
}

static thaw_status put_tensors(output_file *data, table_writer *index, const checkpoint_item *items,
                               size_t count, thaw_error *err) {
    uint64_t offset = 0;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(items[i].key, i > 0 ? items[i - 1].key : "") == 0)
            return FAIL(err, THAW_ERROR_MODEL, "the name \"%s\" is empty or used twice",
                        items[i].key);
        transfer t = {data, items[i].elements};
        TRY(put_elements(&t, &items[i], err));
        buffer entry = {0};
        put_type(&entry, &items[i]);
        proto_put_number(&entry, ENTRY_OFFSET, offset);
        proto_put_number(&entry, ENTRY_SIZE, t.size);
        proto_put_fixed32(&entry, ENTRY_CRC, crc32c_mask(t.checksum));
        table_add(index, items[i].key, &entry);
        buffer_free(&entry);
        offset += t.size;
    }
    return THAW_OK;
}

static int by_key(const void *a, const void *b) {
    return strcmp(((const checkpoint_item *)a)->key, ((const checkpoint_item *)b)->key);
}

thaw_status checkpoint_write(output_set *files, const char *prefix, checkpoint_item *items,
                             size_t count, thaw_error *err) {
    path_buffer path;
    output_file *data, *index;
    TRY(path_format(path, err, "%s.data-00000-of-00001", prefix));
    TRY(output_set_open(&data, files, path, err));
    TRY(path_format(path, err, "%s.index", prefix));
    TRY(output_set_open(&index, files, path, err));
    if (count > 0)
        qsort(items, count, sizeof *items, by_key);
    table_writer table = {0};
    add_header(&table);
    thaw_status status = put_tensors(data, &table, items, count, err);
    table_finish(&table);
    if (status == THAW_OK)
        status = table.file.failed
                     ? FAIL_MEMORY(err)
                     : output_file_write(index, table.file.data, table.file.size, err);
    buffer_free(&table.file);
    return status;
}

thaw_status checkpoint_write_state(output_set *files, const char *prefix, thaw_error *err) {
    path_buffer path;
    TRY(path_beside(path, prefix, STATE_FILE_NAME, err));
    if (path_is_file(path) || path_is_folder(path))
        return THAW_OK;
    buffer text = {0};
    state_file_put(&text, path_leaf(prefix));
    thaw_status status =
        text.failed ? FAIL_MEMORY(err) : output_set_put(files, path, text.data, text.size, err);
    buffer_free(&text);
    return status;
}
