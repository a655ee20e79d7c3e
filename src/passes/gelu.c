/* Raises x/2 (1 + erf(x / sqrt 2)), x/2 erfc(-x / sqrt 2) and
 * x/2 (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3))), however they are grouped. */
#include <math.h>

#include "passes/match.h"
#include "passes/polynomial.h"
#include "passes/rewrite.h"

typedef struct {
    builder *b;
    value *whole, *curve;
} search;

static bool argument_fits(const value *curve, value *x) {
    polynomial p;
    if (!polynomial_expand(&p, value_input(curve, 0), x))
        return false;
    if (value_is(curve, &op_tanh))
        return POLYNOMIAL_IS(&p, {sqrt(M_2_PI), {{x, 1}}}, {sqrt(M_2_PI) * 0.044715, {{x, 3}}});
    return POLYNOMIAL_IS(&p, {value_is(curve, &op_erf) ? M_SQRT1_2 : -M_SQRT1_2, {{x, 1}}});
}

static value *try_input(void *context, value *x) {
    const search *s = context;
    polynomial p;
    if (!type_same_shape(&x->type, &s->whole->type) || !argument_fits(s->curve, x) ||
        !polynomial_expand(&p, s->whole, x))
        return NULL;
    const term terms[] = {{0.5, {{x, 1}, {s->curve, 1}}}, {0.5, {{x, 1}}}};
    if (!polynomial_is(&p, terms, value_is(s->curve, &op_erfc) ? 1 : 2))
        return NULL;
    return BUILD(s->b, value_is(s->curve, &op_tanh) ? &op_gelu_tanh : &op_gelu, x);
}

static value *try_curve(void *context, value *curve) {
    search *s = context;
    if (!value_is(curve, &op_erf) && !value_is(curve, &op_erfc) && !value_is(curve, &op_tanh))
        return NULL;
    s->curve = curve;
    return search_arithmetic(value_input(curve, 0), try_input, s);
}

static value *raise_gelu(builder *b, value *v) {
    return is_arithmetic(v) ? search_arithmetic(v, try_curve, &(search){b, v}) : NULL;
}

const rule gelu_rules[] = {raise_gelu, NULL};
