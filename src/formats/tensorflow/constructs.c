/* Each Merge and each Exit starts as a construct of its own, and claims the nodes behind it as far
 * back as the edge of its region. Those that claim the same node, or leave the same frame, are then
 * joined. Inner constructs come first, so that an outer one can step over them.
 *
 * The branch of a gradient reads both the inside of a branch and what comes after it, so the two
 * cannot be one construct. Hence Merges from different name scopes stay apart, and each computes
 * what they share: that is as right, only slower. */
#include <stdlib.h>
#include <string.h>

#include "formats/tensorflow/regions.h"

/* After this many constructs have claimed a node apart, the rest join, so that work stays linear.
 */
enum { MAX_CLAIMS = 4 };

typedef struct {
    size_t construct; /* The last to make one. */
    size_t count;
} claims;

typedef struct {
    tf_regions *r;
    const tf_node_list *list;
    size_t *leaders; /* By construct: the one that it joins, or itself. */
    claims *claims;  /* By node, and after those by region. */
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

static const char *name_of(const grouper *g, size_t construct) {
    return g->list->nodes.items[g->r->constructs[construct].exits.items[0]].def.name;
}

static size_t scope_size(const char *name) {
    const char *slash = strrchr(name, '/');
    return slash ? (size_t)(slash - name) : 0;
}

static bool belong_together(const grouper *g, size_t a, size_t b) {
    if (a == b || g->r->all.items[g->r->constructs[a].region].is_loop)
        return true;
    size_t size = scope_size(name_of(g, a));
    return size == scope_size(name_of(g, b)) && memcmp(name_of(g, a), name_of(g, b), size) == 0;
}

/* Returns whether what lies behind it is still to be explored. */
static bool claim(const grouper *g, size_t what, size_t construct) {
    claims *earlier = &g->claims[what];
    if (earlier->count == MAX_CLAIMS ||
        (earlier->count > 0 && belong_together(g, construct, earlier->construct))) {
        g->leaders[leader_of(g, construct)] = leader_of(g, earlier->construct);
        return false;
    }
    *earlier = (claims){construct, earlier->count + 1};
    return true;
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
                 calloc(list->nodes.count + r->all.count + 1, sizeof *g.claims)};
    r->constructs = calloc(exits + 1, sizeof *r->constructs);
    g.room = g.leaders && g.claims && r->constructs;
    while (g.room && depths-- > 0)
        group_at_depth(&g, depths);
    free(g.leaders);
    free(g.claims);
    free(g.stack.items);
    return g.room;
}
