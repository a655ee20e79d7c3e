/* int8 with VNNI. */
#include "kernels/avx2/simd.h"

#define WEIGHT_OFFSET 128
#define SHORT_SUMS 0

SIMD_INLINE simd dot(simd sums, simd weights, simd input) {
    return (simd)_mm256_dpbusd_avx_epi32((__m256i)sums, (__m256i)weights, (__m256i)input);
}

#include "kernels/templates/int8.h"

const gemm_scheme avx2_int8_vnni = INT8_SCHEME;
