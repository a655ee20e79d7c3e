/* Which nodes go with the dropped variables. Everything that a prediction could need stays: a node
 * goes only if it depends on what is dropped, or serves nothing else and does not compute the
 * model's answers from its inputs. */
#include "formats/strip/graph_edit.h"

static bool is_variable(const edit_node *n) {
    return edit_is(n, "VariableV2") || edit_is(n, "Variable") || edit_is(n, "VarHandleOp") ||
           edit_is(n, "_Arg");
}

static bool is_read(const edit_node *n) {
    return edit_is(n, "Identity") || edit_is(n, "ReadVariableOp");
}

static bool is_assignment(const edit_node *n) {
    return edit_is(n, "Assign") || edit_is(n, "AssignVariableOp");
}

static edit_node *input_of(const edit_node *n, size_t index) {
    return index < n->def.input_count && !n->edges[index].is_control ? n->edges[index].from : NULL;
}

void prune_node(graph_edit *g, edit_node *n, node_fate fate) {
    if (n && fate > n->fate) {
        n->fate = fate;
        g->queue[g->queued++] = n;
    }
}

/* The key that a variable has unless its saver gives it another: a slice goes by the whole's. */
static void default_key(path_buffer key, const edit_node *variable) {
    path_format(key, NULL, "%s", variable->def.name);
    for (char *part = key; (part = strstr(part, "/part_")); part++) {
        char *digits = part + strlen("/part_"), *end = digits + strspn(digits, "0123456789");
        if (end > digits && (*end == '/' || *end == '\0')) {
            memmove(part, end, strlen(end) + 1);
            return;
        }
    }
}

/* For a variable that is saved or restored under a dropped key. A second saver may do that to one
 * that stays under its own, as the saver of moving averages does. */
static void cut_variable_behind(graph_edit *g, const selection *s, edit_node *n) {
    for (int steps = 0; steps < 8 && is_read(n); steps++)
        n = input_of(n, 0);
    if (!is_variable(n))
        return;
    path_buffer key;
    default_key(key, n);
    if (edit_is(n, "_Arg") || !(selection_has(s, key) || selection_has(s, n->def.name)))
        prune_node(g, n, FATE_CUT);
}

static void pass_to(graph_edit *g, const selection *s, const edit_link *link, node_fate fate) {
    edit_node *reader = link->reader;
    edit_edge *e = &reader->edges[link->input];
    if (e->is_cut)
        return;
    if (fate == FATE_LOST) {
        prune_node(g, reader, FATE_LOST);
    } else if (e->is_control || (edit_is(reader, "Pack") && edit_is(e->from, "ShardedFilename"))) {
        e->is_cut = true;
    } else {
        bool is_upkeep =
            is_read(reader) || is_assignment(reader) || edit_is(reader, "DisableCopyOnRead");
        prune_node(g, reader, is_upkeep ? FATE_CUT : FATE_LOST);
        if (is_assignment(reader) && link->input == 1)
            cut_variable_behind(g, s, input_of(reader, 0));
    }
}

/* Sets the node's `places`, if it loses any entries, and gives the number of those left. */
static thaw_status place_entries(size_t *left, graph_edit *g, edit_node *n, const selection *s,
                                 thaw_error *err) {
    tf_tensor keys;
    TRY(tf_read_tensor(&keys, tf_attr_field(&input_of(n, 1)->def, "value", TF_TENSOR).bytes,
                       &g->memory, err));
    size_t count = keys.elements.dtype == THAW_STRING ? shape_count(&keys.elements.shape) : 0;
    size_t *places = arena_alloc(&g->memory, count, sizeof *places);
    if (!places)
        return arena_fail(&g->memory, err);
    *left = 0;
    for (size_t i = 0; i < count; i++) {
        const char *key = ((const byte_string *)keys.elements.data)[i].data;
        places[i] = key && selection_lacks(s, key) ? NAME_ABSENT : (*left)++;
    }
    n->places = *left < count ? places : NULL;
    n->place_count = *left < count ? count : 0;
    return THAW_OK;
}

/* Inputs: the file, the keys, the slices and, to save, the tensors. */
static thaw_status shorten_list(graph_edit *g, edit_node *n, const selection *s, thaw_error *err) {
    enum { FIRST_TENSOR = 3 };
    size_t left;
    TRY(place_entries(&left, g, n, s, err));
    if (!n->places)
        return THAW_OK;
    for (size_t i = 1; i < FIRST_TENSOR; i++) {
        input_of(n, i)->places = n->places;
        input_of(n, i)->place_count = n->place_count;
    }
    bool restores = edit_is(n, "RestoreV2");
    for (size_t i = 0; !restores && i < n->place_count && input_of(n, FIRST_TENSOR + i); i++)
        if (n->places[i] == NAME_ABSENT) {
            n->edges[FIRST_TENSOR + i].is_cut = true;
            cut_variable_behind(g, s, input_of(n, FIRST_TENSOR + i));
        }
    for (const edit_link *link = n->readers; restores && link; link = link->next) {
        const edit_edge *e = &link->reader->edges[link->input];
        if (!e->is_control && e->output < n->place_count && n->places[e->output] == NAME_ABSENT)
            pass_to(g, s, link, FATE_CUT);
    }
    if (left == 0)
        prune_node(g, n, FATE_CUT);
    if (left == 0 && edit_is(input_of(n, 0), "ShardedFilename"))
        prune_node(g, input_of(n, 0), FATE_CUT);
    return THAW_OK;
}

