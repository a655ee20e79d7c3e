#include "train/scoring/tensor_head.h"

#include <string.h>

#include "model/fused.h"
#include "passes/match.h"

static size_t size_if_known(dim d) {
    return dim_is_number(d) ? (size_t)d.factor : 0;
}

/* The op that made `v` last, which a layer may have fused. */
static const op_def *last_op(const value *v) {
    bool fuses =
        value_is(v, &op_conv) || (value_is(v, &op_linear) && !value_input(v, LINEAR_RESIDUAL));
    return fuses ? match_fused_activation(v) : v->producer->op;
}

static bool is_sum_of(value *sum, const value *x) {
    sum = skip_reshapes(sum);
    return value_is(sum, &op_reduce_sum) && skip_reshapes(value_input(sum, 0)) == x;
}

head_ending head_ending_of(value *output) {
    const value *v = skip_reshapes(output);
    if (value_is(v, &op_div)) {
        const value *above = skip_reshapes(value_input(v, 0));
        if (last_op(above) != &op_exp)
            return ENDS_PLAINLY;
        return is_sum_of(value_input(v, 1), above) ? ENDS_IN_SOFTMAX : ENDS_IN_EXP;
    }
    if (value_is(v, &op_softmax) ||
        (value_is(v, &op_exp) && value_is(skip_reshapes(value_input(v, 0)), &op_log_softmax)))
        return ENDS_IN_SOFTMAX;
    const op_def *op = last_op(v);
    return op == &op_sigmoid ? ENDS_IN_SIGMOID : op == &op_exp ? ENDS_IN_EXP : ENDS_PLAINLY;
}

static void note_embedding(tensor_head *h, const fused_model *f, const port_list *inputs,
                           const node *embedding) {
    value *ids = skip_reshapes(embedding->inputs[1]);
    while (value_is(ids, &op_cast))
        ids = skip_reshapes(value_input(ids, 0));
    for (size_t fed = 0; fed < f->inputs.count; fed++)
        for (size_t i = 0; f->graph.inputs.items[fed] == ids && i < inputs->count; i++)
            if (strcmp(inputs->items[i].name, f->inputs.items[fed]) == 0)
                h->id_limits[i] = (int64_t)size_if_known(embedding->inputs[0]->type.dims[0]);
}

static void describe(tensor_head *h, const fused_model *f, const port_list *inputs) {
    value *output = f->graph.outputs.items[0];
    const tensor_type *t = &output->type;
    h->type = type_without_contents(t);
    h->ending = head_ending_of(output);
    if (t->rank == 1)
        h->width = h->rows = 1;
    if (t->rank > 1) {
        h->width = size_if_known(type_width(t));
        h->rows = size_if_known(type_span(t, 1, t->rank - 1));
    }
    for (size_t i = 0; i < f->graph.nodes.count; i++) {
        const node *n = f->graph.nodes.items[i];
        if (n->op == &op_embedding && !n->attrs[EMBEDDING_ZERO_OUTSIDE].i)
            note_embedding(h, f, inputs, n);
    }
}

thaw_status tensor_head_find(tensor_head *out, arena *memory, const thaw_model *m,
                             thaw_error *err) {
    TRY(model_check_graph(m, err));
    TRY(model_require_signature(m, err));
    const signature *s = model_signature(m);
    if (s->outputs.count != 1) {
        error_set(err, THAW_ERROR_MODEL,
                  "%s: the targets are for one output; name it with --output. The outputs are",
                  m->name);
        port_list_append_names(err, &s->outputs);
        return THAW_ERROR_MODEL;
    }
    *out = (tensor_head){.id_limits = arena_alloc(memory, s->inputs.count, sizeof *out->id_limits)};
    if (!out->id_limits)
        return arena_fail(memory, err);
    fused_model f;
    thaw_status status = fused_model_for_tensors(&f, m, err);
    if (status == THAW_OK)
        describe(out, &f, &s->inputs);
    fused_model_free(&f);
    return status;
}

bool input_is_switch(const port *input) {
    return value_is(input->value, &op_default) && input->value->type.rank < 1;
}

bool tensor_head_takes_dense(const tensor_head *h, const tensor *targets) {
    const shape *s = &targets->shape;
    if (h->width == 1)
        return true;
    if (s->rank < 2 || s->rank < h->type.rank)
        return false;
    return h->width > 0 ? (size_t)s->dims[s->rank - 1] == h->width : s->dims[s->rank - 1] > 1;
}
