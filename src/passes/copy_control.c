/* Copying an `if` or a `while`. Its subgraphs are built again on what is now known of its inputs,
 * with only the results that are read. Constants move inside, where the rules can see them, and a
 * branch that is sure to be taken moves outside. */
#include <stdlib.h>

#include "ops/nest.h"
#include "passes/copier.h"

typedef struct {
    const copier *outer;
    const node *node;
    bool *kept; /* By output: a result that is read, or a variable that the loop needs. */
    bool has_failed;
} control;

static bool is_read(const copier *c, const value *v) {
    return c->uses[v->id] > 0 && !(c->given && c->given[v->id]);
}

/* The uses in `g` when its checks and those outputs, or all if `kept` is NULL, are wanted. */
static size_t *count_uses(const graph *g, const bool *kept) {
    value_list roots = {0};
    if (!VEC_RESERVE(&roots, g->outputs.count + g->checks.count)) {
        free(roots.items);
        return NULL;
    }
    for (size_t i = 0; i < g->outputs.count; i++)
        if (!kept || kept[i])
            roots.items[roots.count++] = g->outputs.items[i];
    for (size_t i = 0; i < g->checks.count; i++)
        roots.items[roots.count++] = g->checks.items[i];
    size_t *uses = graph_count_uses(g, &roots, NULL);
    free(roots.items);
    return uses;
}

static value *operand(const control *c, size_t index) {
    return c->outer->mapped[c->node->inputs[index]->id];
}

static value *bring_in(nest *n, value *v) {
    bool is_same_anywhere = value_is(v, &op_constant) || value_is(v, &op_sizes);
    return is_same_anywhere ? build_again(n->b, v, NULL) : nest_capture(n, v);
}

/* With no nest, the subgraph is being inlined. */
static void map_inputs(const control *c, const copier *inner, nest *n) {
    for (size_t i = 0, slot = 0; i < c->node->input_count; i++) {
        const value *input = inner->from->inputs.items[i];
        bool is_state = c->node->op == &op_while && i < c->node->output_count && c->kept[i];
        if (is_state)
            inner->mapped[input->id] = nest_state(n, slot++);
        else if (inner->uses[input->id] > 0)
            inner->mapped[input->id] = n ? bring_in(n, operand(c, i)) : operand(c, i);
        if (inner->mapped[input->id])
            copy_improve(inner, input);
    }
}

static void copy_subgraph(const control *c, size_t part, nest *n, value_list *results) {
    const graph *g = c->node->attrs[part].graph;
    const bool *kept = c->node->op == &op_while && part == WHILE_CONDITION ? NULL : c->kept;
    copier inner = {c->outer->b,
                    c->outer->lists,
                    c->outer->changed,
                    g,
                    calloc(g->value_count + 1, sizeof *inner.mapped),
                    count_uses(g, kept)};
    if (c->outer->editor && c->outer->editor->enters_subgraphs)
        inner.editor = c->outer->editor;
    if (inner.mapped && inner.uses) {
        map_inputs(c, &inner, n);
        copy_nodes(&inner);
        for (size_t i = 0; i < g->outputs.count; i++)
            if (!kept || kept[i])
                builder_list(inner.b, results, inner.mapped[g->outputs.items[i]->id]);
    } else {
        builder_fail_memory(inner.b);
    }
    free(inner.mapped);
    free(inner.uses);
}

/* Shapes that do not fit are no fault in a subgraph that never runs. So the error is put off: this
 * returns a value that fails in the run, or NULL if the subgraph was copied. */
static value *copy_or_put_off(const control *c, size_t part, nest *n) {
    builder *b = n->b;
    thaw_error *outer = b->err, own = {0};
    if (b->status != THAW_OK)
        return NULL;
    b->err = &own;
    copy_subgraph(c, part, n, &n->inside->outputs);
    b->err = outer;
    if (b->status != THAW_ERROR_DATA || c->has_failed) {
        if (b->status != THAW_OK)
            error_set(outer, b->status, "%s", own.message);
        return NULL;
    }
    b->status = THAW_OK;
    b->name = NULL;
    n->inside->outputs.count = n->inside->checks.count = 0;
    return build_op(b, &op_fail, ATTRS({.text = own.message}), NULL, 0);
}

static void fill_branch(void *context, nest *n, size_t part) {
    control *c = context;
    value *failure = copy_or_put_off(c, part, n);
    c->has_failed |= failure != NULL;
    for (size_t i = 0; failure && i < c->node->output_count; i++)
        if (c->kept[i])
            nest_give(n, failure);
}

