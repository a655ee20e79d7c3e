/* Cutting a model's graph at given feeds and fetches. */
#include <stdlib.h>
#include <string.h>

#include "passes/passes.h"
#include "passes/rewrite.h"

typedef struct {
    builder b;
    const graph *source;
    bool *given;
    size_t *uses;
    value **mapped;
} cutter;

static bool needs(const cutter *c, const node *n, const op_def *op) {
    return n->op == op && node_is_needed(n, c->uses, c->given);
}

static thaw_status refuse_unsupported(const cutter *c, thaw_error *err) {
    thaw_status status = THAW_OK;
    name_table seen = {0};
    for (size_t i = 0; i < c->source->nodes.count; i++) {
        const node *n = c->source->nodes.items[i];
        if (!needs(c, n, &op_opaque))
            continue;
        const char *op = n->attrs[OPAQUE_OP].text, *reason = n->attrs[OPAQUE_REASON].text;
        if (name_table_get(&seen, op, strlen(op)) != NAME_ABSENT)
            continue;
        name_table_put(&seen, op, strlen(op), i); /* Failing, it only repeats a line. */
        if (status == THAW_OK)
            status =
                FAIL(err, THAW_ERROR_UNSUPPORTED, "the outputs need ops that thaw cannot run:");
        error_append(err, "\n  %s, at node \"%s\"%s%s", op, n->name ? n->name : "",
                     reason ? ": " : "", reason ? reason : "");
    }
    name_table_free(&seen);
    return status;
}

static thaw_status refuse_unfed(const cutter *c, thaw_error *err) {
    thaw_status status = THAW_OK;
    for (size_t i = 0; i < c->source->nodes.count; i++) {
        const node *n = c->source->nodes.items[i];
        if (!needs(c, n, &op_input))
            continue;
        if (status == THAW_OK)
            status = FAIL(err, THAW_ERROR_DATA, "the outputs need inputs that were not given:");
        error_append(err, "\n  \"%s\", %s %s", value_label(n->outputs),
                     dtype_name(n->outputs->type.dtype), type_text(&n->outputs->type).text);
    }
    return status;
}

static void add_feed(cutter *c, const feed *f) {
    c->b.name = f->source->producer->name;
    if (f->is_fixed) {
        c->mapped[f->source->id] = build_scalar(&c->b, f->type.dtype, f->number);
        return;
    }
    value *input = build_input(&c->b, &f->type);
    input->name = f->source->name;
    c->mapped[f->source->id] = input;
    builder_list(&c->b, &c->b.graph->inputs, input);
}

/* With the feeds settled, these two have done their work. */
static void pass_through(cutter *c, const node *n) {
    c->mapped[n->outputs->id] = c->mapped[n->inputs[0]->id];
    for (size_t i = 1; i < n->input_count; i++)
        builder_list(&c->b, &c->b.graph->checks, c->mapped[n->inputs[i]->id]);
}

static thaw_status cut_graph(cutter *c, const graph_cut *cut, thaw_error *err) {
    for (size_t i = 0; i < cut->feed_count; i++) {
        if (c->given[cut->feeds[i].source->id])
            return FAIL(err, THAW_ERROR_DATA, "the input \"%s\" is given twice",
                        value_label(cut->feeds[i].source));
        c->given[cut->feeds[i].source->id] = true;
        add_feed(c, &cut->feeds[i]);
    }
    value_list roots = {(value **)cut->fetches, cut->fetch_count};
    c->uses = graph_count_uses(c->source, &roots, c->given);
    if (!c->uses)
        return FAIL_MEMORY(err);
    TRY(c->b.status);
    TRY(refuse_unsupported(c, err));
    TRY(refuse_unfed(c, err));
    for (size_t i = 0; i < c->source->nodes.count && c->b.status == THAW_OK; i++) {
        const node *n = c->source->nodes.items[i];
        if (needs(c, n, &op_identity) || needs(c, n, &op_default))
            pass_through(c, n);
        else if (node_is_needed(n, c->uses, c->given))
            rewrite_copy_node(&c->b, n, c->mapped);
    }
    for (size_t i = 0; i < cut->fetch_count; i++)
        builder_list(&c->b, &c->b.graph->outputs, c->mapped[cut->fetches[i]->id]);
    return c->b.status;
}

thaw_status passes_specialize(graph *out, const graph *source, const graph_cut *cut, arena *lasting,
                              thaw_error *err) {
    cutter c = {.source = source,
                .given = calloc(source->value_count + 1, sizeof *c.given),
                .mapped = calloc(source->value_count + 1, sizeof *c.mapped)};
    builder_start(&c.b, out, lasting, err);
    c.b.merge_twins = true;
    thaw_status status = c.given && c.mapped ? cut_graph(&c, cut, err) : FAIL_MEMORY(err);
    builder_finish(&c.b);
    free(c.given);
    free(c.uses);
    free(c.mapped);
    return status;
}
