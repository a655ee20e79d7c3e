/* Which nodes are worth lowering. TensorFlow 2's main graph is only a way into its functions, so
 * the signatures say. TensorFlow 1's is the model itself, and any tensor of it may be asked for;
 * there only saving, initialising and training go. */
#include <string.h>

#include "formats/saved_model/meta_graph.h"

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_training_op(const char *op) {
    /* clang-format off */
    static const char *const starts[] = {
        "Assign", "Apply", "SparseApply", "ResourceApply", "ResourceSparseApply", "Save", "Restore",
        "Sharded", "MergeV2Checkpoints", "IsVariableInitialized", "VarIsInitializedOp", "NoOp",
        "InitializeTable", "LookupTableImport", "LookupTableExport", "MakeIterator",
        "IteratorToStringHandle"};
    /* clang-format on */
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (starts_with(op, starts[i]))
            return true;
    return strstr(op, "Summary") != NULL;
}

/* Gradients are made of ordinary ops, so only their scope tells them: "train/gradients_1/...". */
static bool is_gradient(const char *name) {
    for (const char *slash; (slash = strchr(name, '/')); name = slash + 1) {
        const char *rest = starts_with(name, "gradients") ? name + strlen("gradients") : NULL;
        if (rest && rest + strspn(rest, "_0123456789") == slash)
            return true;
    }
    return false;
}

static bool is_input_op(const char *op) {
    return strcmp(op, "Placeholder") == 0 || strcmp(op, "PlaceholderV2") == 0 ||
           starts_with(op, "IteratorGetNext");
}

static void classify(meta_graph *g, size_t index) {
    const tf_linked_node *n = &g->list.nodes.items[index];
    node_facts *f = &g->facts[index];
    bool is_variable = is_variable_op(n->def.op);
    const weight *source = is_variable ? variable_source(g, index) : NULL;
    f->for_training = is_training_op(n->def.op) || is_gradient(n->def.name) || f->is_asset ||
                      (source && source->role == ROLE_OPTIMIZER);
    f->needs_input = is_input_op(n->def.op);
    f->has_value = f->needs_input || is_variable || is_table_op(n->def.op);
    for (size_t i = 0; i < n->def.input_count; i++) {
        size_t input = n->edges[i].node;
        if (n->edges[i].is_control)
            continue;
        f->for_training |= g->facts[input].for_training;
        f->needs_input |= g->facts[input].needs_input;
        f->has_value |= g->facts[input].has_value;
    }
}

static void mark_model(meta_graph *g) {
    for (size_t i = 0; i < g->list.nodes.count; i++)
        classify(g, g->list.order[i]);
    for (size_t i = 0; i < g->list.nodes.count; i++) {
        const tf_linked_node *n = &g->list.nodes.items[i];
        if (g->facts[i].for_training)
            continue;
        /* A saver ends in a node that nothing reads, but which waits for others. */
        bool waits = n->def.input_count > 0 && n->edges[n->def.input_count - 1].is_control;
        g->facts[i].is_root |= g->facts[i].has_value || (!n->has_readers && !waits);
        for (size_t k = 0; k < n->def.input_count; k++)
            g->facts[n->edges[k].node].has_reader = true;
    }
}

void prune_graph(meta_graph *g) {
    ports_mark(g);
    if (!proto_get(g->message, META_OBJECT_GRAPH).number)
        mark_model(g);
}
