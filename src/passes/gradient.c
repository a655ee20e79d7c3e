/* The nodes are visited from the last, and each adds its gradient's nodes as it is visited. So a
 * value's gradient is summed as its parts arrive and is used up by the next node that wants it,
 * and a layer's activations die as soon as the layer's own gradients are made. */
#include "passes/gradient.h"

#include <stdlib.h>

#include "ops/gradients.h"
#include "ops/training.h"

typedef struct {
    bool varies;  /* With the values whose gradients are wanted. */
    bool reached; /* By the loss's gradient, or by what would be that if every op had one. */
    value *gradient;
} value_note;

typedef struct {
    builder *b;
    value_note *notes;         /* By value id. */
    VEC(const node *) refused; /* From the last. */
} sweep;

/* A list's handle is an integer, but stands for items that may vary. */
static bool may_be_list(const value *v) {
    const op_def *op = v->producer->op;
    bool passes_lists = op == &op_list_write || op == &op_list_split || op == &op_list_resize ||
                        op_subgraph_count(op) > 0;
    return v->type.list != LIST_UNKNOWN ||
           (passes_lists && v->type.dtype == THAW_INT64 && v->type.rank <= 0);
}

static bool can_vary(const value *v) {
    return dtype_is_float(v->type.dtype) || v->type.dtype == THAW_DTYPE_UNKNOWN || may_be_list(v);
}

static bool varies(const sweep *s, const value *v) {
    return v && s->notes[v->id].varies;
}

static bool has_varying_input(const sweep *s, const node *n) {
    for (size_t i = 0; i < n->input_count; i++)
        if (varies(s, n->inputs[i]))
            return true;
    return false;
}

static void mark_varying(const sweep *s) {
    const graph *g = s->b->graph;
    for (size_t i = 0; i < g->nodes.count; i++) {
        const node *n = g->nodes.items[i];
        bool inherits = n->op != &op_detach && has_varying_input(s, n);
        for (size_t k = 0; inherits && k < n->output_count; k++)
            s->notes[n->outputs[k].id].varies |= can_vary(&n->outputs[k]);
    }
}

static bool is_on_the_way(const sweep *s, const node *n) {
    for (size_t i = 0; i < n->output_count; i++)
        if (s->notes[n->outputs[i].id].reached)
            return has_varying_input(s, n);
    return false;
}

/* A varying input that is not float32, as all gradients are; or NULL. */
static const value *foreign_input(const sweep *s, const node *n) {
    for (size_t i = 0; i < n->input_count; i++)
        if (varies(s, n->inputs[i]) && n->inputs[i]->type.dtype != THAW_FLOAT32)
            return n->inputs[i];
    return NULL;
}

/* `is_product` says that `part` is an op_dense with no residual, which nothing else reads. That
 * adds the sum so far as it writes, and saves a pass over both. */
static void add_gradient(const sweep *s, const value *v, value *part, bool is_product) {
    value_note *note = &s->notes[v->id];
    if (!note->gradient)
        note->gradient = part;
    else if (is_product && s->b->status == THAW_OK)
        note->gradient = build_with_input(s->b, part, LINEAR_RESIDUAL, note->gradient);
    else
        note->gradient = BUILD(s->b, &op_add, note->gradient, part);
    note->reached = true;
}

static void pass_gradient_back(const sweep *s, const node *n) {
    value **out = calloc(n->output_count + n->input_count + OP_PADDED_INPUTS, sizeof *out);
    bool *wanted = calloc(n->input_count + OP_PADDED_INPUTS, sizeof *wanted);
    if (out && wanted) {
        value **in = out + n->output_count;
        for (size_t i = 0; i < n->output_count; i++)
            out[i] = s->notes[n->outputs[i].id].gradient;
        for (size_t i = 0; i < n->input_count; i++)
            wanted[i] = varies(s, n->inputs[i]);
        s->b->name = n->name;
        n->op->gradient(&(op_backward){s->b, n, out, wanted, in});
        for (size_t i = 0; i < n->input_count; i++)
            if (wanted[i] && in[i])
                add_gradient(s, n->inputs[i], in[i], n->op == &op_dense && i == LINEAR_X);
    } else {
        builder_fail_memory(s->b);
    }
    free(out);
    free(wanted);
    if (s->b->status != THAW_OK)
        error_prefix(s->b->err, "the gradient of %s, at node \"%s\"", n->op->name,
                     value_label(n->outputs));
}

/* After a refusal nothing more is built, but the sweep goes on to find the others. */
static void visit(sweep *s, const node *n) {
    if (!n->op->gradient || foreign_input(s, n)) {
        if (!VEC_PUSH(&s->refused, n))
            builder_fail_memory(s->b);
    } else if (s->refused.count == 0) {
        pass_gradient_back(s, n);
    }
    for (size_t i = 0; s->refused.count > 0 && i < n->input_count; i++)
        if (varies(s, n->inputs[i]))
            s->notes[n->inputs[i]->id].reached = true;
}

static void report_refused(const sweep *s) {
    builder_fail(s->b, THAW_ERROR_UNSUPPORTED,
                 "these ops have no gradient, so every weight before them must be frozen:");
    for (size_t i = s->refused.count; i-- > 0;) {
        const node *n = s->refused.items[i];
        error_append(s->b->err, "\n  %s",
                     n->op == &op_opaque ? n->attrs[OPAQUE_OP].text : n->op->name);
        if (n->op->gradient)
            error_append(s->b->err, " of %s", dtype_name(foreign_input(s, n)->type.dtype));
        error_append(s->b->err, ", at node \"%s\"", n->name ? n->name : value_label(n->outputs));
    }
}

static void sweep_back(sweep *s, value *loss) {
    builder *b = s->b;
    size_t forward_nodes = b->graph->nodes.count;
    if (varies(s, loss))
        add_gradient(s, loss, build_broadcast_as(b, build_scalar(b, THAW_FLOAT32, 1), loss), false);
    for (size_t i = forward_nodes; i-- > 0 && b->status == THAW_OK;)
        if (is_on_the_way(s, b->graph->nodes.items[i]))
            visit(s, b->graph->nodes.items[i]);
    if (s->refused.count > 0 && b->status == THAW_OK)
        report_refused(s);
}

void passes_differentiate(value **gradients, builder *b, value *loss, value *const *values,
                          size_t count) {
    for (size_t i = 0; i < count; i++)
        gradients[i] = NULL;
    if (loss->type.dtype != THAW_FLOAT32)
        builder_fail(b, THAW_ERROR_UNSUPPORTED, "a loss must be float32, not %s",
                     dtype_name(loss->type.dtype));
    if (b->status != THAW_OK)
        return;
    sweep s = {b, calloc(b->graph->value_count + 1, sizeof *s.notes)};
    if (!s.notes) {
        builder_fail_memory(b);
        return;
    }
    const char *name = b->name;
    for (size_t i = 0; i < count; i++)
        s.notes[values[i]->id].varies = can_vary(values[i]);
    mark_varying(&s);
    sweep_back(&s, loss);
    for (size_t i = 0; b->status == THAW_OK && i < count; i++)
        gradients[i] = s.notes[values[i]->id].gradient;
    b->name = name;
    free(s.notes);
    free(s.refused.items);
}
