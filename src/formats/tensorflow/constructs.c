/* Each Merge and each Exit starts as a construct of its own, and claims the nodes behind it as far
 * back as the edge of its region. Those that claim the same node, or leave the same frame, are then
 * joined. Inner constructs come first, so that an outer one can step over them. */
#include <stdlib.h>

#include "formats/tensorflow/regions.h"

typedef struct {
    tf_regions *r;
    const tf_node_list *list;
    size_t *leaders;  /* By construct: the one that it joins, or itself. */
    size_t *claimers; /* By node, and after those by region: 1 + the construct, or 0. */
    index_list stack;
    bool room;
} grouper;

static void push(grouper *g, index_list *list, size_t item) {
    g->room &= VEC_PUSH(list, item);
}

static size_t leader_of(const grouper *g, size_t construct) {
    while (g->leaders[construct] != construct)
        construct = g->leaders[construct] = g->leaders[g->leaders[construct]];
    return construct;
}

/* Returns whether nobody had claimed it. */
static bool claim(const grouper *g, size_t what, size_t construct) {
    size_t earlier = g->claimers[what];
    if (earlier)
        g->leaders[leader_of(g, construct)] = leader_of(g, earlier - 1);
    else
        g->claimers[what] = construct + 1;
    return !earlier;
}

static size_t depth_of(const grouper *g, size_t node) {
    return g->r->all.items[g->r->places[node].region].depth;
}

static void push_inputs(grouper *g, size_t node) {
    const tf_linked_node *n = &g->list->nodes.items[node];
    for (size_t i = 0; g->r->places[node].role != TF_TANGLED && i < n->def.input_count; i++)
        push(g, &g->stack, n->edges[i].node);
}

static void append(grouper *g, index_list *to, const index_list *from) {
    for (size_t i = 0; i < from->count; i++)
        push(g, to, from->items[i]);
}

static void explore(grouper *g, size_t index, size_t exit) {
    tf_construct *c = &g->r->constructs[index];
    c->region = g->r->places[exit].inner;
    push(g, &c->exits, exit);
    if (g->r->all.items[c->region].is_loop)
        claim(g, g->list->nodes.count + c->region, index);
    else
        push(g, &c->needs, g->r->all.items[c->region].predicate.node);
    push_inputs(g, exit);
    while (g->stack.count > 0) {
        size_t node = g->stack.items[--g->stack.count];
        const tf_place *p = &g->r->places[node];
        if (depth_of(g, node) <= depth_of(g, exit)) {
            push(g, &c->needs, node);
        } else if (p->construct) {
            if (claim(g, p->construct->exits.items[0], index))
                append(g, &g->stack, &p->construct->needs);
        } else if (claim(g, node, index)) {
            if (p->role == TF_STATE)
                push(g, &c->state, node);
            push_inputs(g, node);
        }
    }
}

static void join(grouper *g, size_t first, size_t end) {
    for (size_t i = first; i < end && g->room; i++) {
        tf_construct *c = &g->r->constructs[i], *leader = &g->r->constructs[leader_of(g, i)];
        g->r->places[c->exits.items[0]].construct = leader;
        if (c == leader)
            continue;
        append(g, &leader->exits, &c->exits);
        append(g, &leader->needs, &c->needs);
        append(g, &leader->state, &c->state);
    }
    for (size_t i = first; i < end; i++) {
        const index_list *state = &g->r->constructs[i].state;
        for (size_t k = 0; leader_of(g, i) == i && k < state->count; k++)
            g->r->places[state->items[k]].slot = k;
    }
}

static bool leads_out(const tf_place *p) {
    return p->role == TF_MERGE || p->role == TF_EXIT;
}

static void group_at_depth(grouper *g, size_t depth) {
    size_t first = g->r->construct_count;
    for (size_t node = 0; node < g->list->nodes.count && g->room; node++) {
        if (!leads_out(&g->r->places[node]) || depth_of(g, node) != depth)
            continue;
        size_t index = g->r->construct_count++;
        g->leaders[index] = index;
        explore(g, index, node);
    }
    join(g, first, g->r->construct_count);
}

bool tf_find_constructs(tf_regions *r, const tf_node_list *list) {
    size_t exits = 0, depths = 0;
    for (size_t i = 0; i < list->nodes.count; i++)
        exits += leads_out(&r->places[i]);
    for (size_t i = 0; i < r->all.count; i++)
        depths = r->all.items[i].depth > depths ? r->all.items[i].depth : depths;
    grouper g = {r, list, calloc(exits + 1, sizeof *g.leaders),
                 calloc(list->nodes.count + r->all.count, sizeof *g.claimers)};
    r->constructs = calloc(exits + 1, sizeof *r->constructs);
    g.room = g.leaders && g.claimers && r->constructs;
    while (g.room && depths-- > 0)
        group_at_depth(&g, depths);
    free(g.leaders);
    free(g.claimers);
    free(g.stack.items);
    return g.room;
}
