/* Ops that sort, search and compare sets. */
#include <stdlib.h>

#include "formats/tensorflow/lower.h"

/* The positions where a vector is true. */
static value *positions_of(builder *b, value *flags) {
    return build_flatten(b, BUILD(b, &op_where, flags));
}

static void give_positions(tf_lowering *l, value *v, const char *type_attr) {
    tf_give(l, build_cast(l->b, v, tf_attr_dtype(l->node, type_attr, THAW_INT32)));
}

static void lower_list_diff(tf_lowering *l) {
    builder *b = l->b;
    value *x = tf_input(l, 0), *zero = build_int(b, 0);
    value *found = BUILD(b, &op_index_of, x, tf_input(l, 1), zero);
    value *kept = positions_of(b, BUILD(b, &op_less, found, zero));
    tf_give(l, BUILD(b, &op_gather, x, kept, zero));
    give_positions(l, kept, "out_idx");
}

/* Gives the distinct slices and each slice's number among them; returns how often each occurs. */
static value *give_unique(tf_lowering *l) {
    builder *b = l->b;
    value *x = tf_input(l, 0), *zero = build_int(b, 0), *axis = zero;
    if (l->inputs.count > 1) /* A list of one axis, or of none for the first. */
        axis = BUILD(b, &op_reduce_sum, tf_input(l, 1), zero);
    value *found = BUILD(b, &op_index_of, x, x, axis);
    value *own = build_positions(b, build_count(b, found));
    /* A NaN is not found, since it equals nothing. */
    value *first = BUILD(b, &op_select, BUILD(b, &op_less, found, zero), own, found);
    value *kept = positions_of(b, BUILD(b, &op_equal, first, own));
    value *numbers = BUILD(b, &op_search_sorted, kept, first);
    tf_give(l, BUILD(b, &op_gather, x, kept, axis));
    give_positions(l, numbers, "out_idx");
    return BUILD_WITH(b, &op_scatter, ATTRS({.i = FOLD_ADD}),
                      build_full_like(b, kept, THAW_INT64, 0),
                      BUILD(b, &op_expand_dims, numbers, build_int(b, -1)),
                      build_full_like(b, numbers, THAW_INT64, 1));
}

static void lower_unique(tf_lowering *l) {
    give_unique(l);
}

static void lower_unique_with_counts(tf_lowering *l) {
    give_positions(l, give_unique(l), "out_idx");
}

static value *k_of(tf_lowering *l, size_t input) {
    return l->inputs.count > input ? build_cast(l->b, tf_input(l, input), THAW_INT64)
                                   : build_int(l->b, tf_attr_int(l->node, "k", 0));
}

/* From each row of `x`, the elements at that row of `positions`. */
static value *gather_in_rows(builder *b, value *x, value *positions) {
    return BUILD_WITH(b, &op_gather, ATTRS({.i = -1}), x, positions, build_int(b, -1));
}

static void lower_top_k(tf_lowering *l) {
    value *positions = BUILD(l->b, &op_top_k, tf_input(l, 0), k_of(l, 1));
    tf_give(l, gather_in_rows(l->b, tf_input(l, 0), positions));
    give_positions(l, positions, "index_type");
}

/* Ties count as in. A class that is not there is out, as is any in a row that is not finite. */
static void lower_in_top_k(tf_lowering *l) {
    builder *b = l->b;
    value *scores = tf_input(l, 0), *last = build_int(b, -1);
    value *wanted = build_cast(b, tf_input(l, 1), THAW_INT64);
    value *in_range = BUILD(b, &op_floor_mod, wanted, build_size(b, scores, -1));
    value *own = gather_in_rows(b, scores, BUILD(b, &op_expand_dims, in_range, last));
    value *beaten = build_cast(b, BUILD(b, &op_greater, scores, own), THAW_INT64);
    value *near_top = BUILD(b, &op_less, BUILD(b, &op_reduce_sum, beaten, last), k_of(l, 2));
    value *finite = BUILD(b, &op_reduce_all, BUILD(b, &op_is_finite, scores), last);
    value *can_say = BUILD(b, &op_and, finite, BUILD(b, &op_equal, in_range, wanted));
    tf_give(l, BUILD(b, &op_and, near_top, can_say));
}

static void give_bound(tf_lowering *l, bool after_equals) {
    give_positions(l,
                   BUILD_WITH(l->b, &op_search_sorted, ATTRS({.i = after_equals}), tf_input(l, 0),
                              tf_input(l, 1)),
                   "out_type");
}

static void lower_lower_bound(tf_lowering *l) {
    give_bound(l, false);
}

static void lower_upper_bound(tf_lowering *l) {
    give_bound(l, true);
}

static value *read_boundaries(tf_lowering *l) {
    proto_numbers list = {tf_attr_field(l->node, "boundaries", TF_LIST).bytes, TF_FLOAT,
                          WIRE_FIXED32};
    VEC(float) read = {0};
    for (uint64_t bits; proto_next_number(&list, &bits);)
        if (!VEC_PUSH(&read, proto_float(bits)))
            builder_fail_memory(l->b);
    value *v = build_literal(l->b, &(tensor){THAW_FLOAT32, {1, {(int64_t)read.count}}, read.items});
    free(read.items);
    return v;
}

static void lower_bucketize(tf_lowering *l) {
    builder *b = l->b;
    bool is_wide = tf_attr_dtype(l->node, "T", THAW_FLOAT32) == THAW_FLOAT64;
    thaw_dtype compared = is_wide ? THAW_FLOAT64 : THAW_FLOAT32;
    value *x = tf_input(l, 0), *boundaries = build_cast(b, read_boundaries(l), compared);
    value *buckets = BUILD_WITH(b, &op_search_sorted, ATTRS({.i = true}), boundaries,
                                build_cast(b, build_flatten(b, x), compared));
    tf_give(l, build_cast(b, BUILD(b, &op_reshape, buckets, BUILD(b, &op_shape, x)), THAW_INT32));
}

static void lower_invert_permutation(tf_lowering *l) {
    builder *b = l->b;
    value *x = tf_input(l, 0), *zero = build_int(b, 0);
    value *inverse = BUILD(b, &op_index_of, build_positions(b, build_count(b, x)),
                           build_cast(b, x, THAW_INT64), zero);
    value *is_whole = BUILD(b, &op_greater_equal, inverse, zero);
    give_positions(l, build_checked(b, inverse, is_whole, "this is no permutation", x), "T");
}

const tf_op tf_index_ops[] = {
    {"Where", tf_lower_directly, &op_where},
    {"GatherNd", tf_lower_directly, &op_gather_nd},
    {"ListDiff", lower_list_diff},
    {"Unique", lower_unique},
    {"UniqueV2", lower_unique},
    {"UniqueWithCounts", lower_unique_with_counts},
    {"UniqueWithCountsV2", lower_unique_with_counts},
    {"TopK", lower_top_k},
    {"TopKV2", lower_top_k},
    {"InTopK", lower_in_top_k},
    {"InTopKV2", lower_in_top_k},
    {"LowerBound", lower_lower_bound},
    {"UpperBound", lower_upper_bound},
    {"Bucketize", lower_bucketize},
    {"InvertPermutation", lower_invert_permutation},
    {0},
};
