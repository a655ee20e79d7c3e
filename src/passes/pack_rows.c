#include "passes/pack_rows.h"

#include <stdlib.h>

/* Requests recurse, at nearly 1 KB of stack each, and a BERT layer is eight deep. One that lies
 * deeper than this is put off, and done from the top of the stack. */
enum { MAX_DEPTH = 128 };

typedef struct packed_value {
    bool fixed;
    bool feeds_keys; /* Attention needs it for every token, whatever else is asked. */
    value *copy;
    value *rows[ROW_KINDS][2];
} packed_value;

value *pack_refuse(packer *p) {
    if (p->b.status == THAW_OK)
        p->impossible = true;
    return builder_fail(&p->b, THAW_ERROR_UNSUPPORTED, "the rows cannot be packed");
}

static value *put_off(packer *p, errand e) {
    p->put_off = e;
    return builder_fail(&p->b, THAW_ERROR_UNSUPPORTED, "the request is put off");
}

/* A stand-in is not kept, since the request may come again. */
static value *remember(const packer *p, value **known, value *made) {
    *known = p->b.status == THAW_OK ? made : NULL;
    return made;
}

bool pack_is_fixed(const packer *p, const value *v) {
    return p->values[v->id].fixed;
}

value *pack_copy_fixed(packer *p, const value *v) {
    const node *n = v->producer;
    packed_value *known = &p->values[v->id];
    if (p->b.status != THAW_OK || !known->fixed || n->input_count > OP_PADDED_INPUTS)
        return pack_refuse(p);
    if (known->copy)
        return known->copy;
    if (p->depth == MAX_DEPTH)
        return put_off(p, (errand){v, .is_copy = true});
    value *inputs[OP_PADDED_INPUTS];
    p->depth++;
    for (size_t i = 0; i < n->input_count; i++)
        inputs[i] = n->inputs[i] ? pack_copy_fixed(p, n->inputs[i]) : NULL;
    p->depth--;
    return remember(p, &known->copy, build_again(&p->b, v, inputs));
}

dim pack_width(const packer *p, const value *v, row_kind kind) {
    dim rows = kind == BY_POSITION   ? p->tokens
               : kind == BY_SEQUENCE ? p->batch
                                     : dim_mul(p->batch, p->tokens);
    dim width = dim_divide_exactly(type_count(&v->type), rows);
    return dim_is_number(width) && width.factor > 0 ? width : dim_unknown();
}

static value *as_matrix(packer *p, value *v, dim width) {
    return BUILD(&p->b, &op_reshape, v, BUILD_INTS(&p->b, -1, width.factor));
}

static value *take_rows(packer *p, value *v, value *indices) {
    return BUILD(&p->b, &op_gather, v, indices, build_int(&p->b, 0));
}

bool pack_counts_positions(const packer *p, request rows) {
    return rows.kind == BY_POSITION || (rows.kind == BY_TOKEN && dim_is(p->batch, 1));
}

value *pack_positions(packer *p, request rows) {
    value *all = p->inputs[PACKED_POSITIONS];
    return rows.picked ? take_rows(p, all, p->inputs[PACKED_PICKS]) : all;
}

value *pack_by_position(packer *p, const value *table, dim width, request rows) {
    return take_rows(p, as_matrix(p, pack_copy_fixed(p, table), width), pack_positions(p, rows));
}

static value *pack_input(packer *p, const value *v) {
    value *ids = p->inputs[PACKED_IDS];
    if (v == p->how->mask)
        return build_full_like(&p->b, ids, v->type.dtype, 1);
    return build_cast(&p->b, v == p->how->ids ? ids : p->inputs[PACKED_SEGMENTS], v->type.dtype);
}

static value *make_rows(packer *p, const value *v, request rows, dim width) {
    bool is_input = value_is(v, &op_input);
    /* The rules for these three read a table where it lies, rather than compute it in each run. */
    bool has_own_rule =
        value_is(v, &op_slice) || value_is(v, &op_broadcast) || value_is(v, &op_reshape);
    if (pack_counts_positions(p, rows) && pack_is_fixed(p, v) && !has_own_rule)
        return pack_by_position(p, v, width, rows);
    if (rows.kind == BY_TOKEN && rows.picked && (is_input || p->values[v->id].feeds_keys))
        return take_rows(p, pack(p, v, (request){BY_TOKEN, false}), p->inputs[PACKED_PICKS]);
    if (is_input)
        return rows.kind == BY_TOKEN ? pack_input(p, v) : pack_refuse(p);
    return pack_op(p, v, rows);
}

