/* A model's status and metadata, in protobuf's JSON form: 64-bit numbers are strings, and fields
 * at their defaults are written out. */
#include <inttypes.h>

#include "json_text.h"
#include "tensorflow/signature.h"
#include "tensorflow/tensorflow.h"

static const char *error_code(thaw_status fault) {
    switch (fault) {
    case THAW_OK:
        return "OK";
    case THAW_ERROR_NOT_FOUND:
        return "NOT_FOUND";
    case THAW_ERROR_MODEL:
        return "DATA_LOSS";
    case THAW_ERROR_UNSUPPORTED:
        return "UNIMPLEMENTED";
    case THAW_ERROR_MEMORY:
        return "RESOURCE_EXHAUSTED";
    default:
        return "UNKNOWN";
    }
}

static void write_status(FILE *to, const version_status *s) {
    static const char *const states[] = {
        [VERSION_LOADING] = "LOADING", [VERSION_AVAILABLE] = "AVAILABLE", [VERSION_BROKEN] = "END"};
    fprintf(to,
            "{\"version\": \"%" PRId64 "\", \"state\": \"%s\", "
            "\"status\": {\"error_code\": \"%s\", \"error_message\": ",
            s->number, states[s->state], error_code(s->fault));
    json_write_text(to, s->message);
    fputs("}}", to);
}

bool answer_status(request *r) {
    status_list list;
    FILE *to = request_statuses(&list, r) ? reply_start_json(r) : NULL;
    if (!to)
        return false;
    fputs("{\"model_version_status\": [", to);
    for (size_t i = 0; i < list.count; i++) {
        fputs(i ? ", " : "", to);
        write_status(to, &list.items[i]);
    }
    fputs("]}\n", to);
    return true;
}

static const char *const dtype_names[THAW_STRING + 1] = {
    [THAW_DTYPE_UNKNOWN] = "DT_INVALID", [THAW_FLOAT32] = "DT_FLOAT",
    [THAW_FLOAT64] = "DT_DOUBLE",        [THAW_FLOAT16] = "DT_HALF",
    [THAW_BFLOAT16] = "DT_BFLOAT16",     [THAW_INT8] = "DT_INT8",
    [THAW_INT16] = "DT_INT16",           [THAW_INT32] = "DT_INT32",
    [THAW_INT64] = "DT_INT64",           [THAW_UINT8] = "DT_UINT8",
    [THAW_UINT16] = "DT_UINT16",         [THAW_UINT32] = "DT_UINT32",
    [THAW_UINT64] = "DT_UINT64",         [THAW_BOOL] = "DT_BOOL",
    [THAW_STRING] = "DT_STRING"};

/* `sizes` is NULL for an unknown rank. */
static void write_shape(FILE *to, const json_object *sizes) {
    fputs("{\"dim\": [", to);
    for (size_t i = 0; sizes && i < json_object_array_length(sizes); i++) {
        const json_object *size = json_object_array_get_idx(sizes, i);
        fprintf(to, "%s{\"size\": \"%" PRId64 "\", \"name\": \"\"}", i ? ", " : "",
                size ? json_object_get_int64(size) : -1);
    }
    fprintf(to, "], \"unknown_rank\": %s}", sizes ? "false" : "true");
}

static void write_ports(FILE *to, json_object *ports) {
    const char *separator = "";
    json_object_iter port;
    fputs("{", to);
    json_object_object_foreachC(ports, port) {
        const char *tensor = json_object_get_string(json_object_object_get(port.val, "tensor"));
        fputs(separator, to);
        json_write_text(to, port.key);
        fprintf(to, ": {\"dtype\": \"%s\", \"tensor_shape\": ", dtype_names[port_dtype(port.val)]);
        write_shape(to, json_object_object_get(port.val, "shape"));
        fputs(", \"name\": ", to);
        json_write_text(to, tensor ? tensor : port.key);
        fputs("}", to);
        separator = ", ";
    }
    fputs("}", to);
}

static void write_signature(FILE *to, const signature *s) {
    json_write_text(to, s->name);
    fputs(": {\"inputs\": ", to);
    write_ports(to, s->inputs);
    fputs(", \"outputs\": ", to);
    write_ports(to, s->outputs);
    fputs(", \"method_name\": ", to);
    json_write_text(to, s->method);
    fputs("}", to);
}

bool answer_metadata(request *r) {
    signature_list all;
    FILE *to = signatures_list(&all, r) ? reply_start_json(r) : NULL;
    if (!to)
        return false;
    fputs("{\"model_spec\": {\"name\": ", to);
    json_write_text(to, version_name(all.version));
    fprintf(to, ", \"signature_name\": \"\", \"version\": \"%" PRId64 "\"}, ",
            version_number(all.version));
    fputs("\"metadata\": {\"signature_def\": {\"signature_def\": {", to);
    for (size_t i = 0; i < all.count; i++) {
        fputs(i ? ", " : "", to);
        write_signature(to, &all.items[i]);
    }
    fputs("}}}}\n", to);
    return true;
}
