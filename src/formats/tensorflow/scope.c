/* Control edges order things that thaw does not do, such as reading variables. Only those from
 * checks and from unknown ops are kept, as effects; others would make weights needed that nothing
 * reads. So an op that changes state, being unknown, stops every output that waits for it. */
#include "formats/tensorflow/scope.h"

#include <stdlib.h>

/* The node in hand. */
typedef struct {
    tf_scope *scope;
    size_t index;
    const tf_linked_node *node;
    const tf_place *place;
    tf_lowering l;
    value_list effects; /* First a place for a value, then those of its control inputs. */
} task;

tf_scope tf_scope_start(tf_importer *im, tf_body *body) {
    body->memory.meter = im->model->meter;
    body->lowered = arena_alloc(&body->memory, body->list->nodes.count, sizeof *body->lowered);
    if (!body->lowered && im->b.status == THAW_OK)
        im->b.status = arena_fail(&body->memory, im->b.err);
    return (tf_scope){im, body, TF_TOP_REGION, ++im->scopes};
}

value *tf_scope_find(tf_scope *s, tf_edge edge) {
    if (s->body->regions->places[edge.node].region != s->region) {
        value *outside = s->outer ? tf_scope_find(s->outer, edge) : NULL;
        return outside ? nest_capture(s->nest, outside) : NULL;
    }
    const tf_lowered *from = &s->body->lowered[edge.node];
    if (from->done_in != s->id)
        return NULL;
    if (edge.is_control)
        return from->effect;
    return edge.output < from->output_count ? from->outputs[edge.output] : NULL;
}

value *tf_scope_value(tf_scope *s, tf_edge edge) {
    tf_scope_lower(s, edge.node);
    value *v = s->im->b.status == THAW_OK ? tf_scope_find(s, edge) : NULL;
    return v ? v
             : builder_fail(&s->im->b, THAW_ERROR_MODEL, "output %zu of \"%s\" cannot be had",
                            edge.output, s->body->list->nodes.items[edge.node].def.name);
}

static void keep_outputs(tf_scope *s, size_t index, const value_list *outputs) {
    tf_lowered *to = &s->body->lowered[index];
    to->outputs = arena_copy(&s->body->memory, outputs->items, outputs->count * sizeof(value *));
    to->output_count = to->outputs ? outputs->count : 0;
    to->done_in = s->id;
    if (!to->outputs && s->im->b.status == THAW_OK)
        s->im->b.status = arena_fail(&s->body->memory, s->im->b.err);
}

void tf_scope_set(tf_scope *s, size_t index, value *v) {
    if (s->im->b.status == THAW_OK)
        keep_outputs(s, index, &(value_list){&v, 1});
}

/* The edges that are the business of a construct are not the node's own. */
static bool is_own_edge(const tf_place *p, const tf_linked_node *n, size_t input) {
    bool is_switch = p->role == TF_SWITCH || p->role == TF_LOOP_SWITCH;
    if (p->role == TF_TANGLED || tf_node_is(n, "Placeholder"))
        return false;
    return n->edges[input].is_control || !(p->construct || (is_switch && input == 1));
}

/* Returns why the node cannot run, if its inputs already show that. */
static const char *gather_inputs(task *t) {
    const char *problem = NULL;
    t->l.inputs.count = t->l.outputs.count = t->effects.count = 0;
    builder_list(t->l.b, &t->effects, NULL);
    for (size_t i = 0; i < t->node->def.input_count; i++) {
        if (!is_own_edge(t->place, t->node, i))
            continue;
        tf_edge edge = t->node->edges[i];
        value *v = tf_scope_find(t->scope, edge);
        if (v)
            builder_list(t->l.b, edge.is_control ? &t->effects : &t->l.inputs, v);
        else if (t->scope->body->lowered[edge.node].done_in == 0)
            problem = "it is part of a cycle that is no loop";
        else if (!edge.is_control)
            problem = "it reads an output that its source does not have";
    }
    if (t->place->role == TF_TANGLED || t->place->role == TF_STATE)
        return "its inputs do not come from branches and loops that nest, at most 64 deep";
    return problem;
}

