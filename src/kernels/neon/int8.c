/* int8 without the dot product instruction. Two products fit 16 bits, as -128 never occurs. */
#include "kernels/neon/simd.h"

#define WEIGHT_OFFSET 0
#define SHORT_SUMS 0

SIMD_INLINE simd dot(simd sums, simd weights, simd input) {
    int8x16_t w = (int8x16_t)weights, x = (int8x16_t)input;
    int16x8_t pairs = vpaddq_s16(vmull_s8(vget_low_s8(w), vget_low_s8(x)), vmull_high_s8(w, x));
    return (simd)vpadalq_s16((int32x4_t)sums, pairs);
}

#include "kernels/templates/int8.h"

const gemm_scheme neon_int8 = INT8_SCHEME;
