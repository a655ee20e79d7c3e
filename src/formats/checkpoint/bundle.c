/* The bundle: an index that says where in the data files, or shards, each tensor lies. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/checksum.h"
#include "formats/checkpoint/reader.h"
#include "formats/checkpoint/table.h"
#include "formats/tensorflow/messages.h"

enum { MOST_SHARDS = 99999 };

typedef struct {
    checkpoint *checkpoint;
    thaw_model *model;
    const char *prefix;
    const file *index;
    const file **shards; /* Each is opened when a tensor needs it. */
    size_t shard_count;
    arena passing;
    VEC(byte_string) slices; /* Their entries, which sort before those of their tensors. */
    name_table slice_keys;
    buffer key;
} bundle;

static thaw_status damaged(const bundle *b, const char *name, const char *cause, thaw_error *err) {
    return FAIL(err, THAW_ERROR_MODEL, "%s: tensor \"%s\" %s, so the file is damaged",
                b->index->path, name, cause);
}

static thaw_status take_header(bundle *b, proto_cursor header, thaw_error *err) {
    enum { MIN_CONSUMER = 2 };
    if (proto_get(header, HEADER_ENDIANNESS).bits != 0 ||
        proto_get(proto_get(header, HEADER_VERSION).bytes, MIN_CONSUMER).bits > 1)
        return FAIL(err, THAW_ERROR_UNSUPPORTED,
                    "%s is big-endian or of a newer version, which thaw does not read",
                    b->index->path);
    uint64_t count = proto_get(header, HEADER_SHARDS).bits;
    if (count > MOST_SHARDS || b->shards)
        return FAIL(err, THAW_ERROR_MODEL, "%s: the header is damaged", b->index->path);
    b->shard_count = count;
    b->shards = arena_alloc(&b->passing, count, sizeof *b->shards);
    return b->shards ? THAW_OK : arena_fail(&b->passing, err);
}

static thaw_status open_shard(bundle *b, size_t shard, thaw_error *err) {
    path_buffer path;
    TRY(path_format(path, err, "%s.data-%05zu-of-%05zu", b->prefix, shard, b->shard_count));
    thaw_status status = model_open_file(&b->shards[shard], b->model, path, err);
    if (status == THAW_ERROR_NOT_FOUND)
        return FAIL(err, THAW_ERROR_MODEL,
                    "%s is missing; a checkpoint needs all of its data files beside its index",
                    path);
    return status;
}

/* Sets where the bytes of `w` are, and gives their number. */
static thaw_status locate(weight *w, size_t *size, bundle *b, proto_cursor entry, thaw_error *err) {
    uint64_t shard = proto_get(entry, ENTRY_SHARD).bits;
    if (shard >= b->shard_count)
        return damaged(b, w->name, "is in a data file that the header does not count", err);
    if (!b->shards[shard])
        TRY(open_shard(b, shard, err));
    w->file = b->shards[shard];
    w->offset = proto_get(entry, ENTRY_OFFSET).bits;
    w->has_checksum = true;
    w->checksum = crc32c_unmask((uint32_t)proto_get(entry, ENTRY_CRC).bits);
    *size = proto_get(entry, ENTRY_SIZE).bits;
    if (size_add(w->offset, *size) > w->file->size)
        return FAIL(err, THAW_ERROR_MODEL,
                    "%s is cut short: its %" PRIu64 " bytes end before tensor \"%s\" does; copy "
                    "or download it again",
                    w->file->path, w->file->size, w->name);
    return THAW_OK;
}

/* All the lengths, their checksum, and then the bytes. The entry's checksum takes each length as
 * four bytes, not as the varint that is stored. */
static bool split_strings(byte_string *strings, const weight *w, const char *bytes, size_t size) {
    proto_source source;
    proto_cursor rest = proto_open_memory(&source, bytes, size, "", NULL);
    size_t count = shape_count(&w->shape);
    uint32_t crc = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t length = proto_take_number(&rest, WIRE_VARINT);
        strings[i].size = length;
        crc = crc32c(crc, &length, length > UINT32_MAX ? 8 : 4);
    }
    crc = crc32c(crc, bytes + rest.at, proto_size(rest));
    proto_take_number(&rest, WIRE_FIXED32);
    for (size_t i = 0; i < count; i++) {
        if (strings[i].size > proto_size(rest))
            return false;
        strings[i].data = bytes + rest.at;
        rest.at += strings[i].size;
    }
    return source.status == THAW_OK && crc_is_right(w->checksum, crc);
}

static thaw_status load_strings(weight *w, size_t size, bundle *b, thaw_error *err) {
    arena *memory = &b->model->memory;
    if (shape_count(&w->shape) > size)
        return damaged(b, w->name, "has more strings than bytes", err);
    byte_string *strings = arena_alloc(memory, shape_count(&w->shape), sizeof *strings);
    char *bytes = strings ? arena_alloc(memory, size + 1, 1) : NULL;
    if (!bytes)
        return arena_fail(memory, err);
    TRY(file_read(w->file, w->offset, bytes, size, err));
    if (!split_strings(strings, w, bytes, size))
        return weight_fail_checksum(w, err);
    w->data = strings;
    w->has_checksum = false;
    return THAW_OK;
}

