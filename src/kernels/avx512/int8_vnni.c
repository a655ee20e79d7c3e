/* int8 with VNNI. */
#include "kernels/avx512/simd.h"

#define WEIGHT_OFFSET 128
#define SHORT_SUMS 0

SIMD_INLINE simd dot(simd sums, simd weights, simd input) {
    return (simd)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)weights, (__m512i)input);
}

#include "kernels/templates/int8.h"

const gemm_scheme avx512_int8_vnni = INT8_SCHEME;
