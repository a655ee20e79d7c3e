/* bf16 with the instruction for it. */
#include "kernels/avx512/simd.h"

#define DOT_TAKES_BF16

SIMD_INLINE simd dot(simd sums, simd weights, simd input) {
    return _mm512_dpbf16_ps(sums, (__m512bh)weights, (__m512bh)input);
}

#include "kernels/templates/bf16.h"

const gemm_scheme avx512_bf16 = BF16_SCHEME;
