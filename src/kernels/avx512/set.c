#include "kernels/avx512/simd.h"

#include "kernels/templates/all.h"

const kernel_set kernel_set_avx512 = {
    .name = "avx512",
    .needs = CPU_AVX2 | CPU_AVX512F,
    TEMPLATE_KERNELS,
};
