/* NodeDefs, field by field. */
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "formats/export/graph_def.h"
#include "formats/tensorflow/messages.h"

enum { GRAPH_NODE = 1 };
enum { NODE_NAME = 1, NODE_OP, NODE_INPUT, NODE_ATTR = 5 };
enum { MAP_KEY = 1, MAP_VALUE };
enum { TENSOR_DTYPE = 1, TENSOR_SHAPE, TENSOR_CONTENT = 4, TENSOR_STRINGS = 8 };

void tf_writer_free(tf_writer *w) {
    buffer_free(&w->nodes);
    name_table_free(&w->names);
    name_table_free(&w->variable_of);
    free(w->variables.items);
}

const char *tf_keep(tf_writer *w, const char *text) {
    if (!text && w->status == THAW_OK)
        w->status = arena_fail(w->memory, w->err);
    return text ? text : "";
}

static bool may_start_name(char c) {
    return c == '.' || (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static const char *claim_name(tf_writer *w, const char *wanted) {
    char *valid = arena_printf(w->memory, "%s%s", may_start_name(*wanted) ? "" : "x", wanted);
    for (char *c = valid; c && *c; c++)
        if (!may_start_name(*c) && *c != '/' && *c != '-')
            *c = '_';
    const char *name = tf_keep(w, valid);
    while (w->status == THAW_OK && name_table_get(&w->names, name, strlen(name)) != NAME_ABSENT)
        name = TF_TEXT_OF(w, "%s_%zu", valid, ++w->last_suffix);
    return tf_keep(w, name_table_put(&w->names, name, strlen(name), 0) ? name : NULL);
}

const char *tf_begin(tf_writer *w, const char *op, const char *wanted) {
    const char *name = claim_name(w, wanted ? wanted : TF_TEXT_OF(w, "model/%s", op));
    w->open_node = proto_begin(&w->nodes, GRAPH_NODE);
    proto_put_text(&w->nodes, NODE_NAME, name);
    proto_put_text(&w->nodes, NODE_OP, op);
    return name;
}

void tf_end(tf_writer *w) {
    proto_end(&w->nodes, w->open_node);
}

void tf_add_input(tf_writer *w, const char *name) {
    proto_put_text(&w->nodes, NODE_INPUT, name);
}

tf_open_attr tf_begin_attr(tf_writer *w, const char *key) {
    size_t entry = proto_begin(&w->nodes, NODE_ATTR);
    proto_put_text(&w->nodes, MAP_KEY, key);
    return (tf_open_attr){entry, proto_begin(&w->nodes, MAP_VALUE)};
}

void tf_end_attr(tf_writer *w, tf_open_attr open) {
    proto_end(&w->nodes, open.value);
    proto_end(&w->nodes, open.entry);
}

static void set_number(tf_writer *w, const char *key, uint32_t field, uint64_t number) {
    tf_open_attr open = tf_begin_attr(w, key);
    proto_put_number(&w->nodes, field, number);
    tf_end_attr(w, open);
}

void tf_set_int(tf_writer *w, const char *key, int64_t number) {
    set_number(w, key, TF_INT, (uint64_t)number);
}

void tf_set_bool(tf_writer *w, const char *key, bool flag) {
    set_number(w, key, TF_BOOL, flag);
}

void tf_set_type(tf_writer *w, const char *key, thaw_dtype dtype) {
    set_number(w, key, TF_TYPE, tf_data_type(dtype));
}

void tf_set_text(tf_writer *w, const char *key, const char *text) {
    tf_open_attr open = tf_begin_attr(w, key);
    proto_put_text(&w->nodes, TF_TEXT, text);
    tf_end_attr(w, open);
}

void tf_put_shape(buffer *out, uint32_t field, const tensor_type *type) {
    enum { DIM = 2, UNKNOWN_RANK = 3, SIZE = 1 };
    size_t whole = proto_begin(out, field);
    if (type->rank == RANK_UNKNOWN)
        proto_put_number(out, UNKNOWN_RANK, true);
    for (int axis = 0; axis < type->rank; axis++) {
        dim size = type->dims[axis];
        size_t one = proto_begin(out, DIM);
        proto_put_number(out, SIZE, (uint64_t)(dim_is_number(size) ? size.factor : -1));
        proto_end(out, one);
    }
    proto_end(out, whole);
}

void tf_set_shape(tf_writer *w, const char *key, const tensor_type *type) {
    tf_open_attr open = tf_begin_attr(w, key);
    tf_put_shape(&w->nodes, TF_SHAPE, type);
    tf_end_attr(w, open);
}

typedef struct {
    const char *name;
    tf_open_attr attr;
    size_t tensor;
} open_constant;

static open_constant begin_constant(tf_writer *w, thaw_dtype dtype, const shape *s) {
    open_constant c = {tf_begin(w, "Const", NULL)};
    tensor_type type = type_of_shape(dtype, s);
    tf_set_type(w, "dtype", dtype);
    c.attr = tf_begin_attr(w, "value");
    c.tensor = proto_begin(&w->nodes, TF_TENSOR);
    proto_put_number(&w->nodes, TENSOR_DTYPE, tf_data_type(dtype));
    tf_put_shape(&w->nodes, TENSOR_SHAPE, &type);
    return c;
}

static const char *end_constant(tf_writer *w, open_constant c) {
    proto_end(&w->nodes, c.tensor);
    tf_end_attr(w, c.attr);
    tf_end(w);
    return c.name;
}

const char *tf_write_constant(tf_writer *w, const weight *elements, thaw_dtype dtype,
                              const shape *s) {
    size_t size = shape_count(s) * dtype_size(dtype);
    void *content = malloc(size + 1);
    if (w->status == THAW_OK)
        w->status = content ? weight_load(elements, dtype, content, w->err) : FAIL_MEMORY(w->err);
    open_constant c = begin_constant(w, dtype, s);
    if (w->status == THAW_OK)
        proto_put_bytes(&w->nodes, TENSOR_CONTENT, content, size);
    free(content);
    return end_constant(w, c);
}

const char *tf_int(tf_writer *w, int64_t number) {
    return tf_write_constant(w, &(weight){.dtype = THAW_INT64, .data = &number}, THAW_INT32,
                             &(shape){0});
}

const char *tf_strings(tf_writer *w, const char *const *texts, const shape *s) {
    open_constant c = begin_constant(w, THAW_STRING, s);
    for (size_t i = 0; i < shape_count(s); i++)
        proto_put_text(&w->nodes, TENSOR_STRINGS, texts ? texts[i] : "");
    return end_constant(w, c);
}

const char *tf_cast(tf_writer *w, tf_operand x, thaw_dtype dtype) {
    if (x.dtype == dtype)
        return x.name;
    const char *name = tf_begin(w, "Cast", NULL);
    tf_add_input(w, x.name);
    tf_set_type(w, "SrcT", x.dtype);
    tf_set_type(w, "DstT", dtype);
    tf_end(w);
    return name;
}
