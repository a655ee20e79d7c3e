#include "formats/tensorflow/messages.h"

#include <string.h>

#include "base/checked.h"

enum { TENSOR_DTYPE = 1, TENSOR_SHAPE, TENSOR_CONTENT = 4, TENSOR_STRINGS = 8 };

/* By DataType: the field of a TensorProto that lists such elements, and how they are written. */
static const struct {
    thaw_dtype dtype;
    uint32_t field;
    proto_wire wire;
} data_types[] = {
    [1] = {THAW_FLOAT32, 5, WIRE_FIXED32},
    [2] = {THAW_FLOAT64, 6, WIRE_FIXED64},
    [3] = {THAW_INT32, 7},
    [4] = {THAW_UINT8, 7},
    [5] = {THAW_INT16, 7},
    [6] = {THAW_INT8, 7},
    [7] = {THAW_STRING, TENSOR_STRINGS},
    [9] = {THAW_INT64, 10},
    [10] = {THAW_BOOL, 11},
    [14] = {THAW_BFLOAT16, 13},
    [17] = {THAW_UINT16, 7},
    [19] = {THAW_FLOAT16, 13},
    [22] = {THAW_UINT32, 16},
    [23] = {THAW_UINT64, 17},
};

/* A reference to a type is its code plus 100. */
static size_t data_type_index(uint64_t code) {
    code -= code > 100 ? 100 : 0;
    return code < COUNT_OF(data_types) ? code : 0;
}

thaw_dtype tf_dtype(uint64_t code) {
    return data_types[data_type_index(code)].dtype;
}

uint64_t tf_data_type(thaw_dtype dtype) {
    for (size_t code = 0; code < COUNT_OF(data_types); code++)
        if (data_types[code].dtype == dtype)
            return code;
    return 0;
}

byte_string tf_read_bytes(proto_cursor bytes, arena *memory) {
    const char *copy = proto_text(bytes, memory);
    bool is_copied = proto_size(bytes) > 0 && bytes.source->status == THAW_OK;
    return (byte_string){copy, is_copied ? proto_size(bytes) : 0};
}

bool tf_read_shape(tensor_type *out, proto_cursor message) {
    enum { DIM = 2, UNKNOWN_RANK = 3, SIZE = 1 };
    out->rank = proto_get(message, UNKNOWN_RANK).bits ? RANK_UNKNOWN : 0;
    for (proto_field field; out->rank != RANK_UNKNOWN && proto_next_of(&message, DIM, &field);) {
        if (out->rank == THAW_MAX_RANK)
            return false;
        int64_t size = (int64_t)proto_get(field.bytes, SIZE).bits;
        out->dims[out->rank++] = size < 0 ? dim_unknown() : dim_of(size);
    }
    return true;
}

/* Shapes, axes and the like are wanted while the graph is built; the rest can wait. */
enum { SMALL_BYTES = 256 };

static thaw_status take_raw(weight *w, proto_cursor bytes, arena *memory, thaw_error *err) {
    if (proto_size(bytes) != weight_bytes(w))
        return FAIL(err, THAW_ERROR_MODEL, "%zu bytes do not make a %s tensor of shape %s",
                    proto_size(bytes), dtype_name(w->dtype), shape_text(&w->shape).text);
    if (proto_size(bytes) > SMALL_BYTES && bytes.source->file) {
        w->file = bytes.source->file;
        w->offset = bytes.at;
        return THAW_OK;
    }
    void *data = arena_alloc(memory, proto_size(bytes), 1);
    if (!data)
        return arena_fail(memory, err);
    proto_read(bytes, data);
    w->data = data;
    return THAW_OK;
}

/* The next listed element, as its bytes. */
static bool next_element(void *out, proto_numbers *list, thaw_dtype dtype, arena *memory) {
    proto_field field;
    uint64_t bits;
    if (dtype == THAW_STRING ? !proto_next_of(&list->message, list->number, &field)
                             : !proto_next_number(list, &bits))
        return false;
    if (out && dtype == THAW_STRING)
        *(byte_string *)out = tf_read_bytes(field.bytes, memory);
    else if (out)
        memcpy(out, &bits, dtype_size(dtype));
    return true;
}

/* In all the short lists of a file. */
enum { MOST_PADDING = 1 << 24 };

/* A list that is shorter than the shape repeats its last element; an empty one means zeros. */
static thaw_status take_list(weight *w, proto_numbers list, arena *memory, thaw_error *err) {
    size_t count = shape_count(&w->shape), size = dtype_size(w->dtype), listed = 0;
    for (proto_numbers counting = list; next_element(NULL, &counting, w->dtype, memory);)
        listed++;
    if (listed <= 1 && count > 1) {
        w->shape = (shape){0};
        count = 1;
    }
    if (count > size_max(listed, 1) &&
        (list.message.source->implied += count - listed) > MOST_PADDING)
        return FAIL(err, THAW_ERROR_UNSUPPORTED,
                    "a tensor of shape %s lists only %zu elements, and a file's lists may leave "
                    "out at most %d in all",
                    shape_text(&w->shape).text, listed, MOST_PADDING);
    char *data = arena_alloc(memory, count, size);
    if (!data)
        return arena_fail(memory, err);
    for (size_t i = 0; i < count; i++)
        if (!next_element(data + i * size, &list, w->dtype, memory) && i > 0)
            memcpy(data + i * size, data + (i - 1) * size, size);
    w->data = data;
    return THAW_OK;
}

