/* Raises (x - mean) / sqrt(variance + epsilon) * gamma + beta over the last axis, however it is
 * grouped. TensorFlow writes x * s + (beta - mean * s), with s = gamma * rsqrt(...). */
#include "passes/match.h"
#include "passes/polynomial.h"
#include "passes/rewrite.h"

typedef struct {
    builder *b;
    value *whole;
    atom scale;     /* 1 / sqrt(variance + epsilon). */
    value *squares; /* What the variance is the mean of. */
    double epsilon;
} search;

static bool is_row_mean(const value *v) {
    return value_is(v, &op_reduce_mean) && v->producer->attrs[REDUCE_KEEP_DIMS].i &&
           match_last_axis(value_input(v, 1), value_input(v, 0));
}

static value *as_vector(builder *b, value *v) {
    return v ? build_reshape(b, v, &(tensor_type){.rank = 1, .dims = {type_width(&v->type)}})
             : NULL;
}

/* Gamma is whatever else multiplies x, and beta whatever has nothing to do with the scale. */
static void guess_parameters(value **gamma, value **beta, const polynomial *p, const search *s,
                             const value *x) {
    for (int i = 0; i < p->count; i++) {
        const term *t = &p->terms[i];
        if (term_power(t, s->scale.value) == 0)
            *beta = t->atoms[0].value;
        for (int k = 0; term_power(t, x) != 0 && k < TERM_ATOMS && t->atoms[k].value; k++)
            if (t->atoms[k].value != x && t->atoms[k].value != s->scale.value)
                *gamma = t->atoms[k].value;
    }
}

static value *try_mean(void *context, value *mean) {
    const search *s = context;
    if (!is_row_mean(mean))
        return NULL;
    value *x = value_input(mean, 0), *gamma = NULL, *beta = NULL;
    polynomial p;
    if (!type_same_shape(&x->type, &s->whole->type) ||
        !type_same_shape(&x->type, &s->squares->type) || !polynomial_expand(&p, s->squares, x) ||
        !POLYNOMIAL_IS(&p, {1, {{x, 2}}}, {-2, {{x, 1}, {mean, 1}}}, {1, {{mean, 2}}}) ||
        !polynomial_expand(&p, s->whole, x))
        return NULL;
    guess_parameters(&gamma, &beta, &p, s, x);
    const term terms[] = {{1, {{x, 1}, s->scale, {gamma, 1}}},
                          {-1, {{mean, 1}, s->scale, {gamma, 1}}},
                          {1, {{beta, 1}}}};
    dim width = type_width(&x->type);
    if (!polynomial_is(&p, terms, beta ? 3 : 2) || (gamma && !match_row_vector(gamma, width)) ||
        (beta && !match_row_vector(beta, width)))
        return NULL;
    return BUILD_WITH(s->b, &op_layer_norm, ATTRS({.f = s->epsilon}), x, as_vector(s->b, gamma),
                      as_vector(s->b, beta));
}

static value *try_scale(void *context, value *root) {
    search *s = context;
    bool by_power = value_is(root, &op_pow);
    bool inverse =
        value_is(root, &op_rsqrt) || (by_power && match_number(value_input(root, 1), -0.5));
    if (!inverse && !value_is(root, &op_sqrt) &&
        !(by_power && match_number(value_input(root, 1), 0.5)))
        return NULL;
    value *variance = value_input(root, 0), *epsilon;
    s->epsilon = 0;
    if (!is_row_mean(variance) &&
        !(match_either(&variance, &epsilon, value_input(root, 0), &op_add, is_row_mean) &&
          match_uniform(&s->epsilon, epsilon)))
        return NULL;
    s->scale = (atom){root, inverse ? 1 : -1};
    s->squares = value_input(variance, 0);
    return search_arithmetic(s->squares, try_mean, s);
}

static value *raise_layer_norm(builder *b, value *v) {
    return is_arithmetic(v) ? search_arithmetic(v, try_scale, &(search){b, v}) : NULL;
}

static bool lacks_beta(const value *v) {
    return value_is(v, &op_layer_norm) && !value_input(v, NORM_BETA);
}

/* Written in the textbook order, the formula is raised before its gamma and beta are reached. */
static value *absorb_parameter(builder *b, value *v) {
    value *norm, *vector;
    bool scales = match_either(&norm, &vector, v, &op_mul, lacks_beta);
    if (scales ? value_input(norm, NORM_GAMMA) != NULL
               : !match_either(&norm, &vector, v, &op_add, lacks_beta))
        return NULL;
    if (!match_row_vector(vector, type_width(&norm->type)) || !value_is(vector, &op_constant) ||
        !type_same_shape(&norm->type, &v->type))
        return NULL;
    return build_with_input(b, norm, scales ? NORM_GAMMA : NORM_BETA, as_vector(b, vector));
}

const rule layer_norm_rules[] = {raise_layer_norm, absorb_parameter, NULL};
