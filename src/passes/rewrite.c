#include "passes/rewrite.h"

#include <stdlib.h>

#include "passes/copier.h"
#include "passes/passes.h"

/* Real graphs settle in three or four. Stopping early costs only speed. */
enum { MAX_SWEEPS = 12 };

static void copy_graph(const copier *c) {
    copy_inputs(c);
    copy_nodes(c);
    for (size_t i = 0; i < c->from->outputs.count; i++)
        builder_list(c->b, &c->b->graph->outputs, c->mapped[c->from->outputs.items[i]->id]);
}

static thaw_status sweep_once(bool *changed, graph *g, const rule *const *lists,
                              const graph_editor *editor, arena *lasting, thaw_error *err) {
    graph next = {0};
    builder b;
    copier c = {&b,
                lists,
                changed,
                g,
                calloc(g->value_count + 1, sizeof *c.mapped),
                graph_count_own_uses(g),
                .editor = editor};
    *changed = false;
    builder_start(&b, &next, lasting, err);
    b.merge_twins = !editor;
    if (c.mapped && c.uses)
        copy_graph(&c);
    else
        builder_fail_memory(&b);
    free(c.mapped);
    free(c.uses);
    thaw_status status = builder_finish(&b);
    graph_free(status == THAW_OK ? g : &next);
    if (status == THAW_OK)
        *g = next;
    return status;
}

thaw_status rewrite(graph *g, const rule *const *lists, arena *lasting, thaw_error *err) {
    bool changed = true;
    for (int i = 0; i < MAX_SWEEPS && changed; i++)
        TRY(sweep_once(&changed, g, lists, NULL, lasting, err));
    return THAW_OK;
}

thaw_status passes_edit(graph *g, const graph_editor *editor, arena *lasting, thaw_error *err) {
    bool changed;
    return sweep_once(&changed, g, (const rule *const[]){NULL}, editor, lasting, err);
}

#define STAGE(...) ((const rule *const[]){fold_rules, layout_rules, algebra_rules, __VA_ARGS__})

thaw_status passes_optimize(graph *g, arena *lasting, thaw_error *err) {
    /* The formulas come first: moving reshapes and fusing sums would break them up. */
    TRY(rewrite(g,
                STAGE(phase_rules, einsum_rules, gelu_rules, layer_norm_rules, linear_rules, NULL),
                lasting, err));
    TRY(rewrite(g, STAGE(sink_rules, layer_norm_rules, attention_rules, NULL), lasting, err));
    return rewrite(g, STAGE(sink_rules, epilogue_rules, convolution_rules, NULL), lasting, err);
}
