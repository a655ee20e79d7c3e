/* One formula can be written in many orders and groupings. Multiplied out into a sum of products,
 * they are all the same, and a rule need describe it only once. */
#ifndef THAW_PASSES_POLYNOMIAL_H
#define THAW_PASSES_POLYNOMIAL_H

#include "ops/ops.h"

enum { TERM_ATOMS = 4, POLYNOMIAL_TERMS = 6 };

/* A value that is not looked into, to a whole power. */
typedef struct atom {
    value *value;
    int power;
} atom;

/* `factor` times the atoms, which end at the first with no value. */
typedef struct term {
    double factor;
    atom atoms[TERM_ATOMS];
} term;

typedef struct polynomial {
    int count;
    term terms[POLYNOMIAL_TERMS];
} polynomial;

/* Whether `v` is float32 arithmetic that polynomial_expand() looks into. */
bool is_arithmetic(const value *v);

/* Multiplies out `v`, keeping `unknown` as an atom. False if the result is too large. */
bool polynomial_expand(polynomial *out, value *v, const value *unknown);

/* The power of `v` in a term; 0 if it is not there. */
int term_power(const term *t, const value *v);

/* Whether `p` has just these terms. Factors may differ as constants typed to six digits do. */
bool polynomial_is(const polynomial *p, const term *terms, int count);
#define POLYNOMIAL_IS(p, ...)                                                                      \
    polynomial_is((p), (const term[]){__VA_ARGS__},                                                \
                  (int)(sizeof((const term[]){__VA_ARGS__}) / sizeof(term)))

/* Offers `v` and the operands of the arithmetic just behind it to `attempt`, until that gives a
 * value, which is returned. */
value *search_arithmetic(value *v, value *(*attempt)(void *context, value *candidate),
                         void *context);

#endif
