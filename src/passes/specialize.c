/* Cutting a model's graph at given feeds and fetches. What cannot run is judged after the cut, when
 * the branches that are never taken have gone. */
#include <stdlib.h>
#include <string.h>

#include "passes/copier.h"
#include "passes/passes.h"

static const rule *const no_rules[] = {NULL};

typedef struct {
    name_table seen;
    thaw_status status;
    thaw_error *err;
} refusal;

static void list_unsupported(void *context, const node *n, bool needed) {
    refusal *r = context;
    if (!needed || n->op != &op_opaque)
        return;
    const char *op = n->attrs[OPAQUE_OP].text, *reason = n->attrs[OPAQUE_REASON].text;
    if (name_table_get(&r->seen, op, strlen(op)) != NAME_ABSENT)
        return;
    name_table_put(&r->seen, op, strlen(op), 0); /* Failing, it only repeats a line. */
    if (r->status == THAW_OK)
        r->status =
            FAIL(r->err, THAW_ERROR_UNSUPPORTED, "the outputs need ops that thaw cannot run:");
    error_append(r->err, "\n  %s, at node \"%s\"%s%s", op, n->name ? n->name : "",
                 reason ? ": " : "", reason ? reason : "");
}

static thaw_status refuse_unfed(const graph *g, const size_t *uses, const bool *given,
                                thaw_error *err) {
    thaw_status status = THAW_OK;
    for (size_t i = 0; i < g->nodes.count; i++) {
        const node *n = g->nodes.items[i];
        if (n->op != &op_input || !node_is_needed(n, uses, given))
            continue;
        if (status == THAW_OK)
            status = FAIL(err, THAW_ERROR_DATA, "the outputs need inputs that were not given:");
        error_append(err, "\n  \"%s\", %s %s", value_label(n->outputs),
                     dtype_name(n->outputs->type.dtype), type_text(&n->outputs->type).text);
    }
    return status;
}

static thaw_status judge(const graph *g, const size_t *uses, const bool *given, thaw_error *err) {
    refusal r = {.err = err};
    bool room = graph_visit(g, uses, given, list_unsupported, &r);
    name_table_free(&r.seen);
    TRY(room ? r.status : FAIL_MEMORY(err));
    return refuse_unfed(g, uses, given, err);
}

static thaw_status judge_cut(const graph *g, thaw_error *err) {
    size_t *uses = graph_count_own_uses(g);
    bool *given = calloc(g->value_count + 1, sizeof *given);
    for (size_t i = 0; given && i < g->inputs.count; i++)
        given[g->inputs.items[i]->id] = true;
    thaw_status status = uses && given ? judge(g, uses, given, err) : FAIL_MEMORY(err);
    free(uses);
    free(given);
    return status;
}

static void add_feed(const copier *c, const feed *f) {
    c->b->name = f->source->producer->name;
    if (f->is_fixed) {
        c->mapped[f->source->id] = build_scalar(c->b, f->type.dtype, f->number);
        return;
    }
    value *input = build_input(c->b, &f->type);
    input->name = f->source->name;
    c->mapped[f->source->id] = input;
    builder_list(c->b, &c->b->graph->inputs, input);
}

static thaw_status cut_graph(copier *c, bool *given, const graph_cut *cut, thaw_error *err) {
    for (size_t i = 0; i < cut->feed_count; i++) {
        if (given[cut->feeds[i].source->id])
            return FAIL(err, THAW_ERROR_DATA, "the input \"%s\" is given twice",
                        value_label(cut->feeds[i].source));
        given[cut->feeds[i].source->id] = true;
        add_feed(c, &cut->feeds[i]);
    }
    value_list roots = {(value **)cut->fetches, cut->fetch_count};
    c->uses = graph_count_uses(c->from, &roots, given);
    if (!c->uses)
        return FAIL_MEMORY(err);
    TRY(c->b->status);
    copy_nodes(c);
    for (size_t i = 0; i < cut->fetch_count; i++)
        builder_list(c->b, &c->b->graph->outputs, c->mapped[cut->fetches[i]->id]);
    if (c->b->status != THAW_OK)
        TRY(judge(c->from, c->uses, given, err)); /* It may be why the copy failed. */
    return c->b->status;
}

thaw_status passes_specialize(graph *out, const graph *source, const graph_cut *cut, arena *lasting,
                              thaw_error *err) {
    builder b;
    bool changed = false, *given = calloc(source->value_count + 1, sizeof *given);
    copier c = {&b,
                no_rules,
                &changed,
                source,
                calloc(source->value_count + 1, sizeof *c.mapped),
                .given = given};
    builder_start(&b, out, lasting, err);
    b.merge_twins = true;
    thaw_status status = given && c.mapped ? cut_graph(&c, given, cut, err) : FAIL_MEMORY(err);
    builder_finish(&b);
    free(given);
    free(c.uses);
    free(c.mapped);
    TRY(status);
    if (changed) /* Each copy prunes loops and branches by one more level. */
        TRY(rewrite(out, no_rules, lasting, err));
    return judge_cut(out, err);
}
