#include "runtime/executor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/system.h"
#include "ops/ops.h"

/* In all the loops of one run, so that one that never ends is an error and not a hang. */
enum { MAX_LOOP_TURNS = 5000000 };

/* A tensor may have the first number of elements, and the second for each of the inputs and the
 * weights. One changed byte in a padding or a count of copies can ask for gigabytes. */
enum { FREE_ELEMENTS = 1 << 25, MOST_GROWTH = 1000 };

/* A routine that is running, and its part of the executor's stacks. */
typedef struct {
    const routine *routine;
    tensor *tensors;
    size_t first_buffer;
} frame;

static frame main_frame(const executor *e, const program *p) {
    return (frame){&p->main, e->tensors.items, 0};
}

static bool make_room(executor *e, const program *p) {
    size_t inputs = p->most_inputs + OP_PADDED_INPUTS;
    while (e->buffers.count < p->buffer_count)
        if (!VEC_PUSH(&e->buffers, (run_buffer){0}))
            return false;
    return VEC_RESERVE(&e->tensors, p->value_count) &&
           VEC_RESERVE(&e->buffer_sizes, p->buffer_count) && VEC_RESERVE(&e->in, inputs) &&
           VEC_RESERVE(&e->in_types, inputs) && VEC_RESERVE(&e->types, inputs + p->most_outputs);
}

/* A cache line lies between two buffers. Their sizes tend to be multiples of 4 KB, and without it
 * an op's inputs and output would compete for the same sets of the cache. */
static size_t room_for(size_t size) {
    return size_add(size_round_up(size, METER_ALIGNMENT), METER_ALIGNMENT);
}

size_t executor_block_bytes(const size_t *sizes, size_t count) {
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes = size_add(bytes, room_for(sizes[i]));
    return meter_fill_pages(bytes);
}

static void release(run_buffer *b) {
    if (b->apart)
        meter_free(b->data);
    *b = (run_buffer){0};
}

static thaw_status lay_out_buffers(executor *e, const program *p, thaw_error *err) {
    for (size_t i = 0; i < e->buffers.count; i++)
        if (!e->buffers.items[i].apart)
            release(&e->buffers.items[i]);
    if (e->block_size < e->block_need) {
        meter_free(e->block);
        e->block = meter_alloc(e->workspace.meter, THAW_MEMORY_BUFFERS, e->block_need, err);
        e->block_size = e->block ? e->block_need : 0;
        if (!e->block)
            return THAW_ERROR_MEMORY;
    }
    system_forbid(e->block, e->block_size, true);
    for (size_t i = 0, offset = 0; i < p->buffer_count; i++) {
        run_buffer *b = &e->buffers.items[i];
        size_t size = e->buffer_sizes.items[i];
        if (!b->apart || b->size < size) {
            release(b);
            *b = (run_buffer){e->block + offset, size};
            system_forbid(b->data, size, false);
        }
        offset += room_for(size);
    }
    return THAW_OK;
}

/* A string counts by its bytes, since it may be a whole image. */
static size_t elements_in(const tensor *t) {
    size_t count = tensor_count(t), total = count;
    for (size_t i = 0; t->dtype == THAW_STRING && i < count; i++)
        total = size_add(total, ((const byte_string *)t->data)[i].size);
    return total;
}

static size_t most_elements(const program *p, const tensor *inputs) {
    size_t given = 0;
    for (size_t i = 0; i < p->graph.inputs.count; i++)
        given = size_add(given, elements_in(&inputs[i]));
    for (size_t i = 0; i < p->weights.count; i++)
        given = size_add(given, shape_count(&p->weights.items[i]->source->shape));
    return size_add(FREE_ELEMENTS, size_mul(given, MOST_GROWTH));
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
    e->most_elements = e->limits_growth ? most_elements(p, inputs) : SIZE_MAX;
    program_buffer_sizes(e->buffer_sizes.items, p, e->symbols);
    e->block_need = executor_block_bytes(e->buffer_sizes.items, p->buffer_count);
    *need = 0;
    if (e->block_need > e->block_size) {
        size_t scratch = program_scratch_bytes(p, e->on, e->symbols);
        *need = size_add(e->block_need - e->block_size,
                         scratch - size_min(scratch, e->workspace.scratch_size));
    }
    return THAW_OK;
}

static const tensor *find(const frame *f, const operand *o) {
    return o->held ? &o->held->tensor : o->value ? &f->tensors[o->value->id] : NULL;
}

const tensor *executor_output(const executor *e, const program *p, size_t index) {
    frame f = main_frame(e, p);
    return find(&f, &p->main.outputs[index]);
}

