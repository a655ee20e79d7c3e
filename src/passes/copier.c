#include "passes/copier.h"

#include <stdlib.h>

/* Rules applied to one value in a row. */
enum { MAX_TURNS = 8 };

static void copy_plain(const copier *c, const node *n) {
    builder *b = c->b;
    value **inputs = calloc(n->input_count + 1, sizeof *inputs);
    if (!inputs) {
        builder_fail_memory(b);
        return;
    }
    for (size_t i = 0; i < n->input_count; i++)
        inputs[i] = n->inputs[i] ? c->mapped[n->inputs[i]->id] : NULL;
    b->name = n->name;
    value *first = build_op(b, n->op, n->attrs, inputs, n->input_count);
    free(inputs);
    if (b->status != THAW_OK && n->name)
        error_prefix(b->err, "node \"%s\"", n->name);
    for (size_t i = 0; i < n->output_count; i++) {
        const value *old = &n->outputs[i];
        value *copy = build_output(b, first, i);
        copy->name = copy->name ? copy->name : old->name;
        c->mapped[old->id] = c->mapped[old->id] ? c->mapped[old->id] : copy;
    }
}

static void copy_check(const copier *c, const value *old) {
    value *check = c->mapped[old->id];
    if (!value_is(check, &op_constant)) /* It was folded, so it holds. */
        builder_list(c->b, &c->b->graph->checks, check);
}

static void pass_through(const copier *c, const node *n) {
    c->mapped[n->outputs->id] = c->mapped[n->inputs[0]->id];
    for (size_t i = 1; i < n->input_count; i++)
        copy_check(c, n->inputs[i]);
}

static value *apply_first_match(builder *b, const rule *const *lists, value *v) {
    for (; *lists; lists++) {
        for (const rule *apply = *lists; *apply; apply++) {
            value *replacement = (*apply)(b, v);
            if (replacement || b->status != THAW_OK)
                return replacement;
        }
    }
    return NULL;
}

void copy_improve(const copier *c, const value *old) {
    value *v = c->mapped[old->id];
    if (c->editor)
        v = c->editor->edit(c->editor->context, c->b, old, v);
    for (int turn = 0; turn < MAX_TURNS && c->b->status == THAW_OK; turn++) {
        value *better = apply_first_match(c->b, c->lists, v);
        if (!better || better == v)
            break;
        better->name = better->name ? better->name : old->name;
        *c->changed = true;
        v = better;
    }
    v->uses += c->uses[old->id];
    c->mapped[old->id] = v;
}

static void copy_node(const copier *c, const node *n) {
    if (n->op == &op_identity || n->op == &op_default)
        pass_through(c, n);
    else if (n->op == &op_if)
        copy_if(c, n);
    else if (n->op == &op_while)
        copy_while(c, n);
    else
        copy_plain(c, n);
    for (size_t i = 0; i < n->output_count && c->b->status == THAW_OK; i++)
        if (c->mapped[n->outputs[i].id])
            copy_improve(c, &n->outputs[i]);
}

void copy_nodes(const copier *c) {
    for (size_t i = 0; i < c->from->nodes.count && c->b->status == THAW_OK; i++) {
        const node *n = c->from->nodes.items[i];
        bool is_mapped_input = n->op == &op_input && c->mapped[n->outputs->id];
        if (!is_mapped_input && node_is_needed(n, c->uses, c->given))
            copy_node(c, n);
    }
    for (size_t i = 0; i < c->from->checks.count && c->b->status == THAW_OK; i++)
        copy_check(c, c->from->checks.items[i]);
}

void copy_inputs(const copier *c) {
    for (size_t i = 0; i < c->from->inputs.count && c->b->status == THAW_OK; i++) {
        const value *input = c->from->inputs.items[i];
        copy_node(c, input->producer);
        builder_list(c->b, &c->b->graph->inputs, c->mapped[input->id]);
    }
}
