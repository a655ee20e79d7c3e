/* Reductions. Floats are gathered in double precision, and all else in int64. */
#include <math.h>

#include "ops/operands.h"
#include "ops/walk.h"

typedef union {
    double real;
    int64_t whole;
} total;

/* Folds `count` elements into as many totals, or with a `step` of 0 into one. */
typedef void (*fold_fn)(total *totals, size_t step, const total *elements, size_t count);

typedef struct {
    fold_fn reals, wholes;
    double start;
    bool on_bools;
} reduction;

static thaw_status infer_reduce(const op_typing *t) {
    const reduction *r = t->node->op->row;
    const tensor_type *x = t->in[0];
    if (!dtype_is_numeric(x->dtype) || x->dtype == THAW_UINT64 ||
        r->on_bools != (x->dtype == THAW_BOOL))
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

static total starting_total(const reduction *r, thaw_dtype dtype) {
    if (dtype_is_float(dtype))
        return (total){.real = r->start};
    if (isfinite(r->start))
        return (total){.whole = (int64_t)r->start};
    bool is_signed = dtype <= THAW_INT64;
    int64_t most = (int64_t)(UINT64_MAX >> (64 - 8 * dtype_size(dtype) + is_signed));
    return (total){.whole = r->start > 0 ? most : is_signed ? -most - 1 : 0};
}

static void fold_all(const op_call *c, total *totals, thaw_dtype lane) {
    const reduction *r = c->node->op->row;
    const tensor *x = c->in[0];
    shape kept = x->shape;
    for (size_t i = 0; i < tensor_count(c->in[1]); i++)
        kept.dims[axis_at(c->in[1], i, kept.rank)] = 1;
    total elements[256];
    for (walk w = walk_broadcast(&x->shape, (const shape *[]){&kept}, 1); walk_next(&w);) {
        for (size_t done = 0; done < w.length; done += COUNT_OF(elements)) {
            size_t count = size_min(w.length - done, COUNT_OF(elements)), step = (size_t)w.steps[0];
            const char *from = (const char *)x->data + (w.position + done) * dtype_size(x->dtype);
            dtype_convert(elements, lane, from, x->dtype, count);
            (lane == THAW_FLOAT64 ? r->reals : r->wholes)(totals + w.offsets[0] + done * step, step,
                                                          elements, count);
        }
    }
}

static thaw_status eval_reduce(const op_call *c) {
    thaw_dtype dtype = c->out->dtype, lane = dtype_is_float(dtype) ? THAW_FLOAT64 : THAW_INT64;
    size_t count = tensor_count(c->out);
    total *totals = op_scratch(c, count * sizeof *totals);
    if (!totals)
        return THAW_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++)
        totals[i] = starting_total(c->node->op->row, dtype);
    fold_all(c, totals, lane);
    for (size_t i = 0; c->node->op == &op_reduce_mean && i < count; i++) {
        size_t each = tensor_count(c->in[0]) / count;
        if (lane == THAW_FLOAT64)
            totals[i].real /= (double)each;
        else if (each > 0)
            totals[i].whole /= (int64_t)each;
    }
    dtype_convert(c->out->data, dtype, totals, lane, count);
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

#define FOLD(name, type, member, expression)                                                       \
    static void name(total *totals, size_t step, const total *elements, size_t count) {            \
        for (size_t i = 0; i < count; i++) {                                                       \
            type sum = totals[i * step].member, x = elements[i].member;                            \
            totals[i * step].member = (expression);                                                \
        }                                                                                          \
    }
FOLD(add_reals, double, real, sum + x)
FOLD(mul_reals, double, real, sum *x)
FOLD(max_reals, double, real, sum > x || isnan(sum) ? sum : x)
FOLD(min_reals, double, real, sum < x || isnan(sum) ? sum : x)
FOLD(add_wholes, int64_t, whole, (int64_t)((uint64_t)sum + (uint64_t)x))
FOLD(mul_wholes, int64_t, whole, (int64_t)((uint64_t)sum *(uint64_t)x))
FOLD(max_wholes, int64_t, whole, sum > x ? sum : x)
FOLD(min_wholes, int64_t, whole, sum < x ? sum : x)

#define REDUCTION(id, ...)                                                                         \
    const op_def op_##id = {.name = #id,                                                           \
                            .min_inputs = 2,                                                       \
                            .max_inputs = 2,                                                       \
                            .attrs = {{"keep_dims", ATTR_INT}},                                    \
                            .infer = infer_reduce,                                                 \
                            .eval = eval_reduce,                                                   \
                            .carry_sizes = carry_product,                                          \
                            .row = &(const reduction){__VA_ARGS__}}
REDUCTION(reduce_sum, add_reals, add_wholes, 0);
REDUCTION(reduce_mean, add_reals, add_wholes, 0);
REDUCTION(reduce_prod, mul_reals, mul_wholes, 1);
REDUCTION(reduce_max, max_reals, max_wholes, -INFINITY);
REDUCTION(reduce_min, min_reals, min_wholes, INFINITY);
REDUCTION(reduce_all, NULL, min_wholes, 1, .on_bools = true);
REDUCTION(reduce_any, NULL, max_wholes, 0, .on_bools = true);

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
