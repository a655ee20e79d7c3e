#include "model/pooled.h"

#include <stdlib.h>

#include "ops/ops.h"

bool pooled_may_serve(const graph_cut *cut) {
    bool has_integers = false;
    for (size_t i = 0; i < cut->feed_count; i++) {
        const tensor_type *type = &cut->feeds[i].type;
        if (type->rank != 2 || !dtype_is_numeric(type->dtype) ||
            !type_same_shape(type, &cut->feeds->type))
            return false;
        has_integers |= dtype_is_integer(type->dtype);
    }
    for (size_t i = 0; i < cut->fetch_count; i++)
        if (cut->fetches[i]->type.rank > 2)
            return false;
    return has_integers && cut->feed_count <= INPUT_ROLES;
}

/* Whether each of the cut's feeds has a role, and the ids are among them. */
static bool find_roles(pooled_program *p, const thaw_model *m, const graph_cut *cut) {
    text_inputs known;
    if (text_inputs_find(&known, m, NULL) != THAW_OK)
        return false;
    size_t found = 0;
    for (input_role role = 0; role < INPUT_ROLES; role++) {
        p->feed_of[role] = -1;
        for (size_t i = 0; known.feed_of[role] >= 0 && i < cut->feed_count; i++)
            if (cut->feeds[i].source == known.feeds[known.feed_of[role]].source)
                p->feed_of[role] = (int)i;
        found += p->feed_of[role] >= 0;
    }
    return found == cut->feed_count && p->feed_of[INPUT_IDS] >= 0;
}

static const value *input_for(const pooled_program *p, const graph *g, input_role role) {
    return p->feed_of[role] < 0 ? NULL : g->inputs.items[p->feed_of[role]];
}

static bool has_a_vector_for_each_row(const value *output, dim batch) {
    const tensor_type *t = &output->type;
    return (t->rank == 1 || (t->rank == 2 && dim_is_number(t->dims[1]))) &&
           dim_equal(t->dims[0], batch);
}

/* Packing leaves a graph's checks behind. Those on sizes are covered by the lookups' own. */
static thaw_status checks_elements(bool *out, const graph *g, thaw_error *err) {
    bool *from_elements = calloc(g->value_count + 1, sizeof *from_elements);
    if (!from_elements)
        return FAIL_MEMORY(err);
    *out = false;
    for (size_t i = 0; i < g->nodes.count; i++) {
        const node *n = g->nodes.items[i];
        bool reads = n->op == &op_input;
        for (size_t k = 0; n->op != &op_sizes && k < n->input_count; k++)
            reads |= n->inputs[k] && from_elements[n->inputs[k]->id];
        for (size_t k = 0; k < n->output_count; k++)
            from_elements[n->outputs[k].id] = reads;
        *out |= n->op == &op_check && n->inputs[0] && from_elements[n->inputs[0]->id];
    }
    free(from_elements);
    return THAW_OK;
}

static thaw_status pack(bool *packed, pooled_program *p, graph *g, arena *lasting,
                        thaw_error *err) {
    packing how = {.ids = g->inputs.items[p->feed_of[INPUT_IDS]],
                   .mask = input_for(p, g, INPUT_MASK),
                   .segments = input_for(p, g, INPUT_SEGMENTS),
                   .wanted = WANT_SEQUENCES,
                   .pad_id = p->pad_id,
                   .pads_any_length = true};
    int *ranks = arena_alloc(lasting, g->outputs.count, sizeof *ranks);
    if (!ranks)
        return arena_fail(lasting, err);
    p->ranks = ranks;
    bool refused;
    TRY(checks_elements(&refused, g, err));
    for (size_t i = 0; i < g->outputs.count; i++) {
        refused |= !has_a_vector_for_each_row(g->outputs.items[i], how.ids->type.dims[0]);
        ranks[i] = g->outputs.items[i]->type.rank;
    }
    return refused ? THAW_OK : passes_pack_rows(packed, g, &how, lasting, err);
}

thaw_status pooled_plan(pooled_program **out, graph *g, const thaw_model *m, const graph_cut *cut,
                        arena *lasting, thaw_error *err) {
    *out = NULL;
    pooled_program p = {.pad_id = m->text.tokenizer ? tokenizer_pad_id(m->text.tokenizer) : 0};
    if (!find_roles(&p, m, cut))
        return THAW_OK;
    bool packed = false;
    TRY(passes_specialize(g, &m->graph, cut, lasting, err));
    TRY(passes_optimize(g, lasting, err));
    TRY(pack(&packed, &p, g, lasting, err));
    if (!packed)
        return THAW_OK;
    *out = arena_copy(lasting, &p, sizeof p);
    return *out ? THAW_OK : arena_fail(lasting, err);
}

/* A run's inputs, and the arrays of its batch while they are filled. */
typedef struct {
    const pooled_program *pooled;
    const tensor *inputs;
    size_t length;
    int32_t *ids, *segments, *positions;
    size_t tokens;
} gathering;

static double element(const gathering *g, input_role role, size_t index, double otherwise) {
    int at = g->pooled->feed_of[role];
    return at < 0 ? otherwise : dtype_read_double(g->inputs[at].data, g->inputs[at].dtype, index);
}

static bool is_padding(const gathering *g, size_t index) {
    return element(g, INPUT_MASK, index, 0) == 0 && element(g, INPUT_SEGMENTS, index, 0) == 0 &&
           element(g, INPUT_IDS, index, 0) == g->pooled->pad_id;
}

static bool take_index(int32_t *out, double number) {
    *out = number >= 0 && number <= INT32_MAX ? (int32_t)number : 0;
    return *out == number;
}

/* A row that starts with the padding's id might have no token that the graph's own mask shows. */
static bool gather_row(gathering *g, size_t start) {
    size_t end = start + g->length;
    while (end > start && is_padding(g, end - 1))
        end--;
    for (size_t i = start; i < end; i++, g->tokens++) {
        g->positions[g->tokens] = (int32_t)(i - start);
        if (element(g, INPUT_MASK, i, 1) != 1 ||
            !take_index(&g->ids[g->tokens], element(g, INPUT_IDS, i, 0)) ||
            !take_index(&g->segments[g->tokens], element(g, INPUT_SEGMENTS, i, 0)))
            return false;
    }
    return element(g, INPUT_IDS, start, 0) != g->pooled->pad_id;
}

thaw_status pooled_gather(token_batch *out, const pooled_program *p, const tensor *inputs,
                          arena *memory, thaw_error *err) {
    *out = (token_batch){0};
    size_t rows = (size_t)inputs->shape.dims[0], most = tensor_count(inputs);
    if (most == 0 || most > INT32_MAX)
        return THAW_OK;
    int32_t *numbers = arena_alloc(memory, 3 * most + 2 * (rows + 1), sizeof *numbers);
    if (!numbers)
        return arena_fail(memory, err);
    gathering g = {p, inputs, most / rows, numbers, numbers + most, numbers + 2 * most};
    int32_t *offsets = numbers + 3 * most, *pick_offsets = offsets + rows + 1;
    for (size_t row = 0; row < rows; row++) {
        if (!gather_row(&g, row * g.length))
            return THAW_OK;
        offsets[row + 1] = (int32_t)g.tokens;
        pick_offsets[row + 1] = (int32_t)row + 1;
    }
    *out = (token_batch){.rows = rows,
                         .tokens = g.tokens,
                         .pick_count = rows,
                         .ids = g.ids,
                         .segments = g.segments,
                         .positions = g.positions,
                         .offsets = offsets,
                         .picks = offsets,
                         .pick_offsets = pick_offsets};
    return THAW_OK;
}
