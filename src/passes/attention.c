/* Raises softmax(scale q k' + bias) v on [batch, heads, tokens, size] tensors, where the bias hides
 * keys by a mask. How the heads were split and joined is not matched: the replacement undoes the
 * split and redoes it, and the layout rules cancel those against the source's own. */
#include <math.h>

#include "passes/match.h"
#include "passes/rewrite.h"

enum { BATCH, HEAD, QUERY, KEY, AXES };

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

/* The value that `v` is a multiple of. Multiplies `*scale` by that multiple. */
static value *peel_scale(value *v, double *scale) {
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

typedef struct {
    value *product; /* q k' */
    double scale;
    value *mask; /* One number for each batch and key, or NULL. */
    double mask_value;
} scores;

/* Whether `sign` * `bias` is (1 - mask) * mask_value, for a mask that goes by batch and key. */
static bool match_mask(scores *s, value *bias, double sign, const tensor_type *whole) {
    axis_map map = {0}, wanted = {0};
    for (int axis = 0; axis < AXES; axis++) {
        if (dim_is(whole->dims[axis], 1))
            continue;
        map.along[map.count++] = axis;
        if (axis == BATCH || axis == KEY)
            wanted.along[wanted.count++] = axis;
    }
    if (!narrow_map(&map, whole, &bias->type))
        return false;
    affine f = {bias, sign, 0};
    while (peel(&f) || peel_spreading(&f, &map))
        ;
    s->mask = f.x;
    s->mask_value = f.shift;
    for (int i = 0; i < wanted.count; i++)
        if (map.along[i] != wanted.along[i])
            return false;
    return map.count == wanted.count && f.scale == -f.shift && isfinite((float)f.shift);
}

static bool match_product(scores *s, value *v, const tensor_type *whole) {
    s->scale = 1;
    s->product = peel_scale(v, &s->scale);
    return value_is(s->product, &op_matmul) && type_same_shape(&s->product->type, whole) &&
           !s->product->producer->attrs[MATMUL_TRANSPOSE_A].i;
}

static bool match_scores(scores *s, value *v) {
    *s = (scores){0};
    if (match_product(s, v, &v->type))
        return true;
    size_t sides = value_is(v, &op_add) ? 2 : value_is(v, &op_sub) ? 1 : 0;
    for (size_t side = 0; side < sides; side++)
        if (match_product(s, value_input(v, side), &v->type) &&
            match_mask(s, value_input(v, 1 - side), sides == 2 ? 1 : -1, &v->type))
            return true;
    return false;
}

static bool is_split_like(const value *x, const value *like) {
    return x->type.rank == AXES && type_is_sized(&x->type) &&
           dim_equal(x->type.dims[BATCH], like->type.dims[BATCH]) &&
           dim_equal(x->type.dims[HEAD], like->type.dims[HEAD]);
}

/* To [batch, tokens, heads * size], from [batch, heads, tokens, size] or, if `flipped`, from
 * [batch, heads, size, tokens]. */
static value *join_heads(builder *b, value *x, bool flipped) {
    value *by_token = BUILD(b, &op_transpose, x, BUILD_INTS(b, 0, 2 + flipped, 1, 3 - flipped));
    const dim *dims = by_token->type.dims;
    tensor_type joined = {.rank = 3, .dims = {dims[0], dims[1], dim_mul(dims[2], dims[3])}};
    return build_reshape(b, by_token, &joined);
}

static value *split_heads(builder *b, value *x, const tensor_type *like) {
    const dim *dims = like->dims;
    tensor_type by_token = {.rank = AXES, .dims = {dims[0], dims[2], dims[1], dims[3]}};
    return BUILD(b, &op_transpose, build_reshape(b, x, &by_token), BUILD_INTS(b, 0, 2, 1, 3));
}

static value *build_attention(builder *b, scores s, const value *mixed) {
    value *q = peel_scale(value_input(s.product, 0), &s.scale);
    value *k = peel_scale(value_input(s.product, 1), &s.scale), *v = value_input(mixed, 1);
    bool k_flipped = !s.product->producer->attrs[MATMUL_TRANSPOSE_B].i;
    bool v_flipped = mixed->producer->attrs[MATMUL_TRANSPOSE_B].i;
    dim heads = mixed->type.dims[HEAD], size = type_width(&mixed->type);
    dim keys = s.product->type.dims[KEY];
    if (!is_split_like(q, mixed) || !is_split_like(k, mixed) || !is_split_like(v, mixed) ||
        !dim_is_number(heads) || !dim_is_number(size) || dim_is(type_count(&mixed->type), 0) ||
        !dim_equal(type_width(&q->type), size) || !dim_equal(k->type.dims[3 - k_flipped], size) ||
        !dim_equal(v->type.dims[2 + v_flipped], keys))
        return NULL;
    tensor_type by_key = {.rank = 2, .dims = {mixed->type.dims[BATCH], keys}};
    value *mask = s.mask ? build_cast(b, build_reshape(b, s.mask, &by_key), THAW_FLOAT32) : NULL;
    value *joined = BUILD_WITH(
        b, &op_attention, ATTRS({.i = heads.factor}, {.f = s.scale}, {.f = s.mask_value}),
        join_heads(b, q, false), join_heads(b, k, k_flipped), join_heads(b, v, v_flipped), mask);
    return split_heads(b, joined, &mixed->type);
}

static value *raise_attention(builder *b, value *v) {
    scores s;
    if (!value_is(v, &op_matmul) || v->producer->attrs[MATMUL_TRANSPOSE_A].i || !is_float32(v) ||
        v->type.rank != AXES || !type_is_sized(&v->type))
        return NULL;
    const value *weights = value_input(v, 0);
    if (!value_is(weights, &op_softmax) || !is_split_like(weights, v) ||
        !match_scores(&s, value_input(weights, 0)))
        return NULL;
    return build_attention(b, s, v);
}

const rule attention_rules[] = {raise_attention, NULL};
