/* Steps that compute. Most are formulas that the passes look for, in one of their spellings, and
 * often with a slip: a detail that makes it another formula, which must not be taken for the first.
 */
#include <math.h>
#include <string.h>

#include "ops/layers.h"
#include "random_graph.h"

static bool slips(void) {
    return one_in(14);
}

static value *about(double x) {
    return number(slips() ? x * ONE_OF(double, 1.05, -1, 2) : x);
}

static value *times(value *a, value *b) {
    return share(either_way(&op_mul, a, b));
}

static value *plus(value *a, value *b) {
    return share(either_way(&op_add, a, b));
}

/* `x`, unless it slips. */
static value *again(value *x) {
    return slips() ? any_value(x->type) : x;
}

static bool has_rows(const value *x) {
    return x->type.rank >= 2 && dim_is_number(type_width(&x->type));
}

/* A bias, a gamma or a beta. */
static value *parameter_for(const value *x) {
    bool is_plain = dim_is_number(type_width(&x->type)) && !one_in(4);
    return is_plain ? any_weight(TYPE(type_width(&x->type))) : any_operand(x->type);
}

static value *activate(value *x) {
    const op_def *op = ONE_OF(const op_def *, &op_tanh, &op_relu, &op_sigmoid, &op_gelu,
                              &op_gelu_tanh, &op_erf, &op_softplus, &op_abs, &op_neg, &op_atan);
    return BUILD(&bench.b, op, x);
}

static value *combine(value *x) {
    if (one_in(6))
        return OP(div, x,
                  one_in(2) ? number(1) : OP(add, OP(abs, any_operand(x->type)), number(1)));
    if (one_in(6))
        return OP(select, any_condition(x->type), x, any_operand(x->type));
    const op_def *op = ONE_OF(const op_def *, &op_add, &op_sub, &op_mul, &op_maximum, &op_minimum);
    return either_way(op, x, any_operand(x->type));
}

static value *normalize_scores(value *x) {
    if (x->type.rank == 0)
        return NULL;
    x = one_in(2) ? plus(x, one_in(2) ? number(1e-9) : any_operand(x->type)) : x;
    return one_in(4) ? OP(log_softmax, x) : OP(softmax, x);
}

/* Dropout that keeps everything, as each version of TensorFlow spells it. */
static value *keep_all(value *x) {
    value *noise = OP(random_uniform, OP(shape, x));
    if (one_in(3))
        return BUILD_WITH(&bench.b, &op_dropout, ATTRS({.f = 0.5}), OP(stop_gradient, x));
    value *kept = one_in(2) ? OP(floor, OP(add, noise, number(one_in(5) ? 0 : 1)))
                            : OP(greater_equal, noise, number(one_in(5) ? 1 : 0));
    return times(OP(div, x, about(1)), build_cast(&bench.b, kept, THAW_FLOAT32));
}

static value *product(value *x, dim width) {
    dim depth = type_width(&x->type);
    bool flipped = one_in(3);
    value *matrix = any_weight(flipped ? TYPE(width, depth) : TYPE(depth, width));
    if (flipped && one_in(2))
        return OP(matmul, x, OP(transpose, matrix, INTS(1, 0)));
    return BUILD_WITH(&bench.b, &op_matmul, ATTRS({.i = false}, {.i = flipped}), x, matrix);
}

/* Biases, activations and residuals, in any order. */
static value *add_epilogue(value *y) {
    for (int left = below(4); left > 0 && type_is_sized(&y->type); left--)
        y = one_in(3) ? share(activate(y))
                      : plus(y, one_in(3) ? any_value(y->type) : parameter_for(y));
    return y;
}

static value *dense(value *x) {
    if (!has_rows(x))
        return NULL;
    tensor_type out = type_without_contents(&x->type);
    dim depth = type_width(&x->type), width = one_in(2) ? depth : dim_of(between(1, 6));
    out.dims[out.rank - 1] = width;
    if (one_in(2))
        return add_epilogue(share(product(x, width)));
    value *rows = reshaped(x, TYPE(type_span(&out, 0, out.rank - 1), depth));
    value *y = share(product(rows, width));
    return add_epilogue(reshaped(one_in(2) ? plus(y, any_weight(TYPE(width))) : y, out));
}

