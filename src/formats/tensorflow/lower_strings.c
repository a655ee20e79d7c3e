/* Strings, lookup tables and ragged tensors. */
#include <string.h>

#include "formats/tensorflow/lower.h"

static byte_string text_attr(tf_lowering *l, const char *name) {
    return tf_read_bytes(tf_attr_field(l->node, name, TF_TEXT).bytes, l->b->lasting);
}

/* An attribute may hold any bytes, so it becomes a constant input. */
static value *text_literal(tf_lowering *l, const char *name) {
    byte_string text = text_attr(l, name);
    return build_literal(l->b, &(tensor){.dtype = THAW_STRING, .data = &text});
}

static void give_with(tf_lowering *l, const attr *attrs) {
    tf_give_all(l, build_op(l->b, l->op, attrs, l->inputs.items, l->inputs.count));
}

static void change_case(tf_lowering *l, bool upper) {
    give_with(l, ATTRS({.i = upper}, {.i = tf_attr_is(l->node, "encoding", "utf-8")}));
}

static void lower_to_lower(tf_lowering *l) {
    change_case(l, false);
}

static void lower_to_upper(tf_lowering *l) {
    change_case(l, true);
}

static void lower_with_unit(tf_lowering *l) {
    give_with(l, ATTRS({.i = tf_attr_is(l->node, "unit", "UTF8_CHAR")}));
}

static void lower_join(tf_lowering *l) {
    builder_list(l->b, &l->inputs, NULL);
    if (l->b->status != THAW_OK)
        return;
    for (size_t i = l->inputs.count - 1; i > 0; i--)
        l->inputs.items[i] = l->inputs.items[i - 1];
    l->inputs.items[0] = text_literal(l, "separator");
    give_with(l, NULL);
}

static void lower_reduce_join(tf_lowering *l) {
    builder_list(l->b, &l->inputs, text_literal(l, "separator"));
    give_with(l, ATTRS({.i = tf_attr_bool(l->node, "keep_dims", false)}));
}

static void lower_split(tf_lowering *l) {
    give_with(l, ATTRS({.i = true}, {.i = tf_attr_bool(l->node, "skip_empty", true)}));
}

static void lower_split_v2(tf_lowering *l) {
    give_with(l, ATTRS([SPLIT_LIMIT] = {.i = tf_attr_int(l->node, "maxsplit", -1)}));
}

static void lower_replace(tf_lowering *l) {
    give_with(l, ATTRS({.i = !tf_attr_bool(l->node, "replace_global", true)}));
}

static void lower_static_replace(tf_lowering *l) {
    builder_list(l->b, &l->inputs, text_literal(l, "pattern"));
    builder_list(l->b, &l->inputs, text_literal(l, "rewrite"));
    lower_replace(l);
}

static void lower_static_match(tf_lowering *l) {
    builder_list(l->b, &l->inputs, text_literal(l, "pattern"));
    give_with(l, NULL);
}

static void lower_hash_bucket(tf_lowering *l) {
    int64_t key[2] = {0};
    bool keyed = tf_attr_ints(key, 2, l->node, "key") > 0;
    give_with(l, ATTRS({.i = tf_attr_int(l->node, "num_buckets", 0)}, {.i = keyed}, {.i = key[0]},
                       {.i = key[1]}));
}

static void lower_encode_base64(tf_lowering *l) {
    give_with(l, ATTRS({.i = tf_attr_bool(l->node, "pad", false)}));
}

static void lower_to_numbers(tf_lowering *l) {
    tensor_type type = {tf_attr_dtype(l->node, "out_type", THAW_FLOAT32)};
    give_with(l, ATTRS({.type = &type}, {.i = !tf_attr_bool(l->node, "little_endian", true)}));
}

