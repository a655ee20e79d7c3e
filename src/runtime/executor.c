#include "runtime/executor.h"

#include <math.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/system.h"

static bool make_room(executor *e, const program *p) {
    size_t inputs = p->most_inputs + OP_PADDED_INPUTS;
    while (e->buffers.count < p->buffer_count)
        if (!VEC_PUSH(&e->buffers, (run_buffer){0}))
            return false;
    return VEC_RESERVE(&e->tensors, p->graph.value_count) &&
           VEC_RESERVE(&e->buffer_sizes, p->buffer_count) && VEC_RESERVE(&e->in, inputs) &&
           VEC_RESERVE(&e->in_types, inputs) && VEC_RESERVE(&e->types, inputs + p->most_outputs);
}

thaw_status executor_bind(size_t *need, executor *e, const program *p, const tensor *inputs,
                          thaw_error *err) {
    if (!make_room(e, p))
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < p->graph.inputs.count; i++) {
        const value *input = p->graph.inputs.items[i];
        e->tensors.items[input->id] = inputs[i];
        for (int axis = 0; axis < input->type.rank; axis++)
            e->symbols[input->type.dims[axis].symbols[0]] = inputs[i].shape.dims[axis];
    }
    program_buffer_sizes(e->buffer_sizes.items, p, e->symbols);
    *need = 0;
    for (size_t i = 0; i < p->buffer_count; i++) {
        size_t held = e->buffers.items[i].size;
        *need = size_add(*need, size_max(e->buffer_sizes.items[i], held) - held);
    }
    return THAW_OK;
}

static const tensor *find(const executor *e, const operand *o) {
    return o->held ? &o->held->tensor : o->value ? &e->tensors.items[o->value->id] : NULL;
}

const tensor *executor_output(const executor *e, const program *p, size_t index) {
    return find(e, &p->outputs[index]);
}

static void gather_inputs(executor *e, const step *s) {
    for (size_t i = 0; i < s->node->input_count + OP_PADDED_INPUTS; i++) {
        const operand *o = i < s->node->input_count ? &s->operands[i] : &(operand){0};
        e->in.items[i] = find(e, o);
        e->in_types.items[i] = e->in.items[i] ? &e->types.items[i] : NULL;
        if (e->in.items[i])
            e->types.items[i] = type_of_tensor(e->in.items[i]);
        if (o->held && o->held->form != FORM_PLAIN)
            e->types.items[i].data = NULL;
    }
}

static thaw_status place(executor *e, tensor *t, size_t index, thaw_error *err) {
    run_buffer *b = &e->buffers.items[index];
    if (!b->data || b->size < tensor_bytes(t)) {
        size_t size = size_max(tensor_bytes(t), e->buffer_sizes.items[index]);
        meter_free(b->data);
        b->data = meter_alloc(e->workspace.meter, THAW_MEMORY_BUFFERS, size, err);
        b->size = b->data ? size : 0;
    }
    t->data = b->data;
    return b->data ? THAW_OK : THAW_ERROR_MEMORY;
}

static thaw_status prepare_outputs(executor *e, const program *p, const node *n, thaw_error *err) {
    tensor_type *types = e->types.items + n->input_count;
    TRY(op_infer(n, e->in_types.items, types, err));
    for (size_t i = 0; i < n->output_count; i++) {
        size_t id = n->outputs[i].id;
        tensor *out = &e->tensors.items[id];
        out->dtype = types[i].dtype;
        if (!type_to_shape(&out->shape, &types[i]))
            return FAIL(err, THAW_ERROR_DATA, "the result of %s would be too large", n->op->name);
        if (n->op->flags & OP_VIEW)
            out->data = e->in.items[0]->data;
        else
            TRY(place(e, out, p->buffer_of[id], err));
    }
    return THAW_OK;
}

static thaw_status run_step(executor *e, const program *p, const step *s, thaw_error *err) {
    const node *n = s->node;
    gather_inputs(e, s);
    TRY(prepare_outputs(e, p, n, err));
    if (!n->op->eval)
        return THAW_OK;
    return n->op->eval(&(op_call){.node = n,
                                  .attrs = n->attrs,
                                  .in = e->in.items,
                                  .out = &e->tensors.items[n->outputs->id],
                                  .on = e->on,
                                  .symbols = e->symbols,
                                  .workspace = &e->workspace,
                                  .err = err});
}

static void trace_value(const executor *e, const value *v, double seconds) {
    const tensor *t = &e->tensors.items[v->id];
    thaw_trace_event event = {.name = value_label(v),
                              .op = v->producer->op->name,
                              .dtype = t->dtype,
                              .rank = t->shape.rank,
                              .shape = t->shape.dims,
                              .min = NAN,
                              .max = NAN,
                              .finite = true,
                              .seconds = seconds};
    for (size_t i = 0, count = dtype_is_numeric(t->dtype) ? tensor_count(t) : 0; i < count; i++) {
        double x = dtype_read_double(t->data, t->dtype, i);
        event.finite &= isfinite(x) != 0;
        event.min = isfinite(x) ? fmin(event.min, x) : event.min;
        event.max = isfinite(x) ? fmax(event.max, x) : event.max;
    }
    e->trace(e->trace_user, &event);
}

thaw_status executor_run(executor *e, const program *p, thaw_error *err) {
    arena_free(&e->workspace.strings);
    e->workspace.strings = (arena){e->workspace.meter, THAW_MEMORY_BUFFERS};
    for (size_t i = 0; i < p->steps.count; i++) {
        const node *n = p->steps.items[i].node;
        double start = e->trace ? system_seconds() : 0;
        thaw_status status = run_step(e, p, &p->steps.items[i], err);
        if (status != THAW_OK && n->name)
            error_prefix(err, "node \"%s\"", n->name);
        TRY(status);
        double seconds = e->trace ? system_seconds() - start : 0;
        for (size_t k = 0; e->trace && k < n->output_count; k++)
            trace_value(e, &n->outputs[k], k == 0 ? seconds : 0);
    }
    return THAW_OK;
}

void executor_free(executor *e) {
    for (size_t i = 0; i < e->buffers.count; i++)
        meter_free(e->buffers.items[i].data);
    op_workspace_free(&e->workspace);
    free(e->tensors.items);
    free(e->buffers.items);
    free(e->buffer_sizes.items);
    free(e->in.items);
    free(e->in_types.items);
    free(e->types.items);
}