static value *multiply_values(value *x) {
    int rank = x->type.rank;
    if (rank < 2)
        return NULL;
    bool flips_x = one_in(3), flips_other = one_in(2);
    dim depth = x->type.dims[rank - 1 - flips_x], width = ONE_OF(dim, dim_of(1), depth, dim_of(3));
    tensor_type other = one_in(2) ? type_without_contents(&x->type) : TYPE(depth, depth);
    other.dims[other.rank - 2 + flips_other] = depth;
    other.dims[other.rank - 1 - flips_other] = width;
    return BUILD_WITH(&bench.b, &op_matmul, ATTRS({.i = flips_x}, {.i = flips_other}), OP(tanh, x),
                      any_value(other));
}

static value *gelu(value *x) {
    value *curve;
    if (one_in(2)) {
        value *cube =
            one_in(2) ? OP(pow, again(x), number(slips() ? 2 : 3)) : times(OP(square, x), again(x));
        value *inner = times(about(sqrt(M_2_PI)), plus(again(x), times(about(0.044715), cube)));
        curve = plus(about(1), share(slips() ? OP(erf, inner) : OP(tanh, inner)));
    } else {
        value *inner = one_in(2) ? OP(div, again(x), about(M_SQRT2)) : times(x, about(M_SQRT1_2));
        curve = one_in(3) ? OP(erfc, slips() ? inner : OP(neg, inner))
                          : plus(about(1), share(OP(erf, inner)));
    }
    return one_in(2) ? times(times(x, about(0.5)), curve) : times(x, OP(div, curve, about(2)));
}

static value *row_mean(value *x) {
    int rank = x->type.rank;
    value *axes = slips() && rank > 1 ? INTS(-1, -2) : INTS(spell_axis(slips() ? 0 : rank - 1, x));
    return share(BUILD_WITH(&bench.b, slips() ? &op_reduce_max : &op_reduce_mean,
                            ATTRS({.i = true}), x, axes));
}

static value *layer_norm(value *x) {
    if (x->type.rank == 0)
        return NULL;
    x = OP(tanh, x); /* Rounding grows with the mean, and a constant row multiplies it. */
    value *mean = row_mean(x), *centred = share(OP(sub, again(x), mean));
    value *squares = slips()     ? OP(square, x)
                     : one_in(2) ? OP(square, centred)
                                 : OP(squared_difference, x, OP(stop_gradient, mean));
    value *variance = plus(row_mean(squares), number(ONE_OF(double, 0.01, 0.1)));
    value *scale = one_in(3) ? OP(pow, variance, about(-0.5)) : OP(rsqrt, variance);
    if (one_in(2)) {
        scale = times(scale, parameter_for(x));
        return plus(times(x, scale), OP(sub, parameter_for(x), times(again(mean), scale)));
    }
    value *y = one_in(2) ? times(centred, scale) : OP(div, centred, OP(sqrt, variance));
    for (int left = below(4); left > 0; left--)
        y = one_in(2) ? times(y, parameter_for(x)) : plus(y, parameter_for(x));
    return y;
}

static value *batch_norm(value *x) {
    if (!has_rows(x))
        return NULL;
    tensor_type row = TYPE(type_width(&x->type));
    return BUILD_WITH(&bench.b, &op_batch_norm, ATTRS({.f = 0.1}, {.f = 0.9}), x, any_weight(row),
                      OP(abs, any_weight(row)), one_in(2) ? any_weight(row) : NULL,
                      one_in(2) ? any_weight(row) : NULL);
}

static bool has_tokens(const value *x) {
    return x->type.rank == 3 && has_rows(x) && dim_equal(x->type.dims[0], drawn.batch) &&
           dim_equal(x->type.dims[1], drawn.tokens);
}

