/* Names and unchanged weights are not copied: they stay in the source, which the copy holds. */
#include "model/derive.h"

#include <stdlib.h>
#include <string.h>

#include "ops/ops.h"

typedef struct {
    const weight *original, *copy;
    bool is_read; /* By a node of the copy. */
} weight_place;

typedef struct {
    thaw_model *copy;
    const thaw_model *source;
    const derivation *how;
    builder b;
    weight_place *places; /* One for each of the source's weights. */
    name_table by_address;
    value **mapped; /* By the id of a value of the source's graph; NULL if it is left out. */
} deriver;

/* NULL for a literal. */
static weight_place *find_place(const deriver *d, const weight *w) {
    size_t index = name_table_get(&d->by_address, (const char *)&w, sizeof w);
    return index == NAME_ABSENT ? NULL : &d->places[index];
}

static thaw_status index_weights(deriver *d, thaw_error *err) {
    for (size_t i = 0; i < d->source->weights.count; i++) {
        weight_place *p = &d->places[i];
        p->original = p->copy = d->source->weights.items[i];
        if (!name_table_put(&d->by_address, (const char *)&p->original, sizeof p->original, i))
            return FAIL_MEMORY(err);
    }
    return THAW_OK;
}

static thaw_status replace_weight(deriver *d, const new_values *change, thaw_error *err) {
    const weight *old = change->replaces;
    weight_place *place = find_place(d, old);
    if (!place)
        return FAIL(err, THAW_ERROR_ARGUMENT, "%s has no such weight to replace", d->source->name);
    weight w = {.dtype = THAW_FLOAT32, .shape = old->shape, .data = change->values};
    if (change->stored) {
        w = *change->stored;
    } else if (!d->how->borrows) {
        arena elements = {.meter = d->copy->meter, .use = THAW_MEMORY_WEIGHTS};
        w.data = arena_copy(&elements, change->values, weight_bytes(&w));
        if (!w.data)
            return arena_fail(&elements, err);
        arena_adopt(&d->copy->memory, &elements);
    }
    w.name = old->name;
    w.role = old->role;
    place->copy = arena_copy(&d->copy->memory, &w, sizeof w);
    return place->copy ? THAW_OK : arena_fail(&d->copy->memory, err);
}

static const weight *read_weight(deriver *d, const weight *w) {
    weight_place *place = find_place(d, w);
    if (place)
        place->is_read = true;
    return place ? place->copy : w;
}

static void copy_node(deriver *d, const node *n, value **mapped);

static const graph *copy_subgraph(deriver *d, const graph *from) {
    builder *b = &d->b;
    builder_level outer;
    value **mapped = calloc(from->value_count + 1, sizeof *mapped);
    if (!mapped)
        builder_fail_memory(b);
    graph *inner = mapped ? builder_enter(b, &outer) : NULL;
    if (inner) {
        for (size_t i = 0; i < from->nodes.count && b->status == THAW_OK; i++)
            copy_node(d, from->nodes.items[i], mapped);
        for (size_t i = 0; i < from->inputs.count; i++)
            builder_list(b, &inner->inputs, mapped[from->inputs.items[i]->id]);
        for (size_t i = 0; i < from->outputs.count; i++)
            builder_list(b, &inner->outputs, mapped[from->outputs.items[i]->id]);
        for (size_t i = 0; i < from->checks.count; i++)
            builder_list(b, &inner->checks, mapped[from->checks.items[i]->id]);
        builder_leave(b, &outer);
    }
    free(mapped);
    return inner;
}

static void copy_node(deriver *d, const node *n, value **mapped) {
    builder *b = &d->b;
    attr attrs[OP_MAX_ATTRS] = {0};
    for (size_t i = 0; i < op_attr_count(n->op); i++) {
        attrs[i] = n->attrs[i];
        if (n->op->attrs[i].kind == ATTR_WEIGHT)
            attrs[i].weight = read_weight(d, attrs[i].weight);
        else if (n->op->attrs[i].kind == ATTR_GRAPH)
            attrs[i].graph = copy_subgraph(d, attrs[i].graph);
    }
    value **inputs = calloc(n->input_count + 1, sizeof *inputs);
    if (!inputs) {
        builder_fail_memory(b);
        return;
    }
    for (size_t i = 0; i < n->input_count; i++)
        inputs[i] = n->inputs[i] ? mapped[n->inputs[i]->id] : NULL;
    b->name = n->name;
    value *first = build_op(b, n->op, attrs, inputs, n->input_count);
    free(inputs);
    for (size_t i = 0; i < n->output_count; i++) {
        const value *old = &n->outputs[i];
        value *copy = mapped[old->id] = build_output(b, first, i);
        if (old->name)
            build_name(b, copy, old->name);
    }
}

