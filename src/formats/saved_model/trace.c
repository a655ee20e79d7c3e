/* Following what TensorFlow does on loading a graph: its restore op, and then its initialisers.
 * Nothing is lowered or read from the checkpoint. Handles, constants, assets and the keys of saved
 * tensors are carried through identities and calls, to where they meet in an assignment. That is
 * the only record of which key is whose: a saver may store a variable under any name. */
#include <string.h>

#include "formats/saved_model/meta_graph.h"
#include "formats/tensorflow/library.h"

/* Limits for a damaged file, far above what loading takes. */
enum { DEEPEST_CALL = 16, MOST_STEPS = 1 << 22, MOST_MADE = 1 << 26 };

typedef struct {
    meta_graph *g;
    tf_library library;
    size_t steps;
} tracer;

typedef struct {
    traced *items;
    size_t count;
} traced_list;

/* The main graph, or one call of a function. */
typedef struct {
    tracer *t;
    const tf_node_list *list;
    traced_list *outputs; /* By node. */
    int depth;
} frame;

static thaw_status make_list(traced_list *out, meta_graph *g, size_t count) {
    *out = (traced_list){arena_alloc(&g->memory, count, sizeof(traced)), count};
    return out->items ? THAW_OK : arena_fail(&g->memory, g->err);
}

static traced output_of(const frame *f, tf_edge edge) {
    const traced_list *outputs = &f->outputs[edge.node];
    if (!edge.is_control && edge.output < outputs->count)
        return outputs->items[edge.output];
    return (traced){.text = f->list->nodes.items[edge.node].def.op};
}

/* A variable that is used as a tensor is read. */
static traced read_through(const frame *f, traced x) {
    if (x.kind != TRACED_HANDLE)
        return x;
    const meta_graph *g = f->t->g;
    traced content = g->facts[x.node].content;
    bool is_set = content.text && is_variable_op(g->list.nodes.items[x.node].def.op);
    return is_set ? content : (traced){.text = "a variable with no value"};
}

static traced input_of(const frame *f, const tf_linked_node *n, size_t index) {
    return index < n->def.input_count ? output_of(f, n->edges[index]) : (traced){.text = n->def.op};
}

static traced value_of(const frame *f, const tf_linked_node *n, size_t index) {
    return read_through(f, input_of(f, n, index));
}

static thaw_status make_tensor(traced *out, meta_graph *g, thaw_dtype dtype, const shape *s) {
    out->kind = TRACED_TENSOR;
    out->tensor = (tensor){dtype, *s, arena_alloc(&g->memory, shape_count(s), dtype_size(dtype))};
    return out->tensor.data ? THAW_OK : arena_fail(&g->memory, g->err);
}

static thaw_status trace_const(traced *out, const frame *f, const tf_linked_node *n) {
    meta_graph *g = f->t->g;
    tf_tensor read;
    thaw_status status =
        tf_read_tensor(&read, tf_attr_field(&n->def, "value", TF_TENSOR).bytes, &g->memory, NULL);
    if (status == THAW_ERROR_MEMORY)
        return arena_fail(&g->memory, g->err);
    if (status != THAW_OK || shape_count(&read.shape) > MOST_MADE)
        return THAW_OK;
    const weight *w = &read.elements;
    TRY(make_tensor(out, g, w->dtype, &read.shape));
    char *data = out->tensor.data;
    for (size_t at = 0, end = tensor_bytes(&out->tensor); at < end; at += weight_bytes(w))
        TRY(weight_load(w, w->dtype, data + at, g->err));
    return THAW_OK;
}

static bool is_numbers(const traced *x) {
    return x->kind == TRACED_TENSOR && dtype_is_numeric(x->tensor.dtype);
}

static thaw_status trace_cast(traced *out, const frame *f, const tf_linked_node *n) {
    traced x = value_of(f, n, 0);
    thaw_dtype dtype = tf_attr_dtype(&n->def, "DstT", THAW_DTYPE_UNKNOWN);
    if (!is_numbers(&x) || !dtype_is_numeric(dtype))
        return THAW_OK;
    TRY(make_tensor(out, f->t->g, dtype, &x.tensor.shape));
    dtype_convert(out->tensor.data, dtype, x.tensor.data, x.tensor.dtype, tensor_count(&x.tensor));
    return THAW_OK;
}

