/* Taking out reshapes, transposes and slices that come to nothing. */
#include "passes/match.h"
#include "passes/rewrite.h"

static bool has_plain_sizes(const value *v) {
    const value *sizes = value_input(v, 1);
    return value_is(v, &op_reshape) &&
           (value_is(sizes, &op_constant) || value_is(sizes, &op_sizes));
}

static value *merge_reshapes(builder *b, value *v) {
    if (!match_reshape(v))
        return NULL;
    value *source = skip_reshapes(v);
    if (source == value_input(v, 0) && has_plain_sizes(v) &&
        !type_same_shape(&source->type, &v->type))
        return NULL;
    return type_is_sized(&v->type) ? build_reshape(b, source, &v->type) : NULL;
}

static bool moves_only_unit_axes(const tensor_type *x, const int64_t *order) {
    int64_t last = -1;
    for (int i = 0; i < x->rank; i++) {
        if (dim_is(x->dims[order[i]], 1))
            continue;
        if (order[i] < last)
            return false;
        last = order[i];
    }
    return true;
}

static value *merge_transposes(builder *b, value *v) {
    int64_t order[THAW_MAX_RANK], inner[THAW_MAX_RANK];
    if (!match_transpose(order, v))
        return NULL;
    value *x = value_input(v, 0);
    if (match_transpose(inner, x)) {
        for (int i = 0; i < v->type.rank; i++)
            order[i] = inner[order[i]];
        return BUILD(b, &op_transpose, value_input(x, 0),
                     build_ints(b, order, (size_t)v->type.rank));
    }
    if (type_is_sized(&v->type) && moves_only_unit_axes(&x->type, order))
        return build_reshape(b, x, &v->type);
    return NULL;
}

static bool swaps_last_two(const value *v) {
    int64_t order[THAW_MAX_RANK];
    int rank = v->type.rank;
    if (rank < 2 || !match_transpose(order, v))
        return false;
    for (int i = 0; i < rank - 2; i++)
        if (order[i] != i)
            return false;
    return order[rank - 2] == rank - 1;
}

static value *transpose_in_matmul(builder *b, value *v) {
    if (!value_is(v, &op_matmul) || !swaps_last_two(value_input(v, 1)))
        return NULL;
    const attr *flags = v->producer->attrs;
    return BUILD_WITH(b, &op_matmul,
                      ATTRS(flags[MATMUL_TRANSPOSE_A], {.i = !flags[MATMUL_TRANSPOSE_B].i}),
                      value_input(v, 0), value_input(value_input(v, 1), 0));
}

/* Taking one position of an axis needs no transpose to bring that axis to the front. */
static value *take_before_transpose(builder *b, value *v) {
    int64_t order[THAW_MAX_RANK], rest[THAW_MAX_RANK];
    if (!value_is(v, &op_gather) || value_input(v, 1)->type.rank != 0 ||
        !match_transpose(order, value_input(v, 0)))
        return NULL;
    int rank = value_input(v, 0)->type.rank, axis = match_axis(value_input(v, 2), 0, rank);
    if (axis < 0)
        return NULL;
    size_t count = 0;
    for (int i = 0; i < rank; i++)
        if (i != axis)
            rest[count++] = order[i] - (order[i] > order[axis]);
    value *taken = BUILD(b, &op_gather, value_input(value_input(v, 0), 0), value_input(v, 1),
                         build_int(b, order[axis]));
    return BUILD(b, &op_transpose, taken, build_ints(b, rest, count));
}

static bool takes_everything(const value *v) {
    slice_plan plan;
    if (!slice_plan_of(&plan, v))
        return false;
    const tensor_type *x = &value_input(v, 0)->type;
    for (int axis = 0; axis < x->rank; axis++)
        if (!dim_is(plan.start[axis], 0) || plan.step[axis] != 1 ||
            !dim_equal(plan.length[axis], x->dims[axis]))
            return false;
    return true;
}

static value *drop_plain_copy(builder *b, value *v) {
    if (!type_is_sized(&v->type))
        return NULL;
    bool repeats = value_is(v, &op_broadcast) || value_is(v, &op_tile);
    if (takes_everything(v) ||
        (repeats && dim_equal(type_count(&v->type), type_count(&value_input(v, 0)->type))))
        return build_reshape(b, value_input(v, 0), &v->type);
    return NULL;
}

static value *tile_as_broadcast(builder *b, value *v) {
    if (!value_is(v, &op_tile) || !type_is_sized(&v->type))
        return NULL;
    value *x = value_input(v, 0);
    for (int axis = 0; axis < v->type.rank; axis++)
        if (!dim_is(x->type.dims[axis], 1) && !dim_equal(x->type.dims[axis], v->type.dims[axis]))
            return NULL;
    return build_broadcast(b, x, &v->type);
}

const rule layout_rules[] = {merge_reshapes,
                             merge_transposes,
                             transpose_in_matmul,
                             drop_plain_copy,
                             tile_as_broadcast,
                             take_before_transpose,
                             NULL};
