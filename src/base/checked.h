/* Arithmetic on sizes, which may come from a file and so may be anything. */
#ifndef THAW_BASE_CHECKED_H
#define THAW_BASE_CHECKED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Both return false on overflow. */
#define CHECKED_ADD(out, a, b) (!__builtin_add_overflow((a), (b), (out)))
#define CHECKED_MUL(out, a, b) (!__builtin_mul_overflow((a), (b), (out)))

/* These stop at SIZE_MAX, which no allocation can meet. */
static inline size_t size_add(size_t a, size_t b) {
    size_t sum;
    return CHECKED_ADD(&sum, a, b) ? sum : SIZE_MAX;
}

static inline size_t size_mul(size_t a, size_t b) {
    size_t product;
    return CHECKED_MUL(&product, a, b) ? product : SIZE_MAX;
}

static inline size_t size_min(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t size_max(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline size_t size_divide_up(size_t a, size_t b) {
    return a / b + (a % b != 0);
}

static inline size_t size_round_up(size_t a, size_t multiple) {
    return size_mul(size_divide_up(a, multiple), multiple);
}

#endif
