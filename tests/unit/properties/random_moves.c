/* Steps that move, pick and fold elements, and that branch and loop. */
#include "ops/nest.h"
#include "random_graph.h"

static tensor_type with_axis(tensor_type t, int axis, dim size) {
    for (int i = t.rank++; i > axis; i--)
        t.dims[i] = t.dims[i - 1];
    t.dims[axis] = size;
    return t;
}

static value *merge_axes(value *x) {
    if (x->type.rank < 2)
        return NULL;
    tensor_type t = type_without_contents(&x->type);
    int axis = below(--t.rank);
    t.dims[axis] = dim_mul(t.dims[axis], t.dims[axis + 1]);
    for (int i = axis + 1; i < t.rank; i++)
        t.dims[i] = t.dims[i + 1];
    return reshaped(x, t);
}

static value *split_axis(value *x) {
    if (x->type.rank == 0)
        return NULL;
    tensor_type t = type_without_contents(&x->type);
    int axis = below(t.rank);
    dim part = ONE_OF(dim, dim_of(2), dim_of(3), drawn.batch, drawn.tokens);
    t.dims[axis] = dim_divide_exactly(t.dims[axis], part);
    return t.dims[axis].unknown ? NULL : reshaped(x, with_axis(t, axis + below(2), part));
}

/* It looks like a transpose, but moves nothing. */
static value *shuffle_sizes(value *x) {
    int64_t order[THAW_MAX_RANK];
    tensor_type t = type_without_contents(&x->type);
    any_order(order, t.rank);
    for (int axis = 0; axis < t.rank; axis++)
        t.dims[axis] = x->type.dims[order[axis]];
    return reshaped(x, t);
}

static value *add_or_drop_unit_axis(value *x) {
    int axis = below(x->type.rank + 1);
    if (axis < x->type.rank && dim_is(x->type.dims[axis], 1))
        return OP(squeeze, x, INTS(spell_axis(axis, x)));
    return OP(expand_dims, x, build_int(&bench.b, axis));
}

static value *transpose(value *x) {
    int64_t order[THAW_MAX_RANK];
    any_order(order, x->type.rank);
    value *moved = OP(transpose, x, build_ints(&bench.b, order, (size_t)x->type.rank));
    return one_in(3) ? transpose(share(moved)) : moved;
}

static value *repeat(value *x) {
    tensor_type times = {.rank = x->type.rank}, spread = type_without_contents(&x->type);
    for (int axis = 0; axis < times.rank; axis++) {
        times.dims[axis] = one_in(3) ? ONE_OF(dim, dim_of(2), drawn.tokens) : dim_of(1);
        if (dim_is(spread.dims[axis], 1))
            spread.dims[axis] = times.dims[axis];
    }
    if (one_in(2))
        return OP(tile, x, sizes_of(&times));
    spread = one_in(2) ? with_axis(spread, 0, dim_of(between(1, 2))) : spread;
    return OP(broadcast, x, sizes_of(&spread));
}

static int any_index(dim size) {
    return dim_is_number(size) && one_in(2) ? below((int)size.factor) : 0;
}

static value *slice(value *x) {
    int64_t begin[THAW_MAX_RANK] = {0}, size[THAW_MAX_RANK] = {0};
    for (int axis = 0; axis < x->type.rank; axis++) {
        begin[axis] = one_in(3) ? any_index(x->type.dims[axis]) : 0;
        size[axis] = one_in(4) ? 1 : -1;
    }
    size_t rank = (size_t)x->type.rank;
    return OP(slice, x, build_ints(&bench.b, begin, rank), build_ints(&bench.b, size, rank));
}

static value *stride(value *x) {
    int64_t zeros[THAW_MAX_RANK] = {0}, steps[THAW_MAX_RANK] = {0};
    size_t rank = (size_t)x->type.rank;
    if (rank == 0)
        return NULL;
    for (size_t axis = 0; axis < rank; axis++)
        steps[axis] = ONE_OF(int, 1, 1, 1, 1, -1, 2);
    int64_t all = (1 << rank) - 1;
    value *bounds = build_ints(&bench.b, zeros, rank);
    return BUILD_WITH(&bench.b, &op_strided_slice, ATTRS({.i = all}, {.i = all}), x, bounds, bounds,
                      build_ints(&bench.b, steps, rank));
}

static value *take(value *x) {
    if (x->type.rank == 0)
        return NULL;
    x = one_in(2) ? transpose(x) : x;
    int axis = below(x->type.rank), index = any_index(x->type.dims[axis]);
    value *indices =
        one_in(4) ? INTS(index, any_index(x->type.dims[axis])) : build_int(&bench.b, index);
    return OP(gather, x, indices, build_int(&bench.b, spell_axis(axis, x)));
}