static void gather_inputs(executor *e, const frame *f, const step *s) {
    for (size_t i = 0; i < s->node->input_count + OP_PADDED_INPUTS; i++) {
        const operand *o = i < s->node->input_count ? &s->operands[i] : &(operand){0};
        e->in.items[i] = find(f, o);
        e->in_types.items[i] = o->value ? &e->types.items[i] : NULL;
        if (o->value)
            e->types.items[i] = type_of_tensor(e->in.items[i]);
        if (o->held && o->held->form != FORM_PLAIN)
            e->types.items[i].data = NULL;
    }
}

static thaw_status place(executor *e, tensor *t, size_t index, thaw_error *err) {
    run_buffer *b = &e->buffers.items[index];
    if (!b->data || b->size < tensor_bytes(t)) {
        size_t size = size_max(tensor_bytes(t), e->buffer_sizes.items[index]);
        release(b);
        void *data = meter_alloc(e->workspace.meter, THAW_MEMORY_BUFFERS, size, err);
        *b = (run_buffer){data, data ? size : 0, .apart = true};
    }
    t->data = b->data;
    return b->data ? THAW_OK : THAW_ERROR_MEMORY;
}

static size_t buffer_of(const frame *f, const value *v) {
    return f->first_buffer + f->routine->buffer_of[v->id];
}

static thaw_status check_growth(const executor *e, const tensor *t, thaw_error *err) {
    if (tensor_count(t) <= e->most_elements)
        return THAW_OK;
    return FAIL(err, THAW_ERROR_MEMORY,
                "a result of the shape %s is out of proportion to the inputs and the weights, "
                "which allow %zu elements; the model may be damaged. To run it all the same, set "
                "--max-memory",
                shape_text(&t->shape).text, e->most_elements);
}

static thaw_status prepare_outputs(executor *e, const frame *f, const op_call *c) {
    const node *n = c->node;
    tensor_type *types = e->types.items + n->input_count;
    TRY(op_infer(n, e->in_types.items, types, c->err));
    for (size_t i = 0; i < n->output_count; i++) {
        c->out[i].dtype = types[i].dtype;
        if (!n->op->measure && !type_to_shape(&c->out[i].shape, &types[i]))
            return FAIL(c->err, THAW_ERROR_DATA,
                        "the result of %s would be too large, with more than " SHAPE_LIMITS,
                        n->op->name);
    }
    if (n->op->measure)
        TRY(n->op->measure(c));
    for (size_t i = 0; i < n->output_count; i++) {
        if (n->op->flags & OP_VIEW)
            c->out[i].data = c->in[0]->data;
        else
            TRY(place(e, &c->out[i], buffer_of(f, &n->outputs[i]), c->err));
        TRY(check_growth(e, &c->out[i], c->err));
    }
    return THAW_OK;
}

static thaw_status evaluate(executor *e, const frame *f, const step *s, thaw_error *err) {
    const node *n = s->node;
    gather_inputs(e, f, s);
    op_call call = {.node = n,
                    .attrs = n->attrs,
                    .in = e->in.items,
                    .out = &f->tensors[n->outputs->id],
                    .on = e->on,
                    .symbols = e->symbols,
                    .workspace = &e->workspace,
                    .err = err};
    TRY(prepare_outputs(e, f, &call));
    return n->op->eval ? n->op->eval(&call) : THAW_OK;
}

static thaw_status run_frame(executor *e, const frame *f, thaw_error *err);

static size_t spare_buffer(const frame *f, size_t output) {
    return f->first_buffer + f->routine->buffer_count + output;
}

/* The first `state_count` inputs are the node's outputs as they stand, and the rest its inputs. */
static thaw_status run_part(frame *inner, executor *e, const frame *f, const step *s, size_t part,
                            size_t state_count, thaw_error *err) {
    *inner = (frame){&s->parts[part], f->tensors + f->routine->graph->value_count,
                     spare_buffer(f, s->node->output_count)};
    const value_list *inputs = &inner->routine->graph->inputs;
    for (size_t i = 0; i < inputs->count; i++)
        inner->tensors[inputs->items[i]->id] =
            i < state_count ? f->tensors[s->node->outputs[i].id] : *find(f, &s->operands[i]);
    return run_frame(e, inner, err);
}

static thaw_status copy_into(executor *e, tensor *to, size_t buffer_index, const tensor *from,
                             thaw_error *err) {
    *to = *from;
    TRY(place(e, to, buffer_index, err));
    if (tensor_bytes(to) > 0)
        memcpy(to->data, from->data, tensor_bytes(to));
    return THAW_OK;
}

