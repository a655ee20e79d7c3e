/* What the kernel tests share. They also run on the other architecture (tests/cross/run), so they
 * use no library but libc, and no more of cmocka than tests/cross/cmocka.h has. */
#ifndef THAW_TESTS_KERNELS_HARNESS_H
#define THAW_TESTS_KERNELS_HARNESS_H

#include "kernels/kernels.h"
#include "support/support.h"

/* Every set that can run here, the portable one first; then NULL. */
const kernel_set *set_under_test(size_t index);

#define FOR_EACH_SET(kernels)                                                                      \
    for (size_t index_ = 0; ((kernels) = set_under_test(index_)); index_++)

/* Floats that end where an unreadable page starts. They hold NaN at first, as do those before. */
float *guarded_floats(size_t count);

/* The same, filled with numbers between -`size` and `size`. */
float *guarded_random(size_t count, float size, uint64_t *seed);

/* For packed weights and scratch: it starts on 64 bytes, and so ends within 64 of the page. */
float *guarded_aligned(size_t bytes);

/* Frees all of the above, and fails if anything was written just outside one. */
void release_guarded(void);

/* The floats from the start of a matrix to the end of its last row. */
size_t matrix_floats(size_t rows, size_t columns, size_t stride);

/* The right answers to one problem, and how far from each a kernel may be. */
typedef struct expectation {
    size_t count;
    double *values, *tolerances;
    float *portable; /* What the portable set gave, once it has been checked. */
} expectation;

/* All NaN at first, which is right for output that must be left alone. */
expectation expect(size_t count);
void expectation_free(expectation *e);

/* Compares with the right answers and with the portable set's. Where NaN or infinity is due, only
 * the same will do. */
void check_output(expectation *e, const kernel_set *kernels, const float *got, const char *what);

/* The activation's formula, by libm. */
double reference_activation(activation f, double x);

#endif
