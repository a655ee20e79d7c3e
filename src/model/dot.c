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

static void put_node(buffer *out, const node *n) {
    bool opaque = n->op == &op_opaque;
    buffer_printf(out, "  n%zu [label=\"", n->outputs->id);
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
            buffer_printf(out, "  n%zu -> n%zu [label=\" %s\"];\n", v->producer->outputs->id,
                          n->outputs->id,
                          v->type.rank == RANK_UNKNOWN ? "" : type_text(&v->type).text);
    }
}

void dot_put_graph(buffer *out, const graph *g, const value_list *outputs) {
    size_t *uses = graph_count_uses(g, outputs, NULL);
    out->failed |= !uses;
    buffer_puts(out, "digraph model {\n  node [shape=box];\n");
    for (size_t i = 0; uses && i < g->nodes.count; i++) {
        const node *n = g->nodes.items[i];
        if (n->op != &op_constant && node_is_needed(n, uses, NULL))
            put_node(out, n);
    }
    for (size_t i = 0; i < outputs->count; i++)
        buffer_printf(out, "  n%zu [peripheries=2];\n", outputs->items[i]->producer->outputs->id);
    buffer_puts(out, "}\n");
    free(uses);
}