static void keep_opaque(task *t, const char *reason) {
    int64_t outputs = (int64_t)size_max(t->node->outputs_read, 1);
    gather_inputs(t); /* Again: a lowering may have changed them. */
    tf_give_all(&t->l, build_op(t->l.b, &op_opaque,
                                ATTRS({.text = t->node->def.op}, {.text = reason}, {.i = outputs}),
                                t->l.inputs.items, t->l.inputs.count));
    t->l.effect = t->l.outputs.count > 0 ? t->l.outputs.items[0] : NULL;
}

/* Forgives the builder a failure that is only the node's, and returns its message or NULL. */
static const char *take_failure(tf_importer *im, thaw_error *outer) {
    builder *b = &im->b;
    b->err = outer;
    if (b->status == THAW_OK)
        return NULL;
    if (b->status != THAW_ERROR_MEMORY)
        b->status = THAW_OK;
    else if (outer != &im->failure && im->failure.status == THAW_ERROR_MEMORY)
        error_set(outer, b->status, "%s", im->failure.message); /* A cursor tells it itself. */
    return im->failure.message;
}

/* Returns false if nobody knows the op. */
static bool apply_lowering(task *t, const tf_op *row) {
    const tf_importer *im = t->scope->im;
    t->l.op = row ? row->op : NULL;
    if (im->bindings && im->bindings->bind && !t->scope->body->caller &&
        im->bindings->bind(im->bindings->context, &t->l))
        return true;
    if (row)
        row->lower(&t->l);
    return row != NULL;
}

static void lower_or_keep(task *t, const tf_op *row) {
    builder *b = t->l.b;
    thaw_error *outer = b->err;
    const char *problem = gather_inputs(t);
    bool known = false;
    if (!problem && b->status == THAW_OK) {
        b->err = &t->scope->im->failure;
        known = apply_lowering(t, row);
        problem = take_failure(t->scope->im, outer);
    }
    if (problem || !known)
        keep_opaque(t, problem ? problem : tf_advice_for(t->node->def.op));
    else if (row && (row->traits & TF_HAS_EFFECT) && t->l.outputs.count > 0)
        t->l.effect = t->l.outputs.items[0];
}

/* `v` again, as a value that needs the node's control inputs. */
static value *after_effects(task *t, value *v) {
    if (t->l.b->status != THAW_OK)
        return v;
    t->effects.items[0] = v;
    return build_op(t->l.b, &op_identity, NULL, t->effects.items, t->effects.count);
}

/* Each tensor that is computed in every run becomes a value of its own, under the source's name, so
 * that it can be fed or fetched. */
static bool gets_names(const task *t) {
    return !t->scope->body->caller && !t->scope->outer && t->place->role != TF_SWITCH &&
           t->place->role != TF_ENTER;
}

static void settle_outputs(task *t) {
    builder *b = t->l.b;
    const char *name = t->node->def.name;
    for (size_t i = 0; i < t->l.outputs.count; i++) {
        value **v = &t->l.outputs.items[i];
        bool is_fresh_input = value_is(*v, &op_input) && !(*v)->name && gets_names(t);
        if (!is_fresh_input && (t->effects.count > 1 || (gets_names(t) && (*v)->name)))
            *v = after_effects(t, *v);
        if (gets_names(t))
            build_name(b, *v, i == 0 ? name : arena_printf(b->lasting, "%s:%zu", name, i));
    }
    keep_outputs(t->scope, t->index, &t->l.outputs);
}

static void finish_task(task *t) {
    tf_lowered *to = &t->scope->body->lowered[t->index];
    settle_outputs(t);
    to->effect = t->l.effect;
    if (t->effects.count > 1)
        to->effect = after_effects(t, to->effect ? to->effect : t->effects.items[1]);
    t->scope->has_effects |= to->effect != NULL;
    free(t->l.inputs.items);
    free(t->l.outputs.items);
    free(t->effects.items);
}

