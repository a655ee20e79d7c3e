#include "formats/tensorflow/output_names.h"

#include <stdio.h>
#include <string.h>

#include "base/checked.h"

/* Every op with several output arguments that thaw lowers must be here. An argument that is a list
 * is followed by * and the attribute that gives its length. Each word ends with a space. */
static const struct {
    const char *ops, *arguments;
} signatures[] = {
    {"ApproxTopK TopK TopKV2 ", "values indices "},
    {"BlockLSTM BlockLSTMV2 LSTMBlockCell ", "i cs f o ci co h "},
    {"CTCGreedyDecoder ", "decoded_indices decoded_values decoded_shape log_probability "},
    {"DeserializeManySparse DeserializeSparse ", "sparse_indices sparse_values sparse_shape "},
    {"FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3 ",
     "y batch_mean batch_variance reserve_space_1 reserve_space_2 reserve_space_3 "},
    {"GRUBlockCell ", "r u c h "},
    {"ListDiff ", "out idx "},
    {"LookupTableExport LookupTableExportV2 ", "keys values "},
    {"MaxPoolWithArgmax ", "output argmax "},
    {"Merge RefMerge ", "output value_index "},
    {"NonMaxSuppressionV4 ", "selected_indices valid_outputs "},
    {"NonMaxSuppressionV5 ", "selected_indices selected_scores valid_outputs "},
    {"ParseExample ",
     "sparse_indices*sparse_types sparse_values*sparse_types sparse_shapes*sparse_types "
     "dense_values*Tdense "},
    {"ParseExampleV2 ParseSingleExample ",
     "sparse_indices*sparse_types sparse_values*sparse_types sparse_shapes*sparse_types "
     "dense_values*Tdense ragged_values*ragged_value_types ragged_row_splits*ragged_split_types "},
    {"RaggedGather ", "output_nested_splits*OUTPUT_RAGGED_RANK output_dense_values "},
    {"RaggedRange ", "rt_nested_splits rt_dense_values "},
    {"RaggedTensorToSparse ", "sparse_indices sparse_values sparse_dense_shape "},
    {"SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits ", "loss backprop "},
    {"SparseConcat SparseCross SparseCrossHashed SparseCrossV2 SparseSlice ",
     "output_indices output_values output_shape "},
    {"SparseFillEmptyRows ", "output_indices output_values empty_row_indicator reverse_index_map "},
    {"SparseReorder ", "output_indices output_values "},
    {"SparseReshape ", "output_indices output_shape "},
    {"StatelessRandomGetKeyCounter StatelessRandomGetKeyCounterAlg ", "key counter alg "},
    {"StringNGrams ", "ngrams ngrams_splits "},
    {"StringSplit StringSplitV2 ", "indices values shape "},
    {"Switch RefSwitch ", "output_false output_true "},
    {"TensorArrayConcatV2 TensorArrayConcatV3 ", "value lengths "},
    {"TensorArrayV3 ", "handle flow "},
    {"TensorListConcat TensorListConcatV2 ", "tensor lengths "},
    {"TensorListPopBack ", "output_handle tensor "},
    {"UnicodeDecode UnicodeDecodeWithOffsets ", "row_splits char_values char_to_byte_starts "},
    {"Unique UniqueV2 UniqueWithCounts UniqueWithCountsV2 ", "y idx count "},
};

static const char *next_word(const char *words) {
    return strchr(words, ' ') + 1;
}

static bool starts_with_word(const char *words, const char *word, size_t size) {
    return strcspn(words, " *") == size && memcmp(words, word, size) == 0;
}

static const char *arguments_of(const char *op) {
    size_t size = strlen(op);
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        for (const char *ops = signatures[i].ops; *ops; ops = next_word(ops))
            if (starts_with_word(ops, op, size))
                return signatures[i].arguments;
    return NULL;
}

/* The attribute is a number, or a list of types. */
static size_t argument_length(const tf_node *n, const char *argument) {
    const char *star = argument + strcspn(argument, " *");
    if (*star != '*')
        return 1;
    char attribute[32];
    snprintf(attribute, sizeof attribute, "%.*s", (int)strcspn(star + 1, " "), star + 1);
    size_t length = (size_t)tf_attr_int(n, attribute, 0);
    proto_numbers types = {tf_attr_field(n, attribute, TF_LIST).bytes, TF_TYPE};
    for (uint64_t code; proto_next_number(&types, &code);)
        length++;
    return length;
}

size_t tf_output_start(const tf_node *n, const char *name, size_t name_size) {
    const char *arguments = arguments_of(n->op);
    if (!arguments)
        return 0;
    for (size_t start = 0; *arguments; arguments = next_word(arguments)) {
        if (starts_with_word(arguments, name, name_size))
            return start;
        start = size_add(start, argument_length(n, arguments));
    }
    return SIZE_MAX;
}
