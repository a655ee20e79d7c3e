#include "passes/polynomial.h"

#include <math.h>

#include "passes/match.h"

/* Deeper than any formula that is looked for. It bounds the work at each node. */
enum { MAX_DEPTH = 7 };

bool is_arithmetic(const value *v) {
    const op_def *op = v->producer->op;
    return is_float32(v) &&
           (op == &op_add || op == &op_sub || op == &op_mul || op == &op_div || op == &op_neg ||
            op == &op_square || op == &op_squared_difference || op == &op_reciprocal ||
            (op == &op_pow &&
             (match_number(value_input(v, 1), 2) || match_number(value_input(v, 1), 3))));
}

static int count_atoms(const term *t) {
    int count = 0;
    while (count < TERM_ATOMS && t->atoms[count].value)
        count++;
    return count;
}

int term_power(const term *t, const value *v) {
    for (int i = 0; i < count_atoms(t); i++)
        if (t->atoms[i].value == v)
            return t->atoms[i].power;
    return 0;
}

static bool same_atoms(const term *a, const term *b) {
    for (int i = 0; i < count_atoms(a); i++)
        if (term_power(b, a->atoms[i].value) != a->atoms[i].power)
            return false;
    return count_atoms(a) == count_atoms(b);
}

static bool add_term(polynomial *p, term t) {
    for (int i = 0; i < p->count; i++) {
        if (same_atoms(&p->terms[i], &t)) {
            p->terms[i].factor += t.factor;
            return true;
        }
    }
    if (p->count == POLYNOMIAL_TERMS)
        return false;
    p->terms[p->count++] = t;
    return true;
}

static bool add_scaled(polynomial *p, const polynomial *other, double scale) {
    for (int i = 0; i < other->count; i++) {
        term t = other->terms[i];
        t.factor *= scale;
        if (!add_term(p, t))
            return false;
    }
    return true;
}

static bool multiply_term(term *t, const term *by) {
    t->factor *= by->factor;
    for (int i = 0; i < count_atoms(by); i++) {
        int at = 0;
        while (at < count_atoms(t) && t->atoms[at].value != by->atoms[i].value)
            at++;
        if (at == TERM_ATOMS)
            return false;
        t->atoms[at] = (atom){by->atoms[i].value, t->atoms[at].power + by->atoms[i].power};
    }
    return true;
}

static bool multiply(polynomial *p, polynomial by) {
    polynomial product = {0};
    for (int i = 0; i < p->count; i++) {
        for (int k = 0; k < by.count; k++) {
            term t = p->terms[i];
            if (!multiply_term(&t, &by.terms[k]) || !add_term(&product, t))
                return false;
        }
    }
    *p = product;
    return true;
}

static bool invert(polynomial *p) {
    term *t = &p->terms[0];
    t->factor = 1 / t->factor;
    for (int i = 0; i < TERM_ATOMS; i++)
        t->atoms[i].power = -t->atoms[i].power;
    return p->count == 1;
}

/* Applies the op of `v` to `p`, its first operand, and `other`, its second. */
static bool combine(polynomial *p, polynomial *other, const value *v) {
    const op_def *op = v->producer->op;
    polynomial x = *p;
    if (op == &op_add || op == &op_sub)
        return add_scaled(p, other, op == &op_add ? 1 : -1);
    if (op == &op_mul || op == &op_div)
        return (op == &op_mul || invert(other)) && multiply(p, *other);
    if (op == &op_neg)
        return multiply(p, (polynomial){1, {{.factor = -1}}});
    if (op == &op_reciprocal)
        return invert(p);
    if (op == &op_squared_difference)
        return add_scaled(p, other, -1) && multiply(p, *p);
    bool cube = op == &op_pow && match_number(value_input(v, 1), 3);
    return multiply(p, x) && (!cube || multiply(p, x));
}

static bool expand(polynomial *out, value *v, const value *unknown, int depth) {
    double number;
    if (v != unknown && match_uniform(&number, v)) {
        *out = (polynomial){1, {{.factor = number}}};
        return true;
    }
    if (v == unknown || depth == MAX_DEPTH || !is_arithmetic(v)) {
        *out = (polynomial){1, {{1, {{v, 1}}}}};
        return true;
    }
    polynomial second = {0};
    return expand(out, value_input(v, 0), unknown, depth + 1) &&
           (!value_input(v, 1) || expand(&second, value_input(v, 1), unknown, depth + 1)) &&
           combine(out, &second, v);
}

bool polynomial_expand(polynomial *out, value *v, const value *unknown) {
    return expand(out, v, unknown, 0);
}

bool polynomial_is(const polynomial *p, const term *terms, int count) {
    int found = 0;
    for (int i = 0; i < p->count * count; i++) {
        const term *own = &p->terms[i / count], *wanted = &terms[i % count];
        found += same_atoms(own, wanted) &&
                 fabs(own->factor - wanted->factor) <= 4e-6 * fabs(wanted->factor);
    }
    return found == count && p->count == count;
}

static value *search(value *v, value *(*attempt)(void *, value *), void *context, int depth) {
    value *found = attempt(context, v);
    for (size_t i = 0; !found && depth < MAX_DEPTH && is_arithmetic(v) && value_input(v, i); i++)
        found = search(value_input(v, i), attempt, context, depth + 1);
    return found;
}

value *search_arithmetic(value *v, value *(*attempt)(void *context, value *candidate),
                         void *context) {
    return search(v, attempt, context, 0);
}
