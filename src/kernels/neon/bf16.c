/* bf16, widened to floats. */
#include "kernels/neon/simd.h"

#include "kernels/templates/bf16.h"

const gemm_scheme neon_bf16 = BF16_SCHEME;