thaw_status prune_savers(graph_edit *g, const selection *s, thaw_error *err) {
    for (edit_node *n = g->nodes; n < g->nodes + g->count; n++)
        if ((edit_is(n, "RestoreV2") || edit_is(n, "SaveV2") || edit_is(n, "SaveSlices")) &&
            edit_is(input_of(n, 1), "Const") && edit_is(input_of(n, 2), "Const"))
            TRY(shorten_list(g, n, s, err));
    return THAW_OK;
}

bool is_update_op(const char *op) {
    op += strncmp(op, "Resource", strlen("Resource")) == 0 ? strlen("Resource") : 0;
    op += strncmp(op, "Sparse", strlen("Sparse")) == 0 ? strlen("Sparse") : 0;
    return strncmp(op, "Apply", strlen("Apply")) == 0;
}

void prune_training(graph_edit *g, const selection *s) {
    g->lacks_updates = !selection_keeps_optimizer(s);
    for (edit_node *n = g->nodes; n < g->nodes + g->count; n++) {
        if (g->lacks_updates && is_update_op(n->def.op))
            prune_node(g, n, FATE_LOST);
        if (!is_variable(n) || selection_has(s, n->def.name))
            continue;
        path_buffer key;
        default_key(key, n);
        if (selection_lacks(s, key) || selection_lacks(s, n->def.name))
            prune_node(g, n, FATE_CUT);
    }
}

void prune_readers(graph_edit *g, const selection *s) {
    for (size_t next = 0; next < g->queued; next++)
        for (const edit_link *link = g->queue[next]->readers; link; link = link->next)
            pass_to(g, s, link, g->queue[next]->fate);
    g->queued = 0;
}

enum {
    NEEDED = 1,
    SERVES_LOST = 2, /* It leads to a condemned node. */
    FROM_INPUT = 4,
    FROM_GRADIENT = 8,
};

void prune_pin(edit_node *n) {
    n->marks |= NEEDED;
}

static void mark(graph_edit *g, edit_node *n, unsigned marks) {
    if (n && !(n->marks & marks)) {
        n->marks |= marks;
        g->queue[g->queued++] = n;
    }
}

static void queue_marked(graph_edit *g, unsigned marks) {
    g->queued = 0;
    for (edit_node *n = g->nodes; n < g->nodes + g->count; n++)
        if (n->marks & marks)
            g->queue[g->queued++] = n;
}

static void spread_to_readers(graph_edit *g, unsigned marks) {
    queue_marked(g, marks);
    for (size_t next = 0; next < g->queued; next++)
        for (const edit_link *link = g->queue[next]->readers; link; link = link->next)
            if (!link->reader->edges[link->input].is_control)
                mark(g, link->reader, marks);
}

static void spread_to_inputs(graph_edit *g, unsigned marks) {
    queue_marked(g, marks);
    for (size_t next = 0; next < g->queued; next++) {
        const edit_node *n = g->queue[next];
        for (size_t i = 0; i < n->def.input_count; i++)
            if (!n->edges[i].is_cut)
                mark(g, n->edges[i].from, marks);
    }
}

/* Whether tf.gradients() made the node, for training: it starts each scope with a Fill of ones. */
static bool is_spent_gradient(const graph_edit *g, const edit_node *n) {
    const char *name = n->def.name;
    for (const char *at = name; (at = strstr(at, "gradients")); at++) {
        path_buffer start;
        path_format(start, NULL, "%.*s/Fill", (int)((size_t)(at - name) + strcspn(at, "/")), name);
        const edit_node *ones = graph_edit_find(g, start);
        if (edit_is(ones, "Fill") && ones->marks & SERVES_LOST)
            return true;
    }
    return false;
}

static bool is_model_input(const edit_node *n) {
    return edit_is(n, "PlaceholderWithDefault") ||
           !(input_of(n, 0) || edit_is(n, "Const") || edit_is(n, "NoOp") || is_variable(n));
}

static bool is_expendable(const graph_edit *g, const edit_node *n) {
    if (n->marks & FROM_GRADIENT)
        return n->marks & SERVES_LOST || is_spent_gradient(g, n) || strstr(n->def.op, "Summary");
    return n->marks & SERVES_LOST && !(n->marks & FROM_INPUT) && !is_variable(n);
}

void prune_unused(graph_edit *g) {
    edit_node *end = g->nodes + g->count;
    for (edit_node *n = g->nodes; n < end; n++)
        n->marks |= (n->fate != FATE_KEPT ? SERVES_LOST : 0) | (is_model_input(n) ? FROM_INPUT : 0);
    spread_to_inputs(g, SERVES_LOST);
    spread_to_readers(g, FROM_INPUT);
    for (edit_node *n = g->nodes; n < end; n++)
        n->marks |= is_spent_gradient(g, n) ? FROM_GRADIENT : 0;
    spread_to_readers(g, FROM_GRADIENT);
    for (edit_node *n = g->nodes; n < end; n++)
        n->marks |= n->fate == FATE_KEPT && !is_expendable(g, n) ? NEEDED : 0;
    spread_to_inputs(g, NEEDED);
    for (edit_node *n = g->nodes; n < end; n++)
        if (!(n->marks & NEEDED))
            n->fate = FATE_LOST;
}
