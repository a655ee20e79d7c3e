/* The element-wise ops. Each is one formula for floats, one for integers, or both. A formula is
 * compiled for three lanes (float, double, int64), and other types pass through the nearest. The
 * gradients are formulas too, built from the ops. */
#define _DEFAULT_SOURCE /* For lgamma_r: lgamma writes to a global. */

#include <string.h>
#include <tgmath.h>

#include "ops/gradients.h"
#include "ops/operands.h"
#include "ops/training.h"
#include "ops/walk.h"

/* Returns false if the formula met a `fault`. */
typedef bool (*lane_fn)(void *out, const void *first, const void *second, size_t count);

/* A formula that is SIGN_BLIND gives the right bits for uint64, which does not fit the lane. */
enum { GIVES_BOOL = 1, TAKES_BOOL = 2, TAKES_STRINGS = 4, SIGN_BLIND = 8 };

typedef struct {
    lane_fn floats, doubles, integers;
    unsigned traits;
    activation kernel;
    const char *fault;
} formula;

static thaw_dtype lane_of(thaw_dtype dtype) {
    return dtype == THAW_FLOAT64 ? dtype : dtype_is_float(dtype) ? THAW_FLOAT32 : THAW_INT64;
}

static lane_fn function_for(const formula *f, thaw_dtype dtype) {
    if (dtype_is_float(dtype))
        return dtype == THAW_FLOAT64 ? f->doubles : f->floats;
    if (dtype == THAW_BOOL)
        return f->traits & TAKES_BOOL ? f->integers : NULL;
    if (dtype == THAW_UINT64)
        return f->traits & SIGN_BLIND ? f->integers : NULL;
    return dtype_is_integer(dtype) ? f->integers : NULL;
}

static thaw_status infer(const op_typing *t) {
    const formula *f = t->node->op->row;
    thaw_dtype dtype = t->in[0]->dtype;
    if (dtype != THAW_DTYPE_UNKNOWN && !function_for(f, dtype) &&
        !(dtype == THAW_STRING && (f->traits & TAKES_STRINGS)))
        return refuse_dtype(t, dtype);
    if (f->traits & GIVES_BOOL)
        t->out->dtype = THAW_BOOL;
    type_copy_shape(t->out, t->in[0]);
    if (!t->in[1])
        return THAW_OK;
    TRY(expect_dtype(t, 1, dtype));
    return broadcast_into(t, t->out, t->in[1]);
}

enum { CHUNK = 256 };

typedef union {
    float floats[CHUNK];
    double doubles[CHUNK];
    int64_t integers[CHUNK];
} chunk;

/* `count` elements from `offset` on, in their lane: where they lie if possible, else in `spare`. */
static const void *load(chunk *spare, const tensor *t, ptrdiff_t offset, bool repeated,
                        size_t count) {
    thaw_dtype lane = lane_of(t->dtype);
    const char *first = (const char *)t->data + (size_t)offset * dtype_size(t->dtype);
    if (t->dtype == lane && !repeated)
        return first;
    dtype_convert(spare, lane, first, t->dtype, repeated ? 1 : count);
    for (size_t i = 1; repeated && i < count; i++) {
        if (lane == THAW_FLOAT32)
            spare->floats[i] = spare->floats[0];
        else
            spare->integers[i] = spare->integers[0];
    }
    return spare;
}

static bool apply_to_run(const op_call *c, const tensor *const operands[2], const walk *w) {
    lane_fn apply = function_for(c->node->op->row, operands[0]->dtype);
    thaw_dtype lane = lane_of(operands[0]->dtype);
    for (size_t done = 0; done < w->length; done += CHUNK) {
        size_t count = size_min(w->length - done, CHUNK);
        chunk spares[2], result;
        const void *in[2];
        for (size_t i = 0; i < 2; i++)
            in[i] = load(&spares[i], operands[i], w->offsets[i] + (ptrdiff_t)done * w->steps[i],
                         w->steps[i] == 0, count);
        void *out = (char *)c->out->data + (w->position + done) * dtype_size(c->out->dtype);
        if (!apply(c->out->dtype == lane ? out : &result, in[0], in[1], count))
            return false;
        if (c->out->dtype != lane)
            dtype_convert(out, c->out->dtype, &result, lane, count);
    }
    return true;
}

