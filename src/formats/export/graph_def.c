/* The walk over the graph, and what feeds its ops: inputs, variables, constants and sizes. */
#include "formats/export/graph_def.h"

#include <stdlib.h>
#include <string.h>

/* A larger literal was worked out from weights, and is kept with them, outside the graph. */
enum { LARGEST_LITERAL = 256 };

/* `b` may be NULL. */
static const char *write_simple(tf_writer *w, const char *op, const char *wanted, thaw_dtype dtype,
                                const char *a, const char *b) {
    const char *name = tf_begin(w, op, wanted);
    tf_add_input(w, a);
    if (b)
        tf_add_input(w, b);
    tf_set_type(w, "T", dtype);
    tf_end(w);
    return name;
}

/* Without the ending of TensorFlow 2's keys, which promises a description of objects. */
static const char *variable_name(tf_writer *w, const weight *x) {
    const char *ending = x->name ? strstr(x->name, "/.ATTRIBUTES/") : NULL;
    if (ending)
        return TF_TEXT_OF(w, "%.*s", (int)(ending - x->name), x->name);
    return x->name ? x->name : "constant";
}

static const char *read_variable(tf_writer *w, const weight *const *x) {
    size_t index = name_table_get(&w->variable_of, (const char *)x, sizeof(void *));
    if (index != NAME_ABSENT)
        return w->variables.items[index].read;
    tensor_type type = type_of_shape((*x)->dtype, &(*x)->shape);
    tf_variable v = {*x, tf_begin(w, "VarHandleOp", variable_name(w, *x))};
    tf_set_type(w, "dtype", type.dtype);
    tf_set_shape(w, "shape", &type);
    tf_set_text(w, "container", "");
    tf_set_text(w, "shared_name", v.name);
    tf_end(w);
    v.read = tf_begin(w, "ReadVariableOp", TF_TEXT_OF(w, "%s/Read/ReadVariableOp", v.name));
    tf_add_input(w, v.name);
    tf_set_type(w, "dtype", type.dtype);
    tf_end(w);
    bool kept =
        VEC_PUSH(&w->variables, v) &&
        name_table_put(&w->variable_of, (const char *)x, sizeof(void *), w->variables.count - 1);
    return tf_keep(w, kept ? v.read : NULL);
}

static bool is_literal(const value *v) {
    if (v->producer->op != &op_constant)
        return false;
    const weight *x = v->producer->attrs[CONSTANT_WEIGHT].weight;
    return !x->name && shape_count(&x->shape) <= LARGEST_LITERAL;
}

static const char *write_weight(tf_writer *w, const value *v) {
    const weight *const *x = &v->producer->attrs[CONSTANT_WEIGHT].weight;
    const char *name = tf_cast(w, (tf_operand){read_variable(w, x), (*x)->dtype}, v->type.dtype);
    shape s;
    if (!type_to_shape(&s, &v->type) || shape_equal(&s, &(*x)->shape))
        return name;
    weight sizes = {.dtype = THAW_INT64, .shape = {1, {s.rank}}, .data = s.dims};
    return write_simple(w, "Reshape", NULL, v->type.dtype, name,
                        tf_write_constant(w, &sizes, THAW_INT32, &sizes.shape));
}

const char *tf_operand_as(tf_writer *w, const value *v, thaw_dtype dtype) {
    shape s;
    if (!is_literal(v) || !type_to_shape(&s, &v->type))
        return tf_cast(w, w->operands[v->id], dtype);
    return tf_write_constant(w, v->producer->attrs[CONSTANT_WEIGHT].weight, dtype, &s);
}

static const char *write_size(tf_writer *w, dim size) {
    const char *name = size.factor != 1 || dim_is_number(size) ? tf_int(w, size.factor) : NULL;
    for (size_t i = 0; i < DIM_SYMBOLS && size.symbols[i]; i++) {
        const char *symbol = w->sizes[size.symbols[i]];
        name = name ? write_simple(w, "Mul", NULL, THAW_INT32, name, symbol) : symbol;
    }
    return name;
}

static const char *write_sizes(tf_writer *w, const node *n) {
    const tensor_type *of = n->attrs[SIZES_TYPE].type;
    const char *parts[THAW_MAX_RANK] = {0};
    for (int axis = 0; axis < of->rank; axis++)
        parts[axis] = write_size(w, of->dims[axis]);
    if (n->attrs[SIZES_SCALAR].i)
        return parts[0];
    const char *name = tf_begin(w, "Pack", NULL);
    for (int axis = 0; axis < of->rank; axis++)
        tf_add_input(w, parts[axis]);
    tf_set_type(w, "T", THAW_INT32);
    tf_set_int(w, "N", of->rank);
    tf_end(w);
    return name;
}