/* [batch, 1, 1, keys] or [batch, 1, queries, keys]; if it slips, it goes by something else. */
static value *spread_mask(void) {
    dim one = dim_of(1), batch = drawn.batch, tokens = drawn.tokens;
    value *mask = one_in(4) ? OP(not_equal, drawn.ids, build_scalar(&bench.b, THAW_INT32, 0))
                  : slips() ? build_full_like(&bench.b, drawn.ids, THAW_INT32, 1)
                            : drawn.mask;
    mask = build_cast(&bench.b, mask, THAW_FLOAT32);
    if (slips())
        return reshaped(mask, TYPE(batch, one, tokens, one));
    if (slips())
        mask = OP(transpose, reshaped(mask, TYPE(tokens, batch)), INTS(1, 0));
    if (one_in(2))
        return reshaped(mask, TYPE(batch, one, one, tokens));
    value *ones = OP(broadcast, about(1), sizes_of(&TYPE(batch, tokens, one)));
    value *row = reshaped(mask, TYPE(batch, one, tokens));
    return OP(expand_dims, one_in(2) ? OP(mul, ones, row) : OP(matmul, ones, row), INTS(1));
}

/* Its numbers either swamp a score or leave it its digits: one between would magnify rounding. */
static value *hide_padding(value *scores) {
    value *mask = spread_mask();
    double hiding = one_in(5) ? -3 : -1e12;
    if (one_in(3)) {
        value *shown = build_cast(&bench.b, mask, THAW_BOOL);
        return one_in(2) ? OP(select, shown, scores, number(hiding))
                         : OP(select, slips() ? shown : OP(not, shown), number(hiding), scores);
    }
    value *hidden = slips()     ? mask
                    : one_in(3) ? build_cast(&bench.b, OP(equal, mask, number(0)), THAW_FLOAT32)
                                : OP(sub, about(1), mask);
    if (one_in(3))
        return OP(sub, scores, OP(mul, hidden, number(-hiding)));
    return either_way(&op_add, scores, OP(mul, hidden, number(hiding)));
}

/* To [batch, heads, tokens, size]. */
static value *project_heads(value *x, dim heads, dim size) {
    value *y = product(x, dim_mul(heads, size));
    if (slips())
        return reshaped(y, TYPE(drawn.batch, heads, drawn.tokens, size));
    y = reshaped(y, TYPE(drawn.batch, drawn.tokens, heads, size));
    y = one_in(3) ? plus(y, slips() ? any_operand(y->type) : any_weight(TYPE(heads, size))) : y;
    return y->type.rank == 4 ? share(OP(transpose, y, INTS(0, 2, 1, 3))) : NULL;
}

static value *rescale(value *x) {
    if (one_in(2))
        return x;
    return slips()     ? plus(x, number(0.5))
           : one_in(2) ? times(x, about(0.5))
                       : OP(div, x, number(2));
}

static value *attention(value *x) {
    if (!has_tokens(x))
        return NULL;
    x = OP(tanh, x);
    dim heads = dim_of(between(1, 3)), size = dim_of(between(1, 3));
    dim mixed_size = slips() ? dim_of(4) : size;
    value *q = project_heads(x, heads, size);
    value *k = project_heads(again(x), slips() ? dim_of(1) : heads, size);
    value *v = project_heads(x, heads, mixed_size);
    if (!q || !k || !v)
        return NULL;
    q = rescale(q);
    k = rescale(k);
    value *scores = one_in(3) ? OP(matmul, q, OP(transpose, k, INTS(0, 1, 3, 2)))
                    : one_in(2) && type_same_shape(&q->type, &k->type)
                        ? build_einsum(&bench.b, "bhqd,bhkd->bhqk", (value *[]){q, k}, 2)
                        : BUILD_WITH(&bench.b, &op_matmul, ATTRS({0}, {.i = true}), q, k);
    scores = rescale(share(scores));
    value *weights = share(OP(softmax, one_in(6) ? scores : hide_padding(scores)));
    weights = one_in(6) ? keep_all(weights) : weights;
    value *mixed = BUILD_WITH(&bench.b, &op_matmul, ATTRS({.i = slips()}), weights, v);
    mixed = slips() ? mixed : OP(transpose, mixed, INTS(0, 2, 1, 3));
    return reshaped(mixed, TYPE(drawn.batch, drawn.tokens, dim_mul(heads, mixed_size)));
}