static void compare_strings(const op_call *c, const tensor *const operands[2], const walk *w) {
    for (size_t i = 0; i < w->length; i++) {
        byte_string x =
            ((byte_string *)operands[0]->data)[w->offsets[0] + (ptrdiff_t)i * w->steps[0]];
        byte_string y =
            ((byte_string *)operands[1]->data)[w->offsets[1] + (ptrdiff_t)i * w->steps[1]];
        bool same = x.size == y.size && (x.size == 0 || memcmp(x.data, y.data, x.size) == 0);
        ((uint8_t *)c->out->data)[w->position + i] = same == (c->node->op == &op_equal);
    }
}

/* Floats meet no faults. */
static void apply_to_floats(const void *context, walk *w) {
    const op_call *c = context;
    while (walk_next(w))
        apply_to_run(c, (const tensor *[]){c->in[0], c->in[1] ? c->in[1] : c->in[0]}, w);
}

static thaw_status eval(const op_call *c) {
    const formula *f = c->node->op->row;
    const tensor *x = c->in[0], *y = c->in[1] ? c->in[1] : x;
    if (f->kernel != ACTIVATION_NONE && x->dtype == THAW_FLOAT32) {
        kernel_activate(c->on, f->kernel, c->out->data, x->data, tensor_count(x));
        return THAW_OK;
    }
    walk w = walk_broadcast(&c->out->shape, (const shape *[]){&x->shape, &y->shape}, 2);
    if (x->dtype == THAW_FLOAT32) {
        walk_in_parts(&w, c->on.threads, apply_to_floats, c);
        return THAW_OK;
    }
    while (walk_next(&w)) {
        if (x->dtype == THAW_STRING)
            compare_strings(c, (const tensor *[]){x, y}, &w);
        else if (!apply_to_run(c, (const tensor *[]){x, y}, &w))
            return MISFIT(c, "%s", f->fault);
    }
    return THAW_OK;
}

/* Only what shape computations use. Small numbers alone are safe from wrapping round. */
static void carry_sizes(const op_typing *t, dim *out, size_t count) {
    const op_def *op = t->node->op;
    for (size_t i = 0; t->in[1] && t->out->rank <= 1 && i < count; i++) {
        dim x = type_element(t->in[0], dim_is(type_count(t->in[0]), 1) ? 0 : i);
        dim y = type_element(t->in[1], dim_is(type_count(t->in[1]), 1) ? 0 : i);
        if (op == &op_add || op == &op_mul)
            out[i] = op == &op_add ? dim_add(x, y) : dim_mul(x, y);
        else if (op == &op_sub)
            out[i] = dim_add(x, dim_mul(y, dim_of(-1)));
        else if (op == &op_div || op == &op_floor_div)
            out[i] = dim_divide_exactly(x, y);
        if (out[i].factor > INT32_MAX || out[i].factor < INT32_MIN)
            out[i] = dim_unknown();
    }
}

activation op_activation(const op_def *op) {
    return op->eval == eval ? ((const formula *)op->row)->kernel : ACTIVATION_NONE;
}

/* In a gradient, `x` and `y` are the inputs, `z` is the output, and `d` is the gradient of `z`. */
#define SLOPE(id, for_x)                                                                           \
    static value *id##_slope(builder *b, value *x, value *z, value *d) {                           \
        (void)x, (void)z;                                                                          \
        return for_x;                                                                              \
    }                                                                                              \
    static void id##_gradient(const op_backward *g) {                                              \
        g->in[0] = id##_slope(g->b, g->node->inputs[0], g->node->outputs, g->out[0]);              \
    }