static void lower_as_string(tf_lowering *l) {
    int64_t style = tf_attr_bool(l->node, "scientific", false) ? 'e'
                    : tf_attr_bool(l->node, "shortest", false) ? 'g'
                                                               : 'f';
    give_with(l,
              ATTRS({.i = style}, {.i = tf_attr_int(l->node, "precision", -1)},
                    {.i = tf_attr_int(l->node, "width", -1)}, {.i = *text_attr(l, "fill").data}));
}

static value *build_unicode(tf_lowering *l, const char *encoding) {
    if (!tf_attr_is(l->node, encoding, "UTF-8") && !tf_attr_is(l->node, encoding, "utf-8") &&
        !tf_attr_is(l->node, encoding, "UTF8") && !tf_attr_is(l->node, encoding, "utf8"))
        return builder_fail(l->b, THAW_ERROR_UNSUPPORTED, "thaw's only encoding is UTF-8");
    int64_t errors = tf_attr_is(l->node, "errors", "strict")   ? UNICODE_STRICT
                     : tf_attr_is(l->node, "errors", "ignore") ? UNICODE_IGNORE
                                                               : UNICODE_REPLACE;
    return build_op(l->b, l->op,
                    ATTRS({.i = errors}, {.i = tf_attr_int(l->node, "replacement_char", 0xfffd)},
                          {.i = tf_attr_bool(l->node, "replace_control_characters", false)}),
                    l->inputs.items, l->inputs.count);
}

static void lower_unicode_decode(tf_lowering *l) {
    value *splits = build_unicode(l, "input_encoding");
    tf_give(l, build_cast(l->b, splits, tf_attr_dtype(l->node, "Tsplits", THAW_INT64)));
    tf_give(l, build_output(l->b, splits, 1));
    tf_give(l, build_output(l->b, splits, 2));
}

static void lower_unicode_encode(tf_lowering *l) {
    tf_give(l, build_unicode(l, "output_encoding"));
}

static void lower_ngrams(tf_lowering *l) {
    builder *b = l->b;
    int64_t widths[64];
    size_t count = tf_attr_ints(widths, COUNT_OF(widths), l->node, "ngram_widths");
    if (count > COUNT_OF(widths)) {
        builder_fail(b, THAW_ERROR_UNSUPPORTED, "it has over %zu widths", COUNT_OF(widths));
        return;
    }
    byte_string texts[] = {text_attr(l, "separator"), text_attr(l, "left_pad"),
                           text_attr(l, "right_pad")};
    value *grams =
        BUILD_WITH(b, l->op,
                   ATTRS({.i = tf_attr_int(l->node, "pad_width", 0)},
                         {.i = tf_attr_bool(l->node, "preserve_short_sequences", false)}),
                   tf_input(l, 0), tf_input(l, 1), build_ints(b, widths, count),
                   build_literal(b, &(tensor){THAW_STRING, {1, {3}}, texts}));
    tf_give(l, grams);
    tf_give(
        l, build_cast(b, build_output(b, grams, 1), tf_attr_dtype(l->node, "Tsplits", THAW_INT64)));
}

static value *count_rows(builder *b, value *splits) {
    return BUILD(b, &op_sub, build_take(b, BUILD(b, &op_shape, splits), 0, 0), build_int(b, 1));
}

static void lower_ragged_to_tensor(tf_lowering *l) {
    enum { SHAPE, VALUES, DEFAULT, PARTITIONS };
    builder *b = l->b;
    value *inputs[4 + THAW_MAX_RANK] = {tf_input(l, VALUES), tf_input(l, DEFAULT),
                                        tf_input(l, SHAPE)};
    size_t count = 3, next = PARTITIONS;
    proto_cursor kinds = tf_attr_field(l->node, "row_partition_types", TF_LIST).bytes;
    for (proto_field kind; count < COUNT_OF(inputs) && proto_next_of(&kinds, TF_TEXT, &kind);) {
        value *partition = tf_input(l, next++);
        bool is_splits = proto_equals(kind.bytes, "ROW_SPLITS");
        if (!is_splits && !proto_equals(kind.bytes, count == 3 ? "FIRST_DIM_SIZE" : "VALUE_ROWIDS"))
            builder_fail(b, THAW_ERROR_UNSUPPORTED, "its rows are given in an unknown way");
        if (is_splits && count == 3)
            inputs[count++] = count_rows(b, partition);
        inputs[count++] = is_splits ? BUILD(b, &op_row_ids, partition) : partition;
    }
    tf_give(l, build_op(b, l->op, NULL, inputs, count));
}