static thaw_status trace_size(traced *out, const frame *f, const tf_linked_node *n) {
    traced x = value_of(f, n, 0);
    thaw_dtype dtype = tf_attr_dtype(&n->def, "out_type", THAW_INT32);
    if (x.kind != TRACED_TENSOR || !dtype_is_integer(dtype))
        return THAW_OK;
    int64_t count = (int64_t)tensor_count(&x.tensor);
    TRY(make_tensor(out, f->t->g, dtype, &(shape){0}));
    dtype_convert(out->tensor.data, dtype, &count, THAW_INT64, 1);
    return THAW_OK;
}

/* A table's ids: rising integers. */
static thaw_status trace_range(traced *out, const frame *f, const tf_linked_node *n) {
    int64_t bounds[3];
    thaw_dtype dtype = value_of(f, n, 0).tensor.dtype;
    for (size_t i = 0; i < 3; i++) {
        traced x = value_of(f, n, i);
        if (!is_numbers(&x) || !dtype_is_integer(x.tensor.dtype) || tensor_count(&x.tensor) != 1)
            return THAW_OK;
        bounds[i] = dtype_read_int(x.tensor.data, x.tensor.dtype, 0);
        if (bounds[i] < -MOST_MADE || bounds[i] > MOST_MADE)
            return THAW_OK;
    }
    if (bounds[2] < 1 || bounds[1] < bounds[0])
        return THAW_OK;
    int64_t count = (bounds[1] - bounds[0] + bounds[2] - 1) / bounds[2];
    TRY(make_tensor(out, f->t->g, dtype, &(shape){1, {count}}));
    for (size_t i = 0; i < (size_t)count; i++, bounds[0] += bounds[2])
        dtype_convert((char *)out->tensor.data + i * dtype_size(dtype), dtype, bounds, THAW_INT64,
                      1);
    return THAW_OK;
}

static thaw_status trace_identity(traced *out, const frame *f, const tf_linked_node *n) {
    *out = input_of(f, n, 0);
    return THAW_OK;
}

static thaw_status trace_read(traced *out, const frame *f, const tf_linked_node *n) {
    *out = value_of(f, n, 0);
    return THAW_OK;
}

static node_facts *target_of(const frame *f, const tf_linked_node *n,
                             bool (*is_kind)(const char *)) {
    meta_graph *g = f->t->g;
    traced handle = input_of(f, n, 0);
    return handle.kind == TRACED_HANDLE && is_kind(g->list.nodes.items[handle.node].def.op)
               ? &g->facts[handle.node]
               : NULL;
}

/* An op's name lasts only as long as its function's nodes. */
static thaw_status trace_assign(traced *out, const frame *f, const tf_linked_node *n) {
    meta_graph *g = f->t->g;
    node_facts *variable = target_of(f, n, is_variable_op);
    *out = value_of(f, n, 1);
    if (!variable)
        return THAW_OK;
    variable->content = *out;
    variable->content.text = arena_strdup(&g->memory, out->text);
    return variable->content.text ? THAW_OK : arena_fail(&g->memory, g->err);
}

static thaw_status trace_fill(traced *out, const frame *f, const tf_linked_node *n) {
    (void)out;
    meta_graph *g = f->t->g;
    const node_facts *table = target_of(f, n, is_table_op);
    traced inputs[] = {value_of(f, n, 1), value_of(f, n, 2)};
    return table ? table_fill(g, (size_t)(table - g->facts), &n->def, inputs) : THAW_OK;
}

/* A change that cannot be followed must not leave the old contents standing. */
static thaw_status trace_other(traced *out, const frame *f, const tf_linked_node *n) {
    node_facts *table = target_of(f, n, is_table_op);
    (void)out;
    if (table && !strstr(n->def.op, "Find") && !strstr(n->def.op, "Size"))
        table->problem = "it is changed on loading, in a way that thaw cannot follow";
    return THAW_OK;
}

static const struct {
    const char *op;
    thaw_status (*trace)(traced *out, const frame *f, const tf_linked_node *n);
} rules[] = {
    {"Const", trace_const},
    {"Cast", trace_cast},
    {"Size", trace_size},
    {"Range", trace_range},
    {"Identity", trace_identity},
    {"ReadVariableOp", trace_read},
    {"Assign", trace_assign},
    {"AssignVariableOp", trace_assign},
    {"InitializeTable", trace_fill},
    {"InitializeTableV2", trace_fill},
    {"InitializeTableFromTextFile", trace_fill},
    {"InitializeTableFromTextFileV2", trace_fill},
    {"LookupTableImport", trace_fill},
    {"LookupTableImportV2", trace_fill},
    {NULL, trace_other},
};

