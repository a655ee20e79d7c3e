/* A size as far as it is known before a run: a number times some symbols, such as 12 * batch *
 * tokens, or unknown. A symbol stands for one size of the inputs, and each run gives it a value
 * of at least 1. */
#ifndef THAW_GRAPH_DIM_H
#define THAW_GRAPH_DIM_H

#include <stdbool.h>
#include <stdint.h>

enum { MAX_SYMBOLS = 64, DIM_SYMBOLS = 7 };

typedef struct dim {
    int64_t factor;
    uint8_t symbols[DIM_SYMBOLS]; /* From the largest down; 0 is none. */
    bool unknown;
} dim;

static inline dim dim_of(int64_t number) {
    return (dim){.factor = number};
}

/* `symbol` is from 1 to MAX_SYMBOLS - 1. */
static inline dim dim_symbol(int symbol) {
    return (dim){.factor = 1, .symbols = {(uint8_t)symbol}};
}

static inline dim dim_unknown(void) {
    return (dim){.unknown = true};
}

static inline bool dim_is_number(dim d) {
    return !d.unknown && d.symbols[0] == 0;
}

static inline bool dim_is(dim d, int64_t number) {
    return dim_is_number(d) && d.factor == number;
}

/* Whether the two are equal in every run, and whether they are equal in none. Both may be false. */
bool dim_equal(dim a, dim b);
bool dim_differs(dim a, dim b);

/* Of two sizes that must be equal, the one that says more. */
dim dim_merge(dim a, dim b);

/* These give an unknown size where the result has no such form, or overflows. */
dim dim_add(dim a, dim b);
dim dim_mul(dim a, dim b);
dim dim_divide_exactly(dim a, dim b);

/* Puts in `symbols[s]` for each symbol s. */
dim dim_bind(dim d, const int64_t symbols[MAX_SYMBOLS]);

#endif
