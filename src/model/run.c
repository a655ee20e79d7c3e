/* Tensors in, tensors out. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "model/program_cache.h"
#include "model/session.h"
#include "model/text_program.h"
#include "ops/ops.h"

typedef struct {
    thaw_session *session;
    const signature *signature;
    bool takes_any_shape; /* Where the outputs are computed element by element. */
    bool is_elementwise;  /* Once that has been seen. */
    arena *memory;
    feed *feeds;
    tensor *inputs;
    size_t input_count;
    port *wanted;
    value **fetches;
    size_t output_count;
} call;

/* Where the graph does not say, numbers are taken to be of the usual width. */
static thaw_dtype dtype_to_feed(thaw_dtype declared, thaw_dtype given) {
    if (declared != THAW_DTYPE_UNKNOWN)
        return declared;
    return given == THAW_FLOAT64 ? THAW_FLOAT32 : given == THAW_INT64 ? THAW_INT32 : given;
}

static bool survived(const tensor *to, const tensor *from, size_t i) {
    double before = dtype_read_double(from->data, from->dtype, i);
    double after = dtype_read_double(to->data, to->dtype, i);
    if (dtype_is_float(to->dtype))
        return isfinite(after) || !isfinite(before);
    return after == before &&
           dtype_read_int(to->data, to->dtype, i) == dtype_read_int(from->data, from->dtype, i);
}

static thaw_status convert_input(tensor *out, const tensor *given, thaw_dtype dtype, arena *memory,
                                 thaw_error *err) {
    *out = *given;
    out->dtype = dtype;
    size_t count = tensor_count(given);
    if (given->dtype == dtype || count == 0)
        return THAW_OK;
    if (!dtype_is_numeric(dtype) || !dtype_is_numeric(given->dtype))
        return FAIL(err, THAW_ERROR_DATA, "it is %s, but the model takes %s",
                    dtype_name(given->dtype), dtype_name(dtype));
    out->data = arena_alloc(memory, count, dtype_size(dtype));
    if (!out->data)
        return arena_fail(memory, err);
    dtype_convert(out->data, dtype, given->data, given->dtype, count);
    for (size_t i = 0; i < count; i++)
        if (!survived(out, given, i))
            return FAIL(err, THAW_ERROR_DATA, "element %zu is %.17g, but the model takes %s", i,
                        dtype_read_double(given->data, given->dtype, i), dtype_name(dtype));
    return THAW_OK;
}

/* A file is read as one string, and most served models take a batch of them. */
static tensor as_batch_if_wanted(tensor given, const tensor_type *declared) {
    if (given.dtype == THAW_STRING && given.shape.rank == 0 && declared->rank == 1 &&
        !dim_differs(declared->dims[0], dim_of(1)))
        given.shape = (shape){.rank = 1, .dims = {1}};
    return given;
}

/* Whether only element-wise ops lie between the feeds and the fetches. Any other op may have been
 * imported for the declared shape alone. */
static bool is_elementwise(const call *c) {
    const graph *g = &c->session->model->graph;
    bool *follows_feed = calloc(g->value_count + 1, sizeof *follows_feed);
    for (size_t i = 0; follows_feed && i < c->input_count; i++)
        follows_feed[c->feeds[i].source->id] = true;
    value_list roots = {c->fetches, c->output_count};
    size_t *uses = follows_feed ? graph_count_uses(g, &roots, follows_feed) : NULL;
    bool holds = uses != NULL;
    for (size_t i = 0; holds && i < g->nodes.count; i++) {
        const node *n = g->nodes.items[i];
        if (!node_is_needed(n, uses, follows_feed))
            continue;
        for (size_t k = 0; k < n->input_count; k++) {
            if (n->inputs[k] && follows_feed[n->inputs[k]->id]) {
                holds = (n->op->flags & OP_ELEMENTWISE) || n->op == &op_identity;
                follows_feed[n->outputs->id] = true;
            }
        }
    }
    free(uses);
    free(follows_feed);
    return holds;
}

static bool waives_shapes(call *c) {
    if (c->takes_any_shape && !c->is_elementwise)
        c->is_elementwise = is_elementwise(c);
    return c->is_elementwise;
}

static thaw_status take_input(call *c, size_t index, const named_tensor *given, thaw_error *err) {
    feed *f = &c->feeds[index];
    const tensor_type *declared = &f->source->type;
    tensor t = as_batch_if_wanted(given->tensor->view, declared);
    f->type = type_of_shape(dtype_to_feed(declared->dtype, t.dtype), &t.shape);
    thaw_status status =
        type_shapes_differ(&f->type, declared) && !waives_shapes(c)
            ? FAIL(err, THAW_ERROR_DATA, "it has the shape %s, but the model takes %s",
                   shape_text(&t.shape).text, type_text(declared).text)
            : convert_input(&c->inputs[index], &t, f->type.dtype, c->memory, err);
    if (status != THAW_OK)
        error_prefix(err, "input \"%s\"", given->name);
    return status;
}

static bool is_declared(const feed *f, const shape *given, int axis) {
    const tensor_type *declared = &f->source->type;
    return declared->rank == given->rank && dim_is(declared->dims[axis], given->dims[axis]);
}

