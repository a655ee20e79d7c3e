/* Ops that find, read and write by coordinates: lists of positions on a tensor's leading axes. */
#include <string.h>

#include "ops/gradients.h"
#include "ops/operands.h"
#include "ops/totals.h"

static bool is_nonzero(const void *elements, thaw_dtype dtype, size_t index) {
    return dtype_read_double(elements, dtype, index) != 0;
}

static thaw_status infer_where(const op_typing *t) {
    const tensor_type *x = t->in[0];
    if (x->dtype == THAW_STRING)
        return refuse_dtype(t, x->dtype);
    *t->out = (tensor_type){
        THAW_INT64, 2, {dim_unknown(), x->rank == RANK_UNKNOWN ? dim_unknown() : dim_of(x->rank)}};
    dim count = type_count(x), found = dim_of(0);
    if (!x->data && !dim_is(count, 0))
        return THAW_OK;
    for (size_t i = 0; i < (size_t)count.factor; i++)
        found.factor += is_nonzero(x->data, x->dtype, i);
    t->out->dims[0] = found;
    return THAW_OK;
}

static thaw_status eval_where(const op_call *c) {
    const tensor *x = c->in[0];
    int64_t *place = c->out->data;
    for (size_t i = 0, count = tensor_count(x); i < count; i++) {
        if (!is_nonzero(x->data, x->dtype, i))
            continue;
        int64_t rest = (int64_t)i;
        for (int axis = x->shape.rank; axis-- > 0; rest /= x->shape.dims[axis])
            place[axis] = rest % x->shape.dims[axis];
        place += x->shape.rank;
    }
    return THAW_OK;
}

const op_def op_where = {.name = "where",
                         .min_inputs = 1,
                         .max_inputs = 1,
                         .flags = OP_TAKES_UNRANKED,
                         .infer = infer_where,
                         .eval = eval_where};

/* Gives `parts` the shape of what the coordinates point at, if that is known. */
static thaw_status shape_parts(tensor_type *parts, const op_typing *t) {
    const tensor_type *x = t->in[0], *places = t->in[1];
    TRY(expect_integers(t, 1));
    TRY(expect_rank(t, 1, 1, THAW_MAX_RANK));
    dim depth = type_width(places);
    if (!dim_is_number(depth))
        return THAW_OK;
    if (depth.factor > x->rank)
        return MISFIT(t, "%s is given %" PRId64 " coordinates for a tensor of shape %s",
                      t->node->op->name, depth.factor, type_text(x).text);
    parts->rank = 0;
    TRY(append_axes(t, parts, places, 0, places->rank - 1));
    return append_axes(t, parts, x, (int)depth.factor, x->rank);
}

typedef struct {
    size_t count;
    int depth;   /* Coordinates for each. */
    size_t size; /* Elements in each. */
} part_list;

static part_list list_parts(const op_call *c) {
    const shape *x = &c->in[0]->shape, *places = &c->in[1]->shape;
    int depth = (int)places->dims[places->rank - 1];
    size_t size = shape_span(x, depth, x->rank);
    return (part_list){size > 0 ? shape_span(places, 0, places->rank - 1) : 0, depth, size};
}

/* The first element of part `index`. */
static thaw_status locate(size_t *out, const op_call *c, part_list parts, size_t index) {
    const shape *s = &c->in[0]->shape;
    size_t position = 0;
    for (int axis = 0; axis < parts.depth; axis++) {
        int64_t at = int_at(c->in[1], index * (size_t)parts.depth + (size_t)axis);
        if (at < 0 || at >= s->dims[axis])
            return MISFIT(c, "index %" PRId64 " is outside axis %d of the shape %s", at, axis,
                          shape_text(s).text);
        position = position * (size_t)s->dims[axis] + (size_t)at;
    }
    *out = position * parts.size;
    return THAW_OK;
}

static thaw_status infer_gather_nd(const op_typing *t) {
    return shape_parts(t->out, t);
}

static thaw_status eval_gather_nd(const op_call *c) {
    part_list parts = list_parts(c);
    size_t size = dtype_size(c->out->dtype);
    for (size_t i = 0, first; i < parts.count; i++) {
        TRY(locate(&first, c, parts, i));
        memcpy((char *)c->out->data + i * parts.size * size,
               (const char *)c->in[0]->data + first * size, parts.size * size);
    }
    return THAW_OK;
}

const op_def op_gather_nd = {.name = "gather_nd",
                             .min_inputs = 2,
                             .max_inputs = 2,
                             .flags = OP_MOVES_FIRST,
                             .infer = infer_gather_nd,
                             .eval = eval_gather_nd,
                             .gradient = gradient_of_moves};

static thaw_status infer_scatter(const op_typing *t) {
    int64_t fold = t->attrs[SCATTER_FOLD].i;
    if (fold < SCATTER_REPLACE || fold >= FOLD_KINDS)
        return FAIL(t->err, THAW_ERROR_MODEL, "scatter has an unknown kind of total");
    if (fold != SCATTER_REPLACE && !totals_take(t->out->dtype))
        return refuse_dtype(t, t->out->dtype);
    tensor_type parts = {.rank = RANK_UNKNOWN};
    TRY(shape_parts(&parts, t));
    TRY(expect_dtype(t, 2, t->out->dtype));
    type_copy_shape(t->out, t->in[0]);
    return expect_shape(t, 2, &parts);
}

static void fold_part(const op_call *c, size_t to, size_t from, size_t count) {
    const tensor *out = c->out;
    total totals[TOTALS_AT_ONCE];
    for (size_t done = 0; done < count; done += TOTALS_AT_ONCE) {
        size_t part = size_min(count - done, TOTALS_AT_ONCE);
        dtype_convert(totals, totals_dtype(out->dtype),
                      (const char *)out->data + (to + done) * dtype_size(out->dtype), out->dtype,
                      part);
        totals_fold(totals, 1, (fold_kind)c->attrs[SCATTER_FOLD].i, c->in[2], from + done, part);
        totals_store(out, to + done, totals, part);
    }
}

static thaw_status eval_scatter(const op_call *c) {
    part_list parts = list_parts(c);
    size_t size = dtype_size(c->out->dtype);
    dtype_convert(c->out->data, c->out->dtype, c->in[0]->data, c->out->dtype, tensor_count(c->out));
    for (size_t i = 0, first; i < parts.count; i++) {
        if (c->attrs[SCATTER_SKIP_NEGATIVE].i && parts.depth > 0 &&
            int_at(c->in[1], i * (size_t)parts.depth) < 0)
            continue;
        TRY(locate(&first, c, parts, i));
        if (c->attrs[SCATTER_FOLD].i == SCATTER_REPLACE)
            memcpy((char *)c->out->data + first * size,
                   (const char *)c->in[2]->data + i * parts.size * size, parts.size * size);
        else
            fold_part(c, first, i * parts.size, parts.size);
    }
    return THAW_OK;
}

const op_def op_scatter = {.name = "scatter",
                           .min_inputs = 3,
                           .max_inputs = 3,
                           .attrs = {{"fold", ATTR_INT}, {"skip_negative", ATTR_INT}},
                           .infer = infer_scatter,
                           .eval = eval_scatter};