static thaw_status take_elements(weight *w, bundle *b, proto_cursor entry, thaw_error *err) {
    size_t size;
    TRY(locate(w, &size, b, entry, err));
    if (w->dtype == THAW_STRING)
        return load_strings(w, size, b, err);
    return size == weight_bytes(w) ? THAW_OK
                                   : damaged(b, w->name, "has the wrong size for its shape", err);
}

static thaw_status take_slice(weight_part *part, const weight *whole, bundle *b, proto_cursor slice,
                              thaw_error *err) {
    b->key.size = 0;
    if (!slice_read(part, &b->key, whole, slice))
        return damaged(b, whole->name, "has a slice that is not inside it", err);
    if (b->key.failed)
        return FAIL_MEMORY(err);
    size_t at = name_table_get(&b->slice_keys, b->key.data, b->key.size);
    if (at == NAME_ABSENT)
        return damaged(b, whole->name, "lacks one of its slices", err);
    proto_source source;
    byte_string entry = b->slices.items[at];
    TRY(take_elements(&part->elements, b,
                      proto_open_memory(&source, entry.data, entry.size, b->index->path, err),
                      err));
    return source.status;
}

static thaw_status take_slices(checkpoint_tensor *t, bundle *b, proto_cursor entry,
                               thaw_error *err) {
    const weight *whole = &t->elements;
    arena *memory = &b->model->memory;
    size_t count = 0;
    proto_field slice;
    for (proto_cursor counting = entry; proto_next_of(&counting, ENTRY_SLICE, &slice);)
        count++;
    if (count > b->slices.count)
        return damaged(b, whole->name, "lacks one of its slices", err);
    weight_part *parts = arena_alloc(memory, count, sizeof *parts);
    if (!parts)
        return arena_fail(memory, err);
    for (size_t i = 0; i < count && proto_next_of(&entry, ENTRY_SLICE, &slice); i++)
        TRY(take_slice(&parts[i], whole, b, slice.bytes, err));
    TRY(entry.source->status);
    return slices_join(t, parts, count, memory, err);
}

/* Keeps enough to copy the tensor. A variant's checksum is not that of its stored bytes. */
static thaw_status take_opaque(checkpoint_tensor *t, bundle *b, proto_cursor entry,
                               thaw_error *err) {
    enum { DT_VARIANT = 21 };
    arena *memory = &b->model->memory;
    proto_cursor dims = proto_get(entry, ENTRY_SHAPE).bytes;
    opaque_type type = {proto_get(entry, ENTRY_DTYPE).bits, tf_read_bytes(dims, memory)};
    weight *w = &t->elements;
    *w = (weight){.name = w->name, .dtype = THAW_UINT8};
    if (!proto_get(entry, ENTRY_SLICE).number) {
        size_t size;
        TRY(locate(w, &size, b, entry, err));
        w->shape = (shape){1, {(int64_t)size}};
        w->has_checksum = type.data_type != DT_VARIANT;
        type.checksum = w->checksum;
    }
    t->opaque = arena_copy(memory, &type, sizeof type);
    return t->opaque ? THAW_OK : arena_fail(memory, err);
}

static thaw_status take_tensor(bundle *b, byte_string key, proto_cursor entry, thaw_error *err) {
    checkpoint_tensor t = {{.name = arena_copy(&b->model->memory, key.data, key.size)}};
    weight *w = &t.elements;
    if (!w->name)
        return arena_fail(&b->model->memory, err);
    w->file = b->index;
    if (!checkpoint_read_type(w, proto_get(entry, ENTRY_DTYPE).bits,
                              proto_get(entry, ENTRY_SHAPE).bytes))
        TRY(take_opaque(&t, b, entry, err));
    else if (proto_get(entry, ENTRY_SLICE).number)
        TRY(take_slices(&t, b, entry, err));
    else
        TRY(take_elements(w, b, entry, err));
    return error_at(checkpoint_add(b->checkpoint, &t, err), err, b->index->path);
}

static thaw_status keep_slice(bundle *b, byte_string key, proto_cursor entry, thaw_error *err) {
    const char *kept = arena_copy(&b->passing, key.data, key.size);
    if (!kept || !name_table_put(&b->slice_keys, kept, key.size, b->slices.count) ||
        !VEC_PUSH(&b->slices, tf_read_bytes(entry, &b->passing)))
        return arena_fail(&b->passing, err);
    return THAW_OK;
}

static thaw_status take_entry(void *context, byte_string key, proto_cursor entry, thaw_error *err) {
    if (key.size == 0)
        return take_header(context, entry, err);
    return (key.data[0] == '\0' ? keep_slice : take_tensor)(context, key, entry, err);
}

thaw_status bundle_read(checkpoint *c, thaw_model *m, const char *prefix, thaw_error *err) {
    bundle b = {c, m, prefix, .passing = {.meter = m->meter}};
    path_buffer path;
    TRY(path_format(path, err, "%s.index", prefix));
    if (!path_is_file(path))
        return FAIL(err, THAW_ERROR_MODEL,
                    "%s is missing; a checkpoint's other files cannot be read without it", path);
    TRY(model_open_file(&b.index, m, path, err));
    thaw_status status = table_read(b.index, m->meter, take_entry, &b, err);
    arena_free(&b.passing);
    free(b.slices.items);
    name_table_free(&b.slice_keys);
    buffer_free(&b.key);
    return status;
}