static task start_task(tf_scope *s, size_t index) {
    const tf_linked_node *n = &s->body->list->nodes.items[index];
    builder *b = &s->im->b;
    b->name = n->def.name;
    if (s->body->caller)
        b->name = arena_printf(b->lasting, "%.200s/%.300s", s->body->caller, n->def.name);
    if (!b->name)
        builder_fail_memory(b);
    return (task){s, index, n, &s->body->regions->places[index],
                  .l = {.b = b,
                        .model = s->im->model,
                        .producer_version = s->im->producer_version,
                        .node = &n->def,
                        .scope = s}};
}

static void lower_node(tf_scope *s, size_t index) {
    static const tf_op call_by_name = {"", tf_lower_call_by_name};
    task t = start_task(s, index);
    const tf_op *row = tf_find_op(t.node->def.op);
    if (!row && tf_library_find(&s->im->library, t.node->def.op))
        row = &call_by_name;
    lower_or_keep(&t, row);
    /* Graphs wait for a guarded check through an Identity of its result. */
    if (!t.l.effect && tf_node_is(t.node, "Identity") && t.node->def.input_count > 0)
        t.l.effect = tf_scope_find(s, (tf_edge){t.node->edges[0].node, .is_control = true});
    finish_task(&t);
    bool was_bound = !row && !t.l.effect;
    s->body->lowered[index].traits = row ? row->traits : was_bound ? TF_NO_RESULT : 0;
}

static void lower_construct(tf_scope *s, const tf_construct *c) {
    builder *b = &s->im->b;
    thaw_error *outer = b->err;
    bool has_effects = false;
    b->err = &s->im->failure;
    start_task(s, c->exits.items[0]);
    value *first = tf_raise(s, c, &has_effects);
    const char *failure = take_failure(s->im, outer);
    for (size_t i = 0; i < c->exits.count && b->status == THAW_OK; i++) {
        task t = start_task(s, c->exits.items[i]);
        const char *problem = gather_inputs(&t);
        if (failure || problem)
            keep_opaque(&t, failure ? failure : problem);
        else
            tf_give_exit(&t.l, c, i, first);
        if (has_effects && t.l.outputs.count > 0)
            t.l.effect = t.l.outputs.items[0];
        finish_task(&t);
    }
}

/* The exits of a construct are lowered together, and go by the first. */
static size_t unit_of(const tf_scope *s, size_t index) {
    const tf_construct *c = s->body->regions->places[index].construct;
    return c ? c->exits.items[0] : index;
}

static void push_unit(const tf_scope *s, index_list *stack, size_t index) {
    size_t unit = unit_of(s, index);
    if (s->body->regions->places[unit].region == s->region &&
        s->body->lowered[unit].opened_in != s->id && !VEC_PUSH(stack, unit))
        builder_fail_memory(&s->im->b);
}

static void push_needs(const tf_scope *s, index_list *stack, size_t unit) {
    const tf_place *p = &s->body->regions->places[unit];
    const tf_linked_node *n = &s->body->list->nodes.items[unit];
    for (size_t i = p->construct ? p->construct->needs.count : 0; i-- > 0;)
        push_unit(s, stack, p->construct->needs.items[i]);
    for (size_t i = n->def.input_count; i-- > 0;)
        if (is_own_edge(p, n, i))
            push_unit(s, stack, n->edges[i].node);
}

/* Depth first, with a stack of its own: a graph may be deeper than a thread's. */
void tf_scope_lower(tf_scope *s, size_t index) {
    const builder *b = &s->im->b;
    index_list stack = {0};
    if (b->status == THAW_OK)
        push_unit(s, &stack, index);
    while (stack.count > 0 && b->status == THAW_OK) {
        size_t unit = stack.items[stack.count - 1];
        tf_lowered *state = &s->body->lowered[unit];
        const tf_construct *c = s->body->regions->places[unit].construct;
        if (state->done_in == s->id) {
            stack.count--;
        } else if (state->opened_in != s->id) {
            state->opened_in = s->id;
            push_needs(s, &stack, unit);
        } else if (c) {
            lower_construct(s, c);
        } else {
            lower_node(s, unit);
        }
    }
    free(stack.items);
}