static value *join_or_split(value *x) {
    if (x->type.rank == 0)
        return NULL;
    int axis = one_in(2) ? x->type.rank - 1 : below(x->type.rank);
    value *along = build_int(&bench.b, spell_axis(axis, x));
    if (x->type.dims[axis].factor % 2 != 0 || one_in(2))
        return OP(concat, x, any_value(x->type), along);
    value *halves = BUILD_WITH(&bench.b, &op_split, ATTRS({.i = 2}), x, along);
    share(halves);
    return build_output(&bench.b, halves, (size_t)below(2));
}

static value *remap(value *x) {
    if (x->type.rank == 0)
        return NULL;
    int axis = below(x->type.rank);
    if (one_in(2))
        return one_in(2) ? OP(reverse, x, INTS(axis)) : OP(roll, x, INTS(axis), INTS(below(3)));
    int64_t amounts[2 * THAW_MAX_RANK] = {0};
    amounts[2 * axis + below(2)] = below(2);
    value *pairs = build_literal(&bench.b, &(tensor){THAW_INT64, {2, {x->type.rank, 2}}, amounts});
    return BUILD_WITH(&bench.b, &op_pad, ATTRS({.i = one_in(2) ? PAD_CONSTANT : PAD_SYMMETRIC}), x,
                      pairs);
}

static value *fold(value *x) {
    if (x->type.rank == 0)
        return NULL;
    int64_t axis = spell_axis(below(x->type.rank), x);
    if (one_in(4))
        return BUILD_WITH(&bench.b, &op_scan,
                          ATTRS({.i = FOLD_ADD}, {.i = below(2)}, {.i = below(2)}), OP(tanh, x),
                          build_int(&bench.b, axis));
    const op_def *op =
        ONE_OF(const op_def *, &op_reduce_sum, &op_reduce_mean, &op_reduce_max, &op_reduce_min);
    return BUILD_WITH(&bench.b, op, ATTRS({.i = below(2)}), x, INTS(axis));
}

static value *through_float64(value *x) {
    value *wide = build_cast(&bench.b, x, THAW_FLOAT64);
    wide = OP(mul, wide, build_scalar(&bench.b, THAW_FLOAT64, ONE_OF(double, 1, 0.5)));
    return build_cast(&bench.b, wide, THAW_FLOAT32);
}

/* What a subgraph captures. It is filled more than once, so all is chosen beforehand. */
typedef struct {
    value *x, *matrix, *bias, *turns;
} cell;

static value *apply_cell(const cell *c, nest *n, value *x) {
    return OP(tanh, OP(add, OP(matmul, x, nest_capture(n, c->matrix)), nest_capture(n, c->bias)));
}

static void fill_branch(void *context, nest *n, size_t part) {
    const cell *c = context;
    value *x = nest_capture(n, c->x);
    nest_give(n, part == IF_THEN ? apply_cell(c, n, x) : OP(mul, x, number(1)));
    nest_give(n, part == IF_THEN ? x : OP(neg, x));
}

static void fill_loop(void *context, nest *n, size_t part) {
    const cell *c = context;
    value *turn = nest_state(n, 0);
    if (part == WHILE_CONDITION) {
        nest_give(n, OP(less, turn, nest_capture(n, c->turns)));
        return;
    }
    nest_give(n, OP(add, turn, build_int(&bench.b, 1)));
    nest_give(n, apply_cell(c, n, nest_state(n, 2))); /* The two change places in each turn. */
    nest_give(n, nest_state(n, 1));
}

static value *branch_or_loop(value *x) {
    dim width = type_width(&x->type);
    if (x->type.rank < 2 || !dim_is_number(width) || width.factor > 6)
        return NULL;
    cell c = {x, any_weight(TYPE(width, width)), any_weight(TYPE(width))};
    value *first_id = build_take(&bench.b, build_flatten(&bench.b, drawn.ids), 0, 0);
    c.turns =
        ONE_OF(value *, build_int(&bench.b, below(4)), build_size(&bench.b, drawn.ids, 0),
               OP(floor_mod, build_cast(&bench.b, first_id, THAW_INT64), build_int(&bench.b, 4)));
    if (one_in(2)) {
        value *is_taken = OP(less, c.turns, build_int(&bench.b, 2));
        return build_output(&bench.b, build_if(&bench.b, is_taken, fill_branch, &c), one_in(3));
    }
    value *initial[] = {build_int(&bench.b, 0), x, any_value(x->type)};
    value *last = build_while(&bench.b, &(value_list){initial, COUNT_OF(initial)}, fill_loop, &c);
    return build_output(&bench.b, last, (size_t)between(1, 2));
}

const graph_step move_steps[] = {merge_axes,
                                 merge_axes,
                                 split_axis,
                                 split_axis,
                                 shuffle_sizes,
                                 transpose,
                                 repeat,
                                 add_or_drop_unit_axis,
                                 slice,
                                 stride,
                                 take,
                                 join_or_split,
                                 remap,
                                 fold,
                                 through_float64,
                                 branch_or_loop,
                                 NULL};