/* Each symbol is measured on the first input that has it. */
static void measure_input(tf_writer *w, const value *input) {
    const tensor_type *t = &input->type;
    const char *sizes = NULL;
    for (int axis = 0; axis < t->rank; axis++) {
        int symbol = t->dims[axis].symbols[0];
        if (symbol == 0 || w->sizes[symbol])
            continue;
        if (!sizes) {
            const char *all =
                write_simple(w, "Shape", NULL, t->dtype, w->operands[input->id].name, NULL);
            sizes = tf_begin(w, "Unpack", NULL);
            tf_add_input(w, all);
            tf_set_type(w, "T", THAW_INT32);
            tf_set_int(w, "num", t->rank);
            tf_end(w);
        }
        w->sizes[symbol] = TF_TEXT_OF(w, "%s:%d", sizes, axis);
    }
}

static void write_inputs(tf_writer *w, const graph *g, const char **names) {
    for (size_t i = 0; i < g->inputs.count; i++) {
        const value *input = g->inputs.items[i];
        names[i] = tf_begin(w, "Placeholder", names[i]);
        tf_set_type(w, "dtype", input->type.dtype);
        tf_set_shape(w, "shape", &input->type);
        tf_end(w);
        w->operands[input->id] = (tf_operand){names[i], input->type.dtype};
    }
    for (size_t i = 0; i < g->inputs.count; i++)
        measure_input(w, g->inputs.items[i]);
}

static bool takes_only_numbers(const node *n) {
    for (size_t i = 0; i < n->input_count; i++)
        if (n->inputs[i] && !dtype_is_numeric(n->inputs[i]->type.dtype))
            return false;
    return true;
}

static thaw_status write_node(tf_writer *w, const node *n) {
    thaw_dtype dtype = n->outputs->type.dtype;
    if (n->op == &op_input || is_literal(n->outputs) ||
        (n->op == &op_constant && !dtype_is_numeric(dtype)))
        return THAW_OK; /* A literal is written where it is used; strings are refused there. */
    const char *name = NULL;
    if (n->op == &op_sizes) {
        name = write_sizes(w, n);
        dtype = THAW_INT32;
    } else if (takes_only_numbers(n)) {
        name = n->op == &op_constant ? write_weight(w, n->outputs) : tf_write_op(w, n);
    }
    TRY(w->status);
    if (!name)
        return FAIL(w->err, THAW_ERROR_UNSUPPORTED,
                    "thaw cannot write the op %s, at node \"%s\", to a SavedModel; it writes "
                    "BERT-class and dense models",
                    n->op->name, n->name ? n->name : value_label(n->outputs));
    for (size_t i = 0; i < n->output_count; i++)
        w->operands[n->outputs[i].id] =
            (tf_operand){i ? TF_TEXT_OF(w, "%s:%zu", name, i) : name, dtype};
    return w->status;
}

static thaw_status write_nodes(tf_writer *w, const graph *g, const size_t *uses) {
    for (size_t i = 0; i < g->nodes.count; i++)
        if (node_is_needed(g->nodes.items[i], uses, NULL))
            TRY(write_node(w, g->nodes.items[i]));
    return THAW_OK;
}

thaw_status tf_write_graph(tf_writer *w, const graph *g, const char **inputs,
                           const char **outputs) {
    w->operands = arena_alloc(w->memory, g->value_count + 1, sizeof *w->operands);
    size_t *uses = w->operands ? graph_count_uses(g, &g->outputs, NULL) : NULL;
    if (!uses)
        return FAIL_MEMORY(w->err);
    write_inputs(w, g, inputs);
    thaw_status status = write_nodes(w, g, uses);
    free(uses);
    TRY(status);
    for (size_t i = 0; i < g->outputs.count; i++) {
        const value *v = g->outputs.items[i];
        if (!dtype_is_numeric(v->type.dtype))
            return FAIL(w->err, THAW_ERROR_UNSUPPORTED,
                        "the output \"%s\" is of strings, which thaw cannot write to a SavedModel; "
                        "choose the others with --output NAME",
                        outputs[i]);
        outputs[i] = write_simple(w, "Identity", outputs[i], v->type.dtype,
                                  tf_operand_as(w, v, v->type.dtype), NULL);
    }
    return w->status;
}
