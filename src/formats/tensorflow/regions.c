#include "formats/tensorflow/regions.h"

#include <stdlib.h>
#include <string.h>

#include "graph/builder.h"

#define NO_REGION SIZE_MAX

enum { MAX_SIDES = 256 };

typedef struct {
    tf_regions *r;
    const tf_node_list *list;
    tf_edge *origins; /* By node: the tensor that an Identity passes on. */
    name_table known; /* From a description to the first region of that description. */
    arena keys;
    bool out_of_memory;
} finder;

size_t tf_edge_region(const tf_regions *r, tf_edge edge) {
    const tf_place *from = &r->places[edge.node];
    if (from->role == TF_SWITCH && !edge.is_control)
        return from->inner + size_min(edge.output, r->all.items[from->inner].sides - 1);
    return from->role == TF_ENTER ? from->inner : from->region;
}

static size_t common_region(const tf_regions *r, size_t a, size_t b) {
    while (a != b) {
        size_t *deeper = r->all.items[a].depth > r->all.items[b].depth ? &a : &b;
        *deeper = r->all.items[*deeper].parent;
    }
    return a;
}

/* The one of the two that lies within the other, or NO_REGION. */
static size_t inner_region(const tf_regions *r, size_t a, size_t b) {
    size_t common = common_region(r, a, b);
    return common == a ? b : common == b ? a : NO_REGION;
}

/* Finds or adds the frame, or the branches, that `key` describes. */
static size_t open_region(finder *f, tf_region region, const char *key) {
    tf_regions *r = f->r;
    size_t first = key ? name_table_get(&f->known, key, strlen(key)) : NAME_ABSENT;
    region.depth = r->all.items[region.parent].depth + 1;
    if (first != NAME_ABSENT)
        return first;
    if (region.depth > MAX_NESTING)
        return NO_REGION;
    first = r->all.count;
    bool room = key != NULL;
    for (; room && region.side < region.sides; region.side++)
        room = VEC_PUSH(&r->all, region);
    /* Last, so that the table never names a region that is not there. */
    room = room && name_table_put(&f->known, key, strlen(key), first);
    f->out_of_memory |= !room;
    return room ? first : NO_REGION;
}

static bool has_data_inputs(const tf_linked_node *n, size_t count) {
    for (size_t i = 0; i < n->def.input_count; i++)
        if (n->edges[i].is_control != (i >= count))
            return false;
    return n->def.input_count >= count;
}

static const tf_linked_node *source_of(const finder *f, const tf_linked_node *n, size_t input) {
    return &f->list->nodes.items[n->edges[input].node];
}

static tf_role role_of(const finder *f, const tf_linked_node *n) {
    if (tf_node_is(n, "Switch") || tf_node_is(n, "_SwitchN")) {
        if (!has_data_inputs(n, 2))
            return TF_TANGLED;
        return tf_node_is(source_of(f, n, 1), "LoopCond") ? TF_LOOP_SWITCH : TF_SWITCH;
    }
    if (tf_node_is(n, "Merge") && !has_data_inputs(n, 1)) {
        bool closes_loop = has_data_inputs(n, 2) && tf_node_is(source_of(f, n, 1), "NextIteration");
        return closes_loop ? TF_STATE : n->def.input_count > 0 ? TF_MERGE : TF_TANGLED;
    }
    tf_role role = tf_node_is(n, "Enter")           ? TF_ENTER
                   : tf_node_is(n, "Exit")          ? TF_EXIT
                   : tf_node_is(n, "NextIteration") ? TF_NEXT
                                                    : TF_PLAIN;
    return role == TF_PLAIN || has_data_inputs(n, 1) ? role : TF_TANGLED;
}

/* The innermost region of the inputs from `first` on, and of `region`. */
static size_t region_of_inputs(const finder *f, const tf_linked_node *n, size_t first,
                               size_t region) {
    for (size_t i = first; i < n->def.input_count && region != NO_REGION; i++)
        region = inner_region(f->r, region, tf_edge_region(f->r, n->edges[i]));
    return region;
}

static tf_edge origin_of(const finder *f, tf_edge edge) {
    const tf_linked_node *from = &f->list->nodes.items[edge.node];
    return tf_node_is(from, "Identity") && has_data_inputs(from, 1) ? f->origins[edge.node] : edge;
}

static bool place_opener(finder *f, tf_place *p, const tf_linked_node *n) {
    tf_region region = {.parent = p->region, .is_loop = p->role == TF_ENTER, .sides = 1};
    const char *key;
    if (region.is_loop) {
        const char *frame =
            proto_text(tf_attr_field(&n->def, "frame_name", TF_TEXT).bytes, &f->keys);
        key = arena_printf(&f->keys, "%zu loop %s", p->region, frame);
    } else {
        region.predicate = origin_of(f, n->edges[1]);
        region.by_index = tf_node_is(n, "_SwitchN");
        region.sides = region.by_index ? (size_t)tf_attr_int(&n->def, "num_outs", 0) : 2;
        key = arena_printf(&f->keys, "%zu of %zu by %zu:%zu", p->region, region.sides,
                           region.predicate.node, region.predicate.output);
    }
    if (region.sides == 0 || region.sides > MAX_SIDES)
        return false;
    p->inner = open_region(f, region, key);
    return p->inner != NO_REGION;
}

