/* int8 without VNNI, in short sums. */
#include "kernels/avx2/simd.h"

#define WEIGHT_OFFSET 128
#define SHORT_SUMS 1

SIMD_INLINE simd add_halves(simd sums) {
    return (simd)_mm256_madd_epi16((__m256i)sums, _mm256_set1_epi16(1));
}

SIMD_INLINE simd dot(simd sums, simd weights, simd input) {
    return (simd)_mm256_add_epi16((__m256i)sums,
                                  _mm256_maddubs_epi16((__m256i)weights, (__m256i)input));
}

#include "kernels/templates/int8.h"

const gemm_scheme avx2_int8 = INT8_SCHEME;
