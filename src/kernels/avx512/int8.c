/* int8 without VNNI, in short sums. */
#include "kernels/avx512/simd.h"

#define WEIGHT_OFFSET 128
#define SHORT_SUMS 1

SIMD_INLINE simd add_halves(simd sums) {
    return (simd)_mm512_madd_epi16((__m512i)sums, _mm512_set1_epi16(1));
}

SIMD_INLINE simd dot(simd sums, simd weights, simd input) {
    return (simd)_mm512_add_epi16((__m512i)sums,
                                  _mm512_maddubs_epi16((__m512i)weights, (__m512i)input));
}

#include "kernels/templates/int8.h"

const gemm_scheme avx512_int8 = INT8_SCHEME;
