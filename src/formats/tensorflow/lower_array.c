/* Ops that measure, shape, slice, gather and fill. */
#include "formats/tensorflow/lower.h"

static void give_index(tf_lowering *l, value *v) {
    tf_give(l, build_cast(l->b, v, tf_attr_dtype(l->node, "out_type", THAW_INT32)));
}

static void lower_shape(tf_lowering *l) {
    for (size_t i = 0; i == 0 || i < l->inputs.count; i++)
        give_index(l, BUILD(l->b, &op_shape, tf_input(l, i)));
}

static void lower_size(tf_lowering *l) {
    give_index(l, build_count(l->b, tf_input(l, 0)));
}

static void lower_rank(tf_lowering *l) {
    give_index(l, build_count(l->b, BUILD(l->b, &op_shape, tf_input(l, 0))));
}

/* `sizes` with ones before it, to the length `rank`. */
static value *widen_sizes(tf_lowering *l, value *sizes, value *rank) {
    builder *b = l->b;
    value *missing = BUILD(b, &op_sub, rank, build_count(b, sizes));
    return BUILD(b, &op_concat, BUILD(b, &op_broadcast, tf_number(l, 1), missing), sizes,
                 build_int(b, 0));
}

static void lower_broadcast_args(tf_lowering *l) {
    builder *b = l->b;
    value *one = tf_number(l, 1), *rank = build_count(b, tf_input(l, 0));
    rank = BUILD(b, &op_maximum, rank, build_count(b, tf_input(l, 1)));
    value *x = widen_sizes(l, tf_input(l, 0), rank), *y = widen_sizes(l, tf_input(l, 1), rank);
    value *by_x = BUILD(b, &op_select, BUILD(b, &op_equal, x, one), y, x);
    value *by_y = BUILD(b, &op_select, BUILD(b, &op_equal, y, one), x, y);
    tf_give(l, build_checked(b, by_x, BUILD(b, &op_equal, by_x, by_y),
                             "another shape cannot be broadcast with", tf_input(l, 0)));
}

static void lower_concat_offset(tf_lowering *l) {
    builder *b = l->b;
    thaw_dtype dtype = tf_attr_dtype(l->node, "shape_type", THAW_INT32);
    value *rank = build_count(b, tf_input(l, 1)), *offset = build_scalar(b, dtype, 0);
    value *axis = BUILD(b, &op_floor_mod, build_cast(b, tf_input(l, 0), THAW_INT64), rank);
    value *on_axis = build_cast(b, BUILD(b, &op_equal, build_positions(b, rank), axis), dtype);
    for (size_t i = 1; i < l->inputs.count; i++) {
        tf_give(l, BUILD(b, &op_mul, offset, on_axis));
        offset = BUILD(b, &op_add, offset, tf_input(l, i));
    }
}

static void lower_bitcast(tf_lowering *l) {
    tensor_type to = {.dtype = tf_attr_dtype(l->node, "type", THAW_DTYPE_UNKNOWN)};
    tf_give(l, BUILD_WITH(l->b, &op_bitcast, ATTRS({.type = &to}), tf_input(l, 0)));
}

static void lower_squeeze(tf_lowering *l) {
    int64_t axes[THAW_MAX_RANK + 1];
    size_t count =
        size_min(tf_attr_ints(axes, COUNT_OF(axes), l->node, "squeeze_dims"), COUNT_OF(axes));
    tf_give(l, BUILD(l->b, &op_squeeze, tf_input(l, 0),
                     count > 0 ? build_ints(l->b, axes, count) : NULL));
}

static void lower_strided_slice(tf_lowering *l) {
    attr masks[OP_MAX_ATTRS] = {0};
    for (size_t i = 0; i < op_attr_count(&op_strided_slice); i++)
        masks[i].i = tf_attr_int(l->node, op_strided_slice.attrs[i].name, 0);
    tf_give(l, build_op(l->b, &op_strided_slice, masks, l->inputs.items, l->inputs.count));
}

static void give_joined(tf_lowering *l, size_t first_part, value *axis) {
    builder_list(l->b, &l->inputs, axis);
    if (l->b->status == THAW_OK)
        tf_give(l, build_op(l->b, &op_concat, NULL, l->inputs.items + first_part,
                            l->inputs.count - first_part));
}

static void lower_old_concat(tf_lowering *l) {
    give_joined(l, 1, tf_input(l, 0));
}

