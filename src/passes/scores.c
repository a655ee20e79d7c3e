#include "passes/scores.h"

#include <float.h>
#include <math.h>

#include "passes/match.h"

/* scale * x + shift, as a function of some value x. */
typedef struct {
    value *x;
    double scale, shift;
} affine;

/* Moves `f` behind one op of arithmetic with a plain number. */
static bool peel(affine *f) {
    const op_def *op = f->x->producer->op;
    if (!is_float32(f->x) || (op != &op_add && op != &op_sub && op != &op_mul && op != &op_div))
        return false;
    double number;
    bool on_right = match_uniform(&number, value_input(f->x, 1));
    if (!on_right && (op == &op_div || !match_uniform(&number, value_input(f->x, 0))))
        return false;
    value *inner = value_input(f->x, on_right ? 0 : 1);
    if (!type_same_shape(&inner->type, &f->x->type))
        return false;
    if (op == &op_add || op == &op_sub)
        f->shift += f->scale * (op == &op_sub && on_right ? -number : number);
    if (op == &op_mul || op == &op_div)
        f->scale *= op == &op_mul ? number : 1 / number;
    if (op == &op_sub && !on_right)
        f->scale = -f->scale;
    f->x = inner;
    return true;
}

value *peel_scale(value *v, double *scale) {
    affine kept = {v, *scale, 0};
    for (affine f = kept; peel(&f) && f.shift == 0;)
        kept = f;
    *scale = kept.scale;
    return kept.x;
}

/* Which axis of the scores each axis of a value runs along, leaving out those of size 1. */
typedef struct {
    int count;
    int along[THAW_MAX_RANK];
} axis_map;

/* From the map of `whole` to that of `part`, which is broadcast to it. */
static bool narrow_map(axis_map *map, const tensor_type *whole, const tensor_type *part) {
    axis_map kept = {0};
    if (!type_is_sized(part))
        return false;
    for (int axis = 0, at = 0; axis < whole->rank; axis++) {
        if (dim_is(whole->dims[axis], 1))
            continue;
        int own = axis - (whole->rank - part->rank), along = map->along[at++];
        if (own < 0 || dim_is(part->dims[own], 1))
            continue;
        if (!dim_equal(part->dims[own], whole->dims[axis]))
            return false;
        kept.along[kept.count++] = along;
    }
    *map = kept;
    return true;
}

static bool differ_in_unit_axes(const tensor_type *a, const tensor_type *b) {
    for (int i = 0, k = 0;; i++, k++) {
        while (i < a->rank && dim_is(a->dims[i], 1))
            i++;
        while (k < b->rank && dim_is(b->dims[k], 1))
            k++;
        if (i == a->rank || k == b->rank)
            return i == a->rank && k == b->rank;
        if (!dim_equal(a->dims[i], b->dims[k]))
            return false;
    }
}

/* Moves `f` behind one op that only spreads its input out. */
static bool peel_spreading(affine *f, axis_map *map) {
    value *inner = value_input(f->x, 0);
    bool spreads = value_is(f->x, &op_broadcast)
                       ? narrow_map(map, &f->x->type, &inner->type)
                       : (match_reshape(f->x) && differ_in_unit_axes(&f->x->type, &inner->type)) ||
                             (value_is(f->x, &op_cast) && is_float32(f->x));
    f->x = spreads ? inner : f->x;
    return spreads;
}

/* The map of the scores themselves or, with `keys_only`, of a mask for them. */
static axis_map map_of_scores(const tensor_type *whole, bool keys_only) {
    axis_map map = {0};
    for (int axis = 0; axis < AXES; axis++)
        if (!dim_is(whole->dims[axis], 1) && (!keys_only || axis == BATCH || axis == KEY))
            map.along[map.count++] = axis;
    return map;
}

/* Moves `f`, which is broadcast to the scores, back to a value that goes by batch and key alone. */
static bool trace_to_keys(affine *f, const tensor_type *whole) {
    axis_map map = map_of_scores(whole, false), wanted = map_of_scores(whole, true);
    if (!narrow_map(&map, whole, &f->x->type))
        return false;
    while (peel(f) || peel_spreading(f, &map))
        ;
    for (int i = 0; i < wanted.count; i++)
        if (map.along[i] != wanted.along[i])
            return false;
    return map.count == wanted.count;
}

/* Whether `sign` * `bias` is (1 - mask) * mask_value, or hidden * mask_value with bools. */
static bool match_added_mask(scores *s, value *bias, double sign, const tensor_type *whole) {
    affine f = {bias, sign, 0};
    if (!trace_to_keys(&f, whole))
        return false;
    s->mask = f.x;
    s->inverted = f.shift == 0 && f.x->type.dtype == THAW_BOOL;
    s->mask_value = s->inverted ? f.scale : f.shift;
    return (s->inverted || f.scale == -f.shift) && isfinite((float)s->mask_value);
}

static bool match_product(scores *s, value *v, const tensor_type *whole) {
    s->scale = 1;
    s->product = peel_scale(v, &s->scale);
    return value_is(s->product, &op_matmul) && type_same_shape(&s->product->type, whole) &&
           !s->product->producer->attrs[MATMUL_TRANSPOSE_A].i;
}

/* A select puts its number in place of a score. Adding one so large that no score shows in the sum
 * does the same, even for a row with every key hidden. */
static bool match_selected_mask(scores *s, value *v, size_t side) {
    affine f = {v->producer->inputs[0], 1, 0};
    double number;
    if (!match_uniform(&number, v->producer->inputs[3 - side]) ||
        !(number <= ATTENTION_HIDING_VALUE) ||
        !match_product(s, v->producer->inputs[side], &v->type) || !trace_to_keys(&f, &v->type))
        return false;
    s->mask = f.x;
    s->inverted = side == 2;
    s->mask_value = fmin(number, -FLT_MAX);
    return true;
}

bool match_scores(scores *out, value *v) {
    *out = (scores){0};
    if (match_product(out, v, &v->type))
        return true;
    if (value_is(v, &op_select))
        return match_selected_mask(out, v, 1) || match_selected_mask(out, v, 2);
    size_t sides = value_is(v, &op_add) ? 2 : value_is(v, &op_sub) ? 1 : 0;
    for (size_t side = 0; side < sides; side++)
        if (match_product(out, v->producer->inputs[side], &v->type) &&
            match_added_mask(out, v->producer->inputs[1 - side], sides == 2 ? 1 : -1, &v->type))
            return true;
    return false;
}
