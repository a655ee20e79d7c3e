/* bf16, widened to floats. */
#include "kernels/portable/simd.h"

#include "kernels/templates/bf16.h"

const gemm_scheme portable_bf16 = BF16_SCHEME;