/* Element `index` of constant strings, which end in a NUL; NULL if there is none. */
static const char *text_in(const traced *x, size_t index) {
    if (x->kind != TRACED_TENSOR || x->tensor.dtype != THAW_STRING ||
        index >= tensor_count(&x->tensor))
        return NULL;
    byte_string text = ((const byte_string *)x->tensor.data)[index];
    return text.size > 0 ? text.data : "";
}

static thaw_status trace_restore(traced_list *out, const frame *f, const tf_linked_node *n) {
    traced keys = value_of(f, n, 1), slices = value_of(f, n, 2);
    TRY(make_list(out, f->t->g, text_in(&keys, 0) ? tensor_count(&keys.tensor) : 0));
    for (size_t i = 0; i < out->count; i++)
        out->items[i] = (traced){TRACED_SAVED, text_in(&keys, i), text_in(&slices, i)};
    return THAW_OK;
}

static thaw_status trace_node(const frame *f, size_t index);

static thaw_status start_frame(frame *out, tracer *t, const tf_node_list *list, int depth) {
    meta_graph *g = t->g;
    t->steps += list->nodes.count + 1;
    if (depth > DEEPEST_CALL || t->steps > MOST_STEPS)
        return FAIL(g->err, THAW_ERROR_MODEL, "%s: the functions that load it have no end",
                    g->message.source->name);
    *out = (frame){t, list, arena_alloc(&g->memory, list->nodes.count, sizeof(traced_list)), depth};
    return out->outputs ? THAW_OK : arena_fail(&g->memory, g->err);
}

static thaw_status trace_call(traced_list *out, const frame *f, const tf_linked_node *n) {
    enum { ATTR_FUNCTION = 10, FUNCTION_NAME = 1 };
    meta_graph *g = f->t->g;
    proto_cursor name =
        proto_get(tf_attr_field(&n->def, "f", ATTR_FUNCTION).bytes, FUNCTION_NAME).bytes;
    tf_function *function = tf_library_find(&f->t->library, proto_text(name, &g->memory));
    if (!function)
        return FAIL(g->err, THAW_ERROR_MODEL, "%s: node \"%s\" calls a function that is not there",
                    g->message.source->name, n->def.name);
    TRY(tf_function_read(function, g->err));
    const tf_node_list *body = &function->list;
    frame inner;
    TRY(start_frame(&inner, f->t, body, f->depth + 1));
    for (size_t i = 0; i < body->parameter_count; i++) {
        TRY(make_list(&inner.outputs[i], g, 1));
        *inner.outputs[i].items = input_of(f, n, i);
    }
    for (size_t i = 0; i < body->nodes.count; i++)
        TRY(trace_node(&inner, body->order[i]));
    TRY(make_list(out, g, body->results.count));
    for (size_t i = 0; i < out->count; i++)
        out->items[i] = output_of(&inner, body->results.items[i]);
    return THAW_OK;
}

static thaw_status trace_node(const frame *f, size_t index) {
    meta_graph *g = f->t->g;
    const tf_linked_node *n = &f->list->nodes.items[index];
    const char *op = n->def.op;
    traced_list *out = &f->outputs[index];
    if (out->items)
        return THAW_OK;
    if (strcmp(op, "RestoreV2") == 0 || strcmp(op, "RestoreSlice") == 0 ||
        strcmp(op, "Restore") == 0)
        return trace_restore(out, f, n);
    if (strcmp(op, "StatefulPartitionedCall") == 0 || strcmp(op, "PartitionedCall") == 0)
        return trace_call(out, f, n);
    TRY(make_list(out, g, 1));
    *out->items = (traced){.text = op};
    if (f->depth == 0 && (is_variable_op(op) || is_table_op(op)))
        *out->items = (traced){TRACED_HANDLE, op, .node = index};
    else if (f->depth == 0 && g->facts[index].is_asset)
        *out->items = g->facts[index].content;
    else
        for (size_t i = 0;; i++)
            if (!rules[i].op || strcmp(rules[i].op, op) == 0)
                return rules[i].trace(out->items, f, n);
    return THAW_OK;
}

