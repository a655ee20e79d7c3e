/* int8 without VNNI, in short sums. */
#define MULTIPLY "vpmaddubsw"
#define ADD "vpaddw"
#include "kernels/avx2/split_dot.h"

#define WEIGHT_OFFSET 128
#define SHORT_SUMS 1

SIMD_INLINE simd add_halves(simd sums) {
    return (simd)_mm256_madd_epi16((__m256i)sums, _mm256_set1_epi16(1));
}

#include "kernels/templates/int8.h"

const gemm_scheme avx2_int8 = INT8_SCHEME;
