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

/* ---- control.c: build these with nest.h ---- */

/* condition, captured...; then, else. Runs one of the two subgraphs, and gives its outputs. */
extern const op_def op_if;
/* state..., captured...; condition, body. While `condition` gives true, `body` gives the next
 * state. Gives the last. */
extern const op_def op_while;
/* ; message. Stands in a subgraph that cannot run on inputs of these shapes. Made only by passes.
 */
extern const op_def op_fail;

enum { IF_THEN, IF_ELSE };
enum { WHILE_CONDITION, WHILE_BODY };

/* ---- list.c: lists of tensors, by handle. Each change gives a new list. `sizes` are those of an
 * item, -1 where open; `indices` are a scalar for one item, or a vector for a stack of them ---- */

/* length, [sizes]; grows. Its slots are empty. One that grows may be written past its end. */
extern const op_def op_list;
/* list, indices, items; grows. */
extern const op_def op_list_write;
/* list, indices, [sizes]; type, of which only the element type counts. Empty slots give zeros. */
extern const op_def op_list_read;
/* list. As int64. */
extern const op_def op_list_length;
/* list, length. */
extern const op_def op_list_resize;
/* list, x, lengths. Writes runs of the rows of `x` as the first items. */
extern const op_def op_list_split;
/* list; type. Gives the items' rows end to end, and how many each has. */
extern const op_def op_list_concat;

enum { LIST_GROWS };
enum { LIST_ITEM_TYPE };

/* ---- elementwise.c: one or two inputs of one type, broadcast as NumPy does ---- */

/* clang-format off */
#define ELEMENTWISE_OPS(X)                                                                         \
    X(abs) X(neg) X(sign) X(square) X(sqrt) X(rsqrt) X(reciprocal) X(exp) X(expm1) X(log) X(log1p) \
    X(sin) X(cos) X(erf) X(erfc) X(tanh) X(sigmoid) X(softplus) X(relu) X(gelu) X(gelu_tanh)       \
    X(floor) X(ceil) X(round) X(is_nan) X(is_inf) X(is_finite) X(not)                              \
    X(add) X(sub) X(mul) X(div) X(div_no_nan) X(floor_div) X(floor_mod) X(mod) X(pow) X(maximum)   \
    X(minimum) X(squared_difference) X(equal) X(not_equal) X(less) X(less_equal) X(greater)        \
    X(greater_equal) X(and) X(or)                                                                  \
    X(tan) X(asin) X(acos) X(atan) X(atan2) X(sinh) X(cosh) X(asinh) X(acosh) X(atanh) X(lgamma)   \
    X(trunc) X(xlogy) X(xlog1py) X(bit_not) X(bit_and) X(bit_or) X(bit_xor) X(shift_left)          \
    X(shift_right)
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

/* ---- scan.c ---- */

/* x, axis; fold, exclusive, reverse. The total of the elements so far, at each position. */
extern const op_def op_scan;

/* The numbers are part of the `.thaw` format. */
typedef enum fold_kind { FOLD_ADD, FOLD_MUL, FOLD_MAX, FOLD_MIN, FOLD_KINDS } fold_kind;
enum { SCAN_FOLD, SCAN_EXCLUSIVE, SCAN_REVERSE };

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
/* x; type. The same bytes as other elements. A last axis comes or goes if their sizes differ. */
extern const op_def op_bitcast;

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

/* ---- remap.c ---- */

/* x, amounts, [filler]; mode. `amounts` is [rank, 2]: before and after. The filler is 0 if left
 * out. PAD_REFLECT mirrors about the edge, and PAD_SYMMETRIC repeats the edge too. */
extern const op_def op_pad;
/* x, axes. */
extern const op_def op_reverse;
/* x, axes, shifts. */
extern const op_def op_roll;
/* x, lengths; axis, batch_axis. Reverses the start of each row of the batch. */
extern const op_def op_reverse_sequence;

enum { PAD_MODE };
enum { PAD_CONSTANT, PAD_REFLECT, PAD_SYMMETRIC, PAD_MODES };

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

/* ---- coordinates.c: the last axis of `places` holds positions on the leading axes of `x` ---- */

/* x. The places of its elements that are not 0, as int64 [count, rank]. */
extern const op_def op_where;
/* x, places. */
extern const op_def op_gather_nd;
/* x, places, parts; fold, skip_negative. `x` with each part folded into its place, in order. With
 * `skip_negative`, a part whose first coordinate is negative is dropped. */
extern const op_def op_scatter;

enum { SCATTER_FOLD, SCATTER_SKIP_NEGATIVE };
enum { SCATTER_REPLACE = -1 }; /* In place of a fold_kind. */

