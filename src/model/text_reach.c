#include "model/text_reach.h"

#include <stdlib.h>

#include "ops/ops.h"

/* A value's is the greatest of its inputs'. */
typedef enum { FROM_CONSTANTS, FROM_TEXT, OUT_OF_REACH } origin;

/* By value id, for the caller to free; NULL when out of memory. */
static origin *find_origins(const graph *g, const text_inputs *inputs) {
    origin *origins = calloc(g->value_count + 1, sizeof *origins);
    for (size_t i = 0; origins && i < g->nodes.count; i++) {
        const node *n = g->nodes.items[i];
        origin most = n->op == &op_input || n->op == &op_opaque ? OUT_OF_REACH : FROM_CONSTANTS;
        for (size_t k = 0; k < n->input_count; k++) {
            const value *x = n->inputs[k];
            /* A training graph's loop also feeds its gradients' stacks, which the passes prune. */
            bool is_stack = n->op == &op_while && value_is(x, &op_opaque);
            if (x && !is_stack && origins[x->id] > most)
                most = origins[x->id];
        }
        for (size_t k = 0; k < n->output_count; k++)
            origins[n->outputs[k].id] = most;
        for (size_t k = 0; k < inputs->feed_count; k++)
            origins[inputs->feeds[k].source->id] = FROM_TEXT;
    }
    return origins;
}

thaw_status text_reach_list_outputs(port_list *out, const thaw_model *m, const text_inputs *inputs,
                                    value *spare, thaw_error *err) {
    const port_list *outputs = &model_signature(m)->outputs;
    origin *origins = find_origins(&m->graph, inputs);
    if (!origins || !VEC_RESERVE(out, outputs->count + 1)) {
        free(origins);
        return FAIL_MEMORY(err);
    }
    for (int lenient = 0; lenient < 2 && out->count == 0; lenient++)
        for (size_t i = 0; i < outputs->count; i++)
            if (lenient || origins[outputs->items[i].value->id] != OUT_OF_REACH)
                out->items[out->count++] = outputs->items[i];
    if (spare && origins[spare->id] != OUT_OF_REACH)
        out->items[out->count++] = (port){NULL, spare};
    free(origins);
    return THAW_OK;
}

static bool lacks_inputs(const graph *g) {
    size_t count = 0;
    for (size_t i = 0; i < g->nodes.count; i++)
        count += g->nodes.items[i]->op == &op_input;
    return count > g->inputs.count;
}

/* Names the last floats that text gives, among those that a user can name. */
static void advise(thaw_error *err, const thaw_model *m, const text_inputs *inputs) {
    origin *origins = find_origins(&m->graph, inputs);
    for (size_t i = m->graph.nodes.count; origins && i-- > 0;) {
        const value *v = m->graph.nodes.items[i]->outputs;
        if (origins[v->id] != FROM_TEXT || !dtype_is_float(v->type.dtype) || !v->name ||
            model_find_tensor(m, v->name) != v)
            continue;
        error_append(err,
                     "\nIf one of these takes the mask or the segments, say so with --role. Text "
                     "alone gets as far as \"%s\", which --output can choose.",
                     v->name);
        break;
    }
    free(origins);
}

thaw_status text_reach_cut(graph *g, port_list *ports, const thaw_model *m,
                           const text_inputs *inputs, arena *lasting, thaw_error *err) {
    TRY(text_reach_list_outputs(ports, m, inputs, NULL, err));
    value **fetches = arena_alloc(lasting, ports->count, sizeof *fetches);
    if (!fetches)
        return arena_fail(lasting, err);
    for (size_t i = 0; i < ports->count; i++)
        fetches[i] = ports->items[i].value;
    graph_cut cut = {inputs->feeds, inputs->feed_count, fetches, ports->count};
    thaw_status status = passes_specialize(g, &m->graph, &cut, lasting, err);
    if (status == THAW_ERROR_DATA && lacks_inputs(g))
        advise(err, m, inputs);
    return status;
}