/* Tables are filled by what a SavedModel or a .meta says beside its graph. */
static void lower_table(tf_lowering *l) {
    builder_fail(l->b, THAW_ERROR_UNSUPPORTED,
                 "a frozen graph does not say what fills its tables; open the SavedModel instead");
}

/* The ops of TensorFlow Text. */
const char *tf_advice_for(const char *op) {
    static const char *const marks[] = {"Tokeniz",      "Sentencepiece", "RegexSplit",
                                        "CaseFoldUTF8", "NormalizeUTF8", "BertNormalize"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strstr(op, marks[i]))
            return "it is part of a tokenizer, so feed the ids past it: name the tensor that holds "
                   "them with --role ids=NAME, or export a signature that takes ids; then give "
                   "--vocab";
    return NULL;
}

const tf_op tf_string_ops[] = {
    {"StringLower", lower_to_lower, &op_change_case},
    {"StringUpper", lower_to_upper, &op_change_case},
    {"StringStrip", tf_lower_directly, &op_strip},
    {"StringLength", lower_with_unit, &op_string_length},
    {"Substr", lower_with_unit, &op_substring},
    {"StringJoin", lower_join, &op_join},
    {"ReduceJoin", lower_reduce_join, &op_reduce_join},
    {"StringSplit", lower_split, &op_split_strings},
    {"StringSplitV2", lower_split_v2, &op_split_strings},
    {"StringNGrams", lower_ngrams, &op_ngrams},
    {"RegexReplace", lower_replace, &op_regex_replace},
    {"StaticRegexReplace", lower_static_replace, &op_regex_replace},
    {"RegexFullMatch", tf_lower_directly, &op_regex_match},
    {"StaticRegexFullMatch", lower_static_match, &op_regex_match},
    {"StringToHashBucketFast", lower_hash_bucket, &op_hash_bucket},
    {"StringToHashBucketStrong", lower_hash_bucket, &op_hash_bucket},
    {"EncodeBase64", lower_encode_base64, &op_encode_base64},
    {"DecodeBase64", tf_lower_directly, &op_decode_base64},
    {"StringToNumber", lower_to_numbers, &op_parse_number},
    {"DecodeRaw", lower_to_numbers, &op_decode_raw},
    {"DecodePaddedRaw", lower_to_numbers, &op_decode_raw},
    {"AsString", lower_as_string, &op_format},
    {"UnicodeDecode", lower_unicode_decode, &op_decode_utf8},
    {"UnicodeDecodeWithOffsets", lower_unicode_decode, &op_decode_utf8},
    {"UnicodeEncode", lower_unicode_encode, &op_encode_utf8},
    {"RaggedTensorToTensor", lower_ragged_to_tensor, &op_ragged_to_dense},
    {"HashTable", lower_table, NULL, TF_NO_RESULT},
    {"HashTableV2", lower_table, NULL, TF_NO_RESULT},
    {"MutableHashTable", lower_table, NULL, TF_NO_RESULT},
    {"MutableHashTableV2", lower_table, NULL, TF_NO_RESULT},
    {"LookupTableFind", tf_lower_directly, &op_lookup},
    {"LookupTableFindV2", tf_lower_directly, &op_lookup},
    {"LookupTableSize", tf_lower_directly, &op_table_size},
    {"LookupTableSizeV2", tf_lower_directly, &op_table_size},
    {0},
};