/* An axis of a feed. Those with equal keys are at the same place and of the same size. */
typedef struct {
    int64_t key;
    dim *size;
} feed_axis;

/* Notes the axis as the one that its like follow. */
static bool lead(name_table *leaders, const feed_axis *all, size_t index) {
    return name_table_put(leaders, (const char *)&all[index].key, sizeof all->key, index);
}

static bool list_axes(feed_axis *all, size_t *count, name_table *leaders, const call *c) {
    for (size_t i = 0; i < c->input_count; i++) {
        const shape *given = &c->inputs[i].shape;
        for (int axis = 0; axis < given->rank; axis++, ++*count) {
            all[*count] =
                (feed_axis){given->dims[axis] * THAW_MAX_RANK + axis, &c->feeds[i].type.dims[axis]};
            if (is_declared(&c->feeds[i], given, axis) && !lead(leaders, all, *count))
                return false;
        }
    }
    return true;
}

/* Sizes that the model leaves open become symbols, so that one program serves them all. Ids and
 * mask are not declared to be of one shape, but the passes must know it; so sizes that are equal in
 * this call share a symbol, or the number if any input declares it, and a call in which they are
 * not gets another program. */
static thaw_status make_sizes_symbolic(call *c, thaw_error *err) {
    name_table *leaders = &c->session->lookup;
    name_table_clear(leaders);
    size_t count = 0;
    feed_axis *all = arena_alloc(c->memory, c->input_count, THAW_MAX_RANK * sizeof *all);
    if (!all || !list_axes(all, &count, leaders, c))
        return arena_fail(c->memory, err);
    int symbols = 0;
    for (size_t i = 0; i < count; i++) {
        size_t leader = name_table_get(leaders, (const char *)&all[i].key, sizeof all->key);
        if (leader != NAME_ABSENT)
            *all[i].size = *all[leader].size;
        else if (!lead(leaders, all, i))
            return FAIL_MEMORY(err);
        else if (!dim_is(*all[i].size, 0) && symbols + 1 < MAX_SYMBOLS)
            *all[i].size = dim_symbol(++symbols);
    }
    return THAW_OK;
}

/* Many inputs of varying lengths make patterns of equal sizes without end. A program that knows
 * none of the open sizes serves them all. */
static void forget_open_sizes(const call *c) {
    for (size_t i = 0; i < c->input_count; i++) {
        feed *f = &c->feeds[i];
        for (int axis = 0; axis < f->type.rank; axis++)
            if (!is_declared(f, &c->inputs[i].shape, axis))
                f->type.dims[axis] = dim_unknown();
    }
}

/* One side of the call's signature, indexed, since a model of tabular data may have thousands of
 * inputs. The index is the session's `lookup`; the features are numbered after the ports. */
typedef struct {
    const call *call;
    const char *side;
    const port_list *ports;
} port_index;

static const port *port_at(const port_index *x, size_t number) {
    return number < x->ports->count
               ? &x->ports->items[number]
               : &x->call->session->model->features.items[number - x->ports->count];
}

static thaw_status index_ports(const port_index *x, thaw_error *err) {
    thaw_session *s = x->call->session;
    bool is_in_use = x->call->signature == model_signature(s->model);
    name_table_clear(&s->lookup);
    for (size_t i = x->ports->count + (is_in_use ? s->model->features.count : 0); i-- > 0;) {
        const char *name = port_at(x, i)->name;
        if (!name_table_put(&s->lookup, name, strlen(name), i))
            return FAIL_MEMORY(err);
    }
    return THAW_OK;
}

/* As model_find(), which is left to say what is wrong. */
static thaw_status find_indexed(value **out, const port_index *x, const char *name,
                                thaw_error *err) {
    const thaw_session *s = x->call->session;
    size_t number = name_table_get(&s->lookup, name, strlen(name));
    *out = number == NAME_ABSENT ? model_find_tensor(s->model, name) : port_at(x, number)->value;
    return *out ? THAW_OK : model_find(out, s->model, x->ports, x->side, name, err);
}

static thaw_status find_inputs(call *c, const thaw_tensors *inputs, thaw_error *err) {
    c->input_count = inputs->entries.count;
    c->feeds = arena_alloc(c->memory, c->input_count, sizeof *c->feeds);
    c->inputs = arena_alloc(c->memory, c->input_count, sizeof *c->inputs);
    if (!c->feeds || !c->inputs)
        return arena_fail(c->memory, err);
    port_index index = {c, "input", &c->signature->inputs};
    TRY(index_ports(&index, err));
    for (size_t i = 0; i < c->input_count; i++)
        TRY(find_indexed(&c->feeds[i].source, &index, inputs->entries.items[i].name, err));
    return THAW_OK;
}

static thaw_status take_inputs(call *c, const thaw_tensors *inputs, thaw_error *err) {
    for (size_t i = 0; i < c->input_count; i++)
        TRY(take_input(c, i, &inputs->entries.items[i], err));
    return make_sizes_symbolic(c, err);
}

