/* One feature from serialized tf.Examples. Each feature has a node of its own, so a caller need
 * supply only those that the outputs use, and may feed any of them directly. */
#include <string.h>

#include "data/example.h"
#include "ops/text_operands.h"

typedef struct {
    const void *examples;
    const attr *attrs;
    thaw_error *err;
    proto_source source;
    example_feature feature; /* Of the example in hand. */
    size_t length;
} parser;

static thaw_status parse(parser *p, size_t index) {
    const char *key = p->attrs[FEATURE_KEY].text;
    thaw_dtype wanted = p->attrs[FEATURE_TYPE].type->dtype;
    byte_string example = string_at(p->examples, index);
    proto_cursor bytes = proto_open_memory(&p->source, example.data, example.size, "", NULL);
    p->feature = example_find_feature(bytes, key);
    p->length = example_count_values(p->feature);
    if (p->source.status != THAW_OK)
        return MISFIT(p, "string %zu is not a serialized tf.Example", index);
    if (p->feature.dtype != wanted && p->feature.dtype != THAW_DTYPE_UNKNOWN)
        return MISFIT(p, "in example %zu, feature \"%s\" is %s, but the model takes %s", index, key,
                      dtype_name(p->feature.dtype), dtype_name(wanted));
    return THAW_OK;
}

/* Returns the end of what it stored. */
static char *take_values(char *out, parser *p) {
    while (example_next_value(&p->feature, out))
        out += dtype_size(p->feature.dtype);
    return out;
}

/* The most values that an example has, and those of all together. */
static thaw_status measure(dim *longest, dim *total, const op_typing *t) {
    *longest = *total = dim_unknown();
    size_t count, most = 0, sum = 0;
    if (t->in[0]->dtype != THAW_STRING || !elements_known(&count, t->in[0]))
        return THAW_OK;
    parser p = {t->in[0]->data, t->attrs, t->err};
    for (size_t i = 0; i < count; i++) {
        TRY(parse(&p, i));
        most = size_max(most, p.length);
        sum += p.length;
    }
    *longest = dim_of((int64_t)most);
    *total = dim_of((int64_t)sum);
    return THAW_OK;
}

static thaw_status check_feature(const op_typing *t) {
    thaw_dtype dtype = t->attrs[FEATURE_TYPE].type->dtype;
    if (!t->attrs[FEATURE_KEY].text)
        return MISFIT(t, "a feature has no name");
    if (dtype != THAW_STRING && dtype != THAW_FLOAT32 && dtype != THAW_INT64)
        return refuse_dtype(t, dtype);
    TRY(expect_dtype(t, 0, THAW_STRING));
    return expect_rank(t, 0, 0, 1);
}

static bool has_open_length(const tensor_type *feature) {
    return feature->rank > 0 && !dim_is_number(feature->dims[0]);
}

/* How many values make one step along an open first axis, or else the whole feature. */
static dim block_size(const tensor_type *feature) {
    return type_span(feature, has_open_length(feature), feature->rank);
}

static thaw_status infer_dense(const op_typing *t) {
    tensor_type feature = *t->attrs[FEATURE_TYPE].type;
    TRY(check_feature(t));
    TRY(expect_dtype(t, 1, feature.dtype));
    dim block = block_size(&feature), fallback = type_count(t->in[1]), longest, total;
    if (feature.rank == RANK_UNKNOWN || !dim_is_number(block))
        return MISFIT(t, "a feature cannot have the shape %s", type_text(&feature).text);
    if (has_open_length(&feature)) {
        TRY(expect_single(t, 1));
        TRY(measure(&longest, &total, t));
        if (dim_is_number(longest))
            feature.dims[0] = dim_of(block.factor ? longest.factor / block.factor : 0);
    } else if (dim_differs(fallback, dim_of(0)) && dim_differs(fallback, block)) {
        return MISFIT(t, "a feature of shape %s cannot have a default of shape %s",
                      type_text(&feature).text, type_text(t->in[1]).text);
    }
    t->out->dtype = feature.dtype;
    type_copy_shape(t->out, t->in[0]);
    return t->out->rank == RANK_UNKNOWN ? THAW_OK
                                        : append_axes(t, t->out, &feature, 0, feature.rank);
}