static void lower_pack(tf_lowering *l) {
    value *axis = build_int(l->b, tf_attr_int(l->node, "axis", 0));
    for (size_t i = 0; i < l->inputs.count; i++)
        l->inputs.items[i] = BUILD(l->b, &op_expand_dims, l->inputs.items[i], axis);
    give_joined(l, 0, axis);
}

static void lower_unpack(tf_lowering *l) {
    int64_t count = tf_attr_int(l->node, "num", 0), axis = tf_attr_int(l->node, "axis", 0);
    if (count > OP_MAX_OUTPUTS)
        builder_fail(l->b, THAW_ERROR_UNSUPPORTED, "it has more than %d outputs", OP_MAX_OUTPUTS);
    for (int64_t i = 0; i < count && l->b->status == THAW_OK; i++)
        tf_give(l, build_take(l->b, tf_input(l, 0), axis, i));
}

static void give_parts(tf_lowering *l, value *x, value *axis, value *sizes) {
    tf_give_all(l, BUILD_WITH(l->b, &op_split, ATTRS({.i = tf_attr_int(l->node, "num_split", 0)}),
                              x, axis, sizes));
}

static void lower_split(tf_lowering *l) {
    give_parts(l, tf_input(l, 1), tf_input(l, 0), NULL);
}

static void lower_split_v(tf_lowering *l) {
    give_parts(l, tf_input(l, 0), tf_input(l, 2), tf_input(l, 1));
}

static void lower_mirror_pad(tf_lowering *l) {
    bool symmetric = proto_equals(tf_attr_field(l->node, "mode", TF_TEXT).bytes, "SYMMETRIC");
    tf_give(l, BUILD_WITH(l->b, &op_pad, ATTRS({.i = symmetric ? PAD_SYMMETRIC : PAD_REFLECT}),
                          tf_input(l, 0), tf_input(l, 1)));
}

/* The first Reverse has a flag for each axis. */
static void lower_old_reverse(tf_lowering *l) {
    value *axes = build_flatten(l->b, BUILD(l->b, &op_where, tf_input(l, 1)));
    tf_give(l, BUILD(l->b, &op_reverse, tf_input(l, 0), axes));
}

static void lower_reverse_sequence(tf_lowering *l) {
    tf_give(l, BUILD_WITH(l->b, &op_reverse_sequence,
                          ATTRS({.i = tf_attr_int(l->node, "seq_dim", 0)},
                                {.i = tf_attr_int(l->node, "batch_dim", 0)}),
                          tf_input(l, 0), tf_input(l, 1)));
}

static void lower_roll(tf_lowering *l) {
    tf_give(l, BUILD(l->b, &op_roll, tf_input(l, 0), tf_input(l, 2), tf_input(l, 1)));
}

static void lower_gather(tf_lowering *l) {
    value *axis = l->inputs.count > 2 ? tf_input(l, 2) : build_int(l->b, 0);
    tf_give(l, BUILD_WITH(l->b, &op_gather, ATTRS({.i = tf_attr_int(l->node, "batch_dims", 0)}),
                          tf_input(l, 0), tf_input(l, 1), axis));
}

static void lower_one_hot(tf_lowering *l) {
    tf_give(l, build_op(l->b, &op_one_hot, ATTRS({.i = tf_attr_int(l->node, "axis", -1)}),
                        l->inputs.items, l->inputs.count));
}

static void lower_fill(tf_lowering *l) {
    tf_give(l, BUILD(l->b, &op_broadcast, tf_input(l, 1), tf_input(l, 0)));
}

static void give_full_like(tf_lowering *l, value *element) {
    tf_give(l, BUILD(l->b, &op_broadcast, element, BUILD(l->b, &op_shape, tf_input(l, 0))));
}

static void lower_zeros_like(tf_lowering *l) {
    give_full_like(l, tf_zero(l));
}

static void lower_ones_like(tf_lowering *l) {
    give_full_like(l, tf_number(l, 1));
}

static void lower_empty(tf_lowering *l) {
    value *zero = build_scalar(l->b, tf_attr_dtype(l->node, "dtype", THAW_DTYPE_UNKNOWN), 0);
    tf_give(l, BUILD(l->b, &op_broadcast, zero, tf_input(l, 0)));
}