/* ---- order.c: all give int64 positions ---- */

/* x, k. Of the largest elements of each row, from the top; of equal ones, the earlier first. */
extern const op_def op_top_k;
/* x, among, axis. For each slice of `x` along the axis, the first equal one of `among`, or -1. */
extern const op_def op_index_of;
/* sorted, x; after_equals. Where each element of a row of `x` belongs in that row of `sorted`. */
extern const op_def op_search_sorted;

/* ---- strings.c: on byte strings ---- */

/* x; upper, unicode. Without `unicode`, only ASCII letters change. */
extern const op_def op_change_case;
/* x. Without the ASCII spaces at its ends. */
extern const op_def op_strip;
/* x; characters. int32 bytes, or characters of UTF-8. */
extern const op_def op_string_length;
/* x, start, length; characters. All broadcast. A negative start counts from the end. */
extern const op_def op_substring;
/* separator, parts... A part may be a scalar. */
extern const op_def op_join;
/* x, axes, separator; keep_dims. The first of the axes runs fastest. */
extern const op_def op_reduce_join;
/* x; buckets, keyed, key_0, key_1. int64, by fingerprint64(), or if `keyed` by siphash64(). */
extern const op_def op_hash_bucket;
/* x; pad. In the URL-safe alphabet. */
extern const op_def op_encode_base64;
/* x. */
extern const op_def op_decode_base64;

enum { CASE_UPPER, CASE_UNICODE };
enum { IN_CHARACTERS };
enum { HASH_BUCKETS, HASH_KEYED, HASH_KEY_0, HASH_KEY_1 };

/* ---- numerals.c ---- */

/* x; type, of which only the element type counts. */
extern const op_def op_parse_number;
/* x; style, precision, width, flag. As in printf, whose letters `style` and `flag` are. */
extern const op_def op_format;
/* x, [length]; type, big_endian. Each string's bytes, cut or padded to `length`, as a new axis. */
extern const op_def op_decode_raw;

enum { FORMAT_STYLE, FORMAT_PRECISION, FORMAT_WIDTH, FORMAT_FLAG };
enum { RAW_TYPE, RAW_BIG_ENDIAN };

/* ---- string_split.c, ngrams.c, ragged.c ---- */

/* x, separator; at_any, skip_empty, limit. Gives a sparse matrix. It splits at the separator, or at
 * spaces if that is empty; with `at_any`, at each of its bytes, or everywhere if it is empty. */
extern const op_def op_split_strings;
/* x; errors, replacement, no_controls. Gives row splits, code points and their byte offsets. */
extern const op_def op_decode_utf8;
/* code points, row splits; errors, replacement. */
extern const op_def op_encode_utf8;
/* words, row splits, widths, [separator, left pad, right pad] as one; padding, keep_short. Gives
 * the n-grams and their row splits. A padding of -1 is one less than the width. */
extern const op_def op_ngrams;
/* row splits. The row of each value, as int64. */
extern const op_def op_row_ids;
/* values, padding, sizes, row count, row ids... A size of -1, or a scalar for all, is the least
 * that cuts nothing off. */
extern const op_def op_ragged_to_dense;

enum { SPARSE_INDICES, SPARSE_VALUES, SPARSE_SHAPE, SPARSE_ROW_SPLITS };
enum { SPLIT_AT_ANY, SPLIT_SKIP_EMPTY, SPLIT_LIMIT };
enum { UNICODE_ERRORS, UNICODE_REPLACEMENT, UNICODE_NO_CONTROLS };
enum { UNICODE_REPLACE, UNICODE_IGNORE, UNICODE_STRICT };
enum { NGRAMS_PADDING, NGRAMS_KEEP_SHORT };

/* ---- regex.c: patterns are in RE2's syntax ---- */

/* x, pattern. Whether all of each string matches. */
extern const op_def op_regex_match;
/* x, pattern, rewrite; first_only. */
extern const op_def op_regex_replace;

enum { REPLACE_FIRST_ONLY };

/* ---- table.c: see table.h ---- */

/* table, keys, default. */
extern const op_def op_lookup;
/* table. The number of its keys, as int64. */
extern const op_def op_table_size;

/* ---- parse_example.c: on one serialized tf.Example, or a vector of them ---- */

/* examples, default; key, type. An empty default makes the feature required. If the type's first
 * size is open, rows are padded to the longest with the default. */
extern const op_def op_dense_feature;
/* examples; key, type. Gives a sparse tensor, and then row splits. */
extern const op_def op_sparse_feature;

