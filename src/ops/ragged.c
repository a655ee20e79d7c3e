/* Ragged tensors: values in a list, and for each ragged axis which row each item belongs to. */
#include <string.h>

#include "ops/text_operands.h"

enum { VALUES, PADDING, SIZES, ROW_COUNT, FIRST_ROW_IDS };

static thaw_status infer_row_ids(const op_typing *t) {
    size_t count;
    TRY(check_row_splits(t, 0, dim_unknown()));
    dim total =
        elements_known(&count, t->in[0]) ? type_element(t->in[0], count - 1) : dim_unknown();
    *t->out = (tensor_type){THAW_INT64, 1, {total}};
    return THAW_OK;
}

static thaw_status eval_row_ids(const op_call *c) {
    for (size_t row = 0; row + 1 < tensor_count(c->in[0]); row++)
        for (int64_t at = int_at(c->in[0], row); at < int_at(c->in[0], row + 1); at++)
            ((int64_t *)c->out->data)[at] = (int64_t)row;
    return THAW_OK;
}

const op_def op_row_ids = {.name = "row_ids",
                           .min_inputs = 1,
                           .max_inputs = 1,
                           .flags = OP_TAKES_UNRANKED,
                           .infer = infer_row_ids,
                           .eval = eval_row_ids};

/* Checks one axis's row ids, and finds its longest row. */
static thaw_status measure_rows(dim *longest, const op_typing *t, size_t input, dim rows) {
    size_t count;
    *longest = dim_unknown();
    TRY(expect_integers(t, input));
    TRY(expect_rank(t, input, 1, 1));
    if (!elements_known(&count, t->in[input]))
        return THAW_OK;
    *longest = dim_of(0);
    for (int64_t i = 0, last = 0, length = 0; i < (int64_t)count; i++) {
        int64_t row = type_element(t->in[input], (size_t)i).factor;
        if (row < last || (dim_is_number(rows) && row >= rows.factor))
            return MISFIT(t, "the row ids of a ragged tensor are out of order or of range");
        length = row == last ? length + 1 : 1;
        last = row;
        longest->factor = length > longest->factor ? length : longest->factor;
    }
    return THAW_OK;
}

/* The smallest shape that holds it all. */
static thaw_status bound(tensor_type *out, const op_typing *t) {
    const tensor_type *values = t->in[VALUES];
    TRY(expect_integers(t, ROW_COUNT));
    TRY(expect_single(t, ROW_COUNT));
    TRY(expect_rank(t, VALUES, 1, THAW_MAX_RANK));
    dim rows = type_element(t->in[ROW_COUNT], 0), longest;
    *out = (tensor_type){values->dtype, 1, {rows}};
    for (size_t input = FIRST_ROW_IDS; input < t->node->input_count; input++) {
        TRY(measure_rows(&longest, t, input, rows));
        TRY(append_axis(t, out, longest));
        rows = type_count(t->in[input]);
    }
    if (dim_differs(rows, values->dims[0]))
        return MISFIT(t, "a ragged tensor has not one row id for each value");
    return append_axes(t, out, values, 1, values->rank);
}

static thaw_status infer_dense(const op_typing *t) {
    tensor_type *out = t->out, item = {0};
    TRY(bound(out, t));
    TRY(expect_dtype(t, PADDING, out->dtype));
    TRY(append_axes(t, &item, t->in[VALUES], 1, t->in[VALUES]->rank));
    if (dim_differs(type_count(t->in[PADDING]), dim_of(1)) &&
        type_shapes_differ(t->in[PADDING], &item))
        return MISFIT(t, "items of shape %s cannot be padded with %s", type_text(&item).text,
                      type_text(t->in[PADDING]).text);
    int_list sizes;
    TRY(read_int_list(&sizes, t, SIZES));
    if (t->in[SIZES]->rank == 0)
        return THAW_OK;
    if (sizes.count >= 0 && sizes.count != out->rank)
        return MISFIT(t, "a ragged tensor of rank %d is given %d sizes", out->rank, sizes.count);
    for (int axis = 0; axis < out->rank; axis++) {
        dim size = sizes.count < 0 ? dim_unknown() : sizes.items[axis];
        if (dim_is(size, -1))
            continue;
        if (axis >= out->rank - item.rank && dim_differs(size, out->dims[axis]))
            return FAIL(t->err, THAW_ERROR_UNSUPPORTED, "only ragged axes can be cut or padded");
        out->dims[axis] = size;
    }
    return THAW_OK;
}

/* Where each item of an axis goes, counted in items of that axis; -1 if it is cut off. `rows` is
 * the same for the axis before, or NULL for the first. */
static void place_items(int64_t *out, const tensor *ids, const int64_t *rows, const int64_t *dims) {
    for (int64_t i = 0, column = 0; i < (int64_t)tensor_count(ids); i++) {
        int64_t id = int_at(ids, (size_t)i), row = rows ? rows[id] : id < dims[0] ? id : -1;
        column = i > 0 && id == int_at(ids, (size_t)i - 1) ? column + 1 : 0;
        out[i] = row >= 0 && column < dims[1] ? row * dims[1] + column : -1;
    }
}

static thaw_status eval_dense(const op_call *c) {
    const tensor *values = c->in[VALUES];
    size_t items = 1, axes = c->node->input_count - FIRST_ROW_IDS;
    for (size_t axis = 0; axis < axes; axis++)
        items += tensor_count(c->in[FIRST_ROW_IDS + axis]);
    int64_t *next = op_scratch(c, items * sizeof *next), *places = NULL;
    if (!next)
        return THAW_ERROR_MEMORY;
    for (size_t axis = 0; axis < axes; axis++) {
        place_items(next, c->in[FIRST_ROW_IDS + axis], places, c->out->shape.dims + axis);
        places = next;
        next += tensor_count(c->in[FIRST_ROW_IDS + axis]);
    }
    char *out = c->out->data;
    size_t padding = tensor_bytes(c->in[PADDING]);
    size_t item = shape_span(&values->shape, 1, values->shape.rank) * dtype_size(values->dtype);
    for (size_t at = 0, end = tensor_bytes(c->out); at < end; at += padding)
        memcpy(out + at, c->in[PADDING]->data, padding);
    for (size_t i = 0; places && item > 0 && i < (size_t)values->shape.dims[0]; i++)
        if (places[i] >= 0)
            memcpy(out + (size_t)places[i] * item, (const char *)values->data + i * item, item);
    return THAW_OK;
}

const op_def op_ragged_to_dense = {.name = "ragged_to_dense",
                                   .min_inputs = FIRST_ROW_IDS + 1,
                                   .max_inputs = OP_ANY_COUNT,
                                   .infer = infer_dense,
                                   .eval = eval_dense};
