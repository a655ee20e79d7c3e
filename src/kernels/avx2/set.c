#include "kernels/avx2/simd.h"

#include "kernels/templates/all.h"

const kernel_set kernel_set_avx2 = {
    .name = "avx2",
    .needs = CPU_AVX2,
    TEMPLATE_KERNELS,
};
