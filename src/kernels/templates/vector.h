/* What the templates need of a set's simd.h, which is included first, and what they build on it.
 *
 *   simd                  a vector of LANES floats
 *   TILE_VECTORS          2 or 4: how many vectors wide a tile of sums fits in the registers
 *   TILE_UNROLL           how far to unroll the tile's loop; too far, and compilers spill the sums
 *   simd_load, _store     at any float's address
 *   simd_all(x)           x in every lane
 *   simd_add, _sub, _mul, _div, _sqrt
 *   simd_fma(a, b, c)     a b + c, rounded once or twice, but always in the same way
 *   simd_min, _max(a, b)  NaN where b is NaN; a or b where only a is
 *   simd_to_exponent(v)   each lane's bits, shifted left by 23
 *   simd_sum, _largest    across the lanes
 *   simd_transpose(rows)  LANES vectors, in place */
#ifndef THAW_KERNELS_TEMPLATES_VECTOR_H
#define THAW_KERNELS_TEMPLATES_VECTOR_H

#include <string.h>

#include "kernels/set.h"

/* The first `count` floats, or a whole vector if there are that many; `filler` in other lanes. */
SIMD_INLINE simd simd_load_up_to(const float *from, size_t count, float filler) {
    if (count >= LANES)
        return simd_load(from);
    float lanes[LANES];
    simd_store(lanes, simd_all(filler));
    memcpy(lanes, from, count * sizeof(float));
    return simd_load(lanes);
}

SIMD_INLINE void simd_store_up_to(float *to, size_t count, simd v) {
    if (count >= LANES) {
        simd_store(to, v);
        return;
    }
    float lanes[LANES];
    simd_store(lanes, v);
    memcpy(to, lanes, count * sizeof(float));
}

/* Runs a statement for each vector in `count` floats, with `i` at its start and `n` floats in it.
 * Whole vectors get a loop of their own, in which `n` is a constant. */
#define EACH_VECTOR(i, n, count, ...)                                                              \
    do {                                                                                           \
        size_t i = 0;                                                                              \
        for (const size_t n = LANES; (i) + (n) <= (count); (i) += (n))                             \
            __VA_ARGS__;                                                                           \
        const size_t n = (count) - (i);                                                            \
        if ((n) > 0)                                                                               \
            __VA_ARGS__;                                                                           \
    } while (0)

/* NaN stays NaN. */
SIMD_INLINE simd simd_clamp(simd x, float least, float most) {
    return simd_min(simd_all(most), simd_max(simd_all(least), x));
}

enum { PANEL_COLUMNS = TILE_VECTORS * LANES };

typedef simd tile_sums[TILE_ROWS][TILE_VECTORS];

SIMD_INLINE void prefetch_to_l2(const float *address) {
    __builtin_prefetch(address, 0, 2);
}

/* Hides where a value came from. Otherwise compilers regroup integer sums, and spill them. */
SIMD_INLINE simd simd_in_register(simd v) {
#if defined(__x86_64__) && !defined(SIMD_IS_EMULATED)
    __asm__ volatile("" : "+v"(v));
#elif defined(__aarch64__) && !defined(SIMD_IS_EMULATED)
    __asm__ volatile("" : "+w"(v));
#endif
    return v;
}

#endif
