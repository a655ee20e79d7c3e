#include "model/fused.h"

#include <stdlib.h>

#include "model/text_reach.h"
#include "ops/ops.h"

static thaw_status fuse(fused_model *f, const thaw_model *m, const feed *feeds, size_t feed_count,
                        const port_list *outputs, thaw_error *err) {
    value **fetches = arena_alloc(&f->memory, outputs->count + 1, sizeof *fetches);
    if (!fetches || !VEC_RESERVE(&f->outputs, outputs->count + 1))
        return arena_fail(&f->memory, err);
    for (size_t i = 0; i < outputs->count; i++) {
        fetches[i] = outputs->items[i].value;
        f->outputs.items[f->outputs.count++] = outputs->items[i].name;
    }
    graph_cut cut = {feeds, feed_count, fetches, outputs->count};
    TRY(passes_specialize(&f->graph, &m->graph, &cut, &f->memory, err));
    return passes_optimize(&f->graph, &f->memory, err);
}

thaw_status fused_model_for_text(fused_model *out, const thaw_model *m, value *spare,
                                 thaw_error *err) {
    *out = (fused_model){.memory.meter = m->meter};
    TRY(model_check_graph(m, err));
    TRY(text_inputs_find(&out->text, m, err));
    const text_inputs *text = &out->text;
    for (size_t i = 0; i < text->feed_count; i++)
        if (!text->feeds[i].is_fixed && !VEC_PUSH(&out->inputs, text->names[i]))
            return FAIL_MEMORY(err);
    port_list outputs = {0};
    thaw_status status = text_reach_list_outputs(&outputs, m, text, spare, err);
    if (status == THAW_OK)
        status = fuse(out, m, text->feeds, text->feed_count, &outputs, err);
    free(outputs.items);
    return error_at(status, err, m->name);
}

/* Each open size is a symbol of its own, since nothing says that two are equal. */
static thaw_status open_feed(feed *out, int *symbols, value *input, thaw_error *err) {
    *out = (feed){input, {.dtype = input->type.dtype}};
    type_copy_shape(&out->type, &input->type);
    for (int axis = 0; axis < out->type.rank; axis++) {
        if (dim_is_number(out->type.dims[axis]))
            continue;
        if (++*symbols == MAX_SYMBOLS)
            return FAIL(err, THAW_ERROR_UNSUPPORTED, "its inputs have more than %d open sizes",
                        MAX_SYMBOLS - 1);
        out->type.dims[axis] = dim_symbol(*symbols);
    }
    return THAW_OK;
}

/* `uses` counts the readers in the model's graph, and is cleared for the inputs that are fed. */
static thaw_status feed_and_fuse(fused_model *f, const thaw_model *m, size_t *uses,
                                 thaw_error *err) {
    const signature *s = model_signature(m);
    feed *feeds = arena_alloc(&f->memory, s->inputs.count + 1, sizeof *feeds);
    if (!feeds || !VEC_RESERVE(&f->inputs, s->inputs.count + 1))
        return arena_fail(&f->memory, err);
    int symbols = 0;
    for (size_t i = 0; i < s->inputs.count; i++) {
        value *input = s->inputs.items[i].value;
        if (uses[input->id] == 0 || (value_is(input, &op_default) && input->type.rank < 1))
            continue;
        uses[input->id] = 0;
        TRY(open_feed(&feeds[f->inputs.count], &symbols, input, err));
        f->inputs.items[f->inputs.count++] = s->inputs.items[i].name;
    }
    return fuse(f, m, feeds, f->inputs.count, &s->outputs, err);
}

static size_t *count_uses(const thaw_model *m) {
    const port_list *outputs = &model_signature(m)->outputs;
    value_list roots = {0};
    if (!VEC_RESERVE(&roots, outputs->count + 1))
        return NULL;
    for (size_t i = 0; i < outputs->count; i++)
        roots.items[roots.count++] = outputs->items[i].value;
    size_t *uses = graph_count_uses(&m->graph, &roots, NULL);
    free(roots.items);
    return uses;
}

thaw_status fused_model_for_tensors(fused_model *out, const thaw_model *m, thaw_error *err) {
    *out = (fused_model){.memory.meter = m->meter};
    TRY(model_check_graph(m, err));
    size_t *uses = count_uses(m);
    thaw_status status = uses ? feed_and_fuse(out, m, uses, err) : FAIL_MEMORY(err);
    free(uses);
    return error_at(status, err, m->name);
}

value *fused_model_input(const fused_model *f, input_role role) {
    int index = f->text.feed_of[role];
    return index < 0 ? NULL : f->graph.inputs.items[index];
}

size_t fused_model_count(const fused_model *f, const op_def *op) {
    size_t count = 0;
    for (size_t i = 0; i < f->graph.nodes.count; i++)
        count += f->graph.nodes.items[i]->op == op;
    return count;
}

void fused_model_free(fused_model *f) {
    graph_free(&f->graph);
    arena_free(&f->memory);
    free(f->inputs.items);
    free(f->outputs.items);
    *f = (fused_model){0};
}