static thaw_status fill_row(char *row, size_t width, parser *p, size_t index, const op_call *c) {
    const tensor_type *feature = c->attrs[FEATURE_TYPE].type;
    const char *key = c->attrs[FEATURE_KEY].text;
    size_t size = dtype_size(feature->dtype), block = (size_t)block_size(feature).factor;
    bool open = has_open_length(feature);
    if (!open && p->feature.dtype == THAW_DTYPE_UNKNOWN) {
        if (tensor_count(c->in[1]) == 0)
            return MISFIT(c, "example %zu lacks feature \"%s\", which has no default", index, key);
        memcpy(row, c->in[1]->data, width * size);
        return THAW_OK;
    }
    if (open && block > 0 ? p->length % block != 0 : p->length != width)
        return MISFIT(c, "in example %zu, feature \"%s\" has %zu values, but the model takes %s",
                      index, key, p->length, type_text(feature).text);
    for (char *at = take_values(row, p); at < row + width * size; at += size)
        memcpy(at, c->in[1]->data, size);
    return THAW_OK;
}

static thaw_status eval_dense(const op_call *c) {
    size_t width = shape_span(&c->out->shape, c->in[0]->shape.rank, c->out->shape.rank);
    parser p = {c->in[0]->data, c->attrs, c->err};
    for (size_t i = 0, count = tensor_count(c->in[0]); i < count; i++) {
        TRY(parse(&p, i));
        TRY(fill_row((char *)c->out->data + i * width * dtype_size(c->out->dtype), width, &p, i,
                     c));
    }
    return THAW_OK;
}

const op_def op_dense_feature = {.name = "dense_feature",
                                 .min_inputs = 2,
                                 .max_inputs = 2,
                                 .attrs = {{"key", ATTR_TEXT}, {"type", ATTR_TYPE}},
                                 .flags = OP_TAKES_UNRANKED,
                                 .infer = infer_dense,
                                 .eval = eval_dense};

static int64_t count_sparse_outputs(const attr *attrs) {
    (void)attrs;
    return SPARSE_ROW_SPLITS + 1;
}

static thaw_status infer_sparse(const op_typing *t) {
    dim longest, total;
    TRY(check_feature(t));
    TRY(measure(&longest, &total, t));
    dim axes = t->in[0]->rank == RANK_UNKNOWN ? dim_unknown() : dim_of(t->in[0]->rank + 1);
    t->out[SPARSE_INDICES] = (tensor_type){THAW_INT64, 2, {total, axes}};
    t->out[SPARSE_VALUES] = (tensor_type){t->attrs[FEATURE_TYPE].type->dtype, 1, {total}};
    t->out[SPARSE_SHAPE] = (tensor_type){THAW_INT64, 1, {axes}};
    t->out[SPARSE_ROW_SPLITS] =
        (tensor_type){THAW_INT64, 1, {dim_add(type_count(t->in[0]), dim_of(1))}};
    return THAW_OK;
}

static thaw_status eval_sparse(const op_call *c) {
    int64_t *indices = c->out[SPARSE_INDICES].data, *sizes = c->out[SPARSE_SHAPE].data;
    int64_t *splits = c->out[SPARSE_ROW_SPLITS].data;
    char *values = c->out[SPARSE_VALUES].data;
    size_t count = tensor_count(c->in[0]), longest = 0;
    bool batched = c->in[0]->shape.rank == 1;
    parser p = {c->in[0]->data, c->attrs, c->err};
    splits[0] = 0;
    for (size_t i = 0; i < count; i++) {
        TRY(parse(&p, i));
        values = take_values(values, &p);
        for (size_t k = 0; k < p.length; k++) {
            if (batched)
                *indices++ = (int64_t)i;
            *indices++ = (int64_t)k;
        }
        splits[i + 1] = splits[i] + (int64_t)p.length;
        longest = size_max(longest, p.length);
    }
    sizes[0] = (int64_t)count;
    sizes[batched] = (int64_t)longest;
    return THAW_OK;
}

const op_def op_sparse_feature = {.name = "sparse_feature",
                                  .min_inputs = 1,
                                  .max_inputs = 1,
                                  .attrs = {{"key", ATTR_TEXT}, {"type", ATTR_TYPE}},
                                  .flags = OP_TAKES_UNRANKED,
                                  .infer = infer_sparse,
                                  .eval = eval_sparse,
                                  .output_count = count_sparse_outputs};
