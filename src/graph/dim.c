#include "graph/dim.h"

#include <string.h>

#include "base/checked.h"

static bool same_symbols(dim a, dim b) {
    return !a.unknown && !b.unknown && memcmp(a.symbols, b.symbols, DIM_SYMBOLS) == 0;
}

bool dim_equal(dim a, dim b) {
    return same_symbols(a, b) && a.factor == b.factor;
}

bool dim_differs(dim a, dim b) {
    return dim_is_number(a) && dim_is_number(b) && a.factor != b.factor;
}

dim dim_merge(dim a, dim b) {
    return a.unknown || dim_is_number(b) ? b : a;
}

dim dim_add(dim a, dim b) {
    if (dim_is(a, 0) || dim_is(b, 0))
        return dim_is(a, 0) ? b : a;
    if (!same_symbols(a, b) || !CHECKED_ADD(&a.factor, a.factor, b.factor))
        return dim_unknown();
    return a.factor == 0 ? dim_of(0) : a;
}

dim dim_mul(dim a, dim b) {
    dim product = {0};
    if (dim_is(a, 0) || dim_is(b, 0))
        return product;
    if (a.unknown || b.unknown || !CHECKED_MUL(&product.factor, a.factor, b.factor))
        return dim_unknown();
    int from_a = 0, from_b = 0;
    for (int i = 0; i < DIM_SYMBOLS; i++)
        product.symbols[i] =
            a.symbols[from_a] >= b.symbols[from_b] ? a.symbols[from_a++] : b.symbols[from_b++];
    bool left_over =
        (from_a < DIM_SYMBOLS && a.symbols[from_a]) || (from_b < DIM_SYMBOLS && b.symbols[from_b]);
    return left_over ? dim_unknown() : product;
}

dim dim_divide_exactly(dim a, dim b) {
    if (dim_is(a, 0) && !b.unknown && b.factor > 0)
        return a;
    if (a.unknown || b.unknown || b.factor <= 0 || a.factor % b.factor != 0)
        return dim_unknown();
    dim quotient = dim_of(a.factor / b.factor);
    int kept = 0, cancelled = 0;
    for (int i = 0; i < DIM_SYMBOLS && a.symbols[i]; i++) {
        if (a.symbols[i] == b.symbols[cancelled])
            cancelled++;
        else
            quotient.symbols[kept++] = a.symbols[i];
    }
    return cancelled < DIM_SYMBOLS && b.symbols[cancelled] ? dim_unknown() : quotient;
}

dim dim_bind(dim d, const int64_t symbols[MAX_SYMBOLS]) {
    dim bound = d.unknown ? d : dim_of(d.factor);
    for (int i = 0; i < DIM_SYMBOLS && d.symbols[i]; i++)
        bound = dim_mul(bound, dim_of(symbols[d.symbols[i]]));
    return bound;
}