/* Worked in float64, so that a narrower last point comes out as the very end. */
static void lower_lin_space(tf_lowering *l) {
    builder *b = l->b;
    value *start = build_cast(b, tf_input(l, 0), THAW_FLOAT64), *one = build_int(b, 1);
    value *span = BUILD(b, &op_sub, build_cast(b, tf_input(l, 1), THAW_FLOAT64), start);
    value *count = build_cast(b, tf_input(l, 2), THAW_INT64);
    value *steps = build_cast(b, BUILD(b, &op_sub, count, one), THAW_FLOAT64);
    value *shares =
        BUILD(b, &op_div_no_nan, build_cast(b, build_positions(b, count), THAW_FLOAT64), steps);
    tf_give(l, build_cast(b, BUILD(b, &op_add, start, BUILD(b, &op_mul, shares, span)),
                          tf_attr_dtype(l->node, "T", THAW_FLOAT32)));
}

static void lower_random_normal(tf_lowering *l) {
    tf_give(l, build_cast(l->b, BUILD(l->b, l->op, tf_input(l, 0)),
                          tf_attr_dtype(l->node, "dtype", THAW_FLOAT32)));
}

static void lower_random_int(tf_lowering *l) {
    builder *b = l->b;
    value *least = build_cast(b, tf_input(l, 1), THAW_INT64);
    value *span = BUILD(b, &op_sub, build_cast(b, tf_input(l, 2), THAW_INT64), least);
    value *drawn = BUILD(b, &op_floor_mod, BUILD(b, &op_random_integer, tf_input(l, 0)), span);
    tf_give(l, build_cast(b, BUILD(b, &op_add, least, drawn),
                          tf_attr_dtype(l->node, "Tout", THAW_INT64)));
}

static void lower_random_uniform(tf_lowering *l) {
    thaw_dtype dtype = tf_attr_dtype(l->node, "dtype", THAW_FLOAT32);
    if (dtype != THAW_FLOAT32 && dtype != THAW_FLOAT64) /* Narrowing could round up to 1. */
        builder_fail(l->b, THAW_ERROR_UNSUPPORTED, "it gives %s", dtype_name(dtype));
    tf_give(l, build_cast(l->b, BUILD(l->b, &op_random_uniform, tf_input(l, 0)), dtype));
}

const tf_op tf_array_ops[] = {
    {"Shape", lower_shape},
    {"ShapeN", lower_shape},
    {"Size", lower_size},
    {"Rank", lower_rank},
    {"BroadcastArgs", lower_broadcast_args},
    {"ConcatOffset", lower_concat_offset},
    {"Bitcast", lower_bitcast},
    {"Reshape", tf_lower_directly, &op_reshape},
    {"ExpandDims", tf_lower_directly, &op_expand_dims},
    {"Squeeze", lower_squeeze},
    {"Transpose", tf_lower_directly, &op_transpose},
    {"ConjugateTranspose", tf_lower_directly, &op_transpose},
    {"BroadcastTo", tf_lower_directly, &op_broadcast},
    {"Tile", tf_lower_directly, &op_tile},
    {"Slice", tf_lower_directly, &op_slice},
    {"StridedSlice", lower_strided_slice},
    {"Concat", lower_old_concat},
    {"ConcatV2", tf_lower_directly, &op_concat},
    {"Pack", lower_pack},
    {"Unpack", lower_unpack},
    {"Split", lower_split},
    {"SplitV", lower_split_v},
    {"Pad", tf_lower_directly, &op_pad},
    {"PadV2", tf_lower_directly, &op_pad},
    {"MirrorPad", lower_mirror_pad},
    {"Reverse", lower_old_reverse},
    {"ReverseV2", tf_lower_directly, &op_reverse},
    {"ReverseSequence", lower_reverse_sequence},
    {"Roll", lower_roll},
    {"Gather", lower_gather},
    {"GatherV2", lower_gather},
    {"OneHot", lower_one_hot},
    {"Fill", lower_fill},
    {"ZerosLike", lower_zeros_like},
    {"OnesLike", lower_ones_like},
    {"Empty", lower_empty},
    {"LinSpace", lower_lin_space},
    {"Range", tf_lower_directly, &op_range},
    {"RandomUniform", lower_random_uniform},
    {"RandomUniformInt", lower_random_int},
    {"RandomStandardNormal", lower_random_normal, &op_random_normal},
    {"TruncatedNormal", lower_random_normal, &op_random_truncated_normal},
    {0},
};