enum { FEATURE_KEY, FEATURE_TYPE };

/* ---- generate.c ---- */

/* start, limit, step. */
extern const op_def op_range;
/* sizes. float32 multiples of 2^-23, from 0 to below 1. */
extern const op_def op_random_uniform;
/* sizes. float32 of mean 0 and deviation 1; the second draws again if one is 2 or more from 0. */
extern const op_def op_random_normal, op_random_truncated_normal;
/* sizes. Any int64 that is not negative. */
extern const op_def op_random_integer;

/* ---- matmul.c ---- */

/* a, b; transpose_a, transpose_b. The axes before the last two are broadcast. */
extern const op_def op_matmul;
/* x, weight, [bias], [residual]; transposed, activation. activation(x weight + bias) + residual,
 * on the last axis. The weight is a constant [in, out], or if `transposed` [out, in]. */
extern const op_def op_linear;

enum { MATMUL_TRANSPOSE_A, MATMUL_TRANSPOSE_B };
enum { LINEAR_X, LINEAR_WEIGHT, LINEAR_BIAS, LINEAR_RESIDUAL };
enum { LINEAR_TRANSPOSED, LINEAR_ACTIVATION };

/* ---- einsum.c ---- */

/* a, [b]; equation. As NumPy's, with the output spelt out: "...ab,bc->...ac". */
extern const op_def op_einsum;

/* ---- convolution.c and pooling.c: a window slides over [batch, 1 to 3 spatial axes, channels]
 * ---- All start with the inputs x, kernel, strides, [dilations], [pads], and the attribute `same`.
 * The lists have a number for each spatial axis, and `pads` two. With `same`, the padding is what
 * leaves size / stride positions, rounded up; the larger half goes last. */

/* ..., [bias]; ..., depthwise, activation. The kernel is a filter [spatial..., in, out], and an `x`
 * with several times `in` channels is convolved in that many groups. If `depthwise`, the filter is
 * [spatial..., channels, outputs for each]. */
extern const op_def op_conv;
/* ..., [sizes]. The transpose of the conv that takes a tensor of those sizes (all, or the spatial
 * ones) to the shape of `x`. Without them, a size is that of `x` times the stride, and unless
 * `same`, plus the window's overhang. */
extern const op_def op_conv_transpose;
/* In these the kernel is the list of the window's sizes. Padding takes no part in a pool. */
extern const op_def op_max_pool, op_average_pool;
/* The elements under each window, padded with zeros, as its channels. */
extern const op_def op_patches;

enum { WINDOW_X, WINDOW_KERNEL, WINDOW_STRIDES, WINDOW_DILATIONS, WINDOW_PADS };
enum { CONV_BIAS = WINDOW_PADS + 1, CONV_TRANSPOSE_SIZES = CONV_BIAS };
enum { WINDOW_SAME, CONV_DEPTHWISE, CONV_ACTIVATION };

/* ---- blocks.c ---- */

/* x; block_size. On [batch, height, width, channels]; a square block's pixels become channels. */
extern const op_def op_space_to_depth, op_depth_to_space;
/* x, block, margins. On the axes after the first, with a block size and two margins for each; a
 * block's pixels become batches. The margins are zeros added first, or are cut off last. */
extern const op_def op_space_to_batch, op_batch_to_space;

enum { BLOCK_SIZE };

/* ---- image.c: an image is [height, width, channels] ---- */

/* file; channels, type, shrink, accurate, smooth_chroma, accept_truncated. From a PNG or JPEG to
 * uint8, uint16, or float32 from 0 to 1. For the other attributes, see `decoding` in codecs.h. */
extern const op_def op_decode_image;
/* images, compression. A file for each image, from uint8 or uint16. */
extern const op_def op_encode_png;
/* images, quality; progressive, optimize, subsample_chroma, per_centimetre, x_density, y_density,
 * xmp. The same, from uint8. */
extern const op_def op_encode_jpeg;

enum {
    DECODE_CHANNELS,
    DECODE_TYPE,
    DECODE_SHRINK,
    DECODE_ACCURATE,
    DECODE_SMOOTH_CHROMA,
    DECODE_ACCEPT_TRUNCATED
};
enum {
    JPEG_PROGRESSIVE,
    JPEG_OPTIMIZE,
    JPEG_SUBSAMPLE_CHROMA,
    JPEG_PER_CENTIMETRE,
    JPEG_X_DENSITY,
    JPEG_Y_DENSITY,
    JPEG_XMP
};

/* ---- resize.c ---- */

