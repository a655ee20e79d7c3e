/* The ops that a stored graph may hold. `sizes` is not among them: its symbols mean nothing outside
 * the program that it was made for. */
#include "ops/registry.h"

#include <string.h>

#include "base/checked.h"
#include "ops/ops.h"

#define LIST_OP(name) &op_##name,

/* clang-format off */
static const op_def *const all_ops[] = {
    &op_input, &op_default, &op_constant, &op_opaque, &op_identity, &op_check,
    &op_if, &op_while,
    &op_list, &op_list_write, &op_list_read, &op_list_length, &op_list_resize, &op_list_split,
    &op_list_concat,
    ELEMENTWISE_OPS(LIST_OP)
    &op_cast, &op_select,
    REDUCE_OPS(LIST_OP)
    &op_argmax, &op_argmin, &op_scan,
    &op_shape, &op_reshape, &op_expand_dims, &op_squeeze, &op_align_leading, &op_bitcast,
    &op_transpose, &op_broadcast, &op_tile, &op_concat, &op_split,
    &op_pad, &op_reverse, &op_roll, &op_reverse_sequence,
    &op_slice, &op_strided_slice,
    &op_gather, &op_one_hot, &op_embedding,
    &op_where, &op_gather_nd, &op_scatter,
    &op_top_k, &op_index_of, &op_search_sorted,
    &op_change_case, &op_strip, &op_string_length, &op_substring, &op_join, &op_reduce_join,
    &op_hash_bucket, &op_encode_base64, &op_decode_base64, &op_parse_number, &op_format,
    &op_decode_raw, &op_split_strings, &op_decode_utf8, &op_encode_utf8, &op_ngrams,
    &op_regex_match, &op_regex_replace, &op_row_ids, &op_ragged_to_dense,
    &op_lookup, &op_table_size, &op_dense_feature, &op_sparse_feature,
    &op_range, &op_random_uniform,
    &op_random_normal, &op_random_truncated_normal, &op_random_integer,
    &op_matmul, &op_linear, &op_einsum,
    &op_conv, &op_conv_transpose, &op_max_pool, &op_average_pool, &op_patches,
    &op_depth_to_space, &op_space_to_depth, &op_space_to_batch, &op_batch_to_space,
    &op_decode_image, &op_encode_png, &op_encode_jpeg, &op_resize, &op_recurrent,
    &op_softmax, &op_log_softmax, &op_layer_norm, &op_dropout, &op_batch_norm,
    &op_stop_gradient, &op_attention, &op_pool,
};
/* clang-format on */

const op_def *op_at(size_t index) {
    return index < COUNT_OF(all_ops) ? all_ops[index] : NULL;
}

const op_def *op_find(const char *name) {
    for (size_t i = 0; i < COUNT_OF(all_ops); i++)
        if (strcmp(all_ops[i]->name, name) == 0)
            return all_ops[i];
    return NULL;
}
