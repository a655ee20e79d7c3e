/* int8 with the dot product instruction. */
#include "kernels/neon/simd.h"

#define WEIGHT_OFFSET 0
#define SHORT_SUMS 0

SIMD_INLINE simd dot(simd sums, simd weights, simd input) {
    return (simd)vdotq_s32((int32x4_t)sums, (int8x16_t)weights, (int8x16_t)input);
}

#include "kernels/templates/int8.h"

const gemm_scheme neon_int8_dot = INT8_SCHEME;
