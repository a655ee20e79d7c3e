/* TensorFlow 1's constructs as `if` and `while`. */
#include <stdlib.h>

#include "formats/tensorflow/scope.h"

typedef struct {
    tf_scope *outer;
    const tf_construct *construct;
    size_t first, count; /* The branches to choose from. */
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
static void give_merges(const tf_construct *c, tf_scope *s) {
    size_t sides = s->body->regions->all.items[c->region].sides;
    for (size_t i = 0; i < c->exits.count; i++) {
        const tf_edge *inputs = edges_of(s, c->exits.items[i]);
        size_t alive = 0;
        while (alive + 1 < sides && tf_edge_region(s->body->regions, inputs[alive]) != s->region)
            alive++;
        nest_give(s->nest, tf_scope_value(s, inputs[alive]));
        nest_give(s->nest, build_scalar(s->nest->b, THAW_INT32, (double)alive));
    }
}

static void fill_branch(void *context, nest *n, size_t part);

/* Of several branches, `then` takes the later half. So does an index that is out of range. */
static value *raise_branches(raising *r) {
    builder *b = &r->outer->im->b;
    const tf_region *branch = &r->outer->body->regions->all.items[r->construct->region];
    value *is_later = tf_scope_value(r->outer, branch->predicate);
    size_t middle = r->first + r->count / 2;
    if (branch->by_index)
        is_later = BUILD(b, &op_greater_equal,
                         build_cast(b, build_cast(b, is_later, THAW_UINT32), THAW_INT64),
                         build_int(b, (int64_t)middle));
    return build_if(b, is_later, fill_branch, r);
}

static void fill_branch(void *context, nest *n, size_t part) {
    raising *r = context;
    size_t earlier = r->count / 2;
    raising half = {NULL, r->construct, r->first + (part == IF_THEN ? earlier : 0),
                    part == IF_THEN ? r->count - earlier : earlier};
    /* Until one branch is left, the scope has no nodes of its own. */
    tf_scope s = enter(r, n, half.count == 1 ? r->construct->region + half.first : SIZE_MAX);
    half.outer = &s;
    if (half.count == 1) {
        give_merges(r->construct, &s);
    } else {
        value *first = raise_branches(&half);
        for (size_t i = 0; i < first->producer->output_count; i++)
            nest_give(n, first + i);
    }
    r->has_effects |= s.has_effects || half.has_effects;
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
    raising r = {s, c, 0, region->sides};
    value *first = region->is_loop ? raise_loop(&r) : raise_branches(&r);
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
