/* :predict. In row form the body has "instances", each a row of every input; in column form it has
 * "inputs", each a whole tensor. A lone input or output needs no name. */
#include "json_text.h"
#include "tensorflow/signature.h"
#include "tensorflow/tensorflow.h"
#include "tensorflow/tensors.h"

typedef struct {
    json_object *value;
    bool is_in_rows;
    json_object *names; /* An object with the names of the given inputs; NULL for a nameless one. */
} given_inputs;

static bool has_member(const json_object *object, const char *key) {
    return json_object_object_get_ex(object, key, NULL);
}

static bool has_same_names(json_object *a, const json_object *b) {
    if (!is_named_values(a) || json_object_object_length(a) != json_object_object_length(b))
        return false;
    json_object_iter member;
    json_object_object_foreachC(a, member) {
        if (!has_member(b, member.key))
            return false;
    }
    return true;
}

static bool find_instances(given_inputs *out, request *r, json_object *list) {
    if (!json_object_is_type(list, json_type_array) || json_object_array_length(list) == 0)
        return reply_error(r, HTTP_BAD_REQUEST, "\"instances\" must be a list of one row or more");
    size_t count = json_object_array_length(list);
    json_object *first = json_object_array_get_idx(list, 0);
    *out = (given_inputs){list, true, is_named_values(first) ? first : NULL};
    if (!request_admit_rows(r, count))
        return false;
    for (size_t i = 1; out->names && i < count; i++)
        if (!has_same_names(json_object_array_get_idx(list, i), first))
            return reply_error(r, HTTP_BAD_REQUEST,
                               "instance %zu is not an object with the same names as instance 0",
                               i);
    return true;
}

static bool find_inputs(given_inputs *out, request *r) {
    const json_object *body = request_body(r);
    if (has_member(body, "instances") == has_member(body, "inputs"))
        return reply_error(r, HTTP_BAD_REQUEST,
                           "the body must have either \"instances\" or \"inputs\"");
    if (has_member(body, "instances"))
        return find_instances(out, r, json_object_object_get(body, "instances"));
    json_object *columns = json_object_object_get(body, "inputs");
    *out = (given_inputs){columns, false, is_named_values(columns) ? columns : NULL};
    return true;
}

/* The library would take any tensor of the graph, but only the signature's are served. */
static bool check_names(request *r, const signature *s, const given_inputs *given) {
    if (!given->names)
        return json_object_object_length(s->inputs) == 1 ||
               signature_refuse(r, s, "the inputs must be given by name");
    json_object_iter member;
    json_object_object_foreachC(given->names, member) {
        if (has_member(s->inputs, member.key))
            continue;
        char problem[256];
        snprintf(problem, sizeof problem, "there is no input \"%.200s\"", member.key);
        return signature_refuse(r, s, problem);
    }
    return true;
}

/* A first axis whose size the model fixes is not one of rows. */
static size_t count_rows(const json_object *port, const thaw_tensor *t) {
    const json_object *sizes = json_object_object_get(port, "shape");
    bool is_batch = thaw_tensor_rank(t) > 0 && !(sizes && json_object_array_get_idx(sizes, 0));
    return is_batch ? (size_t)thaw_tensor_shape(t)[0] : 1;
}

/* Goes in the signature's order, since each order of inputs would compile a program of its own. */
static bool read_inputs(thaw_tensors *set, request *r, const signature *s,
                        const given_inputs *given) {
    size_t rows = 0;
    json_object_iter port;
    json_object_object_foreachC(s->inputs, port) {
        if (given->names && !has_member(given->names, port.key))
            continue; /* The library says whether the outputs need it. */
        tensor_source source = {port.key, port_dtype(port.val), given->value,
                                given->names && given->is_in_rows, ""};
        if (given->names && !given->is_in_rows)
            source.value = json_object_object_get(given->value, port.key);
        const thaw_tensor *t = read_tensor(r, set, &source);
        if (!t)
            return false;
        rows = count_rows(port.val, t) > rows ? count_rows(port.val, t) : rows;
    }
    return given->is_in_rows || request_admit_rows(r, rows);
}

/* Writes one row of each output, or with no `row` all of each. */
static bool write_outputs(FILE *to, request *r, const thaw_tensors *outputs, const int64_t *row) {
    size_t count = thaw_tensors_count(outputs);
    for (size_t i = 0; i < count; i++) {
        const char *name = thaw_tensors_name(outputs, i);
        if (count > 1) {
            fputs(i ? ", " : "{", to);
            json_write_text(to, name);
            fputs(": ", to);
        }
        if (!write_tensor(to, r, name, thaw_tensors_at(outputs, i), row, row ? 1 : 0))
            return false;
    }
    fputs(count > 1 ? "}" : "", to);
    return true;
}

static bool write_columns(request *r, const thaw_tensors *outputs) {
    FILE *to = reply_start_json(r);
    if (!to)
        return false;
    fputs("{\"outputs\": ", to);
    if (!write_outputs(to, r, outputs, NULL))
        return false;
    fputs("}\n", to);
    return true;
}

static bool check_rows(request *r, const thaw_tensors *outputs) {
    const thaw_tensor *first = thaw_tensors_at(outputs, 0);
    for (size_t i = 0; i < thaw_tensors_count(outputs); i++) {
        const thaw_tensor *t = thaw_tensors_at(outputs, i);
        if (thaw_tensor_rank(t) == 0 || thaw_tensor_shape(t)[0] != thaw_tensor_shape(first)[0])
            return reply_error(r, HTTP_BAD_REQUEST,
                               "the outputs cannot be given as rows, since \"%s\" %s; send "
                               "\"inputs\" in place of \"instances\"",
                               thaw_tensors_name(outputs, i),
                               thaw_tensor_rank(t) ? "differs from another in its first axis"
                                                   : "is a scalar");
    }
    return true;
}

static bool write_rows(request *r, const thaw_tensors *outputs) {
    FILE *to = check_rows(r, outputs) ? reply_start_json(r) : NULL;
    if (!to)
        return false;
    fputs("{\"predictions\": [", to);
    for (int64_t row = 0; row < thaw_tensor_shape(thaw_tensors_at(outputs, 0))[0]; row++) {
        fputs(row ? ", " : "", to);
        if (!write_outputs(to, r, outputs, &row))
            return false;
    }
    fputs("]}\n", to);
    return true;
}

bool answer_predict(request *r) {
    signature s;
    given_inputs given = {0};
    if (!signature_choose(&s, r) || !find_inputs(&given, r) || !check_names(r, &s, &given))
        return false;
    thaw_tensors *inputs;
    if (thaw_tensors_create(&inputs, NULL) != THAW_OK)
        return reply_out_of_memory(r);
    if (!read_inputs(inputs, r, &s, &given)) {
        thaw_tensors_free(inputs);
        return false;
    }
    const thaw_tensors *outputs = request_run(r, s.version, s.own_name, inputs, NULL, 0);
    return outputs && (given.is_in_rows ? write_rows(r, outputs) : write_columns(r, outputs));
}
