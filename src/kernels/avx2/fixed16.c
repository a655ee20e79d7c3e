/* bf16 as 16-bit integers, without VNNI. */
#include "kernels/avx2/simd.h"

SIMD_INLINE simd dot(simd sums, simd weights, simd input) {
    return (simd)_mm256_add_epi32((__m256i)sums,
                                  _mm256_madd_epi16((__m256i)weights, (__m256i)input));
}

#include "kernels/templates/fixed16.h"

const gemm_scheme avx2_fixed16 = FIXED16_SCHEME;