static thaw_status read_condition(bool *holds, const tensor *t, thaw_error *err) {
    if (t->dtype != THAW_BOOL || tensor_count(t) != 1)
        return FAIL(err, THAW_ERROR_DATA, "a condition must be one bool, but it is %s %s",
                    dtype_name(t->dtype), shape_text(&t->shape).text);
    *holds = *(const uint8_t *)t->data != 0;
    return THAW_OK;
}

static thaw_status run_if(executor *e, const frame *f, const step *s, thaw_error *err) {
    const value *outputs = s->node->outputs;
    bool holds;
    frame branch;
    TRY(read_condition(&holds, find(f, &s->operands[0]), err));
    TRY(run_part(&branch, e, f, s, holds ? IF_THEN : IF_ELSE, 0, err));
    for (size_t i = 0; i < s->node->output_count; i++)
        TRY(copy_into(e, &f->tensors[outputs[i].id], buffer_of(f, &outputs[i]),
                      find(&branch, &branch.routine->outputs[i]), err));
    return THAW_OK;
}

/* The next state may be a view of the last, so it goes to the spare buffers, which then change
 * places with the node's own. */
static thaw_status take_turn(executor *e, const frame *f, const step *s, thaw_error *err) {
    const value *state = s->node->outputs;
    frame body;
    if (++e->loop_turns > MAX_LOOP_TURNS)
        return FAIL(err, THAW_ERROR_DATA,
                    "the model's loops have turned %d times, which is the most that one run may "
                    "take; with these inputs, this one may never end",
                    MAX_LOOP_TURNS);
    TRY(run_part(&body, e, f, s, WHILE_BODY, s->node->output_count, err));
    for (size_t i = 0; i < s->node->output_count; i++) {
        TRY(copy_into(e, &f->tensors[state[i].id], spare_buffer(f, i),
                      find(&body, &body.routine->outputs[i]), err));
        run_buffer *own = &e->buffers.items[buffer_of(f, &state[i])], last = *own;
        *own = e->buffers.items[spare_buffer(f, i)];
        e->buffers.items[spare_buffer(f, i)] = last;
    }
    return THAW_OK;
}

static thaw_status run_while(executor *e, const frame *f, const step *s, thaw_error *err) {
    const value *state = s->node->outputs;
    for (size_t i = 0; i < s->node->output_count; i++)
        TRY(copy_into(e, &f->tensors[state[i].id], buffer_of(f, &state[i]),
                      find(f, &s->operands[i]), err));
    for (;;) {
        bool holds;
        frame test;
        TRY(run_part(&test, e, f, s, WHILE_CONDITION, s->node->output_count, err));
        TRY(read_condition(&holds, find(&test, test.routine->outputs), err));
        if (!holds)
            return THAW_OK;
        TRY(take_turn(e, f, s, err));
    }
}

static thaw_status run_step(executor *e, const frame *f, const step *s, thaw_error *err) {
    if (s->node->op == &op_if)
        return run_if(e, f, s, err);
    return s->node->op == &op_while ? run_while(e, f, s, err) : evaluate(e, f, s, err);
}

static void trace_value(const executor *e, const frame *f, const value *v, double seconds) {
    const tensor *t = &f->tensors[v->id];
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
    e->trace(e->reporter->user, &event);
}

/* The time of a step with subgraphs is traced as that of their steps. */
static thaw_status run_frame(executor *e, const frame *f, thaw_error *err) {
    for (size_t i = 0; i < f->routine->step_count; i++) {
        const step *s = &f->routine->steps[i];
        const node *n = s->node;
        TRY(reporter_poll(e->reporter, err));
        double start = e->trace ? system_seconds() : 0;
        thaw_status status = run_step(e, f, s, err);
        if (status != THAW_OK && n->name)
            error_prefix(err, "node \"%s\"", n->name);
        TRY(status);
        double seconds = e->trace && !s->parts ? system_seconds() - start : 0;
        for (size_t k = 0; e->trace && k < n->output_count; k++)
            trace_value(e, f, &n->outputs[k], k == 0 ? seconds : 0);
    }
    return THAW_OK;
}

thaw_status executor_run(executor *e, const program *p, thaw_error *err) {
    TRY(lay_out_buffers(e, p, err));
    op_workspace_start_run(&e->workspace);
    e->loop_turns = 0;
    frame f = main_frame(e, p);
    return run_frame(e, &f, err);
}

void executor_free(executor *e) {
    for (size_t i = 0; i < e->buffers.count; i++)
        release(&e->buffers.items[i]);
    meter_free(e->block);
    op_workspace_free(&e->workspace);
    free(e->tensors.items);
    free(e->buffers.items);
    free(e->buffer_sizes.items);
    free(e->in.items);
    free(e->in_types.items);
    free(e->types.items);
}
