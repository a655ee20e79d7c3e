/* TensorArray, TensorList and Optional, which all become lists. */
#include <string.h>

#include "formats/tensorflow/lower.h"

enum { TF_VARIANT = 21 };

/* An item that is itself a list is a handle. */
static thaw_dtype item_dtype(uint64_t code) {
    return code == TF_VARIANT ? THAW_INT64 : tf_dtype(code);
}

static value *read_as(tf_lowering *l, const op_def *op, value *list, value *indices, value *sizes) {
    proto_field type = tf_attr_field(l->node, "element_dtype", TF_TYPE);
    if (!type.number)
        type = tf_attr_field(l->node, "dtype", TF_TYPE);
    const attr *attrs = ATTRS({.type = &(tensor_type){.dtype = item_dtype(type.bits)}});
    return BUILD_WITH(l->b, op, attrs, list, indices, sizes);
}

static value *write_items(builder *b, value *list, value *indices, value *items, bool grows) {
    return BUILD_WITH(b, &op_list_write, ATTRS({.i = grows}), list, indices, items);
}

static value *length_of(builder *b, value *list) {
    return BUILD(b, &op_list_length, list);
}

static value *indices_below(builder *b, value *end) {
    return BUILD(b, &op_range, build_int(b, 0), end, build_int(b, 1));
}

static value *rows_of(builder *b, value *x) {
    return build_take(b, BUILD(b, &op_shape, x), 0, 0);
}

/* NULL if the attribute does not give even a rank. */
static value *sizes_attr(tf_lowering *l, const char *name) {
    proto_field field = tf_attr_field(l->node, name, TF_SHAPE);
    tensor_type type = {0};
    if (!field.number || !tf_read_shape(&type, field.bytes) || type.rank == RANK_UNKNOWN)
        return NULL;
    int64_t sizes[THAW_MAX_RANK];
    for (int axis = 0; axis < type.rank; axis++)
        sizes[axis] = type.dims[axis].unknown ? -1 : type.dims[axis].factor;
    return build_ints(l->b, sizes, (size_t)type.rank);
}

/* ---- TensorArray. Its ops change it in place, in the order of the `flow` that each passes to the
 * next. Here the flow is the list as it then is, and the handle is the list as it was made. ---- */

static bool is_version_2(const tf_lowering *l) {
    return l->node->op[strlen(l->node->op) - 1] == '2';
}

/* In version 2, the first flow is a float 0 of the graph's own, so all flows must be floats. */
static value *array_of(tf_lowering *l, size_t flow_input) {
    value *flow = tf_input(l, flow_input);
    if (!is_version_2(l))
        return flow;
    return BUILD(l->b, &op_select, build_cast(l->b, flow, THAW_BOOL),
                 build_cast(l->b, flow, THAW_INT64), tf_input(l, 0));
}

static void give_flow(tf_lowering *l, value *list) {
    tf_give(l, is_version_2(l) ? build_cast(l->b, list, THAW_FLOAT32) : list);
}

static void lower_array(tf_lowering *l) {
    value *list =
        BUILD_WITH(l->b, &op_list, ATTRS({.i = tf_attr_bool(l->node, "dynamic_size", false)}),
                   tf_input(l, 0), sizes_attr(l, "element_shape"));
    tf_give(l, list);
    if (!is_version_2(l))
        tf_give(l, list);
}

static void lower_array_write(tf_lowering *l) {
    give_flow(l, write_items(l->b, array_of(l, 3), tf_input(l, 1), tf_input(l, 2), false));
}

static void lower_array_read(tf_lowering *l) {
    tf_give(l, read_as(l, &op_list_read, array_of(l, 2), tf_input(l, 1),
                       sizes_attr(l, "element_shape")));
}

static void lower_array_size(tf_lowering *l) {
    tf_give(l, build_cast(l->b, length_of(l->b, array_of(l, 1)), THAW_INT32));
}

static void lower_array_concat(tf_lowering *l) {
    tf_give_all(l, read_as(l, &op_list_concat, array_of(l, 1), NULL, NULL));
}

static void lower_array_split(tf_lowering *l) {
    give_flow(l, BUILD(l->b, &op_list_split, array_of(l, 3), tf_input(l, 1), tf_input(l, 2)));
}

static void lower_array_close(tf_lowering *l) {
    (void)l;
}

/* ---- TensorList ---- */

static void lower_reserve(tf_lowering *l) {
    tf_give(l, BUILD(l->b, &op_list, tf_input(l, 1), tf_input(l, 0)));
}

static void lower_empty(tf_lowering *l) {
    tf_give(l, BUILD(l->b, &op_list, build_int(l->b, 0), tf_input(l, 0)));
}

static void lower_from_tensor(tf_lowering *l) {
    value *x = tf_input(l, 0), *rows = rows_of(l->b, x);
    value *list = BUILD(l->b, &op_list, rows, tf_input(l, 1));
    tf_give(l, write_items(l->b, list, indices_below(l->b, rows), x, false));
}

/* The length, if it is given at all, may be -1. */
static void lower_scatter(tf_lowering *l) {
    builder *b = l->b;
    value *length = build_int(b, 0);
    if (l->inputs.count > 3)
        length = BUILD(b, &op_maximum, length, build_cast(b, tf_input(l, 3), THAW_INT64));
    value *list = BUILD(b, &op_list, length, tf_input(l, 2));
    tf_give(l, write_items(b, list, tf_input(l, 1), tf_input(l, 0), true));
}

static void lower_scatter_into(tf_lowering *l) {
    tf_give(l, write_items(l->b, tf_input(l, 0), tf_input(l, 2), tf_input(l, 1), true));
}