/* It must have one input from each branch of one predicate. */
static bool place_merge(const finder *f, tf_place *p, const tf_linked_node *n) {
    size_t first = p->region = tf_edge_region(f->r, n->edges[0]);
    for (size_t i = 1; i < n->def.input_count; i++)
        p->region = common_region(f->r, p->region, tf_edge_region(f->r, n->edges[i]));
    const tf_region *branch = &f->r->all.items[first];
    p->inner = first - branch->side;
    if (branch->sides < 2 || !has_data_inputs(n, branch->sides) || p->region != branch->parent)
        return false;
    bool seen[MAX_SIDES] = {0};
    for (size_t i = 0; i < branch->sides; i++) {
        size_t side = tf_edge_region(f->r, n->edges[i]) - p->inner;
        if (side >= branch->sides || seen[side])
            return false;
        seen[side] = true;
    }
    return region_of_inputs(f, n, branch->sides, p->region) == p->region;
}

static bool place_exit(const finder *f, tf_place *p, const tf_linked_node *n) {
    const tf_place *gate = &f->r->places[n->edges[0].node];
    p->inner = gate->region;
    p->region = f->r->all.items[p->inner].parent;
    if (gate->role != TF_LOOP_SWITCH || n->edges[0].output != 0)
        return false;
    const tf_place *variable = &f->r->places[source_of(f, n, 0)->edges[0].node];
    return variable->role == TF_STATE && variable->region == p->inner &&
           region_of_inputs(f, n, 1, p->region) == p->region;
}

static bool place_node(finder *f, tf_place *p, const tf_linked_node *n) {
    if (p->role == TF_MERGE)
        return place_merge(f, p, n);
    if (p->role == TF_EXIT)
        return place_exit(f, p, n);
    if (p->role == TF_STATE) {
        p->region = tf_edge_region(f->r, n->edges[0]);
        return f->r->places[n->edges[0].node].role == TF_ENTER;
    }
    if (tf_node_is(n, "Placeholder"))
        return true; /* It is fed from outside, wherever it was made. */
    size_t region = region_of_inputs(f, n, 0, TF_TOP_REGION);
    if (region == NO_REGION)
        return false;
    p->region = region;
    return (p->role != TF_SWITCH && p->role != TF_ENTER) || place_opener(f, p, n);
}

/* In a cycle that is no loop, a node is placed before its input. So nothing is sure until all are
 * placed: then each input must come from the node's own region or from one around it. */
static bool reads_outward(const finder *f, size_t index) {
    const tf_place *p = &f->r->places[index];
    const tf_linked_node *n = &f->list->nodes.items[index];
    for (size_t i = 0; i < n->def.input_count && !tf_node_is(n, "Placeholder"); i++) {
        size_t from = f->r->places[n->edges[i].node].region;
        size_t alive = tf_edge_region(f->r, n->edges[i]);
        bool leads_out = (p->role == TF_MERGE || p->role == TF_EXIT) && !n->edges[i].is_control;
        size_t own = leads_out ? alive : p->region;
        if (common_region(f->r, from, own) != from)
            return false;
    }
    return true;
}

static void place_all(finder *f) {
    for (size_t i = 0; i < f->list->nodes.count; i++) {
        size_t index = f->list->order[i];
        const tf_linked_node *n = &f->list->nodes.items[index];
        tf_place place = {.role = role_of(f, n)};
        if (n->def.input_count > 0)
            f->origins[index] = origin_of(f, n->edges[0]);
        if (place.role != TF_TANGLED && !place_node(f, &place, n))
            place.role = TF_TANGLED;
        f->r->places[index] = place;
    }
    for (size_t i = 0; i < f->list->nodes.count; i++)
        if (f->r->places[i].role != TF_TANGLED && !reads_outward(f, i))
            f->r->places[i].role = TF_TANGLED;
}

thaw_status tf_regions_find(tf_regions *r, const tf_node_list *list, const bool *wanted,
                            thaw_error *err) {
    finder f = {r, list, calloc(list->nodes.count + 1, sizeof *f.origins)};
    r->places = calloc(list->nodes.count + 1, sizeof *r->places);
    bool room = f.origins && r->places && VEC_PUSH(&r->all, (tf_region){0});
    if (room)
        place_all(&f);
    for (size_t i = 0; room && wanted && i < list->nodes.count; i++)
        if (!wanted[i] && (r->places[i].role == TF_MERGE || r->places[i].role == TF_EXIT))
            r->places[i].role = TF_TANGLED;
    free(f.origins);
    name_table_free(&f.known);
    arena_free(&f.keys);
    return room && !f.out_of_memory && tf_find_constructs(r, list) ? THAW_OK : FAIL_MEMORY(err);
}

void tf_regions_free(tf_regions *r) {
    for (size_t i = 0; i < r->construct_count; i++) {
        free(r->constructs[i].exits.items);
        free(r->constructs[i].needs.items);
        free(r->constructs[i].state.items);
    }
    free(r->constructs);
    free(r->places);
    free(r->all.items);
}
