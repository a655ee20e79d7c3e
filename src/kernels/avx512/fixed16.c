/* bf16 as 16-bit integers, without VNNI. */
#include "kernels/avx512/simd.h"

SIMD_INLINE simd dot(simd sums, simd weights, simd input) {
    return (simd)_mm512_add_epi32((__m512i)sums,
                                  _mm512_madd_epi16((__m512i)weights, (__m512i)input));
}

#include "kernels/templates/fixed16.h"

const gemm_scheme avx512_fixed16 = FIXED16_SCHEME;
