/* Ops that put parts in their places: scatters, segments, partitions and counts. Where ops differ
 * only in how parts are combined, the table gives the element-wise op or reduction that says how.
 */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "formats/tensorflow/lower.h"
#include "ops/totals.h"

static fold_kind fold_of(const op_def *op) {
    if (op == &op_maximum || op == &op_minimum)
        return op == &op_maximum ? FOLD_MAX : FOLD_MIN;
    return op == &op_mul ? FOLD_MUL : FOLD_ADD;
}

static value *scatter(builder *b, int64_t fold, value *x, value *places, value *parts) {
    return BUILD_WITH(b, &op_scatter, ATTRS({.i = fold}), x, places, parts);
}

/* Positions on the first axis, as places. */
static value *as_places(builder *b, value *ids) {
    return BUILD(b, &op_expand_dims, ids, build_int(b, -1));
}

/* The scatters take a vector as that many positions, where GatherNd takes it as one place. */
static value *scatter_places(builder *b, value *given) {
    return given->type.rank == 1 ? as_places(b, given) : given;
}

static void lower_scatter_nd(tf_lowering *l) {
    builder *b = l->b;
    value *zeros = BUILD(b, &op_broadcast, tf_number(l, 0), tf_input(l, 2));
    tf_give(l, scatter(b, FOLD_ADD, zeros, scatter_places(b, tf_input(l, 0)), tf_input(l, 1)));
}

static void lower_tensor_scatter(tf_lowering *l) {
    builder *b = l->b;
    value *parts = l->op == &op_sub ? BUILD(b, &op_neg, tf_input(l, 2)) : tf_input(l, 2);
    tf_give(l, scatter(b, l->op ? (int64_t)fold_of(l->op) : SCATTER_REPLACE, tf_input(l, 0),
                       scatter_places(b, tf_input(l, 1)), parts));
}

static value *join_sizes(builder *b, value *first, value *second) {
    return BUILD(b, &op_concat, build_flatten(b, build_cast(b, first, THAW_INT64)),
                 build_flatten(b, build_cast(b, second, THAW_INT64)), build_int(b, 0));
}

static void lower_sparse_to_dense(tf_lowering *l) {
    builder *b = l->b;
    value *sizes = tf_input(l, 1);
    value *places = BUILD(b, &op_reshape, tf_input(l, 0),
                          join_sizes(b, build_int(b, -1), build_count(b, sizes)));
    value *parts = BUILD(b, &op_broadcast, tf_input(l, 2), build_size(b, places, 0));
    tf_give(l, scatter(b, SCATTER_REPLACE, BUILD(b, &op_broadcast, tf_input(l, 3), sizes), places,
                       parts));
}

/* The sizes of `count` parts of `data`, which has a part for each of the `ids`. */
static value *sizes_of_parts(builder *b, value *count, value *data, value *ids) {
    value *rank = BUILD(b, &op_shape, BUILD(b, &op_shape, ids));
    return join_sizes(b, count,
                      BUILD(b, &op_slice, BUILD(b, &op_shape, data), rank, BUILD_INTS(b, -1)));
}

/* One more than the largest of a vector of ids, or 0. */
static value *count_ids(builder *b, value *ids) {
    value *largest = BUILD(b, &op_reduce_max, build_cast(b, ids, THAW_INT64), build_int(b, 0));
    return BUILD(b, &op_add, BUILD(b, &op_maximum, largest, build_int(b, -1)), build_int(b, 1));
}

static double largest_float(thaw_dtype dtype) {
    if (dtype == THAW_FLOAT16 || dtype == THAW_BFLOAT16)
        return dtype == THAW_FLOAT16 ? 0x1.ffcp15 : 0x1.fep127;
    return dtype == THAW_FLOAT32 ? FLT_MAX : DBL_MAX;
}

/* What a segment starts as. TensorFlow's extremes are finite. */
static value *empty_total(tf_lowering *l) {
    thaw_dtype dtype = tf_attr_dtype(l->node, "T", THAW_FLOAT32);
    if (!totals_take(dtype))
        return builder_fail(l->b, THAW_ERROR_UNSUPPORTED, "it takes %s", dtype_name(dtype));
    total start = totals_start(fold_of(l->op), dtype);
    if (!dtype_is_float(dtype))
        return build_cast(l->b, build_int(l->b, start.whole), dtype);
    return build_scalar(l->b, dtype,
                        fmin(fmax(start.real, -largest_float(dtype)), largest_float(dtype)));
}