static void fill_loop(void *context, nest *n, size_t part) {
    const control *c = context;
    if (part == WHILE_CONDITION) {
        copy_subgraph(c, part, n, &n->inside->outputs);
        return;
    }
    value *failure = copy_or_put_off(c, part, n);
    if (failure)
        builder_list(n->b, &n->inside->checks, failure);
    for (size_t i = 0; failure && i < n->state_count; i++)
        nest_give(n, nest_state(n, i));
}

static void map_output(const control *c, size_t index, value *copy) {
    const value *old = &c->node->outputs[index];
    if (c->outer->b->status != THAW_OK || !is_read(c->outer, old))
        return;
    copy->name = copy->name ? copy->name : old->name;
    c->outer->mapped[old->id] = copy;
}

/* With fewer inputs, the node leaves unread what made the others. */
static void map_kept_outputs(const control *c, value *first) {
    for (size_t i = 0, made = 0; i < c->node->output_count; i++)
        if (c->kept[i])
            map_output(c, i, build_output(c->outer->b, first, made++));
    *c->outer->changed |= first->producer->input_count != c->node->input_count;
}

static bool start(control *c, const copier *outer, const node *n) {
    *c = (control){outer, n, calloc(n->output_count, sizeof *c->kept)};
    if (!c->kept)
        builder_fail_memory(outer->b);
    for (size_t i = 0; c->kept && i < n->output_count; i++)
        c->kept[i] = is_read(outer, &n->outputs[i]);
    outer->b->name = n->name;
    return c->kept != NULL;
}

static void inline_branch(const control *c, size_t part) {
    value_list results = {0};
    copy_subgraph(c, part, NULL, &results);
    for (size_t i = 0, made = 0; i < c->node->output_count && made < results.count; i++)
        if (c->kept[i])
            map_output(c, i, results.items[made++]);
    *c->outer->changed = true;
    free(results.items);
}

void copy_if(const copier *outer, const node *n) {
    control c;
    if (!start(&c, outer, n))
        return;
    const tensor_type *condition = &operand(&c, 0)->type;
    if (condition->data && condition->dtype == THAW_BOOL && dim_is(type_count(condition), 1))
        inline_branch(&c, *(const uint8_t *)condition->data ? IF_THEN : IF_ELSE);
    else
        map_kept_outputs(&c, build_if(outer->b, operand(&c, 0), fill_branch, &c));
    free(c.kept);
}

/* Whether the body gives the variable back as it got it. Weights are passed round like that. */
static bool is_invariant(const graph *body, size_t index) {
    const value *v = body->outputs.items[index];
    while (value_is(v, &op_identity) && v->producer->input_count == 1)
        v = value_input(v, 0);
    return v == body->inputs.items[index];
}

/* Keeps the variables that a subgraph reads, or with `all` any that vary. True if that adds some.
 */
static bool keep_variables_read(const control *c, size_t part, bool all) {
    const graph *g = c->node->attrs[part].graph, *body = c->node->attrs[WHILE_BODY].graph;
    size_t *uses = count_uses(g, part == WHILE_BODY ? c->kept : NULL);
    bool added = false;
    if (!uses)
        builder_fail_memory(c->outer->b);
    for (size_t i = 0; uses && i < c->node->output_count; i++) {
        if (!c->kept[i] && (all || uses[g->inputs.items[i]->id] > 0) && !is_invariant(body, i))
            added = c->kept[i] = true;
    }
    free(uses);
    return added;
}

/* Returns whether the loop has to run at all. */
static bool choose_variables(const control *c) {
    enum { MAX_ROUNDS = 8 };
    const graph *body = c->node->attrs[WHILE_BODY].graph;
    bool has_checks = body->checks.count + c->node->attrs[WHILE_CONDITION].graph->checks.count > 0;
    bool runs = false;
    for (size_t i = 0; i < c->node->output_count; i++) {
        c->kept[i] &= has_checks || !is_invariant(body, i);
        runs |= c->kept[i];
    }
    if (!runs)
        return false;
    keep_variables_read(c, WHILE_CONDITION, false);
    for (int round = 0; keep_variables_read(c, WHILE_BODY, round == MAX_ROUNDS);)
        round++;
    return true;
}

void copy_while(const copier *outer, const node *n) {
    control c;
    if (!start(&c, outer, n))
        return;
    bool runs = choose_variables(&c);
    value_list initial = {0};
    for (size_t i = 0; i < n->output_count; i++) {
        if (c.kept[i])
            builder_list(outer->b, &initial, operand(&c, i));
        else
            map_output(&c, i, operand(&c, i));
    }
    if (runs)
        map_kept_outputs(&c, build_while(outer->b, &initial, fill_loop, &c));
    *outer->changed |= initial.count != n->output_count;
    free(initial.items);
    free(c.kept);
}
