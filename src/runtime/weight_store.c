#include "runtime/weight_store.h"

#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/pool.h"
#include "graph/narrowing.h"
#include "ops/ops.h"

/* A larger table stays in its file: a run reads few of its rows. */
enum { SMALL_TABLE_BYTES = 2 << 20 };

static bool is_layer(weight_form form) {
    return form == FORM_LAYER || form == FORM_LAYER_TRANSPOSED;
}

static bool is_packed(weight_form form) {
    return form == FORM_PACKED || form == FORM_PACKED_TRANSPOSED || is_layer(form);
}

static bool is_transposed(weight_form form) {
    return form == FORM_PACKED_TRANSPOSED || form == FORM_LAYER_TRANSPOSED;
}

static size_t width_of(const held_weight *h) {
    const shape *s = &h->tensor.shape;
    return s->rank > 0 ? (size_t)s->dims[s->rank - 1] : 1;
}

static size_t height_of(const held_weight *h) {
    return shape_span(&h->tensor.shape, 0, h->tensor.shape.rank - 1);
}

static bool is_large_table(const held_weight *h) {
    return h->form == FORM_TABLE && tensor_bytes(&h->tensor) > SMALL_TABLE_BYTES;
}

bool held_weight_narrows(channel_layout *out, const held_weight *h) {
    size_t height = height_of(h), width = width_of(h);
    *out = h->form == FORM_LAYER ? (channel_layout){1, width} : (channel_layout){width, height};
    return (is_layer(h->form) || is_large_table(h)) && matrix_is_worth_narrowing(height, width);
}

static packed_matrix matrix_for(const held_weight *h, thaw_precision precision) {
    bool transposed = is_transposed(h->form);
    size_t sides[] = {height_of(h), width_of(h)};
    matrix_format format = precision == THAW_PRECISION_INT8   ? MATRIX_INT8
                           : precision == THAW_PRECISION_BF16 ? MATRIX_BF16
                                                              : MATRIX_FLOAT32;
    return (packed_matrix){NULL, sides[transposed], sides[!transposed],
                           held_weight_narrows(&(channel_layout){0}, h) ? format : MATRIX_FLOAT32};
}

/* Rows that come from a file of wider numbers are rounded, as a narrowed file would have them. */
static weight_table table_for(const held_weight *h, thaw_precision precision) {
    thaw_dtype dtype = precision_dtype(precision);
    bool rounds = dtype != THAW_FLOAT32 && held_weight_narrows(&(channel_layout){0}, h) &&
                  (h->source->data || h->source->coding.dtype != dtype);
    return (weight_table){*h->source, rounds ? dtype : THAW_DTYPE_UNKNOWN};
}

/* Whether the source's own elements serve, where they lie. */
static bool stays_in_place(const held_weight *h) {
    if (h->form == FORM_TABLE)
        return h->source->data || is_large_table(h);
    return h->form == FORM_PLAIN && h->source->data && h->source->dtype == h->tensor.dtype;
}

static size_t bytes_to_hold(const held_weight *h, const kernel_set *kernels) {
    if (stays_in_place(h))
        return 0;
    return size_round_up(is_packed(h->form) ? gemm_packed_bytes(kernels, &h->matrix)
                                            : tensor_bytes(&h->tensor),
                         METER_ALIGNMENT);
}

/* All 64-bit, so that there is no padding to spoil a comparison of bytes. */
typedef struct {
    const weight *source;
    int64_t form, dtype, rank, dims[THAW_MAX_RANK];
} held_key;

thaw_status weight_store_request(held_weight **out, weight_store *store, const value *constant,
                                 weight_form form, thaw_error *err) {
    held_weight h = {.source = constant->producer->attrs[CONSTANT_WEIGHT].weight,
                     .form = form,
                     .tensor = {.dtype = constant->type.dtype}};
    type_to_shape(&h.tensor.shape, &constant->type);
    held_key key = {h.source, form, h.tensor.dtype, h.tensor.shape.rank};
    memcpy(key.dims, h.tensor.shape.dims, sizeof key.dims);
    size_t index = name_table_get(&store->index, (const char *)&key, sizeof key);
    if (index != NAME_ABSENT) {
        *out = store->all.items[index];
        return THAW_OK;
    }
    if (is_packed(form))
        h.matrix = matrix_for(&h, store->precision);
    if (form == FORM_TABLE)
        h.table = table_for(&h, store->precision);
    h.bytes = bytes_to_hold(&h, store->kernels);
    const char *kept_key = arena_copy(&store->memory, &key, sizeof key);
    *out = arena_copy(&store->memory, &h, sizeof h);
    if (!kept_key || !*out || !VEC_PUSH(&store->all, *out) ||
        !name_table_put(&store->index, kept_key, sizeof key, store->all.count - 1))
        return arena_fail(&store->memory, err);
    return THAW_OK;
}

