#include "ops/totals.h"

#include <math.h>

#include "base/checked.h"

typedef void (*fold_fn)(total *totals, size_t step, const total *elements, size_t count);

#define FOLD(name, type, member, expression)                                                       \
    static void name(total *totals, size_t step, const total *elements, size_t count) {            \
        for (size_t i = 0; i < count; i++) {                                                       \
            type sum = totals[i * step].member, x = elements[i].member;                            \
            totals[i * step].member = (expression);                                                \
        }                                                                                          \
    }
FOLD(add_reals, double, real, sum + x)
FOLD(mul_reals, double, real, sum *x)
FOLD(max_reals, double, real, sum > x || isnan(sum) ? sum : x)
FOLD(min_reals, double, real, sum < x || isnan(sum) ? sum : x)
FOLD(add_wholes, int64_t, whole, (int64_t)((uint64_t)sum + (uint64_t)x))
FOLD(mul_wholes, int64_t, whole, (int64_t)((uint64_t)sum *(uint64_t)x))
FOLD(max_wholes, int64_t, whole, sum > x ? sum : x)
FOLD(min_wholes, int64_t, whole, sum < x ? sum : x)

static const struct {
    fold_fn reals, wholes;
    double start;
} folds[] = {
    [FOLD_ADD] = {add_reals, add_wholes, 0},
    [FOLD_MUL] = {mul_reals, mul_wholes, 1},
    [FOLD_MAX] = {max_reals, max_wholes, -INFINITY},
    [FOLD_MIN] = {min_reals, min_wholes, INFINITY},
};

total totals_start(fold_kind kind, thaw_dtype elements) {
    double start = folds[kind].start;
    if (dtype_is_float(elements))
        return (total){.real = start};
    if (isfinite(start))
        return (total){.whole = (int64_t)start};
    bool is_signed = elements <= THAW_INT64;
    int64_t most = (int64_t)(UINT64_MAX >> (64 - 8 * dtype_size(elements) + is_signed));
    return (total){.whole = start > 0 ? most : is_signed ? -most - 1 : 0};
}

void totals_fold(total *totals, size_t step, fold_kind kind, const tensor *x, size_t first,
                 size_t count) {
    fold_fn fold = dtype_is_float(x->dtype) ? folds[kind].reals : folds[kind].wholes;
    total elements[TOTALS_AT_ONCE];
    for (size_t done = 0; done < count; done += TOTALS_AT_ONCE) {
        size_t part = size_min(count - done, TOTALS_AT_ONCE);
        const char *from = (const char *)x->data + (first + done) * dtype_size(x->dtype);
        dtype_convert(elements, totals_dtype(x->dtype), from, x->dtype, part);
        fold(totals + done * step, step, elements, part);
    }
}

void totals_store(const tensor *out, size_t first, const total *totals, size_t count) {
    dtype_convert((char *)out->data + first * dtype_size(out->dtype), out->dtype, totals,
                  totals_dtype(out->dtype), count);
}