#define SLOPES(id, for_x, for_y)                                                                   \
    static void id##_gradient(const op_backward *g) {                                              \
        builder *b = g->b;                                                                         \
        value *x = g->node->inputs[0], *y = g->node->inputs[1];                                    \
        value *z = g->node->outputs, *d = g->out[0];                                               \
        (void)z;                                                                                   \
        g->in[0] = g->wanted[0] ? build_unbroadcast(b, for_x, x) : NULL;                           \
        g->in[1] = g->wanted[1] ? build_unbroadcast(b, for_y, y) : NULL;                           \
    }
#define FLAT(id)                                                                                   \
    static void id##_gradient(const op_backward *g) {                                              \
        (void)g;                                                                                   \
    }

#define OF(id, ...) BUILD(b, &op_##id, __VA_ARGS__)
#define N(number) build_scalar(b, THAW_FLOAT32, number)
#define ADD(p, q) OF(add, p, q)
#define SUB(p, q) OF(sub, p, q)
#define MUL(p, q) OF(mul, p, q)
#define DIV(p, q) OF(div, p, q)
#define SQUARE(p) OF(square, p)
#define ONLY_IF(condition, p) OF(select, condition, p, N(0))
#define BY_KERNEL(f, at) BUILD_WITH(b, &op_activation_gradient, ATTRS({.i = (f)}), at, d)

/* clang-format off */
SLOPE(abs,        MUL(d, OF(sign, x)))
SLOPE(neg,        OF(neg, d))
SLOPE(square,     MUL(d, ADD(x, x)))
SLOPE(relu,       BY_KERNEL(ACTIVATION_RELU, z))
SLOPE(sqrt,       DIV(d, ADD(z, z)))
SLOPE(rsqrt,      MUL(MUL(d, N(-0.5)), MUL(z, SQUARE(z))))
SLOPE(reciprocal, OF(neg, MUL(d, SQUARE(z))))
SLOPE(exp,        MUL(d, z))
SLOPE(expm1,      MUL(d, OF(exp, x)))
SLOPE(log,        DIV(d, x))
SLOPE(log1p,      DIV(d, ADD(x, N(1))))
SLOPE(sin,        MUL(d, OF(cos, x)))
SLOPE(cos,        OF(neg, MUL(d, OF(sin, x))))
SLOPE(tan,        MUL(d, ADD(SQUARE(z), N(1))))
SLOPE(asin,       MUL(d, OF(rsqrt, SUB(N(1), SQUARE(x)))))
SLOPE(acos,       OF(neg, asin_slope(b, x, z, d)))
SLOPE(atan,       DIV(d, ADD(SQUARE(x), N(1))))
SLOPE(sinh,       MUL(d, OF(cosh, x)))
SLOPE(cosh,       MUL(d, OF(sinh, x)))
SLOPE(asinh,      DIV(d, OF(cosh, z)))
SLOPE(acosh,      DIV(d, OF(sinh, z)))
SLOPE(atanh,      DIV(d, SUB(N(1), SQUARE(x))))
SLOPE(erf,        BY_KERNEL(ACTIVATION_ERF, x))
SLOPE(erfc,       OF(neg, erf_slope(b, x, z, d)))
SLOPE(tanh,       BY_KERNEL(ACTIVATION_TANH, x))
SLOPE(sigmoid,    BY_KERNEL(ACTIVATION_SIGMOID, x))
SLOPE(softplus,   MUL(d, OF(sigmoid, x)))
SLOPE(gelu,       BY_KERNEL(ACTIVATION_GELU, x))
SLOPE(gelu_tanh,  BY_KERNEL(ACTIVATION_GELU_TANH, x))

