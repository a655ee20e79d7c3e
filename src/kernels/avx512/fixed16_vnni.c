/* bf16 as 16-bit integers, with VNNI. */
#include "kernels/avx512/simd.h"

SIMD_INLINE simd dot(simd sums, simd weights, simd input) {
    return (simd)_mm512_dpwssd_epi32((__m512i)sums, (__m512i)weights, (__m512i)input);
}

#include "kernels/templates/fixed16.h"

const gemm_scheme avx512_fixed16_vnni = FIXED16_SCHEME;
