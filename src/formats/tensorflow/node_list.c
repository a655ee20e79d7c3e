#include "formats/tensorflow/node_list.h"

#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "formats/tensorflow/output_names.h"
#include "graph/op.h"

enum { GRAPH_NODE = 1 };
enum { FUNCTION_SIGNATURE = 1, FUNCTION_NODE = 3, FUNCTION_RESULT, FUNCTION_CONTROL_RESULT = 6 };
enum { SIGNATURE_INPUT = 2, SIGNATURE_OUTPUT, SIGNATURE_ATTR, ARGUMENT_NAME = 1 };
enum { MAP_KEY = 1, MAP_VALUE };

bool tf_node_is(const tf_linked_node *n, const char *op) {
    return strcmp(n->def.op + (strncmp(n->def.op, "Ref", 3) == 0 ? 3 : 0), op) == 0;
}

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

/* "node", "node:1" or "^node"; in a function also "node:argument:1". */
static bool parse_edge(tf_edge *out, const tf_node_list *list, const char *text) {
    *out = (tf_edge){.is_control = text[0] == '^'};
    const char *name = text + out->is_control;
    const char *colon = strchr(name, ':'), *last = strrchr(name, ':');
    out->node = name_table_get(&list->by_name, name, colon ? (size_t)(colon - name) : strlen(name));
    if (out->node == NAME_ABSENT || !colon)
        return out->node != NAME_ABSENT;
    char *end;
    out->output = strtoul(last + 1, &end, 10);
    if (last != colon)
        out->output = size_add(out->output, tf_output_start(&list->nodes.items[out->node].def,
                                                            colon + 1, (size_t)(last - colon - 1)));
    return out->output < OP_MAX_OUTPUTS && !*end && (last == colon || list->is_function);
}

static void note_reader(const tf_node_list *list, tf_edge edge) {
    tf_linked_node *read = &list->nodes.items[edge.node];
    read->has_readers = true;
    read->outputs_read = size_max(read->outputs_read, edge.is_control ? 0 : edge.output + 1);
}

static thaw_status link_node(tf_node_list *list, tf_linked_node *n, const char *source,
                             thaw_error *err) {
    list->edge_count += n->def.input_count;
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
        note_reader(list, *edge);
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
            if (visits[input] == 0 && !tf_node_is(&list->nodes.items[input], "NextIteration"))
                visits[stack[depth++] = input] = 1;
        }
    }
    return THAW_OK;
}

static thaw_status read_nodes(tf_node_list *list, proto_cursor message, uint32_t number,
                              arena *lasting, thaw_error *err) {
    const proto_source *source = message.source;
    for (proto_field field; proto_next_of(&message, number, &field);) {
        tf_node def;
        TRY(tf_read_node(&def, field.bytes, lasting, &list->memory, err));
        TRY(add_node(list, &def, source->name, err));
    }
    TRY(source->status);
    for (size_t i = 0; i < list->nodes.count; i++)
        TRY(link_node(list, &list->nodes.items[i], source->name, err));
    return sort_nodes(list, err);
}

thaw_status tf_node_list_read(tf_node_list *list, proto_cursor graph_def, arena *lasting,
                              thaw_error *err) {
    return read_nodes(list, graph_def, GRAPH_NODE, lasting, err);
}

static const char *text_of(tf_node_list *list, proto_cursor message, uint32_t number) {
    return proto_text(proto_get(message, number).bytes, &list->memory);
}

static thaw_status add_result(tf_node_list *list, const char *text, bool is_control,
                              thaw_error *err) {
    tf_edge edge;
    if (!parse_edge(&edge, list, text))
        return FAIL(err, THAW_ERROR_MODEL, "a function returns \"%s\", which is not in it", text);
    edge.is_control = is_control;
    note_reader(list, edge);
    return VEC_PUSH(&list->results, edge) ? THAW_OK : FAIL_MEMORY(err);
}

/* The results come as a map, and the signature gives their order. */
static thaw_status read_results(tf_node_list *list, proto_cursor function, proto_cursor outputs,
                                thaw_error *err) {
    name_table index = {0};
    VEC(const char *) sources = {0};
    thaw_status status = THAW_OK;
    for (proto_field entry; proto_next_of(&function, FUNCTION_RESULT, &entry);) {
        const char *key = text_of(list, entry.bytes, MAP_KEY);
        if (!VEC_PUSH(&sources, text_of(list, entry.bytes, MAP_VALUE)) ||
            !name_table_put(&index, key, strlen(key), sources.count - 1))
            status = FAIL_MEMORY(err);
    }
    for (proto_field f; status == THAW_OK && proto_next_of(&outputs, SIGNATURE_OUTPUT, &f);) {
        const char *name = text_of(list, f.bytes, ARGUMENT_NAME);
        size_t at = name_table_get(&index, name, strlen(name));
        status = at < sources.count
                     ? add_result(list, sources.items[at], false, err)
                     : FAIL(err, THAW_ERROR_MODEL, "a function lacks its result \"%s\"", name);
    }
    free(sources.items);
    name_table_free(&index);
    return status;
}

thaw_status tf_node_list_read_function(tf_node_list *list, proto_cursor function, thaw_error *err) {
    proto_cursor signature = proto_get(function, FUNCTION_SIGNATURE).bytes, inputs = signature;
    list->is_function = true;
    if (proto_get(signature, SIGNATURE_ATTR).number)
        return FAIL(err, THAW_ERROR_UNSUPPORTED, "a function has attributes of its own");
    for (proto_field f; proto_next_of(&inputs, SIGNATURE_INPUT, &f); list->parameter_count++)
        TRY(add_node(list, &(tf_node){text_of(list, f.bytes, ARGUMENT_NAME), "_Arg"},
                     function.source->name, err));
    TRY(read_nodes(list, function, FUNCTION_NODE, &list->memory, err));
    TRY(read_results(list, function, signature, err));
    for (proto_field entry; proto_next_of(&function, FUNCTION_CONTROL_RESULT, &entry);)
        TRY(add_result(list, text_of(list, entry.bytes, MAP_VALUE), true, err));
    return function.source->status;
}

bool tf_node_list_mark_needs(tf_node_list *list, bool *marked) {
    size_t *stack = arena_alloc(&list->memory, list->nodes.count, sizeof *stack), depth = 0;
    for (size_t i = 0; stack && i < list->nodes.count; i++)
        if (marked[i])
            stack[depth++] = i;
    while (depth > 0) {
        const tf_linked_node *n = &list->nodes.items[stack[--depth]];
        for (size_t i = 0; i < n->def.input_count; i++) {
            size_t input = n->edges[i].node;
            if (!marked[input])
                stack[depth++] = input;
            marked[input] = true;
        }
    }
    return stack != NULL;
}

void tf_node_list_free(tf_node_list *list) {
    free(list->nodes.items);
    free(list->results.items);
    name_table_free(&list->by_name);
    arena_free(&list->memory);
}
