/* The most arithmetic that one core can do. */
#ifndef THAW_BENCH_KERNELS_CEILING_H
#define THAW_BENCH_KERNELS_CEILING_H

#include "kernels/kernels.h"

/* Does a few milliseconds of multiply-adds, on vectors as wide as the set's, that never leave the
 * registers. Returns how many floating-point operations that was. */
double ceiling_spin(const kernel_set *kernels);

#endif
