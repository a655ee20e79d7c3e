#include "runtime/program.h"

#include <stdlib.h>

#include "base/checked.h"
#include "ops/ops.h"
#include "runtime/planner.h"

typedef struct {
    program *program;
    weight_store *store;
    thaw_error *err;
} layout;

static void *allocate(const layout *l, size_t count, size_t size) {
    void *block = arena_alloc(&l->program->graph.memory, count, size);
    if (!block)
        arena_fail(&l->program->graph.memory, l->err);
    return block;
}

static thaw_status locate(operand *out, const layout *l, const value *v, weight_form form) {
    *out = (operand){.value = v};
    if (!value_is(v, &op_constant))
        return THAW_OK;
    held_weight *held;
    TRY(weight_store_request(&held, l->store, v, form, l->err));
    out->held = held;
    return VEC_PUSH(&l->program->weights, held) ? THAW_OK : FAIL_MEMORY(l->err);
}

static thaw_status make_routine(routine *out, const layout *l, const graph *g);

static thaw_status make_step(step *out, const layout *l, const node *n) {
    size_t parts = op_subgraph_count(n->op);
    *out = (step){n, allocate(l, n->input_count, sizeof *out->operands),
                  parts > 0 ? allocate(l, parts, sizeof *out->parts) : NULL};
    if (!out->operands || (parts > 0 && !out->parts))
        return THAW_ERROR_MEMORY;
    for (size_t i = 0; i < n->input_count; i++)
        TRY(locate(&out->operands[i], l, n->inputs[i],
                   n->op->form_of ? n->op->form_of(n, i) : FORM_PLAIN));
    for (size_t i = 0; i < parts; i++)
        TRY(make_routine(&out->parts[i], l, n->attrs[i].graph));
    l->program->most_inputs = size_max(l->program->most_inputs, n->input_count);
    l->program->most_outputs = size_max(l->program->most_outputs, n->output_count);
    return THAW_OK;
}

static thaw_status make_steps(routine *r, const layout *l, const size_t *uses) {
    for (size_t i = 0; i < r->graph->nodes.count; i++) {
        const node *n = r->graph->nodes.items[i];
        if (n->op != &op_input && n->op != &op_constant && node_is_needed(n, uses, NULL))
            TRY(make_step(&r->steps[r->step_count++], l, n));
    }
    return THAW_OK;
}

static thaw_status make_routine(routine *out, const layout *l, const graph *g) {
    *out = (routine){.graph = g,
                     .steps = allocate(l, g->nodes.count, sizeof *out->steps),
                     .outputs = allocate(l, g->outputs.count, sizeof *out->outputs),
                     .buffer_of = allocate(l, g->value_count, sizeof *out->buffer_of)};
    if (!out->steps || !out->outputs || !out->buffer_of)
        return THAW_ERROR_MEMORY;
    size_t *uses = graph_count_own_uses(g);
    thaw_status status = uses ? make_steps(out, l, uses) : FAIL_MEMORY(l->err);
    free(uses);
    TRY(status);
    for (size_t i = 0; i < g->outputs.count; i++)
        TRY(locate(&out->outputs[i], l, g->outputs.items[i], FORM_PLAIN));
    return planner_assign_buffers(out, l->err);
}

static void measure_stack(program *p, const routine *r, size_t values, size_t buffers) {
    values += r->graph->value_count;
    buffers += r->buffer_count;
    p->value_count = size_max(p->value_count, values);
    p->buffer_count = size_max(p->buffer_count, buffers);
    for (const step *s = r->steps; s < r->steps + r->step_count; s++)
        for (size_t i = 0; i < op_subgraph_count(s->node->op); i++)
            measure_stack(p, &s->parts[i], values, buffers + s->node->output_count);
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

static thaw_status lay_out(program *p, weight_store *store, thaw_error *err) {
    TRY(make_routine(&p->main, &(layout){p, store, err}, &p->graph));
    measure_stack(p, &p->main, 0, 0);
    return drop_repeats(&p->weights, err);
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
    thaw_status status = lay_out(p, store, err);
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
    free(p->weights.items);
    free(p);
}

static void size_buffers(size_t *sizes, const routine *r, const int64_t symbols[MAX_SYMBOLS]) {
    size_t *spares = sizes + r->buffer_count;
    for (const step *s = r->steps; s < r->steps + r->step_count; s++) {
        const node *n = s->node;
        for (size_t k = 0; k < n->output_count; k++) {
            size_t at = r->buffer_of[n->outputs[k].id];
            size_t bytes = planner_bytes(&n->outputs[k], symbols);
            if (at != NO_BUFFER)
                sizes[at] = size_max(sizes[at], bytes);
            if (n->op == &op_while)
                spares[k] = size_max(spares[k], bytes);
        }
        for (size_t i = 0; i < op_subgraph_count(n->op); i++)
            size_buffers(spares + n->output_count, &s->parts[i], symbols);
    }
}

void program_buffer_sizes(size_t *sizes, const program *p, const int64_t symbols[MAX_SYMBOLS]) {
    for (size_t i = 0; i < p->buffer_count; i++)
        sizes[i] = 0;
    size_buffers(sizes, &p->main, symbols);
}

static size_t bound_size(dim size, const int64_t symbols[MAX_SYMBOLS]) {
    dim bound = dim_bind(size, symbols);
    return bound.unknown ? 0 : (size_t)bound.factor;
}

static size_t scratch_of(const step *s, compute on, const int64_t symbols[MAX_SYMBOLS]) {
    const node *n = s->node;
    if (n->op == &op_linear && n->outputs->type.rank > 0) {
        const tensor_type *y = &n->outputs->type;
        const packed_matrix *w = &s->operands[LINEAR_WEIGHT].held->matrix;
        gemm_job job = {.rows = bound_size(type_span(y, 0, y->rank - 1), symbols),
                        .a_stride = w->depth,
                        .b = {NULL, w->depth, w->columns, w->format}, /* It may be being loaded. */
                        .c_stride = w->columns};
        return gemm_scratch_bytes(on, &job);
    }
    if (n->op == &op_attention && n->inputs[ATTENTION_K]->type.rank == 3) {
        const tensor_type *keys = &n->inputs[ATTENTION_K]->type;
        size_t heads = (size_t)n->attrs[ATTENTION_HEADS].i;
        return attention_scratch_bytes(on, bound_size(keys->dims[1], symbols),
                                       bound_size(keys->dims[2], symbols) / heads);
    }
    return 0;
}

size_t program_scratch_bytes(const program *p, compute on, const int64_t symbols[MAX_SYMBOLS]) {
    size_t most = 0;
    for (size_t i = 0; i < p->main.step_count; i++)
        most = size_max(most, scratch_of(&p->main.steps[i], on, symbols));
    return most;
}
