#include "formats/tensorflow/node_list.h"

#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "graph/op.h"

enum { GRAPH_NODE = 1 };

static thaw_status add_node(tf_node_list *list, const tf_node *def, const char *source,
                            thaw_error *err) {
    size_t size = strlen(def->name);
    if (size == 0 || !def->op[0])
        return FAIL(err, THAW_ERROR_MODEL,
                    "%s: node %zu has no name or no op, so the file is damaged", source,
                    list->nodes.count + 1);
    if (name_table_get(&list->by_name, def->name, size) != NAME_ABSENT)
        return FAIL(err, THAW_ERROR_MODEL, "%s: two nodes are named \"%s\"", source, def->name);
    if (!name_table_put(&list->by_name, def->name, size, list->nodes.count) ||
        !VEC_PUSH(&list->nodes, (tf_linked_node){*def}))
        return FAIL_MEMORY(err);
    return THAW_OK;
}

static bool parse_edge(tf_edge *out, const tf_node_list *list, const char *text) {
    *out = (tf_edge){.is_control = text[0] == '^'};
    const char *name = text + out->is_control, *colon = strchr(name, ':');
    char *end = NULL;
    if (colon)
        out->output = strtoul(colon + 1, &end, 10);
    out->node = name_table_get(&list->by_name, name, colon ? (size_t)(colon - name) : strlen(name));
    return out->node != NAME_ABSENT && out->output < OP_MAX_OUTPUTS && !(end && *end);
}

static thaw_status link_node(tf_node_list *list, tf_linked_node *n, const char *source,
                             thaw_error *err) {
    n->edges = arena_alloc(&list->memory, n->def.input_count, sizeof *n->edges);
    if (!n->edges)
        return arena_fail(&list->memory, err);
    for (size_t i = 0; i < n->def.input_count; i++) {
        tf_edge *edge = &n->edges[i];
        if (!parse_edge(edge, list, n->def.inputs[i]))
            return FAIL(err, THAW_ERROR_MODEL,
                        "%s: node \"%s\" reads \"%s\", which is not in the graph, so the file is "
                        "damaged or cut short",
                        source, n->def.name, n->def.inputs[i]);
        tf_linked_node *read = &list->nodes.items[edge->node];
        read->has_readers = true;
        read->outputs_read = size_max(read->outputs_read, edge->is_control ? 0 : edge->output + 1);
    }
    return THAW_OK;
}

/* Depth first, with a stack of its own: a graph may be deeper than a thread's. */
static thaw_status sort_nodes(tf_node_list *list, thaw_error *err) {
    size_t count = list->nodes.count, placed = 0;
    size_t *stack = arena_alloc(&list->memory, count, sizeof *stack);
    size_t *visits =
        arena_alloc(&list->memory, count, sizeof *visits); /* 1 + the edges followed. */
    list->order = arena_alloc(&list->memory, count, sizeof *list->order);
    if (!stack || !visits || !list->order)
        return arena_fail(&list->memory, err);
    for (size_t root = 0, depth = 0; root < count; root++) {
        if (visits[root] == 0)
            visits[stack[depth++] = root] = 1;
        while (depth > 0) {
            size_t top = stack[depth - 1];
            const tf_linked_node *n = &list->nodes.items[top];
            if (visits[top] > n->def.input_count) {
                list->order[placed++] = stack[--depth];
                continue;
            }
            size_t input = n->edges[visits[top]++ - 1].node;
            if (visits[input] == 0)
                visits[stack[depth++] = input] = 1;
        }
    }
    return THAW_OK;
}

thaw_status tf_node_list_read(tf_node_list *list, proto_cursor graph_def, arena *lasting,
                              thaw_error *err) {
    const proto_source *source = graph_def.source;
    for (proto_field field; proto_next_of(&graph_def, GRAPH_NODE, &field);) {
        tf_node def;
        TRY(tf_read_node(&def, field.bytes, lasting, &list->memory, err));
        TRY(add_node(list, &def, source->name, err));
    }
    TRY(source->status);
    for (size_t i = 0; i < list->nodes.count; i++)
        TRY(link_node(list, &list->nodes.items[i], source->name, err));
    return sort_nodes(list, err);
}

void tf_node_list_free(tf_node_list *list) {
    free(list->nodes.items);
    name_table_free(&list->by_name);
    arena_free(&list->memory);
}