thaw_status tf_read_tensor(tf_tensor *out, proto_cursor message, arena *memory, thaw_error *err) {
    uint64_t code = proto_get(message, TENSOR_DTYPE).bits;
    tensor_type type = {.dtype = tf_dtype(code)};
    if (type.dtype == THAW_DTYPE_UNKNOWN)
        return FAIL(err, THAW_ERROR_UNSUPPORTED, "thaw has no elements of TensorFlow's type %u",
                    (unsigned)code);
    if (!tf_read_shape(&type, proto_get(message, TENSOR_SHAPE).bytes) ||
        !type_to_shape(&out->shape, &type))
        return FAIL(err, THAW_ERROR_UNSUPPORTED,
                    "a constant has an open shape, or more than " SHAPE_LIMITS);
    weight *w = &out->elements;
    *w = (weight){.dtype = type.dtype, .shape = out->shape};

    proto_cursor content = proto_get(message, TENSOR_CONTENT).bytes;
    if (proto_size(content) > 0)
        return w->dtype == THAW_STRING
                   ? FAIL(err, THAW_ERROR_UNSUPPORTED, "a constant holds encoded strings")
                   : take_raw(w, content, memory, err);
    size_t index = data_type_index(code);
    proto_numbers list = {message, data_types[index].field, data_types[index].wire};
    proto_cursor packed = proto_get(message, list.number).bytes;
    bool is_raw = list.wire != WIRE_VARINT && proto_size(packed) == weight_bytes(w);
    return is_raw ? take_raw(w, packed, memory, err) : take_list(w, list, memory, err);
}

thaw_status tf_read_elements(weight *w, uint64_t data_type, proto_cursor message, arena *memory,
                             thaw_error *err) {
    size_t index = data_type_index(data_type), listed = 0;
    proto_numbers list = {message, data_types[index].field, data_types[index].wire};
    proto_cursor packed = proto_get(message, list.number).bytes;
    if (list.wire != WIRE_VARINT && proto_size(packed) == weight_bytes(w))
        return take_raw(w, packed, memory, err);
    for (proto_numbers counting = list; next_element(NULL, &counting, w->dtype, memory);)
        listed++;
    if (listed != shape_count(&w->shape))
        return FAIL(err, THAW_ERROR_MODEL, "%zu elements do not make the shape %s", listed,
                    shape_text(&w->shape).text);
    return take_list(w, list, memory, err);
}

enum { NODE_NAME = 1, NODE_OP, NODE_INPUT, NODE_ATTR = 5, MAP_KEY = 1, MAP_VALUE };

thaw_status tf_read_node(tf_node *out, proto_cursor message, arena *lasting, arena *passing,
                         thaw_error *err) {
    size_t inputs = 0, attrs = 0;
    proto_field field;
    for (proto_cursor counting = message; proto_next(&counting, &field);) {
        inputs += field.number == NODE_INPUT;
        attrs += field.number == NODE_ATTR;
    }
    *out = (tf_node){.name = "",
                     .op = "",
                     .inputs = arena_alloc(passing, inputs, sizeof *out->inputs),
                     .attrs = arena_alloc(passing, attrs, sizeof *out->attrs)};
    if (!out->inputs || !out->attrs)
        return arena_fail(passing, err);
    while (proto_next(&message, &field)) {
        if (field.number == NODE_NAME)
            out->name = proto_text(field.bytes, lasting);
        else if (field.number == NODE_OP)
            out->op = proto_text(field.bytes, passing);
        else if (field.number == NODE_INPUT && out->input_count < inputs)
            out->inputs[out->input_count++] = proto_text(field.bytes, passing);
        else if (field.number == NODE_ATTR && out->attr_count < attrs)
            out->attrs[out->attr_count++] =
                (tf_attr){proto_text(proto_get(field.bytes, MAP_KEY).bytes, passing),
                          proto_get(field.bytes, MAP_VALUE).bytes};
    }
    return message.source ? message.source->status : THAW_OK;
}

proto_field tf_attr_field(const tf_node *n, const char *name, uint32_t field) {
    for (size_t i = n->attr_count; i-- > 0;)
        if (strcmp(n->attrs[i].name, name) == 0)
            return proto_get(n->attrs[i].value, field);
    return (proto_field){0};
}

int64_t tf_attr_int(const tf_node *n, const char *name, int64_t fallback) {
    proto_field field = tf_attr_field(n, name, TF_INT);
    return field.number ? (int64_t)field.bits : fallback;
}

double tf_attr_float(const tf_node *n, const char *name, double fallback) {
    proto_field field = tf_attr_field(n, name, TF_FLOAT);
    return field.number ? proto_float(field.bits) : fallback;
}

bool tf_attr_bool(const tf_node *n, const char *name, bool fallback) {
    proto_field field = tf_attr_field(n, name, TF_BOOL);
    return field.number ? field.bits != 0 : fallback;
}

thaw_dtype tf_attr_dtype(const tf_node *n, const char *name, thaw_dtype fallback) {
    proto_field field = tf_attr_field(n, name, TF_TYPE);
    return field.number ? tf_dtype(field.bits) : fallback;
}

bool tf_attr_is(const tf_node *n, const char *name, const char *text) {
    return proto_equals(tf_attr_field(n, name, TF_TEXT).bytes, text);
}

size_t tf_attr_ints(int64_t *out, size_t room, const tf_node *n, const char *name) {
    proto_numbers list = {tf_attr_field(n, name, TF_LIST).bytes, TF_INT, WIRE_VARINT};
    size_t count = 0;
    for (uint64_t bits; proto_next_number(&list, &bits); count++)
        if (count < room)
            out[count] = (int64_t)bits;
    return count;
}