static void lower_set(tf_lowering *l) {
    tf_give(l, write_items(l->b, tf_input(l, 0), tf_input(l, 1), tf_input(l, 2),
                           tf_attr_bool(l->node, "resize_if_index_out_of_bounds", false)));
}

static void lower_get(tf_lowering *l) {
    tf_give(l, read_as(l, &op_list_read, tf_input(l, 0), tf_input(l, 1), tf_input(l, 2)));
}

static void lower_stack(tf_lowering *l) {
    value *list = tf_input(l, 0), *all = indices_below(l->b, length_of(l->b, list));
    tf_give(l, read_as(l, &op_list_read, list, all, tf_input(l, 1)));
}

static void lower_length(tf_lowering *l) {
    tf_give(l, build_cast(l->b, length_of(l->b, tf_input(l, 0)), THAW_INT32));
}

static value *push(builder *b, value *list, value *item) {
    return write_items(b, list, length_of(b, list), item, true);
}

static void lower_push(tf_lowering *l) {
    tf_give(l, push(l->b, tf_input(l, 0), tf_input(l, 1)));
}

static void lower_pop(tf_lowering *l) {
    value *list = tf_input(l, 0);
    value *last = BUILD(l->b, &op_sub, length_of(l->b, list), build_int(l->b, 1));
    tf_give(l, BUILD(l->b, &op_list_resize, list, last));
    tf_give(l, read_as(l, &op_list_read, list, last, tf_input(l, 1)));
}

static void lower_concat(tf_lowering *l) {
    tf_give_all(l, read_as(l, &op_list_concat, tf_input(l, 0), NULL, NULL));
}

static void lower_split(tf_lowering *l) {
    value *lengths = tf_input(l, 2), *list = BUILD(l->b, &op_list, rows_of(l->b, lengths));
    tf_give(l, BUILD(l->b, &op_list_split, list, tf_input(l, 0), lengths));
}

/* ---- Optional: a list of its components, or an empty one ---- */

static void lower_optional(tf_lowering *l) {
    value *list = BUILD(l->b, &op_list, build_int(l->b, 0));
    for (size_t i = 0; i < l->inputs.count; i++)
        list = push(l->b, list, tf_input(l, i));
    tf_give(l, list);
}

static void lower_has_value(tf_lowering *l) {
    tf_give(l, build_cast(l->b, length_of(l->b, tf_input(l, 0)), THAW_BOOL));
}

static void lower_get_value(tf_lowering *l) {
    proto_numbers types = {tf_attr_field(l->node, "output_types", TF_LIST).bytes, TF_TYPE};
    for (uint64_t code; l->b->status == THAW_OK && proto_next_number(&types, &code);)
        tf_give(l, BUILD_WITH(l->b, &op_list_read,
                              ATTRS({.type = &(tensor_type){.dtype = item_dtype(code)}}),
                              tf_input(l, 0), build_int(l->b, (int64_t)l->outputs.count)));
}

const tf_op tf_list_ops[] = {
    {"TensorArrayV2", lower_array, NULL, TF_NO_RESULT},
    {"TensorArrayV3", lower_array, NULL, TF_NO_RESULT},
    {"TensorArrayWriteV2", lower_array_write, NULL, TF_NO_RESULT},
    {"TensorArrayWriteV3", lower_array_write, NULL, TF_NO_RESULT},
    {"TensorArrayScatterV2", lower_array_write, NULL, TF_NO_RESULT},
    {"TensorArrayScatterV3", lower_array_write, NULL, TF_NO_RESULT},
    {"TensorArraySplitV2", lower_array_split, NULL, TF_NO_RESULT},
    {"TensorArraySplitV3", lower_array_split, NULL, TF_NO_RESULT},
    {"TensorArrayReadV2", lower_array_read},
    {"TensorArrayReadV3", lower_array_read},
    {"TensorArrayGatherV2", lower_array_read},
    {"TensorArrayGatherV3", lower_array_read},
    {"TensorArrayConcatV2", lower_array_concat},
    {"TensorArrayConcatV3", lower_array_concat},
    {"TensorArraySizeV2", lower_array_size},
    {"TensorArraySizeV3", lower_array_size},
    {"TensorArrayCloseV2", lower_array_close},
    {"TensorArrayCloseV3", lower_array_close},
    {"TensorListReserve", lower_reserve, NULL, TF_NO_RESULT},
    {"EmptyTensorList", lower_empty, NULL, TF_NO_RESULT},
    {"TensorListFromTensor", lower_from_tensor, NULL, TF_NO_RESULT},
    {"TensorListScatter", lower_scatter, NULL, TF_NO_RESULT},
    {"TensorListScatterV2", lower_scatter, NULL, TF_NO_RESULT},
    {"TensorListScatterIntoExistingList", lower_scatter_into, NULL, TF_NO_RESULT},
    {"TensorListSetItem", lower_set, NULL, TF_NO_RESULT},
    {"TensorListPushBack", lower_push, NULL, TF_NO_RESULT},
    {"TensorListResize", tf_lower_directly, &op_list_resize, TF_NO_RESULT},
    {"TensorListSplit", lower_split, NULL, TF_NO_RESULT},
    {"TensorListPopBack", lower_pop},
    {"TensorListGetItem", lower_get},
    {"TensorListGather", lower_get},
    {"TensorListStack", lower_stack},
    {"TensorListConcat", lower_concat},
    {"TensorListConcatV2", lower_concat},
    {"TensorListLength", lower_length},
    {"OptionalFromValue", lower_optional, NULL, TF_NO_RESULT},
    {"OptionalNone", lower_optional, NULL, TF_NO_RESULT},
    {"OptionalHasValue", lower_has_value},
    {"OptionalGetValue", lower_get_value},
    {0},
};