size_t weight_store_need(const held_list *wanted) {
    size_t bytes = 0;
    for (size_t i = 0; i < wanted->count; i++)
        bytes = size_add(bytes, wanted->items[i]->loaded ? 0 : wanted->items[i]->bytes);
    return bytes;
}

typedef struct {
    const kernel_set *kernels;
    const held_weight *held;
} packing_job;

static thaw_status pack_piece(void *context, const void *elements, size_t first, size_t count,
                              thaw_error *err) {
    (void)err;
    const packing_job *job = context;
    size_t width = width_of(job->held);
    (is_transposed(job->held->form) ? gemm_pack_columns : gemm_pack_rows)(
        job->kernels, &job->held->matrix, first / width, count / width, elements, width);
    return THAW_OK;
}

static thaw_status pack(const held_weight *h, const kernel_set *kernels, const float *scales,
                        thaw_error *err) {
    gemm_pack_start(kernels, &h->matrix, scales);
    TRY(weight_stream(h->source, THAW_FLOAT32, PACK_GRANULE * width_of(h), pack_piece,
                      &(packing_job){kernels, h}, err));
    gemm_pack_finish(kernels, &h->matrix);
    return THAW_OK;
}

static thaw_status pack_scaled(const held_weight *h, const kernel_set *kernels, thaw_error *err) {
    channel_layout columns;
    held_weight_narrows(&columns, h);
    float *scales = malloc(columns.count * sizeof *scales);
    thaw_status status =
        scales ? weight_find_scales(scales, h->source, columns, err) : FAIL_MEMORY(err);
    if (status == THAW_OK)
        status = pack(h, kernels, scales, err);
    free(scales);
    return status;
}

static thaw_status load_matrix(held_weight *h, const kernel_set *kernels, thaw_error *err) {
    h->matrix.data = h->tensor.data;
    if (is_layer(h->form))
        h->tensor.data = &h->matrix;
    return h->matrix.format == MATRIX_INT8 ? pack_scaled(h, kernels, err)
                                           : pack(h, kernels, NULL, err);
}

static thaw_status load_table(held_weight *h, thaw_error *err) {
    if (!stays_in_place(h)) {
        TRY(weight_load(h->source, h->tensor.dtype, h->tensor.data, err));
        h->table.rows.dtype = h->tensor.dtype;
        h->table.rows.data = h->tensor.data;
    } else if (h->source->has_checksum || h->source->parts) {
        TRY(weight_stream(h->source, h->source->dtype, 1, NULL, NULL, err));
    }
    h->tensor.data = &h->table;
    return THAW_OK;
}

static thaw_status load_one(held_weight *h, const kernel_set *kernels, thaw_error *err) {
    if (is_packed(h->form))
        return load_matrix(h, kernels, err);
    if (h->form == FORM_TABLE)
        return load_table(h, err);
    if (!stays_in_place(h))
        return weight_load(h->source, h->tensor.dtype, h->tensor.data, err);
    h->tensor.data = (void *)h->source->data;
    return THAW_OK;
}

typedef struct {
    const kernel_set *kernels;
    const held_list *wanted;
} loading;

static thaw_status load_task(void *context, size_t index, thaw_error *err) {
    const loading *l = context;
    held_weight *h = l->wanted->items[index];
    return h->loaded ? THAW_OK : load_one(h, l->kernels, err);
}

thaw_status weight_store_load(weight_store *store, const held_list *wanted, int threads,
                              thaw_error *err) {
    if (!VEC_RESERVE(&store->blocks, store->blocks.count + 1))
        return FAIL_MEMORY(err);
    /* One block for all, so that it can lie in huge pages. */
    char *block =
        meter_alloc(store->memory.meter, THAW_MEMORY_WEIGHTS, weight_store_need(wanted), err);
    if (!block)
        return THAW_ERROR_MEMORY;
    for (size_t i = 0, offset = 0; i < wanted->count; i++) {
        held_weight *h = wanted->items[i];
        if (!h->loaded) {
            h->tensor.data = block + offset;
            offset += h->bytes;
        }
    }
    thaw_status status =
        pool_try(threads, wanted->count, load_task, &(loading){store->kernels, wanted}, err);
    if (status != THAW_OK) {
        meter_free(block);
        return status;
    }
    store->blocks.items[store->blocks.count++] = block;
    for (size_t i = 0; i < wanted->count; i++)
        wanted->items[i]->loaded = true;
    return THAW_OK;
}

void weight_store_free(weight_store *store) {
    for (size_t i = 0; i < store->blocks.count; i++)
        meter_free(store->blocks.items[i]);
    free(store->blocks.items);
    free(store->all.items);
    name_table_free(&store->index);
    arena_free(&store->memory);
}