static thaw_status take_outputs(call *c, const char *const *names, size_t count, thaw_error *err) {
    const thaw_model *m = c->session->model;
    const port_list *own = &c->signature->outputs;
    c->output_count = count > 0 ? count : own->count;
    if (c->output_count == 0)
        return FAIL(err, THAW_ERROR_DATA, "%s has no outputs of its own; name some with --output",
                    m->name);
    c->wanted = arena_alloc(c->memory, c->output_count, sizeof *c->wanted);
    c->fetches = arena_alloc(c->memory, c->output_count, sizeof *c->fetches);
    if (!c->wanted || !c->fetches)
        return arena_fail(c->memory, err);
    port_index index = {c, "output", own};
    if (count > 0)
        TRY(index_ports(&index, err));
    for (size_t i = 0; i < c->output_count; i++) {
        c->wanted[i] = count > 0 ? (port){names[i]} : own->items[i];
        if (count > 0)
            TRY(find_indexed(&c->wanted[i].value, &index, names[i], err));
        c->fetches[i] = c->wanted[i].value;
    }
    return THAW_OK;
}

/* `ranks`, unless NULL, are those to give the outputs. */
static thaw_status hand_over(thaw_tensors *results, const call *c, const program *p,
                             const int *ranks, thaw_error *err) {
    for (size_t i = 0; i < c->output_count; i++) {
        if (tensors_find(results, c->wanted[i].name))
            continue;
        tensor output = *executor_output(&c->session->executor, p, i);
        output.shape.rank = ranks ? ranks[i] : output.shape.rank;
        thaw_tensor *copy;
        TRY(tensor_clone(&copy, c->session->model->meter, &output, err));
        TRY(tensors_add(results, c->wanted[i].name, copy, err));
    }
    return THAW_OK;
}

/* Leaves `results` empty where the whole graph must run instead. That includes inputs that are at
 * fault, which the whole graph describes in their own terms. */
static thaw_status compute_pooled(thaw_tensors *results, const call *c, const graph_cut *cut,
                                  thaw_error *err) {
    thaw_session *s = c->session;
    const pooled_program *pooled;
    double start = system_seconds();
    TRY(error_at(program_cache_get_pooled(&pooled, s->model->programs, cut, &s->program_key, err),
                 err, s->model->name));
    s->stats.compile_seconds += system_seconds() - start;
    if (!pooled)
        return THAW_OK;
    token_batch batch;
    TRY(pooled_gather(&batch, pooled, c->inputs, c->memory, err));
    if (batch.rows == 0)
        return THAW_OK;
    tensor inputs[PACKED_INPUTS];
    text_program_packed_inputs(inputs, &batch);
    thaw_error problem;
    thaw_status status = session_execute(s, pooled->program, inputs, &problem);
    if (status == THAW_OK)
        return hand_over(results, c, pooled->program, pooled->ranks, err);
    return status == THAW_ERROR_DATA ? THAW_OK : FAIL(err, status, "%s", problem.message);
}

static thaw_status compute_into(thaw_tensors *results, const call *c, thaw_error *err) {
    thaw_session *s = c->session;
    const thaw_model *m = s->model;
    graph_cut cut = {c->feeds, c->input_count, c->fetches, c->output_count};
    if (program_cache_is_too_crowded_for(m->programs, &cut, &s->program_key))
        forget_open_sizes(c);
    TRY(compute_pooled(results, c, &cut, err));
    if (results->entries.count > 0)
        return THAW_OK;
    const program *p;
    double start = system_seconds();
    TRY(error_at(program_cache_get(&p, m->programs, &cut, &s->program_key, err), err, m->name));
    s->stats.compile_seconds += system_seconds() - start;
    TRY(session_execute(s, p, c->inputs, err));
    return hand_over(results, c, p, NULL, err);
}

static thaw_status run_call(thaw_tensors **out, call *c, const char *signature_name,
                            const thaw_tensors *inputs, const char *const *outputs,
                            size_t output_count, thaw_error *err) {
    *out = NULL;
    TRY(model_find_signature(&c->signature, c->session->model, signature_name, err));
    TRY(tensors_create(out, err));
    thaw_status status = find_inputs(c, inputs, err);
    if (status == THAW_OK)
        status = take_outputs(c, outputs, output_count, err);
    if (status == THAW_OK)
        status = take_inputs(c, inputs, err);
    if (status == THAW_OK)
        status = compute_into(*out, c, err);
    arena_recycle(c->memory);
    if (status != THAW_OK) {
        tensors_free(*out);
        *out = NULL;
    }
    return status;
}

thaw_status session_run(thaw_tensors **out, thaw_session *s, const thaw_tensors *inputs,
                        const char *const *outputs, size_t output_count, thaw_error *err) {
    call c = {.session = s, .memory = &s->memory};
    return run_call(out, &c, NULL, inputs, outputs, output_count, err);
}

thaw_status session_run_signature(thaw_tensors **out, thaw_session *s, const char *name,
                                  const thaw_tensors *inputs, const char *const *outputs,
                                  size_t output_count, thaw_error *err) {
    call c = {.session = s, .takes_any_shape = true, .memory = &s->memory};
    return run_call(out, &c, name, inputs, outputs, output_count, err);
}
