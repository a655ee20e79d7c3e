/* int8 on 16-bit lanes. Two products fit one, as -128 never occurs. */
#include "kernels/portable/simd.h"

#define WEIGHT_OFFSET 0
#define SHORT_SUMS 0

typedef int16_t shorts __attribute__((vector_size(16)));
typedef uint16_t short_bits __attribute__((vector_size(16)));
typedef int32_t longs __attribute__((vector_size(16)));

SIMD_INLINE short_bits byte_of(simd v, int which) {
    return (short_bits)((shorts)((short_bits)v << (8 - 8 * which)) >> 8);
}

SIMD_INLINE simd dot(simd sums, simd weights, simd input) {
    simd_bits pairs = (simd_bits)(byte_of(weights, 0) * byte_of(input, 0) +
                                  byte_of(weights, 1) * byte_of(input, 1));
    return (simd)((longs)sums + ((longs)(pairs << 16) >> 16) + ((longs)pairs >> 16));
}

#include "kernels/templates/int8.h"

const gemm_scheme portable_int8 = INT8_SCHEME;
