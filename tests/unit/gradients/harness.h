/* Checks the gradients of a small graph on the workbench, through the real runtime:
 *
 *     bench_start();
 *     value *x = floats(SHAPE(2, 3), 1), *w = floats(SHAPE(3, 4), 0);
 *     ASSERT_GRADIENTS(OP(matmul, x, w), x, w);
 *     bench_end();
 *
 * The loss is the sum of the output's elements, each times a seeded random number. */
#ifndef THAW_TESTS_GRADIENT_HARNESS_H
#define THAW_TESTS_GRADIENT_HARNESS_H

#include "unit/passes/workbench.h"

/* An input of random floats between -1 and 1, whose first `open` axes are symbols. */
value *floats(shape s, int open);

/* The gradient for `x`, an input or a named constant; zeros if it has none. It must have the shape
 * of `x`, and the same bits on one thread as on three. It lasts until bench_end(). */
tensor gradient_for(value *output, value *x);

/* Each gradient must also match central differences, and outlast passes_optimize(). */
void assert_gradients(value *output, value *const *wanted, size_t count);
#define ASSERT_GRADIENTS(output, ...)                                                              \
    assert_gradients((output), (value *const[]){__VA_ARGS__},                                      \
                     COUNT_OF(((value *const[]){__VA_ARGS__})))

/* For inputs too large to vary an element at a time. The output must be linear in `x`; then the
 * gradient is checked by one long step in a random direction. */
void assert_linear_gradient(value *output, value *x);

#endif
