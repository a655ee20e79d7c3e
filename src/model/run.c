/* Tensors in, tensors out. */
#include <math.h>
#include <stdlib.h>

#include "base/system.h"
#include "model/program_cache.h"
#include "model/session.h"
#include "model/text_program.h"
#include "ops/ops.h"

typedef struct {
    thaw_session *session;
    const signature *signature;
    bool takes_any_shape; /* Where the outputs are computed element by element. */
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

static thaw_status take_input(call *c, size_t index, const named_tensor *given, thaw_error *err) {
    feed *f = &c->feeds[index];
    const tensor_type *declared = &f->source->type;
    tensor t = as_batch_if_wanted(given->tensor->view, declared);
    f->type = type_of_shape(dtype_to_feed(declared->dtype, t.dtype), &t.shape);
    thaw_status status =
        type_shapes_differ(&f->type, declared) && !(c->takes_any_shape && is_elementwise(c))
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

/* An earlier feed with the same size on that axis as feed `index` has, or any that declares it. */
static const feed *find_twin(const call *c, size_t index, int axis) {
    const feed *twin = NULL;
    for (size_t i = c->input_count; i-- > 0;) {
        const shape *other = &c->inputs[i].shape;
        if (axis >= other->rank || other->dims[axis] != c->inputs[index].shape.dims[axis])
            continue;
        if (is_declared(&c->feeds[i], other, axis))
            return &c->feeds[i];
        twin = i < index ? &c->feeds[i] : twin;
    }
    return twin;
}

/* Sizes that the model leaves open become symbols, so that one program serves them all. Ids and
 * mask are not declared to be of one shape, but the passes must know it; so sizes that are equal in
 * this call share a symbol, and a call in which they are not gets another program. */
static void make_sizes_symbolic(call *c) {
    int symbols = 0;
    for (size_t i = 0; i < c->input_count; i++) {
        tensor_type *type = &c->feeds[i].type;
        for (int axis = 0; axis < type->rank; axis++) {
            const feed *twin = find_twin(c, i, axis);
            if (twin)
                type->dims[axis] = twin->type.dims[axis];
            else if (!dim_is(type->dims[axis], 0) && symbols + 1 < MAX_SYMBOLS)
                type->dims[axis] = dim_symbol(++symbols);
        }
    }
}

static thaw_status find_inputs(call *c, const thaw_tensors *inputs, thaw_error *err) {
    c->input_count = inputs->entries.count;
    c->feeds = arena_alloc(c->memory, c->input_count, sizeof *c->feeds);
    c->inputs = arena_alloc(c->memory, c->input_count, sizeof *c->inputs);
    if (!c->feeds || !c->inputs)
        return arena_fail(c->memory, err);
    for (size_t i = 0; i < c->input_count; i++)
        TRY(model_find(&c->feeds[i].source, c->session->model, &c->signature->inputs, "input",
                       inputs->entries.items[i].name, err));
    return THAW_OK;
}

static thaw_status take_inputs(call *c, const thaw_tensors *inputs, thaw_error *err) {
    for (size_t i = 0; i < c->input_count; i++)
        TRY(take_input(c, i, &inputs->entries.items[i], err));
    make_sizes_symbolic(c);
    return THAW_OK;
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
    for (size_t i = 0; i < c->output_count; i++) {
        c->wanted[i] = count > 0 ? (port){names[i]} : own->items[i];
        if (count > 0)
            TRY(model_find(&c->wanted[i].value, m, own, "output", names[i], err));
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
