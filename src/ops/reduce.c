/* Reductions. */
#include <string.h>

#include "ops/gradients.h"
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

/* Folds the first input down to a shape that broadcasts to its own. NULL if out of memory. */
static total *fold_to(const op_call *c, const shape *kept, fold_kind fold) {
    const tensor *x = c->in[0];
    size_t count = shape_count(kept);
    total *totals = op_scratch(c, count * sizeof *totals);
    if (!totals)
        return NULL;
    for (size_t i = 0; i < count; i++)
        totals[i] = totals_start(fold, x->dtype);
    for (walk w = walk_broadcast(&x->shape, &kept, 1); walk_next(&w);)
        totals_fold(totals + w.offsets[0], (size_t)w.steps[0], fold, x, w.position, w.length);
    return totals;
}

static thaw_status eval_reduce(const op_call *c) {
    const reduction *r = c->node->op->row;
    size_t count = tensor_count(c->out);
    shape kept = c->in[0]->shape;
    for (size_t i = 0; i < tensor_count(c->in[1]); i++)
        kept.dims[axis_at(c->in[1], i, kept.rank)] = 1;
    total *totals = fold_to(c, &kept, r->fold);
    if (!totals)
        return THAW_ERROR_MEMORY;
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

/* Another reduction over the node's axes, which keeps them. */
static value *reduce_alike(const op_backward *g, const op_def *op, value *x) {
    return BUILD_WITH(g->b, op, ATTRS({.i = true}), x, g->node->inputs[1]);
}

/* The output, or its gradient, with the reduced axes back in, so that it broadcasts. */
static value *with_axes_kept(const op_backward *g, value *v) {
    if (g->node->attrs[REDUCE_KEEP_DIMS].i)
        return v;
    return build_reshape_as(g->b, v, reduce_alike(g, g->node->op, g->node->inputs[0]));
}

static void sum_gradient(const op_backward *g) {
    g->in[0] = build_broadcast_as(g->b, with_axes_kept(g, g->out[0]), g->node->inputs[0]);
}

static value *count_as_float(builder *b, value *x) {
    value *count = BUILD(b, &op_reduce_prod, build_shape_of(b, x), build_int(b, 0));
    return build_cast(b, count, THAW_FLOAT32);
}

static void mean_gradient(const op_backward *g) {
    builder *b = g->b;
    value *x = g->node->inputs[0], *d = with_axes_kept(g, g->out[0]);
    value *each = BUILD(b, &op_div, count_as_float(b, x), count_as_float(b, d));
    g->in[0] = build_broadcast_as(b, BUILD(b, &op_div, d, each), x);
}

/* As in TensorFlow, equal extremes share it. */
static void extreme_gradient(const op_backward *g) {
    builder *b = g->b;
    value *is_extreme =
        BUILD(b, &op_equal, g->node->inputs[0], with_axes_kept(g, g->node->outputs));
    value *marks = build_cast(b, is_extreme, THAW_FLOAT32);
    value *ties = reduce_alike(g, &op_reduce_sum, marks);
    g->in[0] = BUILD(b, &op_mul, marks, BUILD(b, &op_div, with_axes_kept(g, g->out[0]), ties));
}

/* The product of the other elements, found without dividing by a zero. */
static void product_gradient(const op_backward *g) {
    builder *b = g->b;
    value *x = g->node->inputs[0], *zero = build_scalar(b, THAW_FLOAT32, 0);
    value *zeros = build_cast(b, BUILD(b, &op_equal, x, zero), THAW_FLOAT32);
    value *factors = BUILD(b, &op_add, x, zeros);
    value *others = BUILD(b, &op_div, reduce_alike(g, &op_reduce_prod, factors), factors);
    value *no_other_zero = BUILD(b, &op_equal, reduce_alike(g, &op_reduce_sum, zeros), zeros);
    g->in[0] = BUILD(b, &op_mul, BUILD(b, &op_select, no_other_zero, others, zero),
                     with_axes_kept(g, g->out[0]));
}

#define REDUCTION(id, its_gradient, ...)                                                           \
    const op_def op_##id = {.name = #id,                                                           \
                            .min_inputs = 2,                                                       \
                            .max_inputs = 2,                                                       \
                            .attrs = {{"keep_dims", ATTR_INT}},                                    \
                            .infer = infer_reduce,                                                 \
                            .eval = eval_reduce,                                                   \
                            .gradient = (its_gradient),                                            \
                            .carry_sizes = carry_product,                                          \
                            .row = &(const reduction){__VA_ARGS__}}
REDUCTION(reduce_sum, sum_gradient, FOLD_ADD);
REDUCTION(reduce_mean, mean_gradient, FOLD_ADD);
REDUCTION(reduce_prod, product_gradient, FOLD_MUL);
REDUCTION(reduce_max, extreme_gradient, FOLD_MAX);
REDUCTION(reduce_min, extreme_gradient, FOLD_MIN);
REDUCTION(reduce_all, NULL, FOLD_MIN, .on_bools = true);
REDUCTION(reduce_any, NULL, FOLD_MAX, .on_bools = true);

static thaw_status infer_unbroadcast(const op_typing *t) {
    TRY(infer_from_sizes(t, 1));
    tensor_type both = *t->out;
    TRY(broadcast_into(t, &both, t->in[0]));
    return expect_shape(t, 0, &both);
}

static thaw_status eval_unbroadcast(const op_call *c) {
    size_t count = tensor_count(c->out);
    if (count == tensor_count(c->in[0])) {
        if (count > 0)
            memcpy(c->out->data, c->in[0]->data, tensor_bytes(c->out));
        return THAW_OK;
    }
    total *totals = fold_to(c, &c->out->shape, FOLD_ADD);
    if (!totals)
        return THAW_ERROR_MEMORY;
    totals_store(c->out, 0, totals, count);
    return THAW_OK;
}

const op_def op_unbroadcast = {.name = "unbroadcast",
                               .min_inputs = 2,
                               .max_inputs = 2,
                               .flags = OP_TAKES_UNRANKED,
                               .infer = infer_unbroadcast,
                               .eval = eval_unbroadcast};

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