static value *pool_tokens(value *x) {
    if (!has_tokens(x))
        return NULL;
    if (one_in(3))
        return build_take(&bench.b, x, slips() ? 2 : 1, 0);
    if (one_in(2))
        return OP(squeeze, OP(slice, x, INTS(0, 0, 0), INTS(-1, 1, slips() ? 1 : -1)), INTS(1));
    value *mask = one_in(5) ? NULL : build_cast(&bench.b, drawn.mask, THAW_FLOAT32);
    return BUILD_WITH(&bench.b, &op_pool, ATTRS({.i = below(3)}), x, mask);
}

/* Appends to `equation` most of the first `count` letters, in any order. Returns their sizes. */
static tensor_type add_term(char *equation, const dim *sizes, int count) {
    int64_t order[THAW_MAX_RANK];
    tensor_type t = {THAW_FLOAT32};
    any_order(order, count);
    for (int i = 0; i < count; i++) {
        if (one_in(3))
            continue;
        equation[strlen(equation)] = (char)('a' + order[i]);
        t.dims[t.rank++] = sizes[order[i]];
    }
    return t;
}

static value *einsum(value *x) {
    char equation[40] = {0};
    int count = x->type.rank;
    dim sizes[THAW_MAX_RANK];
    for (int axis = 0; axis < count; axis++) {
        equation[axis] = (char)('a' + axis);
        sizes[axis] = x->type.dims[axis];
    }
    value *operands[2] = {OP(tanh, x)};
    if (!one_in(5)) {
        equation[count] = ',';
        sizes[count++] = dim_of(between(1, 3));
        operands[1] = any_value(add_term(equation, sizes, count));
        count -= !strchr(equation, 'a' + count - 1);
    }
    memcpy(equation + strlen(equation), "->", 3);
    add_term(equation, sizes, count);
    return build_einsum(&bench.b, arena_strdup(&bench.memory, equation), operands,
                        operands[1] ? 2 : 1);
}

static value *slide_window(value *x) {
    int rank = x->type.rank;
    if (rank < 3 || rank > 4 || !has_rows(x))
        return NULL;
    window_options window = {
        .axes = (size_t)rank - 2, .strides = (int64_t[]){1, one_in(4) ? 2 : 1}, .same = true};
    if (one_in(4))
        return build_pool(&bench.b, one_in(2) ? &op_max_pool : &op_average_pool, x,
                          (int64_t[]){2, 2}, &window);
    tensor_type filter = {THAW_FLOAT32, rank, {dim_of(between(1, 3)), dim_of(2)}};
    filter.dims[rank - 2] = type_width(&x->type);
    filter.dims[rank - 1] = dim_of(between(1, 3));
    return add_epilogue(share(
        (one_in(3) ? build_depthwise_conv : build_conv)(&bench.b, x, any_weight(filter), &window)));
}

static value *recur(value *x) {
    if (!has_tokens(x))
        return NULL;
    dim units = dim_of(2), gates = dim_of(8);
    recurrent_layer lstm = {.cell = CELL_LSTM,
                            .function = CELL_TANH,
                            .gate_function = CELL_SIGMOID,
                            .reverse = one_in(2),
                            .input_weight = any_weight(TYPE(type_width(&x->type), gates)),
                            .input_bias = any_weight(TYPE(gates)),
                            .state_weight = any_weight(TYPE(units, gates)),
                            .mask = one_in(2) ? build_cast(&bench.b, drawn.mask, THAW_BOOL) : NULL};
    return build_output(&bench.b, build_recurrent(&bench.b, x, &lstm), (size_t)below(3));
}

const graph_step formula_steps[] = {
    activate, combine,         combine, combine,    normalize_scores, keep_all,  dense,
    dense,    multiply_values, gelu,    layer_norm, batch_norm,       attention, pool_tokens,
    einsum,   slide_window,    recur,   NULL};

const graph_step encoder_steps[] = {combine,   keep_all,  dense,       dense,    gelu, layer_norm,
                                    attention, attention, pool_tokens, activate, NULL};
