/* Templates specialise by inlining: a constant argument fixes a loop's length, the loop unrolls,
 * and the arrays that it indexes become registers. */
#ifndef THAW_KERNELS_TEMPLATES_INLINE_H
#define THAW_KERNELS_TEMPLATES_INLINE_H

#include <stddef.h>

#define SIMD_INLINE static inline __attribute__((always_inline))

#if defined(__clang__)
#define UNROLLED _Pragma("clang loop unroll(full)")
#elif defined(__SANITIZE_ADDRESS__)
#define UNROLLED /* gcc would take minutes to instrument the unrolled loops. */
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif

#endif
