#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/checksum.h"
#include "base/path.h"
#include "data/example.h"
#include "data/records.h"
#include "data/stream.h"

enum { LENGTH_SIZE = 8, CRC_SIZE = 4, HEADER_SIZE = LENGTH_SIZE + CRC_SIZE };
enum { MAX_RECORD_SIZE = 1 << 30 };

struct thaw_records {
    stream *stream;
    buffer bytes;
    size_t taken; /* Of `bytes`. */
    uint64_t number;
    path_buffer path;
};

static uint32_t crc_after(const void *data, size_t size) {
    uint32_t stored;
    memcpy(&stored, (const char *)data + size, sizeof stored);
    return crc32c_unmask(stored);
}

static bool is_followed_by_its_crc(const void *data, size_t size) {
    return crc_is_right(crc_after(data, size), crc32c(0, data, size));
}

/* The format has no magic number, so the first length's CRC serves as one. */
static bool starts_like_records(const void *head, size_t size) {
    return size >= HEADER_SIZE && crc_after(head, LENGTH_SIZE) == crc32c(0, head, LENGTH_SIZE);
}

/* A plain file may start like a compressed one, so that is ruled out first. */
static bool is_compressed(const unsigned char *head, size_t size) {
    if (size < 2 || starts_like_records(head, size))
        return false;
    bool is_zlib = (head[0] & 15) == 8 && (head[0] << 8 | head[1]) % 31 == 0;
    return is_zlib || (head[0] == 0x1f && head[1] == 0x8b);
}

thaw_status records_open(thaw_records **out, const char *path, thaw_error *err) {
    thaw_records *r = calloc(1, sizeof *r);
    if (!r)
        return FAIL_MEMORY(err);
    thaw_status status = path_format(r->path, err, "%s", path);
    if (status == THAW_OK)
        status = error_at(stream_open_as(&r->stream, path, is_compressed, err), err, path);
    if (status == THAW_OK)
        *out = r;
    else
        free(r);
    return status;
}

void records_free(thaw_records *r) {
    if (!r)
        return;
    stream_close(r->stream);
    buffer_free(&r->bytes);
    free(r);
}

static size_t held(const thaw_records *r) {
    return r->bytes.size - r->taken;
}

/* Reads until `size` bytes are held, or the file ends. */
static thaw_status hold(thaw_records *r, size_t size, thaw_error *err) {
    if (held(r) < size && r->taken > 0) {
        memmove(r->bytes.data, r->bytes.data + r->taken, held(r));
        r->bytes.size = held(r);
        r->taken = 0;
    }
    while (held(r) < size && !stream_ended(r->stream))
        TRY(stream_read(r->stream, &r->bytes, err));
    return THAW_OK;
}

bool records_recognize(const char *path) {
    thaw_records *r = NULL;
    bool found = records_open(&r, path, NULL) == THAW_OK && hold(r, HEADER_SIZE, NULL) == THAW_OK &&
                 starts_like_records(r->bytes.data, held(r));
    records_free(r);
    return found;
}

static thaw_status refuse_header(const thaw_records *r, const char *cause, thaw_error *err) {
    return FAIL(err, THAW_ERROR_DATA, "%s%s", cause,
                r->number == 1 ? "; is this a TFRecord file?" : "");
}

/* `out->data` stays NULL at the end. */
static thaw_status next_record(byte_string *out, thaw_records *r, thaw_error *err) {
    TRY(hold(r, HEADER_SIZE, err));
    if (held(r) == 0)
        return THAW_OK;
    if (held(r) < HEADER_SIZE)
        return refuse_header(r, "the file is cut short", err);
    if (!is_followed_by_its_crc(r->bytes.data + r->taken, LENGTH_SIZE))
        return refuse_header(r, "the checksum of its length is wrong", err);
    uint64_t size;
    memcpy(&size, r->bytes.data + r->taken, sizeof size);
    if (size > MAX_RECORD_SIZE)
        return FAIL(err, THAW_ERROR_UNSUPPORTED, "it is larger than 1 GiB");
    TRY(hold(r, HEADER_SIZE + size + CRC_SIZE, err));
    if (held(r) < HEADER_SIZE + size + CRC_SIZE)
        return FAIL(err, THAW_ERROR_DATA, "the file is cut short");
    *out = (byte_string){r->bytes.data + r->taken + HEADER_SIZE, size};
    if (!is_followed_by_its_crc(out->data, size))
        return FAIL(err, THAW_ERROR_DATA, "its checksum is wrong, so the file is damaged");
    r->taken += HEADER_SIZE + size + CRC_SIZE;
    return THAW_OK;
}

typedef struct {
    const char *name;
    size_t place;
    example_feature feature;
} named_feature;

static int by_name_then_place(const void *a, const void *b) {
    const named_feature *x = a, *y = b;
    int order = strcmp(x->name, y->name);
    return order ? order : (x->place > y->place) - (x->place < y->place);
}

static thaw_status add_feature(thaw_tensors *set, const named_feature *f, thaw_error *err) {
    example_feature feature = f->feature;
    size_t count = example_count_values(feature);
    thaw_dtype dtype = feature.dtype == THAW_DTYPE_UNKNOWN ? THAW_STRING : feature.dtype;
    thaw_tensor *t;
    TRY(tensor_create(&t, NULL, dtype, &(shape){1, {(int64_t)count}}, err));
    TRY(tensors_add(set, f->name, t, err));
    for (size_t i = 0; i < count; i++) {
        void *element = (char *)t->view.data + i * dtype_size(dtype);
        example_next_value(&feature, element);
        const byte_string *borrowed = element;
        if (dtype == THAW_STRING)
            TRY(tensor_set_string(t, i, borrowed->data, borrowed->size, err));
    }
    return THAW_OK;
}

static thaw_status add_features(thaw_tensors *set, byte_string record, thaw_error *err) {
    proto_source source;
    example_reader reader = {
        proto_open_memory(&source, record.data, record.size, "it is no tf.train.Example", err)};
    arena names = {0};
    VEC(named_feature) list = {0};
    thaw_status status = THAW_OK;
    for (example_feature f; status == THAW_OK && example_next_feature(&reader, &f);) {
        named_feature named = {proto_text(f.name, &names), list.count, f};
        status = VEC_PUSH(&list, named) ? THAW_OK : FAIL_MEMORY(err);
    }
    if (list.count > 0)
        qsort(list.items, list.count, sizeof *list.items, by_name_then_place);
    for (size_t i = 0; i < list.count && status == THAW_OK; i++)
        if (i + 1 == list.count || strcmp(list.items[i].name, list.items[i + 1].name) != 0)
            status = add_feature(set, &list.items[i], err);
    free(list.items);
    arena_free(&names);
    TRY(error_blame(source.status, THAW_ERROR_MODEL, THAW_ERROR_DATA, err));
    return status;
}

thaw_status records_next(thaw_tensors **out, thaw_records *r, thaw_error *err) {
    byte_string record = {0};
    r->number++;
    thaw_status status = next_record(&record, r, err);
    if (status == THAW_OK && record.data)
        status = tensors_create(out, err);
    if (status == THAW_OK && record.data)
        status = add_features(*out, record, err);
    if (status != THAW_OK) {
        error_prefix(err, "%s: record %" PRIu64, r->path, r->number);
        tensors_free(*out);
        *out = NULL;
    }
    return status;
}