value *pack(packer *p, const value *v, request rows) {
    dim width = pack_width(p, v, rows.kind);
    if (p->b.status != THAW_OK || width.unknown)
        return pack_refuse(p);
    value **known = &p->values[v->id].rows[rows.kind][rows.picked];
    if (*known)
        return *known;
    if (p->depth == MAX_DEPTH)
        return put_off(p, (errand){v, rows});
    const char *caller = p->b.name;
    p->depth++;
    p->b.name = v->producer->name;
    value *made = make_rows(p, v, rows, width);
    made->name = made->name ? made->name : v->name;
    made = as_matrix(p, made, width);
    p->b.name = caller;
    p->depth--;
    return remember(p, known, made);
}

/* Each errand is tried again once the one that it had to put off is done. */
static value *pack_output(packer *p, const value *v, request rows) {
    VEC(errand) waiting = {0};
    value *made;
    for (errand e = {v, rows};;) {
        made = e.is_copy ? pack_copy_fixed(p, e.value) : pack(p, e.value, e.rows);
        if (p->put_off.value) {
            p->b.status = THAW_OK;
            if (!VEC_PUSH(&waiting, e))
                builder_fail_memory(&p->b);
            e = p->put_off;
            p->put_off = (errand){0};
        } else if (waiting.count > 0) {
            e = waiting.items[--waiting.count];
        } else {
            break;
        }
    }
    free(waiting.items);
    return made;
}

static void mark_fixed(packer *p, const node *n) {
    bool fixed = n->op != &op_sizes && !(n->op->flags & OP_UNPREDICTABLE);
    for (size_t i = 0; i < n->input_count; i++)
        fixed &= !n->inputs[i] || pack_is_fixed(p, n->inputs[i]);
    for (size_t i = 0; i < n->output_count; i++)
        p->values[n->outputs[i].id].fixed = fixed;
}

static void mark_keys(packer *p, const node *n) {
    for (size_t i = 0; i < n->input_count; i++)
        if (n->inputs[i] && (p->values[n->outputs->id].feeds_keys ||
                             (n->op == &op_attention && (i == ATTENTION_K || i == ATTENTION_V))))
            p->values[n->inputs[i]->id].feeds_keys = true;
}

static void add_inputs(packer *p) {
    enum { TOKENS = 1, BOUNDS, PICKS };
    static const int symbols[PACKED_INPUTS] = {TOKENS, TOKENS, TOKENS, BOUNDS, PICKS, BOUNDS};
    for (size_t i = 0; i < PACKED_INPUTS; i++) {
        p->inputs[i] = build_input(&p->b, &(tensor_type){THAW_INT32, 1, {dim_symbol(symbols[i])}});
        builder_list(&p->b, &p->b.graph->inputs, p->inputs[i]);
    }
}

/* The graph's checks stay behind. They guard against sizes and ids that a tokenizer never gives,
 * and lookups still check theirs. */
static void pack_graph(packer *p, const graph *g) {
    for (size_t i = 0; i < g->nodes.count; i++)
        mark_fixed(p, g->nodes.items[i]);
    for (size_t i = g->nodes.count; i-- > 0;)
        mark_keys(p, g->nodes.items[i]);
    add_inputs(p);
    wanted_rows wanted = p->how->wanted;
    request rows = {wanted == WANT_SEQUENCES ? BY_SEQUENCE : BY_TOKEN, wanted != WANT_ALL_TOKENS};
    for (size_t i = 0; i < g->outputs.count; i++)
        builder_list(&p->b, &p->b.graph->outputs, pack_output(p, g->outputs.items[i], rows));
}

thaw_status passes_pack_rows(bool *packed, graph *g, const packing *how, arena *lasting,
                             thaw_error *err) {
    graph next = {0};
    packer p = {.how = how,
                .batch = how->ids->type.dims[0],
                .tokens = how->ids->type.dims[1],
                .values = calloc(g->value_count + 1, sizeof *p.values)};
    builder_start(&p.b, &next, lasting, err);
    p.b.merge_twins = true;
    if (p.values)
        pack_graph(&p, g);
    else
        builder_fail_memory(&p.b);
    free(p.values);
    thaw_status status = builder_finish(&p.b);
    *packed = status == THAW_OK;
    graph_free(*packed ? g : &next);
    if (!*packed)
        return p.impossible ? THAW_OK : status;
    *g = next;
    return passes_optimize(g, lasting, err);
}
