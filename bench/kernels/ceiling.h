/* The most arithmetic that the processor can do. */
#ifndef THAW_BENCH_KERNELS_CEILING_H
#define THAW_BENCH_KERNELS_CEILING_H

#include "kernels/kernels.h"

/* Operations a second, over a few milliseconds on all threads at once, of the multiply-adds that
 * the set uses for that format, on numbers that never leave the registers. */
double ceiling_rate(compute on, matrix_format format);

#endif
