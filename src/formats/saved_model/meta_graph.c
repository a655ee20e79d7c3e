#include "formats/saved_model/meta_graph.h"

#include <string.h>

bool is_variable_op(const char *op) {
    return strcmp(op, "VariableV2") == 0 || strcmp(op, "VarHandleOp") == 0 ||
           strcmp(op, "Variable") == 0;
}

bool is_table_op(const char *op) {
    return strcmp(op, "HashTableV2") == 0 || strcmp(op, "MutableHashTableV2") == 0 ||
           strcmp(op, "HashTable") == 0 || strcmp(op, "MutableHashTable") == 0;
}

size_t meta_graph_find(const meta_graph *g, const char *tensor_name) {
    return name_table_get(&g->list.by_name, tensor_name, strcspn(tensor_name, ":"));
}

static value *bound_value(const meta_graph *g, size_t index, tf_lowering *l) {
    if (is_variable_op(l->node->op))
        return variable_build(g, index, l);
    if (is_table_op(l->node->op))
        return table_build(g, index, l);
    if (g->facts[index].is_asset)
        return builder_fail(l->b, THAW_ERROR_UNSUPPORTED,
                            "it is the path of the asset %s, and thaw reads assets only to fill "
                            "lookup tables",
                            g->facts[index].content.text);
    return g->is_for_training ? dropout_input(l) : NULL;
}

static bool bind(void *context, tf_lowering *l) {
    const meta_graph *g = context;
    size_t index = meta_graph_find(g, l->node->name);
    value *v = index == NAME_ABSENT ? NULL : bound_value(g, index, l);
    if (v)
        tf_give(l, v);
    return v != NULL;
}

static bool is_root(void *context, const tf_node *n) {
    const meta_graph *g = context;
    size_t index = meta_graph_find(g, n->name);
    return index != NAME_ABSENT && g->facts[index].is_root;
}

static thaw_status import(meta_graph *g) {
    const proto_source *source = g->message.source;
    proto_cursor graph_def = proto_get(g->message, META_GRAPH).bytes;
    TRY(source->status);
    if (proto_size(graph_def) == 0)
        return FAIL(g->err, THAW_ERROR_MODEL, "%s holds no graph", source->name);
    TRY(tf_node_list_read(&g->list, graph_def, &g->memory, g->err));
    g->facts = arena_alloc(&g->memory, g->list.nodes.count, sizeof *g->facts);
    if (!g->facts)
        return arena_fail(&g->memory, g->err);
    TRY(trace_setup(g));
    prune_graph(g);
    TRY(source->status);
    TRY(tf_import_graph(g->model, graph_def, &(tf_bindings){bind, g, is_root}, g->err));
    thaw_status status = ports_add(g);
    TRY(source->status);
    return error_at(status, g->err, source->name);
}

thaw_status meta_graph_import(meta_graph *g) {
    g->memory.meter = g->list.memory.meter = g->model->meter;
    thaw_status status = import(g);
    tf_node_list_free(&g->list);
    arena_free(&g->memory);
    return status;
}
