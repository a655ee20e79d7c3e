/* Running sums, products and extremes. Floats are gathered in double precision, and all else in
 * int64. */
#ifndef THAW_OPS_TOTALS_H
#define THAW_OPS_TOTALS_H

#include "ops/ops.h"

typedef union total {
    double real;
    int64_t whole;
} total;

enum { TOTALS_AT_ONCE = 256 };

/* The type that an array of totals of such elements has. */
static inline thaw_dtype totals_dtype(thaw_dtype elements) {
    return dtype_is_float(elements) ? THAW_FLOAT64 : THAW_INT64;
}

/* Bool counts as 0 and 1; uint64 does not fit. */
static inline bool totals_take(thaw_dtype elements) {
    return dtype_is_numeric(elements) && elements != THAW_UINT64;
}

/* The total of no elements. */
total totals_start(fold_kind kind, thaw_dtype elements);

/* Folds `count` elements of `x`, from `first` on, into as many totals, or with a `step` of 0 into
 * one. */
void totals_fold(total *totals, size_t step, fold_kind kind, const tensor *x, size_t first,
                 size_t count);

/* Writes `count` totals as the elements of `out` from `first` on. */
void totals_store(const tensor *out, size_t first, const total *totals, size_t count);

#endif