static value *fold_segments(tf_lowering *l, value *data, value *ids, value *count, bool unsorted) {
    builder *b = l->b;
    value *start = BUILD(b, &op_broadcast, empty_total(l), sizes_of_parts(b, count, data, ids));
    return BUILD_WITH(b, &op_scatter, ATTRS({.i = fold_of(l->op)}, {.i = unsorted}), start,
                      as_places(b, ids), data);
}

static void lower_unsorted_segments(tf_lowering *l) {
    tf_give(l, fold_segments(l, tf_input(l, 0), tf_input(l, 1), tf_input(l, 2), true));
}

/* Here an empty segment's mean or extreme is 0. op_sqrt divides a sum by the root of its count. */
static value *reduce_segments(tf_lowering *l, value *data, value *ids, value *count) {
    builder *b = l->b;
    value *totals = fold_segments(l, data, ids, count, false);
    if (l->op == &op_add || l->op == &op_mul)
        return totals;
    value *members = scatter(b, FOLD_ADD, BUILD(b, &op_broadcast, build_int(b, 0), count),
                             as_places(b, ids), build_full_like(b, ids, THAW_INT64, 1));
    members = BUILD(b, &op_align_leading, members, totals);
    if (fold_of(l->op) != FOLD_ADD)
        return BUILD(b, &op_select, build_cast(b, members, THAW_BOOL), totals, tf_number(l, 0));
    value *divisor = build_cast(b, BUILD(b, &op_maximum, members, build_int(b, 1)),
                                tf_attr_dtype(l->node, "T", THAW_FLOAT32));
    return BUILD(b, &op_div, totals, l->op == &op_sqrt ? BUILD(b, &op_sqrt, divisor) : divisor);
}

static void lower_segments(tf_lowering *l) {
    tf_give(l, reduce_segments(l, tf_input(l, 0), tf_input(l, 1), count_ids(l->b, tf_input(l, 1))));
}

static void lower_sparse_segments(tf_lowering *l) {
    builder *b = l->b;
    value *rows = BUILD(b, &op_gather, tf_input(l, 0), tf_input(l, 1), build_int(b, 0));
    value *count = l->inputs.count > 3 ? tf_input(l, 3) : count_ids(b, tf_input(l, 2));
    tf_give(l, reduce_segments(l, rows, tf_input(l, 2), count));
}

static void lower_dynamic_partition(tf_lowering *l) {
    builder *b = l->b;
    int64_t count = tf_attr_int(l->node, "num_partitions", 0);
    if (count < 1 || count > OP_MAX_OUTPUTS)
        builder_fail(b, THAW_ERROR_UNSUPPORTED, "it must have from 1 to %d outputs",
                     OP_MAX_OUTPUTS);
    value *ids = build_cast(b, tf_input(l, 1), THAW_INT64);
    value *in_range = BUILD(b, &op_equal, BUILD(b, &op_floor_mod, ids, build_int(b, count)), ids);
    ids = build_checked(b, ids, in_range, "a partition's number is out of range", ids);
    for (int64_t i = 0; i < count && b->status == THAW_OK; i++) {
        value *places = BUILD(b, &op_where, BUILD(b, &op_equal, ids, build_int(b, i)));
        tf_give(l, BUILD(b, &op_gather_nd, tf_input(l, 0), places));
    }
}

/* The inputs are some lists of ids, and then a tensor of parts for each. */
static void lower_dynamic_stitch(tf_lowering *l) {
    builder *b = l->b;
    size_t count = l->inputs.count / 2;
    value_list id_lists = {0}, part_lists = {0};
    for (size_t i = 0; i < count; i++) {
        value *ids = tf_input(l, i), *parts = tf_input(l, count + i);
        value *sizes = sizes_of_parts(b, build_count(b, ids), parts, ids);
        builder_list(b, &id_lists, build_flatten(b, ids));
        builder_list(b, &part_lists, BUILD(b, &op_reshape, parts, sizes));
    }
    builder_list(b, &id_lists, build_int(b, 0));
    builder_list(b, &part_lists, build_int(b, 0));
    value *ids = build_op(b, &op_concat, NULL, id_lists.items, id_lists.count);
    value *parts = build_op(b, &op_concat, NULL, part_lists.items, part_lists.count);
    free(id_lists.items);
    free(part_lists.items);
    value *blank =
        BUILD(b, &op_broadcast, tf_zero(l), sizes_of_parts(b, count_ids(b, ids), parts, ids));
    tf_give(l, scatter(b, SCATTER_REPLACE, blank, as_places(b, ids), parts));
}

/* All but the last position of the last axis. */
static value *drop_last(builder *b, value *x) {
    return BUILD_WITH(b, &op_strided_slice, ATTRS({.i = 0}, {.i = 0}, {.i = 1}), x,
                      BUILD_INTS(b, 0, 0), BUILD_INTS(b, 0, -1), BUILD_INTS(b, 1, 1));
}

