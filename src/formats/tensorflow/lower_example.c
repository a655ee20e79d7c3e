/* The parsers of tf.Example. Their outputs come by kind: the sparse features' indices, values and
 * shapes, the dense features, and then the ragged features' values and row splits. */
#include "formats/tensorflow/lower.h"

/* Where a parser has the names of some features: in an attribute, or in inputs from `input` on. */
typedef struct {
    proto_cursor listed;
    size_t input, element;
} key_list;

static const char *next_key(tf_lowering *l, key_list *keys) {
    proto_field field;
    if (keys->input == 0)
        return proto_next_of(&keys->listed, TF_TEXT, &field)
                   ? proto_text(field.bytes, l->b->lasting)
                   : NULL;
    const tensor_type *names = &tf_input(l, keys->input)->type;
    size_t count = (size_t)type_count(names).factor;
    if (!names->data || names->dtype != THAW_STRING || keys->element >= count) {
        builder_fail(l->b, THAW_ERROR_UNSUPPORTED, "the names of its features are not constants");
        return NULL;
    }
    byte_string key = ((const byte_string *)names->data)[keys->element++];
    if (keys->element == count)
        *keys = (key_list){.input = keys->input + 1};
    return arena_printf(l->b->lasting, "%.*s", (int)size_min(key.size, 4096),
                        key.size ? key.data : "");
}

static proto_numbers types_of(const tf_lowering *l, const char *name) {
    return (proto_numbers){tf_attr_field(l->node, name, TF_LIST).bytes, TF_TYPE};
}

/* Gives each feature's first output, and returns how many there are. */
static size_t give_first(tf_lowering *l, key_list keys, const char *types_name) {
    proto_numbers types = types_of(l, types_name);
    size_t count = 0;
    for (uint64_t code; l->b->status == THAW_OK && proto_next_number(&types, &code); count++)
        tf_give(l, BUILD_WITH(l->b, &op_sparse_feature,
                              ATTRS({.text = next_key(l, &keys)},
                                    {.type = &(tensor_type){tf_dtype(code)}}),
                              tf_input(l, 0)));
    return count;
}

static void give_sparse(tf_lowering *l, key_list keys) {
    size_t count = give_first(l, keys, "sparse_types");
    for (size_t part = SPARSE_VALUES; part <= SPARSE_SHAPE; part++)
        for (size_t i = 0; i < count && l->b->status == THAW_OK; i++)
            tf_give(l, l->outputs.items[i] + part);
}

static void give_dense(tf_lowering *l, key_list keys, size_t first_default) {
    proto_numbers types = types_of(l, "Tdense");
    proto_cursor shapes = tf_attr_field(l->node, "dense_shapes", TF_LIST).bytes;
    proto_field sizes;
    for (uint64_t code; l->b->status == THAW_OK && proto_next_number(&types, &code);) {
        tensor_type type = {tf_dtype(code)};
        if (!proto_next_of(&shapes, TF_SHAPE, &sizes) || !tf_read_shape(&type, sizes.bytes))
            builder_fail(l->b, THAW_ERROR_MODEL, "a feature has no shape");
        tf_give(l, BUILD_WITH(l->b, &op_dense_feature,
                              ATTRS({.text = next_key(l, &keys)}, {.type = &type}), tf_input(l, 0),
                              tf_input(l, first_default++)));
    }
}

static void give_ragged(tf_lowering *l, key_list keys) {
    size_t first = l->outputs.count, count = give_first(l, keys, "ragged_value_types");
    proto_numbers split_types = types_of(l, "ragged_split_types");
    uint64_t code;
    for (size_t i = first;
         i < first + count && l->b->status == THAW_OK && proto_next_number(&split_types, &code);
         i++) {
        value *feature = l->outputs.items[i];
        l->outputs.items[i] = feature + SPARSE_VALUES;
        tf_give(l, build_cast(l->b, feature + SPARSE_ROW_SPLITS, tf_dtype(code)));
    }
}

static void lower_parse(tf_lowering *l) {
    size_t sparse = size_min((size_t)tf_attr_int(l->node, "Nsparse", 0), l->inputs.count);
    size_t dense = size_min((size_t)tf_attr_int(l->node, "Ndense", 0), l->inputs.count);
    give_sparse(l, (key_list){.input = 2});
    give_dense(l, (key_list){.input = 2 + sparse}, 2 + sparse + dense);
}

static void lower_parse_v2(tf_lowering *l) {
    give_sparse(l, (key_list){.input = 2});
    give_dense(l, (key_list){.input = 3}, 5);
    give_ragged(l, (key_list){.input = 4});
}

static void lower_parse_single(tf_lowering *l) {
    give_sparse(l, (key_list){tf_attr_field(l->node, "sparse_keys", TF_LIST).bytes});
    give_dense(l, (key_list){tf_attr_field(l->node, "dense_keys", TF_LIST).bytes}, 1);
}

const tf_op tf_example_ops[] = {
    {"ParseExample", lower_parse},
    {"ParseExampleV2", lower_parse_v2},
    {"ParseSingleExample", lower_parse_single},
    {0},
};