/* Runs the nodes named in fields `number` of a message, if the graph has them. */
static thaw_status run_nodes(const frame *f, proto_cursor message, uint32_t number) {
    meta_graph *g = f->t->g;
    if (proto_size(message) == 0)
        return THAW_OK;
    bool *needed = arena_alloc(&g->memory, g->list.nodes.count, sizeof *needed);
    if (!needed)
        return arena_fail(&g->memory, g->err);
    for (proto_field name; proto_next_of(&message, number, &name);) {
        size_t index = meta_graph_find(g, proto_text(name.bytes, &g->memory));
        if (index != NAME_ABSENT)
            needed[index] = true;
    }
    for (size_t i = g->list.nodes.count; i-- > 0;) {
        const tf_linked_node *n = &g->list.nodes.items[g->list.order[i]];
        for (size_t k = 0; needed[g->list.order[i]] && k < n->def.input_count; k++)
            needed[n->edges[k].node] = true;
    }
    for (size_t i = 0; i < g->list.nodes.count; i++)
        if (needed[g->list.order[i]])
            TRY(trace_node(f, g->list.order[i]));
    return THAW_OK;
}

static proto_cursor find_entry(proto_cursor message, uint32_t map, const char *key) {
    for (proto_field entry; proto_next_of(&message, map, &entry);)
        if (proto_equals(proto_get(entry.bytes, ENTRY_KEY).bytes, key))
            return proto_get(entry.bytes, ENTRY_VALUE).bytes;
    return (proto_cursor){0};
}

enum { COLLECTION_NODES = 1, COLLECTION_ANYS = 5, LIST_VALUE = 1, ANY_VALUE = 2, INFO_NAME = 1 };

static void note_asset(meta_graph *g, proto_cursor asset) {
    enum { ASSET_TENSOR = 1, ASSET_FILE = 2 };
    proto_cursor name = proto_get(proto_get(asset, ASSET_TENSOR).bytes, INFO_NAME).bytes;
    size_t index = meta_graph_find(g, proto_text(name, &g->memory));
    const char *file_name = proto_text(proto_get(asset, ASSET_FILE).bytes, &g->memory);
    if (index != NAME_ABSENT)
        g->facts[index] = (node_facts){{TRACED_ASSET, file_name}, .is_asset = true};
}

/* TensorFlow 1 lists them in a collection. */
static void note_assets(meta_graph *g) {
    proto_cursor collection = find_entry(g->message, META_COLLECTION, "saved_model_assets");
    proto_field field;
    for (proto_cursor list = proto_get(collection, COLLECTION_ANYS).bytes;
         proto_next_of(&list, LIST_VALUE, &field);)
        note_asset(g, proto_get(field.bytes, ANY_VALUE).bytes);
    for (proto_cursor rest = g->message; proto_next_of(&rest, META_ASSET, &field);)
        note_asset(g, field.bytes);
}

static thaw_status run_initialisers(const frame *f) {
    enum { SIGNATURE_OUTPUTS = 2 };
    static const char *const collections[] = {"table_initializer", "legacy_init_op",
                                              "saved_model_main_op"};
    proto_cursor message = f->t->g->message;
    for (size_t i = 0; i < COUNT_OF(collections); i++) {
        proto_cursor collection = find_entry(message, META_COLLECTION, collections[i]);
        TRY(run_nodes(f, proto_get(collection, COLLECTION_NODES).bytes, LIST_VALUE));
    }
    proto_cursor def = find_entry(message, META_SIGNATURE, INIT_SIGNATURE);
    return run_nodes(f, find_entry(def, SIGNATURE_OUTPUTS, INIT_SIGNATURE), INFO_NAME);
}

static thaw_status trace(tracer *t) {
    enum { SAVER_RESTORE_OP = 3 };
    meta_graph *g = t->g;
    frame top;
    note_assets(g);
    TRY(tf_library_index(&t->library, proto_get(g->message, META_GRAPH).bytes, g->err));
    TRY(start_frame(&top, t, &g->list, 0));
    TRY(run_nodes(&top, proto_get(g->message, META_SAVER).bytes, SAVER_RESTORE_OP));
    return run_initialisers(&top);
}

thaw_status trace_setup(meta_graph *g) {
    tracer t = {g, .library = {.memory = {.meter = g->model->meter}}};
    thaw_status status = trace(&t);
    tf_library_free(&t.library);
    return status;
}