/* NULL when out of memory. */
static size_t *count_uses(const graph *g, const port_list *outputs) {
    value_list roots = {0};
    if (!VEC_RESERVE(&roots, outputs->count + 1))
        return NULL;
    for (size_t i = 0; i < outputs->count; i++)
        roots.items[roots.count++] = outputs->items[i].value;
    size_t *uses = graph_count_uses(g, &roots, NULL);
    free(roots.items);
    return uses;
}

static void copy_graph(deriver *d) {
    const graph *g = &d->source->graph;
    size_t *uses = d->how->outputs ? count_uses(g, d->how->outputs) : NULL;
    if (d->how->outputs && !uses)
        builder_fail_memory(&d->b);
    for (size_t i = 0; i < g->nodes.count && d->b.status == THAW_OK; i++)
        if (!uses || node_is_needed(g->nodes.items[i], uses, NULL))
            copy_node(d, g->nodes.items[i], d->mapped);
    free(uses);
}

static void copy_ports(deriver *d, port_list *to, const port_list *from) {
    for (size_t i = 0; i < from->count; i++) {
        value *copy = d->mapped[from->items[i].value->id];
        if (!copy)
            continue;
        model_add_port(&d->b, to, from->items[i].name, copy);
        if (d->b.status == THAW_OK && !d->how->outputs)
            to->items[to->count - 1].declared = from->items[i].declared;
    }
}

static void copy_signatures(deriver *d) {
    thaw_model *m = d->copy;
    const port_list *chosen = d->how->outputs;
    for (size_t i = 0; i < (chosen ? 1 : d->source->signatures.count); i++) {
        if (i > 0 && !VEC_PUSH(&m->signatures, (signature){0})) {
            builder_fail_memory(&d->b);
            return;
        }
        const signature *from = &d->source->signatures.items[i];
        signature *to = &m->signatures.items[i];
        to->name = from->name;
        to->method = chosen ? NULL : from->method;
        copy_ports(d, &to->inputs, &from->inputs);
        copy_ports(d, &to->outputs, chosen ? chosen : &from->outputs);
    }
    copy_ports(d, &m->features, &d->source->features);
}

static thaw_status list_weights(deriver *d, thaw_error *err) {
    for (size_t i = 0; i < d->source->weights.count; i++) {
        const weight_place *p = &d->places[i];
        bool is_kept = p->is_read || (!d->how->outputs && p->copy->role != ROLE_OPTIMIZER);
        if (is_kept && !VEC_PUSH(&d->copy->weights, p->copy))
            return FAIL_MEMORY(err);
    }
    return THAW_OK;
}

static thaw_status copy_settings(thaw_model *m, const thaw_model *source, thaw_error *err) {
    m->format = source->format;
    m->obstacle = source->obstacle;
    m->may_repeat_weights = source->may_repeat_weights;
    m->precision = source->precision;
    m->text = source->text;
    for (input_role role = 0; role < INPUT_ROLES; role++) {
        value *input; /* It may have been left out. */
        if (m->text.roles[role] && model_require_signature(m, NULL) == THAW_OK &&
            model_find(&input, m, &model_signature(m)->inputs, "input", m->text.roles[role],
                       NULL) != THAW_OK)
            m->text.roles[role] = NULL;
    }
    m->training = source->training;
    m->training.run = NULL;
    memset(&m->training.frozen, 0, sizeof m->training.frozen);
    for (size_t i = 0; i < source->training.frozen.count; i++)
        if (!VEC_PUSH(&m->training.frozen, source->training.frozen.items[i]))
            return FAIL_MEMORY(err);
    return THAW_OK;
}

static thaw_status fill_copy(deriver *d, thaw_error *err) {
    TRY(index_weights(d, err));
    for (size_t i = 0; i < d->how->change_count; i++)
        TRY(replace_weight(d, &d->how->changes[i], err));
    copy_graph(d);
    copy_signatures(d);
    TRY(d->b.status);
    TRY(list_weights(d, err));
    return copy_settings(d->copy, d->source, err);
}

thaw_status model_derive(thaw_model **out, thaw_model *source, const derivation *how,
                         thaw_error *err) {
    static const derivation plain_copy;
    *out = NULL;
    deriver d = {.source = source, .how = how ? how : &plain_copy};
    TRY(model_create_from(&d.copy, source, err));
    if ((d.copy->donor = d.how->donor))
        model_hold(d.copy->donor);
    d.places = calloc(source->weights.count + 1, sizeof *d.places);
    d.mapped = calloc(source->graph.value_count + 1, sizeof *d.mapped);
    builder_start(&d.b, &d.copy->graph, &d.copy->memory, err);
    thaw_status status = d.places && d.mapped ? fill_copy(&d, err) : FAIL_MEMORY(err);
    builder_finish(&d.b);
    name_table_free(&d.by_address);
    free(d.places);
    free(d.mapped);
    if (status == THAW_OK)
        *out = d.copy;
    else
        model_release(d.copy);
    return status;
}
