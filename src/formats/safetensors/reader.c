#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "formats/safetensors/safetensors.h"

static thaw_status fail_cut(const file *f, uint64_t needed, thaw_error *err) {
    return FAIL(err, THAW_ERROR_MODEL,
                "%s: the file is cut short: it has %" PRIu64 " bytes and needs at least %" PRIu64
                "; download or copy it again",
                f->path, f->size, needed);
}

static thaw_status find_data_start(safetensors *s, thaw_error *err) {
    static const char lfs_pointer[] = "version https://git-lfs";
    const file *f = s->file;
    char head[sizeof lfs_pointer] = {0};
    size_t size = size_min(f->size, sizeof head - 1);
    TRY(file_read(f, 0, head, size, err));
    if (strcmp(head, lfs_pointer) == 0)
        return FAIL(err, THAW_ERROR_MODEL,
                    "%s: this is a Git LFS pointer, not the weights; run `git lfs pull` in the "
                    "repository",
                    f->path);
    if (size <= SAFETENSORS_HEADER_START)
        return fail_cut(f, SAFETENSORS_HEADER_START + 2, err);
    if (!safetensors_looks_like(head, size))
        return FAIL(err, THAW_ERROR_MODEL,
                    "%s: not a safetensors file: it does not start with a header's size and a "
                    "JSON header",
                    f->path);
    memcpy(&s->data_start, head, sizeof s->data_start);
    s->data_start += SAFETENSORS_HEADER_START;
    return s->data_start <= f->size ? THAW_OK : fail_cut(f, s->data_start, err);
}

thaw_status safetensors_open(safetensors *out, const file *f, thaw_error *err) {
    *out = (safetensors){.file = f};
    TRY(find_data_start(out, err));
    size_t size = out->data_start - SAFETENSORS_HEADER_START;
    char *text = malloc(size);
    if (!text)
        return FAIL_MEMORY(err);
    thaw_status status = file_read(f, SAFETENSORS_HEADER_START, text, size, err);
    if (status == THAW_OK) {
        status = json_parse(&out->header, text, size, THAW_ERROR_MODEL, err);
        if (status != THAW_OK)
            error_prefix(err, "%s: the header is damaged", f->path);
    }
    free(text);
    return status;
}

void safetensors_close(safetensors *s) {
    json_object_put(s->header);
    free(s->tensors.items);
    *s = (safetensors){0};
}

const char *safetensors_metadata(const safetensors *s, const char *key) {
    return json_text(json_member(s->header, SAFETENSORS_METADATA, json_type_object), key);
}

/* Fills `out` with as many whole numbers from 0 up as the array has items. */
static bool read_sizes(int64_t *out, const json_object *array) {
    for (size_t i = 0; i < json_length(array); i++) {
        const json_object *item = json_object_array_get_idx(array, i);
        out[i] = json_object_is_type(item, json_type_int) ? json_object_get_int64(item) : -1;
        if (out[i] < 0)
            return false;
    }
    return true;
}

static thaw_status read_entry(weight *w, const json_object *entry, thaw_error *err) {
    const char *dtype = json_text(entry, "dtype");
    const json_object *dims = json_member(entry, "shape", json_type_array);
    const json_object *offsets = json_member(entry, "data_offsets", json_type_array);
    if (!dtype || !dims || json_length(offsets) != 2)
        return FAIL(err, THAW_ERROR_MODEL, "it lacks a dtype, a shape or two data_offsets");
    w->dtype = safetensors_dtype(dtype);
    if (w->dtype == THAW_DTYPE_UNKNOWN)
        return FAIL(err, THAW_ERROR_UNSUPPORTED,
                    "thaw does not read the type %s; save the model in F32, F16 or BF16", dtype);
    if (json_length(dims) > THAW_MAX_RANK)
        return FAIL(err, THAW_ERROR_UNSUPPORTED, "it has more than %d axes", THAW_MAX_RANK);
    w->shape.rank = (int)json_length(dims);
    if (!read_sizes(w->shape.dims, dims) || !shape_is_valid(&w->shape))
        return FAIL(err, THAW_ERROR_MODEL, "its shape is impossible");
    int64_t range[2] = {0};
    if (!read_sizes(range, offsets) || range[1] - range[0] != (int64_t)weight_bytes(w))
        return FAIL(err, THAW_ERROR_MODEL, "its data_offsets do not span the %zu bytes of %s %s",
                    weight_bytes(w), dtype, shape_text(&w->shape).text);
    w->offset += (uint64_t)range[0];
    return THAW_OK;
}

static thaw_status add_tensor(safetensors *s, const char *name, const json_object *entry,
                              thaw_error *err) {
    weight w = {.name = name, .file = s->file, .offset = s->data_start};
    thaw_status status = read_entry(&w, entry, err);
    if (status != THAW_OK) {
        error_prefix(err, "%s: tensor \"%s\"", s->file->path, name);
        return status;
    }
    return VEC_PUSH(&s->tensors, w) ? THAW_OK : FAIL_MEMORY(err);
}

static int compare_places(const void *left, const void *right) {
    const weight *a = left, *b = right;
    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    return (weight_bytes(a) > weight_bytes(b)) - (weight_bytes(a) < weight_bytes(b));
}

static thaw_status check_layout(safetensors *s, thaw_error *err) {
    const file *f = s->file;
    if (s->tensors.count > 0)
        qsort(s->tensors.items, s->tensors.count, sizeof(weight), compare_places);
    uint64_t end = s->data_start;
    for (size_t i = 0; i < s->tensors.count; i++) {
        const weight *w = &s->tensors.items[i];
        if (w->offset != end)
            return FAIL(err, THAW_ERROR_MODEL, "%s: the header is damaged: tensor \"%s\" %s",
                        f->path, w->name, w->offset < end ? "overlaps another" : "follows a gap");
        end += weight_bytes(w);
    }
    if (end > f->size)
        return fail_cut(f, end, err);
    if (end < f->size)
        return FAIL(err, THAW_ERROR_MODEL,
                    "%s: %" PRIu64 " bytes follow the last tensor; download or copy the file again",
                    f->path, f->size - end);
    return THAW_OK;
}

thaw_status safetensors_list(safetensors *s, thaw_error *err) {
    json_object_iter member;
    json_object_object_foreachC(s->header, member) {
        if (strcmp(member.key, SAFETENSORS_METADATA) != 0)
            TRY(add_tensor(s, member.key, member.val, err));
    }
    TRY(check_layout(s, err));
    safetensors_sort(s->tensors.items, s->tensors.count);
    return THAW_OK;
}
