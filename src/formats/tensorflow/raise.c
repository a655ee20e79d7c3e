/* TensorFlow 1's constructs as `if` and `while`. */
#include <stdlib.h>

#include "formats/tensorflow/scope.h"

typedef struct {
    tf_scope *outer;
    const tf_construct *construct;
    bool has_effects;
} raising;

static const tf_edge *edges_of(const tf_scope *s, size_t index) {
    return s->body->list->nodes.items[index].edges;
}

static tf_scope enter(const raising *r, nest *n, size_t region) {
    tf_importer *im = r->outer->im;
    return (tf_scope){im, r->outer->body, region, ++im->scopes, r->outer, n};
}

/* A Merge gives the input that is alive, and its position. */
static void fill_branch(void *context, nest *n, size_t part) {
    raising *r = context;
    tf_scope s = enter(r, n, r->construct->region + (part == IF_THEN));
    for (size_t i = 0; i < r->construct->exits.count; i++) {
        const tf_edge *inputs = edges_of(&s, r->construct->exits.items[i]);
        size_t alive = tf_edge_region(s.body->regions, inputs[1]) == s.region;
        nest_give(n, tf_scope_value(&s, inputs[alive]));
        nest_give(n, build_scalar(n->b, THAW_INT32, (double)alive));
    }
    r->has_effects |= s.has_effects;
}

/* The inputs of the Switch before an Exit: the variable and the condition. */
static const tf_edge *gate_of(const tf_scope *s, size_t exit) {
    return edges_of(s, edges_of(s, exit)[0].node);
}

static void fill_loop(void *context, nest *n, size_t part) {
    raising *r = context;
    const index_list *state = &r->construct->state;
    tf_scope s = enter(r, n, r->construct->region);
    for (size_t i = 0; i < state->count; i++)
        tf_scope_set(&s, state->items[i], nest_state(n, i));
    if (part == WHILE_CONDITION)
        nest_give(n, tf_scope_value(&s, gate_of(&s, r->construct->exits.items[0])[1]));
    for (size_t i = 0; part == WHILE_BODY && i < state->count; i++)
        nest_give(n, tf_scope_value(&s, edges_of(&s, state->items[i])[1]));
    r->has_effects |= s.has_effects;
}

static value *raise_loop(raising *r) {
    tf_scope *s = r->outer;
    value_list initial = {0};
    for (size_t i = 0; i < r->construct->state.count; i++)
        builder_list(&s->im->b, &initial,
                     tf_scope_value(s, edges_of(s, r->construct->state.items[i])[0]));
    value *first = build_while(&s->im->b, &initial, fill_loop, r);
    free(initial.items);
    return first;
}

value *tf_raise(tf_scope *s, const tf_construct *c, bool *has_effects) {
    const tf_region *region = &s->body->regions->all.items[c->region];
    raising r = {s, c};
    value *first = region->is_loop
                       ? raise_loop(&r)
                       : build_if(&s->im->b, tf_scope_value(s, region->predicate), fill_branch, &r);
    *has_effects = r.has_effects;
    return first;
}

void tf_give_exit(tf_lowering *l, const tf_construct *c, size_t position, value *first) {
    const tf_regions *regions = l->scope->body->regions;
    if (regions->all.items[c->region].is_loop) {
        size_t variable = gate_of(l->scope, c->exits.items[position])[0].node;
        tf_give(l, build_output(l->b, first, regions->places[variable].slot));
    } else {
        tf_give(l, build_output(l->b, first, 2 * position));
        tf_give(l, build_output(l->b, first, 2 * position + 1));
    }
}