SLOPES(add,        d,                               d)
SLOPES(sub,        d,                               OF(neg, d))
SLOPES(mul,        MUL(d, y),                       MUL(d, x))
SLOPES(div,        DIV(d, y),                       OF(neg, DIV(MUL(d, z), y)))
SLOPES(div_no_nan, OF(div_no_nan, d, y),            OF(neg, OF(div_no_nan, MUL(d, z), y)))
SLOPES(mod,        d,                               OF(neg, MUL(d, OF(trunc, DIV(x, y)))))
SLOPES(floor_mod,  d,                               OF(neg, MUL(d, OF(floor_div, x, y))))
SLOPES(xlogy,      MUL(d, OF(div_no_nan, z, x)),    MUL(d, OF(div_no_nan, x, y)))
SLOPES(xlog1py,    MUL(d, OF(div_no_nan, z, x)),    MUL(d, OF(div_no_nan, x, ADD(y, N(1)))))
SLOPES(squared_difference,
                   MUL(ADD(d, d), SUB(x, y)),       MUL(ADD(d, d), SUB(y, x)))
SLOPES(atan2,      DIV(MUL(d, y), ADD(SQUARE(x), SQUARE(y))),
                   OF(neg, DIV(MUL(d, x), ADD(SQUARE(x), SQUARE(y)))))
SLOPES(pow,        MUL(MUL(d, y), OF(pow, x, SUB(y, N(1)))),
                   ONLY_IF(OF(greater, x, N(0)), MUL(MUL(d, z), OF(log, x))))
/* As in TensorFlow, a tie goes to the first. */
SLOPES(maximum,    ONLY_IF(OF(greater_equal, x, y), d), ONLY_IF(OF(less, x, y), d))
SLOPES(minimum,    ONLY_IF(OF(less_equal, x, y), d),    ONLY_IF(OF(greater, x, y), d))

FLAT(sign) FLAT(round) FLAT(trunc) FLAT(floor) FLAT(ceil) FLAT(floor_div)
FLAT(is_nan) FLAT(is_inf) FLAT(is_finite)
#define lgamma_gradient NULL

value *build_activation_gradient(builder *b, activation f, value *x, value *y, value *dy) {
    value *d = dy;
    switch (y ? f : ACTIVATION_NONE) {
    case ACTIVATION_RELU:    return relu_slope(b, x, y, d);
    case ACTIVATION_EXP:     return exp_slope(b, x, y, d);
    case ACTIVATION_TANH:    return MUL(d, SUB(N(1), SQUARE(y)));
    case ACTIVATION_SIGMOID: return MUL(d, MUL(y, SUB(N(1), y)));
    default:                 return f == ACTIVATION_NONE ? d : BY_KERNEL(f, x);
    }
}
/* clang-format on */

/* Integers wrap round, as TensorFlow's do. */
#define WRAP(x, operator, y) ((int64_t)((uint64_t)(x) operator(uint64_t)(y)))

static int64_t int_div(int64_t x, int64_t y) {
    return y == -1 ? WRAP(0, -, x) : x / y;
}

static int64_t int_mod(int64_t x, int64_t y) {
    return y == -1 ? 0 : x % y;
}

static int64_t int_pow(int64_t base, int64_t exponent) {
    int64_t power = 1;
    for (; exponent > 0; exponent >>= 1, base = WRAP(base, *, base))
        power = exponent & 1 ? WRAP(power, *, base) : power;
    return power;
}

/* Whether a remainder that has the dividend's sign lacks the divisor's. */
#define OFF_BY_ONE(remainder, y) ((remainder) != 0 && ((remainder) < 0) != ((y) < 0))

#define LANE(name, type, is_fault, expression)                                                     \
    static bool name(void *out, const void *first, const void *second, size_t count) {             \
        for (size_t i = 0; i < count; i++) {                                                       \
            type x = ((const type *)first)[i], y = ((const type *)second)[i];                      \
            (void)y;                                                                               \
            if (is_fault)                                                                          \
                return false;                                                                      \
            ((type *)out)[i] = (type)(expression);                                                 \
        }                                                                                          \
        return true;                                                                               \
    }
