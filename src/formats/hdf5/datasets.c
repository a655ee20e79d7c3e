/* From a dataset's messages to a weight. */
#include <string.h>

#include "base/checked.h"
#include "formats/hdf5/parser.h"

enum { CLASS_INTEGER = 0, CLASS_FLOAT = 1, CLASS_OPAQUE = 5, CLASS_ENUM = 8 };
enum { TYPE_BIG_ENDIAN = 1, TYPE_SIGNED = 8 };
enum { LAYOUT_COMPACT, LAYOUT_CONTIGUOUS };

bool hdf5_parse_shape(shape *out, span space) {
    enum { SPACE_NULL = 2 };
    uint64_t version = span_number(&space, 1), rank = span_number(&space, 1);
    span_take(&space, 1);
    uint64_t kind = span_number(&space, version == 1 ? 5 : 1);
    if (version < 1 || version > 2 || rank > THAW_MAX_RANK)
        return false;
    *out = (shape){.rank = version == 2 && kind == SPACE_NULL ? 1 : (int)rank};
    for (size_t i = 0; i < rank; i++)
        out->dims[i] = (int64_t)span_number(&space, 8);
    return !space.overrun && shape_is_valid(out);
}

static thaw_dtype integer_type(uint64_t size, bool is_signed) {
    thaw_dtype first = is_signed ? THAW_INT8 : THAW_UINT8;
    for (thaw_dtype dtype = first; dtype < first + 4; dtype++)
        if (dtype_size(dtype) == size)
            return dtype;
    return THAW_DTYPE_UNKNOWN;
}

static thaw_dtype float_type(uint64_t size, span properties) {
    static const struct {
        thaw_dtype dtype;
        uint64_t fraction_bits;
    } floats[] = {{THAW_FLOAT16, 10}, {THAW_BFLOAT16, 7}, {THAW_FLOAT32, 23}, {THAW_FLOAT64, 52}};
    span_take(&properties, 7);
    uint64_t fraction_bits = span_number(&properties, 1);
    for (size_t i = 0; i < COUNT_OF(floats); i++)
        if (dtype_size(floats[i].dtype) == size && floats[i].fraction_bits == fraction_bits)
            return floats[i].dtype;
    return THAW_DTYPE_UNKNOWN;
}

/* Keras stores bfloat16 as opaque pairs of bytes, and says so in an attribute. */
static bool is_bfloat16(hdf5_file *h, const char *path) {
    hdf5_texts said;
    return hdf5_attribute(&said, h, path, "dtype", NULL) == THAW_OK && said.count == 1 &&
           strcmp(said.items[0], "bfloat16") == 0;
}

static thaw_dtype parse_type(hdf5_file *h, const char *path, span type) {
    uint64_t class = span_number(&type, 1) & 0xf, bits = span_number(&type, 3);
    uint64_t size = span_number(&type, 4);
    if (class == CLASS_INTEGER && !(bits & TYPE_BIG_ENDIAN))
        return integer_type(size, bits & TYPE_SIGNED);
    if (class == CLASS_FLOAT && !(bits & TYPE_BIG_ENDIAN))
        return float_type(size, type);
    if (class == CLASS_ENUM && size == 1) /* As h5py stores bool. */
        return THAW_UINT8;
    if (class == CLASS_OPAQUE && size == 2 && is_bfloat16(h, path))
        return THAW_BFLOAT16;
    return THAW_DTYPE_UNKNOWN;
}

static thaw_status locate(hdf5_dataset *d, const hdf5_file *h, const dataset_messages *messages,
                          thaw_error *err) {
    span layout = messages->layout;
    uint64_t version = span_number(&layout, 1), kind = span_number(&layout, 1);
    if (version < 3 || kind > LAYOUT_CONTIGUOUS) {
        d->refusal = version < 3 ? "has the layout of HDF5 1.6" : "is chunked or compressed";
        return THAW_OK;
    }
    bool is_compact = kind == LAYOUT_COMPACT;
    uint64_t address = is_compact ? messages->layout_address + 4 : span_number(&layout, 8);
    uint64_t size = span_number(&layout, is_compact ? 2 : 8);
    span_take(&layout, is_compact ? size : 0);
    if (size == 0)
        address = 0;
    if (address == UINT64_MAX) {
        d->refusal = "has no stored elements";
        return THAW_OK;
    }
    if (layout.overrun || size != weight_bytes(&d->weight) || size_add(address, size) > h->size)
        return FAIL_DAMAGED(err, "dataset", messages->layout_address);
    d->weight.offset = h->start + address;
    return THAW_OK;
}

thaw_status hdf5_add_dataset(hdf5_file *h, const char *path, const dataset_messages *messages,
                             thaw_error *err) {
    hdf5_dataset d = {
        .weight = {.name = path, .dtype = parse_type(h, path, messages->type), .file = h->file}};
    if (messages->is_external)
        d.refusal = "is stored in another file";
    else if (d.weight.dtype == THAW_DTYPE_UNKNOWN)
        d.refusal = "holds something other than little-endian numbers";
    else if (!hdf5_parse_shape(&d.weight.shape, messages->space))
        d.refusal = "has too many axes or elements";
    else
        TRY(locate(&d, h, messages, err));
    if (!name_table_put(&h->dataset_paths, path, strlen(path), h->datasets.count) ||
        !VEC_PUSH(&h->datasets, d))
        return FAIL_MEMORY(err);
    return THAW_OK;
}
