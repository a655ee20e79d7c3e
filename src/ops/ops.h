/* thaw's ops, by family. Each comment gives the inputs, [optional] ones in brackets, and then the
 * attributes, in order. An axis may be negative. Axes and sizes are inputs, as they are in
 * TensorFlow, since a graph may compute them. */
#ifndef THAW_OPS_OPS_H
#define THAW_OPS_OPS_H

#include "graph/op.h"

/* The op of that name, or NULL. */
const op_def *op_find(const char *name);

/* ---- structure.c ---- */

/* ; type. Must be fed. */
extern const op_def op_input;
/* x; type. An input that is `x` unless it is fed. */
extern const op_def op_default;
/* ; weight, type. The weight's elements, in any shape of that count, converted to the type. */
extern const op_def op_constant;
/* ; type, scalar. The type's sizes as elements, by this run's symbols. Made only by passes. */
extern const op_def op_sizes;
/* inputs...; op, reason, outputs. What the source has and thaw cannot run. */
extern const op_def op_opaque;
/* x, checks... Gives `x`, and makes whoever needs it need the checks. */
extern const op_def op_identity;
/* condition, shown...; message. Fails, showing the other inputs, unless all of `condition` holds.
 */
extern const op_def op_check;

enum { INPUT_TYPE };
enum { CONSTANT_WEIGHT, CONSTANT_TYPE };
enum { SIZES_TYPE, SIZES_SCALAR };
enum { OPAQUE_OP, OPAQUE_REASON, OPAQUE_OUTPUTS };

/* ---- elementwise.c: one or two inputs of one type, broadcast as NumPy does ---- */

/* clang-format off */
#define ELEMENTWISE_OPS(X)                                                                         \
    X(abs) X(neg) X(sign) X(square) X(sqrt) X(rsqrt) X(reciprocal) X(exp) X(expm1) X(log) X(log1p) \
    X(sin) X(cos) X(erf) X(erfc) X(tanh) X(sigmoid) X(softplus) X(relu) X(gelu) X(gelu_tanh)       \
    X(floor) X(ceil) X(round) X(is_nan) X(is_inf) X(is_finite) X(not)                              \
    X(add) X(sub) X(mul) X(div) X(div_no_nan) X(floor_div) X(floor_mod) X(mod) X(pow) X(maximum)   \
    X(minimum) X(squared_difference) X(equal) X(not_equal) X(less) X(less_equal) X(greater)        \
    X(greater_equal) X(and) X(or)
/* clang-format on */
#define DECLARE_OP(name) extern const op_def op_##name;
ELEMENTWISE_OPS(DECLARE_OP)

/* The vector kernel that does the same as `op`, or ACTIVATION_NONE. */
activation op_activation(const op_def *op);

/* ---- select.c ---- */

/* x; type, of which only the element type counts. */
extern const op_def op_cast;
/* condition, then, else. */
extern const op_def op_select;

/* ---- reduce.c ---- */

/* x, axes; keep_dims. */
/* clang-format off */
#define REDUCE_OPS(X)                                                                              \
    X(reduce_sum) X(reduce_mean) X(reduce_prod) X(reduce_max) X(reduce_min) X(reduce_all)          \
    X(reduce_any)
/* clang-format on */
REDUCE_OPS(DECLARE_OP)
/* x, axis. The first index of the extreme, as int64. */
extern const op_def op_argmax, op_argmin;

enum { REDUCE_KEEP_DIMS };
bool op_is_reduction(const op_def *op);

/* ---- reshape.c ---- */

/* x. Its sizes, as int64. */
extern const op_def op_shape;
/* x, sizes, of which one may be -1. */
extern const op_def op_reshape;
/* x, axis. */
extern const op_def op_expand_dims;
/* x, [axes]. */
extern const op_def op_squeeze;
/* x, like. Adds axes of size 1 at the end until `x` has the rank of `like`. */
extern const op_def op_align_leading;

/* ---- rearrange.c ---- */

/* x, order. */
extern const op_def op_transpose;
/* x, sizes. */
extern const op_def op_broadcast;
/* x, multiples. */
extern const op_def op_tile;
/* parts..., axis. */
extern const op_def op_concat;
/* x, axis, [sizes]; parts. Without sizes, the parts are equal. */
extern const op_def op_split;

/* ---- slice.c ---- */

/* x, begin, size. */
extern const op_def op_slice;
/* x, begin, end, strides; begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask. */
extern const op_def op_strided_slice;

/* What either kind of slice takes from each axis of its input. */
typedef struct slice_plan {
    dim start[THAW_MAX_RANK], length[THAW_MAX_RANK];
    int64_t step[THAW_MAX_RANK];
} slice_plan;

/* False if `v` is no slice, or too little is known of it. */
bool slice_plan_of(slice_plan *out, const value *v);

/* ---- gather.c ---- */

/* x, indices, axis; batch_dims. */
extern const op_def op_gather;
/* indices, depth, on, off; axis. */
extern const op_def op_one_hot;
/* table, ids; zero_outside. Rows of a constant, read from its file as needed. An id that is out of
 * range is an error, or with `zero_outside` gives zeros. */
extern const op_def op_embedding;

enum { GATHER_BATCH_DIMS };
enum { ONE_HOT_AXIS };
enum { EMBEDDING_ZERO_OUTSIDE };

/* ---- generate.c ---- */

/* start, limit, step. */
extern const op_def op_range;
/* sizes. float32 multiples of 2^-23, from 0 to below 1. */
extern const op_def op_random_uniform;

/* ---- matmul.c ---- */

/* a, b; transpose_a, transpose_b. The axes before the last two are broadcast. */
extern const op_def op_matmul;
/* x, weight, [bias], [residual]; transposed, activation. activation(x weight + bias) + residual,
 * on the last axis. The weight is a constant [in, out], or if `transposed` [out, in]. */
extern const op_def op_linear;

enum { MATMUL_TRANSPOSE_A, MATMUL_TRANSPOSE_B };
enum { LINEAR_X, LINEAR_WEIGHT, LINEAR_BIAS, LINEAR_RESIDUAL };
enum { LINEAR_TRANSPOSED, LINEAR_ACTIVATION };

/* ---- normalize.c: all on the last axis ---- */

/* x. */
extern const op_def op_softmax, op_log_softmax;
/* x, [gamma], [beta]; epsilon. */
extern const op_def op_layer_norm;

enum { NORM_X, NORM_GAMMA, NORM_BETA };
enum { NORM_EPSILON };

/* ---- sequence.c: the ops that mix a row's tokens ----
 * Tokens come padded, as [batch, tokens, width] with a float mask [batch, tokens]; or packed, as
 * [tokens, width] with int32 offsets [batch + 1] of where each row starts. */

/* q, k, v, [mask], [query_offsets], [key_offsets]; heads, scale, mask_value. See attention_job. */
extern const op_def op_attention;
/* x, [mask], [offsets]; mode. One vector for each row, from its unmasked tokens. */
extern const op_def op_pool;

enum { ATTENTION_Q, ATTENTION_K, ATTENTION_V, ATTENTION_MASK, QUERY_OFFSETS, KEY_OFFSETS };
enum { ATTENTION_HEADS, ATTENTION_SCALE, ATTENTION_MASK_VALUE };
enum { POOL_X, POOL_MASK, POOL_OFFSETS };
enum { POOL_MODE };
enum { POOL_MEAN, POOL_MAX, POOL_SUM_OVER_ROOT };

#endif