#define FLOAT_LANES(id, expression)                                                                \
    LANE(id##_floats, float, false, expression) LANE(id##_doubles, double, false, expression)
#define DEFINE(id, arity, ...)                                                                     \
    const op_def op_##id = {.name = #id,                                                           \
                            .min_inputs = (arity),                                                 \
                            .max_inputs = (arity),                                                 \
                            .flags = OP_ELEMENTWISE | OP_TAKES_UNRANKED,                           \
                            .infer = infer,                                                        \
                            .eval = eval,                                                          \
                            .gradient = id##_gradient,                                             \
                            .carry_sizes = carry_sizes,                                            \
                            .row = &(const formula){__VA_ARGS__}}

#define ON_FLOATS(id, arity, expression, ...)                                                      \
    FLOAT_LANES(id, expression) DEFINE(id, arity, id##_floats, id##_doubles, NULL, __VA_ARGS__)
#define ON_INTEGERS(id, arity, expression, traits)                                                 \
    FLAT(id)                                                                                       \
    LANE(id##_integers, int64_t, false, expression)                                                \
    DEFINE(id, arity, NULL, NULL, id##_integers, traits)
#define FALLIBLE(id, arity, on_floats, on_integers, is_fault, ...)                                 \
    FLOAT_LANES(id, on_floats)                                                                     \
    LANE(id##_integers, int64_t, is_fault, on_integers)                                            \
    DEFINE(id, arity, id##_floats, id##_doubles, id##_integers, __VA_ARGS__)
#define ON_NUMBERS(id, arity, on_floats, on_integers, ...)                                         \
    FALLIBLE(id, arity, on_floats, on_integers, false, __VA_ARGS__)
#define DIVISION(id, on_floats, on_integers)                                                       \
    FALLIBLE(id, 2, on_floats, on_integers, y == 0, .fault = "integer division by zero")
#define COMPARISON(id, expression, traits)                                                         \
    FLAT(id) ON_NUMBERS(id, 2, expression, expression, GIVES_BOOL | (traits))

/* clang-format off */
ON_NUMBERS(abs,    1, fabs(x),                      x < 0 ? WRAP(0, -, x) : x, 0);
ON_NUMBERS(neg,    1, -x,                           WRAP(0, -, x), 0);
ON_NUMBERS(sign,   1, x > 0 ? 1 : x < 0 ? -1 : x,   (x > 0) - (x < 0), 0);
ON_NUMBERS(square, 1, x * x,                        WRAP(x, *, x), 0);
ON_NUMBERS(relu,   1, x < 0 ? 0 : x,                x < 0 ? 0 : x, .kernel = ACTIVATION_RELU);
ON_NUMBERS(round,  1, rint(x),                      x, 0);
ON_NUMBERS(trunc,  1, trunc(x),                     x, 0);

ON_FLOATS(sqrt,       1, sqrt(x), 0);
ON_FLOATS(rsqrt,      1, 1 / sqrt(x), 0);
ON_FLOATS(reciprocal, 1, 1 / x, 0);
ON_FLOATS(exp,        1, exp(x), .kernel = ACTIVATION_EXP);
ON_FLOATS(expm1,      1, expm1(x), 0);
ON_FLOATS(log,        1, log(x), 0);
ON_FLOATS(log1p,      1, log1p(x), 0);
ON_FLOATS(sin,        1, sin(x), 0);
ON_FLOATS(cos,        1, cos(x), 0);
ON_FLOATS(tan,        1, tan(x), 0);
ON_FLOATS(asin,       1, asin(x), 0);
ON_FLOATS(acos,       1, acos(x), 0);
ON_FLOATS(atan,       1, atan(x), 0);
ON_FLOATS(sinh,       1, sinh(x), 0);
ON_FLOATS(cosh,       1, cosh(x), 0);
ON_FLOATS(asinh,      1, asinh(x), 0);
ON_FLOATS(acosh,      1, acosh(x), 0);
ON_FLOATS(atanh,      1, atanh(x), 0);
ON_FLOATS(lgamma,     1, lgamma_r(x, &(int){0}), 0);
ON_FLOATS(erf,        1, erf(x), .kernel = ACTIVATION_ERF);
ON_FLOATS(erfc,       1, erfc(x), 0);
ON_FLOATS(tanh,       1, tanh(x), .kernel = ACTIVATION_TANH);
ON_FLOATS(sigmoid,    1, 1 / (1 + exp(-x)), .kernel = ACTIVATION_SIGMOID);
ON_FLOATS(softplus,   1, (x > 0 ? x : 0) + log1p(exp(-fabs(x))), 0);
ON_FLOATS(gelu,       1, 0.5 * x * erfc(-x * M_SQRT1_2), .kernel = ACTIVATION_GELU);
ON_FLOATS(gelu_tanh,  1, 0.5 * x * (1 + tanh(sqrt(M_2_PI) * (x + 0.044715 * x * x * x))),
                         .kernel = ACTIVATION_GELU_TANH);
ON_FLOATS(floor,      1, floor(x), 0);
ON_FLOATS(ceil,       1, ceil(x), 0);
ON_FLOATS(is_nan,     1, isnan(x) != 0, GIVES_BOOL);
ON_FLOATS(is_inf,     1, isinf(x) != 0, GIVES_BOOL);
ON_FLOATS(is_finite,  1, isfinite(x) != 0, GIVES_BOOL);
ON_FLOATS(div_no_nan, 2, y == 0 ? 0 : x / y, 0);
ON_FLOATS(xlogy,      2, x == 0 ? 0 : x * log(y), 0);
ON_FLOATS(xlog1py,    2, x == 0 ? 0 : x * log1p(y), 0);
ON_FLOATS(atan2,      2, atan2(x, y), 0);

ON_NUMBERS(add,     2, x + y,                       WRAP(x, +, y), SIGN_BLIND);
ON_NUMBERS(sub,     2, x - y,                       WRAP(x, -, y), SIGN_BLIND);
ON_NUMBERS(mul,     2, x * y,                       WRAP(x, *, y), SIGN_BLIND);
ON_NUMBERS(maximum, 2, x > y || isnan(x) ? x : y,   x > y ? x : y, 0);
ON_NUMBERS(minimum, 2, x < y || isnan(x) ? x : y,   x < y ? x : y, 0);
ON_NUMBERS(squared_difference, 2, (x - y) * (x - y), WRAP(WRAP(x, -, y), *, WRAP(x, -, y)), 0);
FALLIBLE(pow, 2, pow(x, y), int_pow(x, y), y < 0, .fault = "an integer to a negative power");

DIVISION(div,       x / y,        int_div(x, y));
DIVISION(floor_div, floor(x / y), int_div(x, y) - OFF_BY_ONE(int_mod(x, y), y));
DIVISION(mod,       fmod(x, y),   int_mod(x, y));
DIVISION(floor_mod, fmod(x, y) + (OFF_BY_ONE(fmod(x, y), y) ? y : 0),
                    int_mod(x, y) + (OFF_BY_ONE(int_mod(x, y), y) ? y : 0));

COMPARISON(equal,         x == y, TAKES_BOOL | TAKES_STRINGS | SIGN_BLIND);
COMPARISON(not_equal,     x != y, TAKES_BOOL | TAKES_STRINGS | SIGN_BLIND);
COMPARISON(less,          x < y,  0);
COMPARISON(less_equal,    x <= y, 0);
COMPARISON(greater,       x > y,  0);
COMPARISON(greater_equal, x >= y, 0);

ON_INTEGERS(not, 1, !x,     TAKES_BOOL);
ON_INTEGERS(and, 2, x && y, TAKES_BOOL);
ON_INTEGERS(or,  2, x || y, TAKES_BOOL);

ON_INTEGERS(bit_not,     1, ~x,                  SIGN_BLIND);
ON_INTEGERS(bit_and,     2, x & y,               SIGN_BLIND);
ON_INTEGERS(bit_or,      2, x | y,               SIGN_BLIND);
ON_INTEGERS(bit_xor,     2, x ^ y,               SIGN_BLIND);
ON_INTEGERS(shift_left,  2, WRAP(x, <<, y & 63), SIGN_BLIND);
ON_INTEGERS(shift_right, 2, x >> (y & 63),       0);
/* clang-format on */
