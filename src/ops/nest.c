#include "ops/nest.h"

#include <stdlib.h>

enum { PARTS = 2 };

/* Gives `g` an input for each operand that has none yet. The builder may be in any graph. */
static void add_inputs(nest *n, graph *g) {
    builder *b = n->b;
    graph *current = b->graph;
    const char *name = b->name;
    b->graph = g;
    b->name = NULL;
    while (b->status == THAW_OK && g->inputs.count < n->operands.count) {
        size_t i = g->inputs.count;
        const tensor_type *type = i < n->state_count ? &n->state[i] : &n->operands.items[i]->type;
        value *input = build_input(b, type);
        if (b->status == THAW_OK)
            input->type = *type; /* With what is known of its contents. */
        builder_list(b, &g->inputs, input);
    }
    b->graph = current;
    b->name = name;
}

static value *input_at(nest *n, size_t index) {
    add_inputs(n, n->inside);
    return n->b->status == THAW_OK ? n->inside->inputs.items[index] : &n->b->stand_in;
}

value *nest_capture(nest *n, value *outside) {
    const char *key = (const char *)&outside->id;
    size_t index = name_table_get(&n->captured, key, sizeof outside->id);
    if (index == NAME_ABSENT && n->b->status == THAW_OK) {
        index = n->operands.count;
        if (!VEC_PUSH(&n->operands, outside) ||
            !name_table_put(&n->captured, key, sizeof outside->id, index))
            builder_fail_memory(n->b);
    }
    return input_at(n, index);
}

value *nest_state(nest *n, size_t index) {
    return input_at(n, index);
}

void nest_give(nest *n, value *v) {
    builder_list(n->b, &n->inside->outputs, v);
}

static void fill_parts(nest *n, graph *parts[PARTS], nest_fill_fn fill, void *context) {
    const char *name = n->b->name;
    for (size_t part = 0; part < PARTS; part++) {
        builder_level outer;
        n->inside = parts[part] = builder_enter(n->b, &outer);
        if (!n->inside)
            return;
        fill(context, n, part);
        builder_leave(n->b, &outer);
        n->b->name = name;
    }
    for (size_t part = 0; part < PARTS; part++)
        add_inputs(n, parts[part]);
}

static value *finish(nest *n, const op_def *op, graph *parts[PARTS]) {
    value *first = build_op(n->b, op, ATTRS({.graph = parts[0]}, {.graph = parts[1]}),
                            n->operands.items, n->operands.count);
    free(n->operands.items);
    free(n->state);
    name_table_free(&n->captured);
    return first;
}

value *build_if(builder *b, value *condition, nest_fill_fn fill, void *context) {
    nest n = {b};
    graph *parts[PARTS] = {0};
    builder_list(b, &n.operands, condition);
    fill_parts(&n, parts, fill, context);
    return finish(&n, &op_if, parts);
}

/* Returns whether the types of the state had to change, to cover what the body gives. */
static bool widen_state(nest *n, const graph *body) {
    if (body->outputs.count != n->state_count) {
        builder_fail(n->b, THAW_ERROR_MODEL, "a loop has %zu variables, but its body gives %zu",
                     n->state_count, body->outputs.count);
        return false;
    }
    bool changed = false;
    for (size_t i = 0; i < n->state_count; i++)
        changed |= type_widen(&n->state[i], &body->outputs.items[i]->type);
    return changed;
}

value *build_while(builder *b, const value_list *initial, nest_fill_fn fill, void *context) {
    nest n = {b, .state = calloc(initial->count + 1, sizeof *n.state),
              .state_count = initial->count};
    graph *parts[PARTS] = {0};
    if (!n.state)
        return builder_fail_memory(b);
    for (size_t i = 0; i < initial->count; i++) {
        n.state[i] = type_without_contents(&initial->items[i]->type);
        builder_list(b, &n.operands, initial->items[i]);
    }
    fill_parts(&n, parts, fill, context);
    while (b->status == THAW_OK && parts[WHILE_BODY] && widen_state(&n, parts[WHILE_BODY])) {
        graph_drop_subgraphs(b->graph, PARTS);
        fill_parts(&n, parts, fill, context);
    }
    return finish(&n, &op_while, parts);
}