/* x, sizes; method, align_corners, half_pixel_centers. [batch, height, width, channels] with a new
 * height and width. The methods that interpolate take float32. */
extern const op_def op_resize;

enum { RESIZE_METHOD, RESIZE_ALIGN_CORNERS, RESIZE_HALF_PIXEL_CENTERS };
enum { RESIZE_NEAREST, RESIZE_BILINEAR, RESIZE_BICUBIC, RESIZE_METHOD_COUNT };

/* ---- recurrent.c ---- */

/* gates, weight, [bias], [mask], [h], [c], [peepholes]; see below. A recurrent layer over whole
 * sequences, in float32. build_recurrent() is the easy way to make one.
 *
 * `gates` is [batch, steps, gates * units]: the input's share of each step. The state's share is
 * h weight + bias. Where the bool `mask` [batch, steps] is false, the state is kept, and the step's
 * output is the one before it, or with `zero_masked` zeros. The states start as `h` and `c`
 * [batch, units], or zeros. An LSTM's `peepholes` [3, units] show c to its gates i, f and o, and a
 * positive `clip` bounds c. With `reverse`, the steps run from the last; each output still stands
 * where its input did.
 *
 * Gives every step's output [batch, steps, units], the last h, the last c (zeros but in an LSTM),
 * and with `every_c` also every step's c, masked like the outputs. */
extern const op_def op_recurrent;

enum {
    RECURRENT_GATES,
    RECURRENT_WEIGHT,
    RECURRENT_BIAS,
    RECURRENT_MASK,
    RECURRENT_H,
    RECURRENT_C,
    RECURRENT_PEEPHOLES
};
enum {
    RECURRENT_CELL,
    RECURRENT_FUNCTION,
    RECURRENT_GATE_FUNCTION,
    RECURRENT_REVERSE,
    RECURRENT_ZERO_MASKED,
    RECURRENT_FORGET_BIAS,
    RECURRENT_CLIP,
    RECURRENT_EVERY_C
};
enum { RECURRENT_OUTPUTS, RECURRENT_LAST_H, RECURRENT_LAST_C, RECURRENT_ALL_C };

typedef enum cell_kind {
    CELL_SIMPLE,
    CELL_LSTM,            /* The gates are in the order input, forget, candidate, output. */
    CELL_LSTM_ICFO,       /* The candidate comes before the forget gate. */
    CELL_GRU,             /* Update, reset, candidate. The reset gate scales h. */
    CELL_GRU_RESET_AFTER, /* It scales h's share of the candidate. */
    CELL_KIND_COUNT
} cell_kind;

typedef enum cell_function {
    CELL_LINEAR,
    CELL_TANH,
    CELL_SIGMOID,
    CELL_HARD_SIGMOID_FIFTH, /* x / 5 + 1 / 2, clipped to [0, 1]. */
    CELL_HARD_SIGMOID_SIXTH, /* The same with x / 6. */
    CELL_RELU,
    CELL_RELU6,
    CELL_ELU,
    CELL_SELU,
    CELL_GELU,
    CELL_SWISH,
    CELL_SOFTSIGN,
    CELL_SOFTPLUS,
    CELL_FUNCTION_COUNT
} cell_function;

#define SELU_ALPHA 1.6732632423543772
#define SELU_SCALE 1.0507009873554805

/* ---- normalize.c: all on the last axis ---- */

/* x. */
extern const op_def op_softmax, op_log_softmax;
/* x, [gamma], [beta]; epsilon. */
extern const op_def op_layer_norm;

enum { NORM_X, NORM_GAMMA, NORM_BETA };
enum { NORM_EPSILON };

/* ---- phase.c: layers that act otherwise in training. The passes take them out of all else ---- */

/* x; rate, shared_axes. Gives `x`. In training it drops elements; along each axis whose bit is set
 * in `shared_axes`, all or none. */
extern const op_def op_dropout;
/* x, mean, variance, [gamma], [beta]; epsilon, momentum. On the last axis. In training it takes the
 * batch's own mean and variance, and moves the stored ones towards them. */
extern const op_def op_batch_norm;
/* x. Gives `x`. In training no gradient passes back through it. */
extern const op_def op_stop_gradient;

enum { DROPOUT_RATE, DROPOUT_SHARED_AXES };
enum { BATCH_NORM_X, BATCH_NORM_MEAN, BATCH_NORM_VARIANCE, BATCH_NORM_GAMMA, BATCH_NORM_BETA };
enum { BATCH_NORM_EPSILON, BATCH_NORM_MOMENTUM };

/* ---- attention.c and sequence_pool.c: the ops that mix a row's tokens ----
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
