#include "formats/tensorflow/lower.h"

#include <string.h>

value *tf_input(tf_lowering *l, size_t index) {
    if (index < l->inputs.count)
        return l->inputs.items[index];
    return builder_fail(l->b, THAW_ERROR_MODEL, "it has only %zu inputs", l->inputs.count);
}

void tf_give(tf_lowering *l, value *v) {
    builder_list(l->b, &l->outputs, v);
}

void tf_give_all(tf_lowering *l, value *first) {
    for (size_t i = 0; i < first->producer->output_count; i++)
        tf_give(l, first + i);
}

value *tf_number(tf_lowering *l, double number) {
    return build_scalar(l->b, tf_attr_dtype(l->node, "T", tf_input(l, 0)->type.dtype), number);
}

value *tf_zero(tf_lowering *l) {
    if (tf_attr_dtype(l->node, "T", THAW_DTYPE_UNKNOWN) != THAW_STRING)
        return tf_number(l, 0);
    return build_literal(l->b, &(tensor){.dtype = THAW_STRING, .data = &(byte_string){"", 0}});
}

bool tf_channels_first(tf_lowering *l) {
    proto_cursor format = tf_attr_field(l->node, "data_format", TF_TEXT).bytes;
    if (proto_equals(format, "NCHW") || proto_equals(format, "NCDHW"))
        return true;
    if (proto_size(format) > 0 && !proto_equals(format, "NHWC") && !proto_equals(format, "NDHWC"))
        builder_fail(l->b, THAW_ERROR_UNSUPPORTED, "its data format is neither NHWC nor NCHW");
    return false;
}

void tf_lower_directly(tf_lowering *l) {
    tf_give_all(l, build_op(l->b, l->op, NULL, l->inputs.items, l->inputs.count));
}

const tf_op_family tf_op_families[] = {
    {"array", tf_array_ops},       {"cell", tf_cell_ops},
    {"diagonal", tf_diagonal_ops}, {"example", tf_example_ops},
    {"flow", tf_flow_ops},         {"image", tf_image_ops},
    {"index", tf_index_ops},       {"layer", tf_layer_ops},
    {"list", tf_list_ops},         {"math", tf_math_ops},
    {"scatter", tf_scatter_ops},   {"sparse", tf_sparse_ops},
    {"string", tf_string_ops},     {"structure", tf_structure_ops},
    {"window", tf_window_ops},     {0},
};

const tf_op *tf_find_op(const char *name) {
    for (const tf_op_family *family = tf_op_families; family->name; family++)
        for (const tf_op *row = family->ops; row->name; row++)
            if (strcmp(row->name, name) == 0)
                return row;
    return NULL;
}
