#include "formats/tensorflow/text_schema.h"

#include <string.h>

/* clang-format off */
#define BYTES(name, number)            {#name, number, PBTXT_BYTES}
#define INT(name, number)              {#name, number, PBTXT_INT}
#define BOOL(name, number)             {#name, number, PBTXT_BOOL}
#define FLOAT(name, number)            {#name, number, PBTXT_FLOAT}
#define DOUBLE(name, number)           {#name, number, PBTXT_DOUBLE}
#define ENUM(name, number, members)    {#name, number, PBTXT_ENUM, members}
#define MESSAGE(name, number, members) {#name, number, PBTXT_MESSAGE, members}
#define LIST(name, number, TYPE)       MESSAGE(name, number, MEMBERS(TYPE(value, 1)))
#define MAP(name, number, of) MESSAGE(name, number, MEMBERS(BYTES(key, 1), MESSAGE(value, 2, of)))
#define MEMBERS(...)          ((const pbtxt_field[]){__VA_ARGS__, {0}})
#define DT(name, number)      {"DT_" #name, number}, {"DT_" #name "_REF", (number) + 100}

/* Tensors. */
static const pbtxt_field data_type[] = {
    DT(INVALID, 0), DT(FLOAT, 1), DT(DOUBLE, 2), DT(INT32, 3), DT(UINT8, 4), DT(INT16, 5),
    DT(INT8, 6), DT(STRING, 7), DT(COMPLEX64, 8), DT(INT64, 9), DT(BOOL, 10), DT(QINT8, 11),
    DT(QUINT8, 12), DT(QINT32, 13), DT(BFLOAT16, 14), DT(QINT16, 15), DT(QUINT16, 16),
    DT(UINT16, 17), DT(COMPLEX128, 18), DT(HALF, 19), DT(RESOURCE, 20), DT(VARIANT, 21),
    DT(UINT32, 22), DT(UINT64, 23), DT(FLOAT8_E5M2, 24), DT(FLOAT8_E4M3FN, 25),
    DT(FLOAT8_E4M3FNUZ, 26), DT(FLOAT8_E4M3B11FNUZ, 27), DT(FLOAT8_E5M2FNUZ, 28), DT(INT4, 29),
    DT(UINT4, 30), {0}};
static const pbtxt_field shape_dim[] = {
    INT(size, 1), {0}};
static const pbtxt_field tensor_shape[] = {
    MESSAGE(dim, 2, shape_dim), BOOL(unknown_rank, 3), {0}};
static const pbtxt_field tensor_proto[] = {
    ENUM(dtype, 1, data_type), MESSAGE(tensor_shape, 2, tensor_shape), BYTES(tensor_content, 4),
    FLOAT(float_val, 5), DOUBLE(double_val, 6), INT(int_val, 7), BYTES(string_val, 8),
    INT(int64_val, 10), BOOL(bool_val, 11), INT(half_val, 13), INT(uint32_val, 16),
    INT(uint64_val, 17), {0}};

/* Graphs. An attribute may name a function, which has attributes. */
static const pbtxt_field named_attrs[3];
static const pbtxt_field attr_list[] = {
    BYTES(s, 2), INT(i, 3), FLOAT(f, 4), BOOL(b, 5), ENUM(type, 6, data_type),
    MESSAGE(shape, 7, tensor_shape), MESSAGE(tensor, 8, tensor_proto),
    MESSAGE(func, 9, named_attrs), {0}};
static const pbtxt_field attr_value[] = {
    MESSAGE(list, 1, attr_list), BYTES(s, 2), INT(i, 3), FLOAT(f, 4), BOOL(b, 5),
    ENUM(type, 6, data_type), MESSAGE(shape, 7, tensor_shape), MESSAGE(tensor, 8, tensor_proto),
    BYTES(placeholder, 9), MESSAGE(func, 10, named_attrs), {0}};
static const pbtxt_field named_attrs[3] = {BYTES(name, 1), MAP(attr, 2, attr_value), {0}};
static const pbtxt_field node_def[] = {
    BYTES(name, 1), BYTES(op, 2), BYTES(input, 3), BYTES(device, 4), MAP(attr, 5, attr_value), {0}};
static const pbtxt_field handle_data[] = {
    ENUM(dtype, 1, data_type), MESSAGE(shape, 2, tensor_shape), {0}};
static const pbtxt_field arg_def[] = {
    BYTES(name, 1), ENUM(type, 3, data_type), BYTES(type_attr, 4), BYTES(number_attr, 5),
    BYTES(type_list_attr, 6), MESSAGE(handle_data, 7, handle_data), BOOL(is_ref, 16), {0}};
static const pbtxt_field attr_def[] = {
    BYTES(name, 1), BYTES(type, 2), MESSAGE(default_value, 3, attr_value), {0}};
static const pbtxt_field op_def[] = {
    BYTES(name, 1), MESSAGE(input_arg, 2, arg_def), MESSAGE(output_arg, 3, arg_def),
    MESSAGE(attr, 4, attr_def), BOOL(is_stateful, 17), BYTES(control_output, 20), {0}};
static const pbtxt_field text_entry[] = {
    BYTES(key, 1), BYTES(value, 2), {0}};
static const pbtxt_field arg_attrs[] = {
    MAP(attr, 1, attr_value), {0}};
static const pbtxt_field arg_attr_entry[] = {
    INT(key, 1), MESSAGE(value, 2, arg_attrs), {0}};
static const pbtxt_field function_def[] = {
    MESSAGE(signature, 1, op_def), MESSAGE(node_def, 3, node_def), MESSAGE(ret, 4, text_entry),
    MAP(attr, 5, attr_value), MESSAGE(control_ret, 6, text_entry),
    MESSAGE(arg_attr, 7, arg_attr_entry), {0}};
