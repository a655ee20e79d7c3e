#include "graph/graph.h"

#include <stdlib.h>
#include <string.h>

#include "graph/op.h"

value *graph_find(const graph *g, const char *name) {
    size_t index = name_table_get(&g->names, name, strlen(name));
    return index == NAME_ABSENT ? NULL : g->named.items[index];
}

bool node_is_needed(const node *n, const size_t *uses, const bool *given) {
    for (size_t i = 0; i < n->output_count; i++) {
        size_t id = n->outputs[i].id;
        if (uses[id] > 0 && !(given && given[id]))
            return true;
    }
    return false;
}

static void count_readers(size_t *uses, value *const *read, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (read[i])
            uses[read[i]->id]++;
}

static size_t *count_uses(const graph *g, const value_list *roots, const value_list *more_roots,
                          const bool *given) {
    size_t *uses = calloc(g->value_count + 1, sizeof *uses);
    if (!uses)
        return NULL;
    count_readers(uses, roots->items, roots->count);
    count_readers(uses, more_roots->items, more_roots->count);
    for (size_t i = g->nodes.count; i-- > 0;) {
        const node *n = g->nodes.items[i];
        if (node_is_needed(n, uses, given))
            count_readers(uses, n->inputs, n->input_count);
    }
    return uses;
}

size_t *graph_count_uses(const graph *g, const value_list *roots, const bool *given) {
    return count_uses(g, roots, &(value_list){0}, given);
}

size_t *graph_count_own_uses(const graph *g) {
    return count_uses(g, &g->outputs, &g->checks, NULL);
}

static bool visit_subgraph(const graph *g, bool needed, node_visitor visit, void *context) {
    size_t *uses = needed ? graph_count_own_uses(g) : NULL;
    bool room = (uses || !needed) && graph_visit(g, uses, NULL, visit, context);
    free(uses);
    return room;
}

bool graph_visit(const graph *g, const size_t *uses, const bool *given, node_visitor visit,
                 void *context) {
    bool room = true;
    for (size_t i = 0; room && i < g->nodes.count; i++) {
        const node *n = g->nodes.items[i];
        bool needed = uses && node_is_needed(n, uses, given);
        visit(context, n, needed);
        for (size_t k = 0; room && k < op_subgraph_count(n->op); k++)
            room = visit_subgraph(n->attrs[k].graph, needed, visit, context);
    }
    return room;
}

void graph_drop_subgraphs(graph *g, size_t count) {
    for (; count > 0; count--) {
        graph *last = g->subgraphs.items[--g->subgraphs.count];
        graph_free(last);
        free(last);
    }
}

void graph_free(graph *g) {
    graph_drop_subgraphs(g, g->subgraphs.count);
    free(g->subgraphs.items);
    arena_free(&g->memory);
    name_table_free(&g->names);
    free(g->nodes.items);
    free(g->named.items);
    free(g->inputs.items);
    free(g->outputs.items);
    free(g->checks.items);
    *g = (graph){.memory = g->memory};
}

const char *value_label(const value *v) {
    return v->name ? v->name : v->producer->name ? v->producer->name : "";
}
