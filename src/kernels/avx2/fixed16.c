/* bf16 as 16-bit integers, without VNNI. */
#define MULTIPLY "vpmaddwd"
#define ADD "vpaddd"
#include "kernels/avx2/split_dot.h"

#include "kernels/templates/fixed16.h"

const gemm_scheme avx2_fixed16 = FIXED16_SCHEME;
