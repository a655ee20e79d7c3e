#include "model/dot.h"

#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
#include "ops/ops.h"

/* Inside quotes. Graphviz also reads HTML entities there. */
static void put_escaped(buffer *out, const char *text) {
    for (size_t left = strlen(text), length; left > 0; text += length, left -= length) {
        int32_t point = utf8_decode(text, left, &length);
        if (point < 0x20 || (point >= 0x7f && point < 0xa0))
            buffer_puts(out, "?");
        else if (point == '"' || point == '\\')
            buffer_printf(out, "\\%c", point);
        else if (point == '&')
            buffer_puts(out, "&amp;");
        else
            buffer_append(out, text, length);
    }
}

static void put_weights(buffer *out, const node *n) {
    for (size_t i = 0; i < n->input_count; i++) {
        const value *v = n->inputs[i];
        const char *name =
            value_is(v, &op_constant) ? v->producer->attrs[CONSTANT_WEIGHT].weight->name : NULL;
        if (!name)
            continue;
        buffer_puts(out, "\\n+ ");
        put_escaped(out, name);
        buffer_printf(out, " %s", type_text(&v->type).text);
    }
}

/* A node's number is that of its first output, plus the `base` of its graph. */
typedef struct {
    buffer *out;
    size_t next_base;
} drawing;

static size_t number_of(const value *v, size_t base) {
    return base + v->producer->outputs->id;
}

static void put_node(buffer *out, const node *n, size_t base) {
    bool opaque = n->op == &op_opaque;
    buffer_printf(out, "  n%zu [label=\"", number_of(n->outputs, base));
    put_escaped(out, opaque ? n->attrs[OPAQUE_OP].text : n->op->name);
    buffer_puts(out, "\\n");
    put_escaped(out, value_label(n->outputs));
    put_weights(out, n);
    buffer_printf(out, "\"%s];\n",
                  opaque               ? ", color=red"
                  : n->op == &op_input ? ", shape=oval"
                                       : "");
    for (size_t i = 0; i < n->input_count; i++) {
        const value *v = n->inputs[i];
        if (v && !value_is(v, &op_constant))
            buffer_printf(out, "  n%zu -> n%zu [label=\" %s\"];\n", number_of(v, base),
                          number_of(n->outputs, base),
                          v->type.rank == RANK_UNKNOWN ? "" : type_text(&v->type).text);
    }
}

static size_t put_nodes(drawing *d, const graph *g, const size_t *uses);

/* A frame round a loop's or a branch's graph, whose results lead to the node that has it. */
static void put_subgraph(drawing *d, const node *owner, size_t index, size_t owner_base) {
    const graph *g = owner->attrs[index].graph;
    size_t *uses = graph_count_own_uses(g);
    buffer_printf(d->out, "  subgraph cluster%zu {\n  label=\"%s: %s\";\n", d->next_base,
                  owner->op->name, owner->op->attrs[index].name);
    size_t base = put_nodes(d, g, uses);
    free(uses);
    buffer_puts(d->out, "  }\n");
    for (size_t i = 0; i < g->outputs.count; i++)
        if (!value_is(g->outputs.items[i], &op_constant))
            buffer_printf(d->out, "  n%zu -> n%zu [style=dashed];\n",
                          number_of(g->outputs.items[i], base),
                          number_of(owner->outputs, owner_base));
}

/* Returns the graph's base. `uses` is NULL if memory ran out. */
static size_t put_nodes(drawing *d, const graph *g, const size_t *uses) {
    size_t base = d->next_base;
    d->next_base += g->value_count + 1;
    d->out->failed |= !uses;
    for (size_t i = 0; uses && i < g->nodes.count; i++) {
        const node *n = g->nodes.items[i];
        if (n->op == &op_constant || !node_is_needed(n, uses, NULL))
            continue;
        put_node(d->out, n, base);
        for (size_t k = 0; k < op_subgraph_count(n->op); k++)
            put_subgraph(d, n, k, base);
    }
    return base;
}

void dot_put_graph(buffer *out, const graph *g, const value_list *outputs) {
    size_t *uses = graph_count_uses(g, outputs, NULL);
    buffer_puts(out, "digraph model {\n  node [shape=box];\n");
    put_nodes(&(drawing){out}, g, uses);
    for (size_t i = 0; i < outputs->count; i++)
        buffer_printf(out, "  n%zu [peripheries=2];\n", number_of(outputs->items[i], 0));
    buffer_puts(out, "}\n");
    free(uses);
}
