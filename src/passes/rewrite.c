#include "passes/rewrite.h"

#include <stdlib.h>

#include "passes/passes.h"

/* Real graphs settle in three or four. Stopping early costs only speed. */
enum { MAX_SWEEPS = 12, MAX_TURNS = 8 };

void rewrite_copy_node(builder *b, const node *n, value **mapped) {
    if (b->status != THAW_OK)
        return;
    value **inputs = calloc(n->input_count + 1, sizeof *inputs);
    if (!inputs) {
        builder_fail_memory(b);
        return;
    }
    for (size_t i = 0; i < n->input_count; i++)
        inputs[i] = n->inputs[i] ? mapped[n->inputs[i]->id] : NULL;
    b->name = n->name;
    value *first = build_op(b, n->op, n->attrs, inputs, n->input_count);
    free(inputs);
    if (b->status != THAW_OK && n->name)
        error_prefix(b->err, "node \"%s\"", n->name);
    for (size_t i = 0; i < n->output_count; i++) {
        const value *old = &n->outputs[i];
        value *copy = build_output(b, first, i);
        copy->name = copy->name ? copy->name : old->name;
        mapped[old->id] = mapped[old->id] ? mapped[old->id] : copy;
    }
}

static value *apply_first_match(builder *b, const rule *const *lists, value *v) {
    for (; *lists; lists++) {
        for (const rule *apply = *lists; *apply; apply++) {
            value *replacement = (*apply)(b, v);
            if (replacement || b->status != THAW_OK)
                return replacement;
        }
    }
    return NULL;
}

typedef struct {
    builder b;
    const rule *const *lists;
    value **mapped;
    size_t *uses;
    bool changed;
} sweep;

static void improve(sweep *s, const value *old) {
    value *v = s->mapped[old->id];
    for (int turn = 0; turn < MAX_TURNS && s->b.status == THAW_OK; turn++) {
        value *better = apply_first_match(&s->b, s->lists, v);
        if (!better || better == v)
            break;
        better->name = better->name ? better->name : old->name;
        s->changed = true;
        v = better;
    }
    v->uses += s->uses[old->id];
    s->mapped[old->id] = v;
}

static void copy_list(sweep *s, value_list *to, const value_list *from) {
    for (size_t i = 0; i < from->count; i++)
        builder_list(&s->b, to, s->mapped[from->items[i]->id]);
}

static void copy_graph(sweep *s, const graph *from) {
    graph *to = s->b.graph;
    for (size_t i = 0; i < from->nodes.count && s->b.status == THAW_OK; i++) {
        const node *n = from->nodes.items[i];
        if (n->op != &op_input && !node_is_needed(n, s->uses, NULL))
            continue;
        rewrite_copy_node(&s->b, n, s->mapped);
        for (size_t k = 0; k < n->output_count && s->b.status == THAW_OK; k++)
            improve(s, &n->outputs[k]);
    }
    copy_list(s, &to->inputs, &from->inputs);
    copy_list(s, &to->outputs, &from->outputs);
    for (size_t i = 0; i < from->checks.count && s->b.status == THAW_OK; i++) {
        value *check = s->mapped[from->checks.items[i]->id];
        if (!value_is(check, &op_constant)) /* It was folded, so it holds. */
            builder_list(&s->b, &to->checks, check);
    }
}

static thaw_status sweep_once(bool *changed, graph *g, const rule *const *lists, arena *lasting,
                              thaw_error *err) {
    graph next = {0};
    sweep s = {.lists = lists,
               .mapped = calloc(g->value_count + 1, sizeof *s.mapped),
               .uses = graph_count_own_uses(g)};
    builder_start(&s.b, &next, lasting, err);
    s.b.merge_twins = true;
    if (s.mapped && s.uses)
        copy_graph(&s, g);
    else
        builder_fail_memory(&s.b);
    free(s.mapped);
    free(s.uses);
    thaw_status status = builder_finish(&s.b);
    *changed = s.changed;
    graph_free(status == THAW_OK ? g : &next);
    if (status == THAW_OK)
        *g = next;
    return status;
}

thaw_status rewrite(graph *g, const rule *const *lists, arena *lasting, thaw_error *err) {
    bool changed = true;
    for (int i = 0; i < MAX_SWEEPS && changed; i++)
        TRY(sweep_once(&changed, g, lists, lasting, err));
    return THAW_OK;
}

#define STAGE(...) ((const rule *const[]){fold_rules, layout_rules, algebra_rules, __VA_ARGS__})

thaw_status passes_optimize(graph *g, arena *lasting, thaw_error *err) {
    /* The formulas come first: moving reshapes and fusing sums would break them up. */
    TRY(rewrite(g, STAGE(einsum_rules, gelu_rules, layer_norm_rules, linear_rules, NULL), lasting,
                err));
    TRY(rewrite(g, STAGE(sink_rules, attention_rules, NULL), lasting, err));
    return rewrite(g, STAGE(sink_rules, epilogue_rules, convolution_rules, NULL), lasting, err);
}
