#include "runtime/program.h"

#include <stdlib.h>

#include "base/checked.h"
#include "ops/ops.h"
#include "runtime/planner.h"

static thaw_status locate(operand *out, program *p, weight_store *store, const value *v,
                          weight_form form, thaw_error *err) {
    *out = (operand){.value = v};
    if (!value_is(v, &op_constant))
        return THAW_OK;
    held_weight *held;
    TRY(weight_store_request(&held, store, v, form, err));
    out->held = held;
    return VEC_PUSH(&p->weights, held) ? THAW_OK : FAIL_MEMORY(err);
}

static thaw_status add_step(program *p, const node *n, weight_store *store, thaw_error *err) {
    step s = {n, arena_alloc(&p->graph.memory, n->input_count, sizeof *s.operands)};
    if (!s.operands || !VEC_PUSH(&p->steps, s))
        return arena_fail(&p->graph.memory, err);
    for (size_t i = 0; i < n->input_count; i++)
        TRY(locate(&s.operands[i], p, store, n->inputs[i],
                   n->op->form_of ? n->op->form_of(n, i) : FORM_PLAIN, err));
    p->most_inputs = size_max(p->most_inputs, n->input_count);
    p->most_outputs = size_max(p->most_outputs, n->output_count);
    return THAW_OK;
}

/* Keeps the first use of each, so that weights lie in memory in the order a run reads them. */
static thaw_status drop_repeats(held_list *list, thaw_error *err) {
    name_table seen = {0};
    size_t kept = 0;
    bool room = true;
    for (size_t i = 0; room && i < list->count; i++) {
        if (name_table_get(&seen, (const char *)&list->items[i], sizeof(void *)) != NAME_ABSENT)
            continue;
        list->items[kept] = list->items[i];
        room = name_table_put(&seen, (const char *)&list->items[kept], sizeof(void *), kept);
        kept++;
    }
    name_table_free(&seen);
    list->count = kept;
    return room ? THAW_OK : FAIL_MEMORY(err);
}

static thaw_status lay_out(program *p, const size_t *uses, weight_store *store, thaw_error *err) {
    graph *g = &p->graph;
    for (size_t i = 0; i < g->nodes.count; i++) {
        const node *n = g->nodes.items[i];
        if (n->op != &op_input && n->op != &op_constant && node_is_needed(n, uses, NULL))
            TRY(add_step(p, n, store, err));
    }
    p->outputs = arena_alloc(&g->memory, g->outputs.count, sizeof *p->outputs);
    p->buffer_of = arena_alloc(&g->memory, g->value_count, sizeof *p->buffer_of);
    if (!p->outputs || !p->buffer_of)
        return arena_fail(&g->memory, err);
    for (size_t i = 0; i < g->outputs.count; i++)
        TRY(locate(&p->outputs[i], p, store, g->outputs.items[i], FORM_PLAIN, err));
    TRY(drop_repeats(&p->weights, err));
    return planner_assign_buffers(p, err);
}

thaw_status program_create(program **out, graph *g, weight_store *store, thaw_error *err) {
    *out = NULL;
    program *p = calloc(1, sizeof *p);
    if (!p) {
        graph_free(g);
        return FAIL_MEMORY(err);
    }
    p->graph = *g;
    *g = (graph){0};
    size_t *uses = graph_count_own_uses(&p->graph);
    thaw_status status = uses ? lay_out(p, uses, store, err) : FAIL_MEMORY(err);
    free(uses);
    if (status == THAW_OK)
        *out = p;
    else
        program_free(p);
    return status;
}

void program_free(program *p) {
    if (!p)
        return;
    graph_free(&p->graph);
    free(p->steps.items);
    free(p->weights.items);
    free(p);
}

void program_buffer_sizes(size_t *sizes, const program *p, const int64_t symbols[MAX_SYMBOLS]) {
    for (size_t i = 0; i < p->buffer_count; i++)
        sizes[i] = 0;
    for (size_t i = 0; i < p->steps.count; i++) {
        const node *n = p->steps.items[i].node;
        for (size_t k = 0; k < n->output_count; k++) {
            size_t at = p->buffer_of[n->outputs[k].id];
            if (at != NO_BUFFER)
                sizes[at] = size_max(sizes[at], planner_bytes(&n->outputs[k], symbols));
        }
    }
}