/* Counts `ids` by their `rows`, which are coordinates in `row_sizes`. The size and the weights are
 * the inputs from `first` on. Ids past the last bin go to one more, which is then dropped. */
static void give_counts(tf_lowering *l, value *ids, value *rows, value *row_sizes, size_t first) {
    builder *b = l->b;
    value *size = build_cast(b, tf_input(l, first), THAW_INT64), *last = build_int(b, -1);
    value *bins = BUILD(b, &op_minimum, build_cast(b, build_flatten(b, ids), THAW_INT64), size);
    value *places = BUILD(b, &op_concat, rows, as_places(b, bins), last);
    value *ones = BUILD(b, &op_broadcast, tf_number(l, 1), BUILD(b, &op_shape, bins));
    /* Empty weights stand for ones. */
    value *weights = BUILD(b, &op_concat, build_flatten(b, tf_input(l, first + 1)), ones, last);
    weights = BUILD(b, &op_slice, weights, BUILD_INTS(b, 0), BUILD(b, &op_shape, bins));
    value *sizes = join_sizes(b, row_sizes, BUILD(b, &op_add, size, build_int(b, 1)));
    bool binary = tf_attr_bool(l->node, "binary_output", false);
    tf_give(l, drop_last(b, scatter(b, binary ? SCATTER_REPLACE : FOLD_ADD,
                                    BUILD(b, &op_broadcast, tf_number(l, 0), sizes), places,
                                    binary ? ones : weights)));
}

static void give_bins(tf_lowering *l, value *ids) {
    builder *b = l->b;
    value *rows = drop_last(b, BUILD(b, &op_where, build_full_like(b, ids, THAW_BOOL, true)));
    give_counts(l, ids, rows, drop_last(b, BUILD(b, &op_shape, ids)), 1);
}

static void lower_ragged_bincount(tf_lowering *l) {
    builder *b = l->b;
    value *splits = tf_input(l, 0);
    give_counts(l, tf_input(l, 1), as_places(b, BUILD(b, &op_row_ids, splits)),
                BUILD(b, &op_shape, drop_last(b, splits)), 2);
}

static void lower_bincount(tf_lowering *l) {
    give_bins(l, build_flatten(l->b, tf_input(l, 0)));
}

static void lower_dense_bincount(tf_lowering *l) {
    value *ids = tf_input(l, 0);
    give_bins(l, ids->type.rank == 0 ? build_flatten(l->b, ids) : ids);
}

const tf_op tf_scatter_ops[] = {
    {"ScatterNd", lower_scatter_nd},
    {"TensorScatterUpdate", lower_tensor_scatter},
    {"TensorScatterAdd", lower_tensor_scatter, &op_add},
    {"TensorScatterSub", lower_tensor_scatter, &op_sub},
    {"TensorScatterMax", lower_tensor_scatter, &op_maximum},
    {"TensorScatterMin", lower_tensor_scatter, &op_minimum},
    {"SparseToDense", lower_sparse_to_dense},
    {"UnsortedSegmentSum", lower_unsorted_segments, &op_add},
    {"UnsortedSegmentProd", lower_unsorted_segments, &op_mul},
    {"UnsortedSegmentMax", lower_unsorted_segments, &op_maximum},
    {"UnsortedSegmentMin", lower_unsorted_segments, &op_minimum},
    {"SegmentSum", lower_segments, &op_add},
    {"SegmentProd", lower_segments, &op_mul},
    {"SegmentMax", lower_segments, &op_maximum},
    {"SegmentMin", lower_segments, &op_minimum},
    {"SegmentMean", lower_segments, &op_reduce_mean},
    {"SparseSegmentSum", lower_sparse_segments, &op_add},
    {"SparseSegmentSumWithNumSegments", lower_sparse_segments, &op_add},
    {"SparseSegmentMean", lower_sparse_segments, &op_reduce_mean},
    {"SparseSegmentMeanWithNumSegments", lower_sparse_segments, &op_reduce_mean},
    {"SparseSegmentSqrtN", lower_sparse_segments, &op_sqrt},
    {"SparseSegmentSqrtNWithNumSegments", lower_sparse_segments, &op_sqrt},
    {"DynamicPartition", lower_dynamic_partition},
    {"DynamicStitch", lower_dynamic_stitch},
    {"ParallelDynamicStitch", lower_dynamic_stitch},
    {"Bincount", lower_bincount},
    {"RaggedBincount", lower_ragged_bincount},
    {"DenseBincount", lower_dense_bincount},
    {0},
};
