#include "graph/op.h"

#include <string.h>

void *op_scratch(const op_call *call, size_t size) {
    op_workspace *w = call->workspace;
    if (!w->scratch || size > w->scratch_size) {
        meter_free(w->scratch);
        w->scratch = meter_alloc(w->meter, THAW_MEMORY_BUFFERS, size, call->err);
        w->scratch_size = size;
    }
    return w->scratch;
}

void op_workspace_start_run(op_workspace *workspace) {
    workspace->strings.meter = workspace->list_memory.meter = workspace->meter;
    workspace->strings.use = workspace->list_memory.use = THAW_MEMORY_BUFFERS;
    arena_recycle(&workspace->strings);
    arena_recycle(&workspace->list_memory);
    workspace->lists = NULL;
}

void op_workspace_free(op_workspace *workspace) {
    meter_free(workspace->scratch);
    workspace->scratch = NULL;
    arena_free(&workspace->strings);
    arena_free(&workspace->list_memory);
}

size_t op_attr_count(const op_def *op) {
    size_t count = 0;
    while (count < OP_MAX_ATTRS && op->attrs[count].kind != ATTR_NONE)
        count++;
    return count;
}

size_t op_subgraph_count(const op_def *op) {
    size_t count = 0;
    while (count < OP_MAX_ATTRS && op->attrs[count].kind == ATTR_GRAPH)
        count++;
    return count;
}

static bool enough_is_known(const node *n, const tensor_type *const *in) {
    if (n->op->flags & OP_TAKES_UNRANKED)
        return true;
    for (size_t i = 0; i < n->input_count; i++)
        if (in[i] && (in[i]->rank == RANK_UNKNOWN || in[i]->dtype == THAW_DTYPE_UNKNOWN))
            return false;
    return true;
}

/* Unknown sizes count as 1, so that what is known of a shape cannot overflow either. */
static thaw_status check_limits(const tensor_type *t, thaw_error *err) {
    shape least = {.rank = t->rank == RANK_UNKNOWN ? 0 : t->rank};
    for (int axis = 0; axis < t->rank; axis++)
        least.dims[axis] = t->dims[axis].unknown ? 1 : t->dims[axis].factor;
    if (shape_is_valid(&least))
        return THAW_OK;
    return FAIL(err, THAW_ERROR_DATA, INVALID_SHAPE, type_text(t).text);
}

thaw_status op_infer(const node *n, const tensor_type *const *in, tensor_type *out,
                     thaw_error *err) {
    for (size_t i = 0; i < n->output_count; i++)
        out[i] =
            (tensor_type){.dtype = in[0] ? in[0]->dtype : THAW_DTYPE_UNKNOWN, .rank = RANK_UNKNOWN};
    if (!enough_is_known(n, in))
        return THAW_OK;
    TRY(n->op->infer(&(op_typing){n, n->attrs, in, out, err}));
    for (size_t i = 0; i < n->output_count; i++)
        TRY(check_limits(&out[i], err));
    return THAW_OK;
}

thaw_status op_evaluate_now(const node *n, const tensor *const *in, tensor *out, thaw_error *err) {
    if (n->op->flags & OP_VIEW)
        memcpy(out->data, in[0]->data, tensor_bytes(out));
    if (!n->op->eval)
        return THAW_OK;
    op_workspace workspace = {0};
    op_call call = {.node = n,
                    .attrs = n->attrs,
                    .in = in,
                    .out = out,
                    .on = {kernels_portable(), 1},
                    .workspace = &workspace,
                    .err = err};
    thaw_status status = n->op->eval(&call);
    op_workspace_free(&workspace);
    return status;
}
