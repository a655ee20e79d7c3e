/* The ops that give a graph its ends and its order, and compute nothing. */
#include <stdio.h>

#include "ops/gradients.h"
#include "ops/operands.h"

static thaw_status infer_declared(const op_typing *t) {
    *t->out = *t->attrs[INPUT_TYPE].type;
    return THAW_OK;
}

const op_def op_input = {.name = "input",
                         .attrs = {{"type", ATTR_TYPE}},
                         .flags = OP_UNPREDICTABLE,
                         .infer = infer_declared};

const op_def op_default = {.name = "default",
                           .min_inputs = 1,
                           .max_inputs = 1,
                           .attrs = {{"type", ATTR_TYPE}},
                           .flags = OP_UNPREDICTABLE | OP_TAKES_UNRANKED,
                           .infer = infer_declared,
                           .gradient = gradient_of_view};

static thaw_status infer_constant(const op_typing *t) {
    const weight *w = t->attrs[CONSTANT_WEIGHT].weight;
    *t->out = *t->attrs[CONSTANT_TYPE].type;
    bool same_dtype = t->out->dtype == w->dtype;
    shape s;
    if (!type_to_shape(&s, t->out) || shape_count(&s) != shape_count(&w->shape) ||
        !(same_dtype || (dtype_is_numeric(w->dtype) && dtype_is_numeric(t->out->dtype))))
        return FAIL(t->err, THAW_ERROR_MODEL, "a constant stored as %s %s cannot be %s %s",
                    dtype_name(w->dtype), shape_text(&w->shape).text, dtype_name(t->out->dtype),
                    type_text(t->out).text);
    t->out->data = same_dtype ? w->data : NULL;
    return THAW_OK;
}

const op_def op_constant = {.name = "constant",
                            .attrs = {{"weight", ATTR_WEIGHT}, {"type", ATTR_TYPE}},
                            .infer = infer_constant};

static thaw_status infer_sizes(const op_typing *t) {
    const tensor_type *of = t->attrs[SIZES_TYPE].type;
    *t->out = (tensor_type){of->dtype, !t->attrs[SIZES_SCALAR].i, {dim_of(of->rank)}};
    return THAW_OK;
}

static void carry_own_sizes(const op_typing *t, dim *out, size_t count) {
    for (size_t i = 0; i < count; i++)
        out[i] = t->attrs[SIZES_TYPE].type->dims[i];
}

static thaw_status eval_sizes(const op_call *c) {
    const tensor_type *of = c->attrs[SIZES_TYPE].type;
    int64_t sizes[THAW_MAX_RANK];
    for (int i = 0; i < of->rank; i++) {
        dim bound = dim_bind(of->dims[i], c->symbols);
        if (bound.unknown)
            return MISFIT(c, "a size is too large");
        sizes[i] = bound.factor;
    }
    dtype_convert(c->out->data, c->out->dtype, sizes, THAW_INT64, (size_t)of->rank);
    return THAW_OK;
}

const op_def op_sizes = {.name = "sizes",
                         .attrs = {{"type", ATTR_TYPE}, {"scalar", ATTR_INT}},
                         .infer = infer_sizes,
                         .eval = eval_sizes,
                         .carry_sizes = carry_own_sizes};

static int64_t count_opaque_outputs(const attr *attrs) {
    return attrs[OPAQUE_OUTPUTS].i;
}

static thaw_status infer_opaque(const op_typing *t) {
    if (!t->attrs[OPAQUE_OP].text)
        return FAIL(t->err, THAW_ERROR_MODEL, "an opaque node does not say what it was");
    for (size_t i = 0; i < t->node->output_count; i++)
        t->out[i].dtype = THAW_DTYPE_UNKNOWN;
    return THAW_OK;
}

const op_def op_opaque = {
    .name = "opaque",
    .max_inputs = OP_ANY_COUNT,
    .attrs = {{"op", ATTR_TEXT}, {"reason", ATTR_TEXT}, {"outputs", ATTR_INT}},
    .flags = OP_UNPREDICTABLE | OP_TAKES_UNRANKED,
    .infer = infer_opaque,
    .output_count = count_opaque_outputs};

static thaw_status infer_identity(const op_typing *t) {
    *t->out = *t->in[0];
    return THAW_OK;
}

const op_def op_identity = {.name = "identity",
                            .min_inputs = 1,
                            .max_inputs = OP_ANY_COUNT,
                            .flags = OP_VIEW | OP_TAKES_UNRANKED,
                            .infer = infer_identity,
                            .gradient = gradient_of_view};

static thaw_status infer_check(const op_typing *t) {
    type_copy_shape(t->out, t->in[0]);
    return expect_dtype(t, 0, THAW_BOOL);
}

static void show_start(const tensor *shown, thaw_error *err) {
    size_t count = tensor_count(shown);
    for (size_t i = 0; i < size_min(count, 8); i++) {
        if (shown->dtype == THAW_STRING) {
            byte_string text = ((const byte_string *)shown->data)[i];
            if (text.size > 0)
                error_append(err, " %.*s", (int)size_min(text.size, 300), text.data);
        } else {
            error_append(err, " %.15g", dtype_read_double(shown->data, shown->dtype, i));
        }
    }
    if (count > 8)
        error_append(err, " ...");
}

static thaw_status eval_check(const op_call *c) {
    const uint8_t *holds = c->in[0]->data;
    size_t count = tensor_count(c->in[0]), held = 0;
    while (held < count && holds[held])
        held++;
    if (held == count)
        return THAW_OK;
    const char *message = c->attrs[0].text;
    error_set(c->err, THAW_ERROR_DATA, "%s:", message ? message : "a check in the model failed");
    for (size_t i = 1; i < c->node->input_count; i++)
        show_start(c->in[i], c->err);
    return THAW_ERROR_DATA;
}

const op_def op_check = {.name = "check",
                         .min_inputs = 1,
                         .max_inputs = OP_ANY_COUNT,
                         .attrs = {{"message", ATTR_TEXT}},
                         .flags = OP_VIEW,
                         .infer = infer_check,
                         .eval = eval_check};
