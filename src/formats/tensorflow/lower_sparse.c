/* The ops on sparse and ragged tensors that splitting text and feature columns need. A sparse
 * tensor is its coordinates [count, rank], its values and its sizes. */
#include "formats/tensorflow/lower.h"

static value *as_column(builder *b, value *x) {
    return BUILD(b, &op_expand_dims, x, build_int(b, 1));
}

static value *count_to(builder *b, value *end) {
    return BUILD(b, &op_range, build_int(b, 0), end, build_int(b, 1));
}

static value *first_size(builder *b, value *x) {
    return build_take(b, BUILD(b, &op_shape, x), 0, 0);
}

static value *pick(builder *b, value *x, value *indices) {
    return BUILD(b, &op_gather, x, indices, build_int(b, 0));
}

static value *after_first(builder *b, value *x) {
    return BUILD(b, &op_slice, x, BUILD_INTS(b, 1), BUILD_INTS(b, -1));
}

static value *product(builder *b, value *x) {
    return BUILD(b, &op_reduce_prod, x, build_int(b, 0));
}

/* How many elements one step along each axis passes; at least 1, so that it can divide. */
static value *strides_of(builder *b, value *sizes) {
    value *axes = count_to(b, first_size(b, sizes)), *one = build_int(b, 1);
    value *later = BUILD(b, &op_greater, axes, as_column(b, axes));
    value *factors = BUILD(b, &op_select, later, BUILD(b, &op_maximum, sizes, one), one);
    return BUILD(b, &op_reduce_prod, factors, one);
}

static void lower_sparse_reshape(tf_lowering *l) {
    builder *b = l->b;
    value *before = tf_input(l, 1), *asked = tf_input(l, 2), *one = build_int(b, 1);
    value *stated = BUILD(b, &op_maximum, BUILD(b, &op_abs, product(b, asked)), one);
    value *sizes = BUILD(b, &op_select, BUILD(b, &op_less, asked, build_int(b, 0)),
                         BUILD(b, &op_floor_div, product(b, before), stated), asked);
    value *fits = BUILD_WITH(b, &op_check, ATTRS({.text = "a sparse tensor cannot take the shape"}),
                             BUILD(b, &op_equal, product(b, before), product(b, sizes)), asked);
    sizes = BUILD(b, &op_identity, sizes, fits);
    value *places =
        BUILD(b, &op_reduce_sum, BUILD(b, &op_mul, tf_input(l, 0), strides_of(b, before)), one);
    value *steps = BUILD(b, &op_floor_div, as_column(b, places), strides_of(b, sizes));
    tf_give(l, BUILD(b, &op_floor_mod, steps, BUILD(b, &op_maximum, sizes, one)));
    tf_give(l, sizes);
}

/* The order that sorts integers and keeps equal ones as they are. */
static value *sorting_order(builder *b, value *keys) {
    return BUILD(b, &op_top_k, BUILD(b, &op_neg, keys), first_size(b, keys));
}

/* Each empty row gets the default, in its first place. */
static void lower_fill_empty_rows(tf_lowering *l) {
    builder *b = l->b;
    value *places = tf_input(l, 0), *sizes = tf_input(l, 2), *zero = build_int(b, 0);
    value *all = count_to(b, build_take(b, sizes, 0, 0)), *rows = build_take(b, places, 1, 0);
    value *is_empty = BUILD(b, &op_less, BUILD(b, &op_index_of, all, rows, zero), zero);
    value *empty = BUILD(b, &op_where, is_empty);
    value *on_first_axis = BUILD(b, &op_equal, count_to(b, first_size(b, sizes)), zero);
    value *added = BUILD(b, &op_select, on_first_axis, empty, zero);
    value *defaults =
        BUILD(b, &op_broadcast, tf_input(l, 3), BUILD(b, &op_shape, build_take(b, empty, 1, 0)));
    places = BUILD(b, &op_concat, places, added, zero);
    value *order = sorting_order(b, build_take(b, places, 1, 0));
    tf_give(l, pick(b, places, order));
    tf_give(l, pick(b, BUILD(b, &op_concat, tf_input(l, 1), defaults, zero), order));
    tf_give(l, is_empty);
}

static void lower_ragged_to_sparse(tf_lowering *l) {
    builder *b = l->b;
    if (l->inputs.count != 2 || tf_input(l, 1)->type.rank > 1) {
        builder_fail(b, THAW_ERROR_UNSUPPORTED, "thaw takes only a ragged matrix there");
        return;
    }
    value *splits = build_cast(b, tf_input(l, 0), THAW_INT64), *one = build_int(b, 1);
    value *rows = BUILD(b, &op_row_ids, splits), *zero = build_int(b, 0);
    value *columns = BUILD(b, &op_sub, count_to(b, first_size(b, rows)), pick(b, splits, rows));
    value *lengths = BUILD(b, &op_concat, BUILD(b, &op_add, columns, one), BUILD_INTS(b, 0), zero);
    tf_give(l, BUILD(b, &op_concat, as_column(b, rows), as_column(b, columns), one));
    tf_give(l, BUILD(b, &op_reshape, tf_input(l, 1), BUILD(b, &op_shape, rows)));
    tf_give(l, BUILD(b, &op_concat, BUILD(b, &op_shape, after_first(b, splits)),
                     BUILD_WITH(b, &op_reduce_max, ATTRS({.i = true}), lengths, zero), zero));
}

const tf_op tf_sparse_ops[] = {
    {"SparseReshape", lower_sparse_reshape},
    {"SparseFillEmptyRows", lower_fill_empty_rows},
    {"RaggedTensorToSparse", lower_ragged_to_sparse},
    {0},
};