static const pbtxt_field library[] = {
    MESSAGE(function, 1, function_def), {0}};
static const pbtxt_field versions[] = {
    INT(producer, 1), INT(min_consumer, 2), INT(bad_consumers, 3), {0}};
const pbtxt_field pbtxt_graph_def[] = {
    MESSAGE(node, 1, node_def), MESSAGE(library, 2, library), MESSAGE(versions, 4, versions), {0}};

/* Signatures, assets and collections. */
static const pbtxt_field composite[2];
static const pbtxt_field coo_sparse[] = {
    BYTES(values_tensor_name, 1), BYTES(indices_tensor_name, 2), BYTES(dense_shape_tensor_name, 3),
    {0}};
static const pbtxt_field tensor_info[] = {
    BYTES(name, 1), ENUM(dtype, 2, data_type), MESSAGE(tensor_shape, 3, tensor_shape),
    MESSAGE(coo_sparse, 4, coo_sparse), MESSAGE(composite_tensor, 5, composite), {0}};
static const pbtxt_field composite[2] = {MESSAGE(components, 2, tensor_info), {0}};
static const pbtxt_field signature_def[] = {
    MAP(inputs, 1, tensor_info), MAP(outputs, 2, tensor_info), BYTES(method_name, 3),
    MAP(defaults, 4, tensor_proto), {0}};
static const pbtxt_field asset_file[] = {
    MESSAGE(tensor_info, 1, tensor_info), BYTES(filename, 2), {0}};
const pbtxt_field pbtxt_any[] = {
    BYTES(type_url, ANY_TYPE_URL), BYTES(value, ANY_VALUE), {0}};
const pbtxt_field pbtxt_any_types[] = {
    MESSAGE(tensorflow.AssetFileDef, ANY_VALUE, asset_file), {0}};
static const pbtxt_field any_list[] = {
    MESSAGE(value, 1, pbtxt_any), {0}};
static const pbtxt_field collection[] = {
    LIST(node_list, 1, BYTES), LIST(bytes_list, 2, BYTES), LIST(int64_list, 3, INT),
    LIST(float_list, 4, FLOAT), MESSAGE(any_list, 5, any_list), {0}};
static const pbtxt_field saver_version[] = {{"LEGACY", 0}, {"V1", 1}, {"V2", 2}, {0}};
static const pbtxt_field saver_def[] = {
    BYTES(filename_tensor_name, 1), BYTES(save_tensor_name, 2), BYTES(restore_op_name, 3),
    INT(max_to_keep, 4), BOOL(sharded, 5), FLOAT(keep_checkpoint_every_n_hours, 6),
    ENUM(version, 7, saver_version), {0}};

/* TensorFlow 2's objects. */
static const pbtxt_field reference[] = {
    INT(node_id, 1), BYTES(local_name, 2), {0}};
static const pbtxt_field slot[] = {
    INT(original_variable_node_id, 1), BYTES(slot_name, 2), INT(slot_variable_node_id, 3), {0}};
static const pbtxt_field user_object[] = {
    BYTES(identifier, 1), BYTES(metadata, 3), {0}};
static const pbtxt_field asset[] = {
    INT(asset_file_def_index, 1), {0}};
static const pbtxt_field function[] = {
    BYTES(concrete_functions, 1), {0}};
static const pbtxt_field variable[] = {
    ENUM(dtype, 1, data_type), MESSAGE(shape, 2, tensor_shape), BOOL(trainable, 3), BYTES(name, 6),
    {0}};
static const pbtxt_field bare_function[] = {
    BYTES(concrete_function_name, 1), BYTES(argument_keywords, 2), {0}};
static const pbtxt_field constant[] = {
    BYTES(operation, 1), {0}};
static const pbtxt_field resource[] = {
    BYTES(device, 1), {0}};
static const pbtxt_field object[] = {
    MESSAGE(children, 1, reference), MESSAGE(slot_variables, 3, slot),
    MESSAGE(user_object, 4, user_object), MESSAGE(asset, 5, asset), MESSAGE(function, 6, function),
    MESSAGE(variable, 7, variable), MESSAGE(bare_concrete_function, 8, bare_function),
    MESSAGE(constant, 9, constant), MESSAGE(resource, 10, resource), {0}};
static const pbtxt_field concrete_function[] = {
    INT(bound_inputs, 2), {0}};
static const pbtxt_field object_graph[] = {
    MESSAGE(nodes, 1, object), MAP(concrete_functions, 2, concrete_function), {0}};

/* The files that hold all these. */
static const pbtxt_field meta_info[] = {
    BYTES(meta_graph_version, 1), BYTES(tags, 4), BYTES(tensorflow_version, 5),
    BYTES(tensorflow_git_version, 6), BOOL(stripped_default_attrs, 7), {0}};
const pbtxt_field pbtxt_meta_graph[] = {
    MESSAGE(meta_info_def, 1, meta_info), MESSAGE(graph_def, 2, pbtxt_graph_def),
    MESSAGE(saver_def, 3, saver_def), MAP(collection_def, 4, collection),
    MAP(signature_def, 5, signature_def), MESSAGE(asset_file_def, 6, asset_file),
    MESSAGE(object_graph_def, 7, object_graph), {0}};
const pbtxt_field pbtxt_saved_model[] = {
    INT(saved_model_schema_version, 1), MESSAGE(meta_graphs, 2, pbtxt_meta_graph), {0}};
/* clang-format on */

const pbtxt_field *pbtxt_find(const pbtxt_field *members, const char *name) {
    for (; members && members->name; members++)
        if (strcmp(members->name, name) == 0)
            return members;
    return NULL;
}
