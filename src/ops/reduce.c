/* Reductions. */
#include "ops/operands.h"
#include "ops/totals.h"
#include "ops/walk.h"

typedef struct {
    fold_kind fold;
    bool on_bools;
} reduction;

static thaw_status infer_reduce(const op_typing *t) {
    const reduction *r = t->node->op->row;
    const tensor_type *x = t->in[0];
    if (!totals_take(x->dtype) || r->on_bools != (x->dtype == THAW_BOOL))
        return refuse_dtype(t, x->dtype);
    bool keep = t->attrs[REDUCE_KEEP_DIMS].i, reduced[THAW_MAX_RANK] = {0};
    int_list axes;
    TRY(read_int_list(&axes, t, 1));
    if (!axes.all_numbers) {
        set_unknown_sizes(t->out, keep ? x->rank : RANK_UNKNOWN);
        return THAW_OK;
    }
    for (int i = 0, axis; i < axes.count; i++) {
        TRY(resolve_axis(&axis, t, axes.items[i].factor, x->rank));
        reduced[axis] = true;
    }
    t->out->rank = 0;
    for (int axis = 0; axis < x->rank; axis++)
        if (keep || !reduced[axis])
            t->out->dims[t->out->rank++] = reduced[axis] ? dim_of(1) : x->dims[axis];
    return THAW_OK;
}

static void fold_all(const op_call *c, total *totals, fold_kind fold) {
    const tensor *x = c->in[0];
    shape kept = x->shape;
    for (size_t i = 0; i < tensor_count(c->in[1]); i++)
        kept.dims[axis_at(c->in[1], i, kept.rank)] = 1;
    for (walk w = walk_broadcast(&x->shape, (const shape *[]){&kept}, 1); walk_next(&w);)
        totals_fold(totals + w.offsets[0], (size_t)w.steps[0], fold, x, w.position, w.length);
}

static thaw_status eval_reduce(const op_call *c) {
    const reduction *r = c->node->op->row;
    size_t count = tensor_count(c->out);
    total *totals = op_scratch(c, count * sizeof *totals);
    if (!totals)
        return THAW_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++)
        totals[i] = totals_start(r->fold, c->out->dtype);
    fold_all(c, totals, r->fold);
    for (size_t i = 0; c->node->op == &op_reduce_mean && i < count; i++) {
        size_t each = tensor_count(c->in[0]) / count;
        if (dtype_is_float(c->out->dtype))
            totals[i].real /= (double)each;
        else if (each > 0)
            totals[i].whole /= (int64_t)each;
    }
    totals_store(c->out, 0, totals, count);
    return THAW_OK;
}

static void carry_product(const op_typing *t, dim *out, size_t count) {
    if (t->node->op != &op_reduce_prod || count != 1 || !t->in[0]->sizes)
        return;
    *out = dim_of(1);
    for (int64_t i = 0; i < type_count(t->in[0]).factor; i++)
        *out = dim_mul(*out, t->in[0]->sizes[i]);
}

bool op_is_reduction(const op_def *op) {
    return op->eval == eval_reduce;
}

#define REDUCTION(id, ...)                                                                         \
    const op_def op_##id = {.name = #id,                                                           \
                            .min_inputs = 2,                                                       \
                            .max_inputs = 2,                                                       \
                            .attrs = {{"keep_dims", ATTR_INT}},                                    \
                            .infer = infer_reduce,                                                 \
                            .eval = eval_reduce,                                                   \
                            .carry_sizes = carry_product,                                          \
                            .row = &(const reduction){__VA_ARGS__}}
REDUCTION(reduce_sum, FOLD_ADD);
REDUCTION(reduce_mean, FOLD_ADD);
REDUCTION(reduce_prod, FOLD_MUL);
REDUCTION(reduce_max, FOLD_MAX);
REDUCTION(reduce_min, FOLD_MIN);
REDUCTION(reduce_all, FOLD_MIN, .on_bools = true);
REDUCTION(reduce_any, FOLD_MAX, .on_bools = true);

static thaw_status infer_extreme(const op_typing *t) {
    const tensor_type *x = t->in[0];
    t->out->dtype = THAW_INT64;
    if (x->rank == RANK_UNKNOWN)
        return THAW_OK;
    if (x->dtype == THAW_STRING || x->dtype == THAW_UINT64)
        return refuse_dtype(t, x->dtype);
    int axis;
    TRY(read_axis(&axis, t, 1, x->rank));
    if (axis == AXIS_UNKNOWN)
        return THAW_OK;
    if (dim_is(x->dims[axis], 0))
        return MISFIT(t, "%s is given an empty axis", t->node->op->name);
    t->out->rank = 0;
    TRY(append_axes(t, t->out, x, 0, axis));
    return append_axes(t, t->out, x, axis + 1, x->rank);
}

static bool is_less(const tensor *x, size_t a, size_t b) {
    if (x->dtype == THAW_FLOAT32)
        return ((const float *)x->data)[a] < ((const float *)x->data)[b];
    if (dtype_is_float(x->dtype))
        return dtype_read_double(x->data, x->dtype, a) < dtype_read_double(x->data, x->dtype, b);
    return int_at(x, a) < int_at(x, b);
}

static thaw_status eval_extreme(const op_call *c) {
    const tensor *x = c->in[0];
    int axis = axis_at(c->in[1], 0, x->shape.rank);
    size_t size = (size_t)x->shape.dims[axis];
    size_t inner = shape_span(&x->shape, axis + 1, x->shape.rank);
    for (size_t i = 0, count = tensor_count(c->out); i < count; i++) {
        size_t first = i / inner * size * inner + i % inner, best = 0;
        for (size_t k = 1; k < size; k++) {
            size_t held = first + best * inner, next = first + k * inner;
            if (c->node->op == &op_argmax ? is_less(x, held, next) : is_less(x, next, held))
                best = k;
        }
        ((int64_t *)c->out->data)[i] = (int64_t)best;
    }
    return THAW_OK;
}

#define EXTREME(id)                                                                                \
    const op_def op_##id = {.name = #id,                                                           \
                            .min_inputs = 2,                                                       \
                            .max_inputs = 2,                                                       \
                            .flags = OP_TAKES_UNRANKED,                                            \
                            .infer = infer_extreme,                                                \
                            .eval = eval_extreme}
EXTREME(argmax);
EXTREME(argmin);
