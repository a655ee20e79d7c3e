#include "kernels/avx2/simd.h"

#include "kernels/templates/all.h"

const kernel_set kernel_set_avx2 = {
    .name = "avx2",
    .needs = CPU_AVX2,
    .bf16 = &avx2_fixed16,
    .int8 = &avx2_int8,
    TEMPLATE_KERNELS,
};

const kernel_set kernel_set_avx2_vnni = {
    .name = "avx2-vnni",
    .needs = CPU_AVX2 | CPU_AVX_VNNI,
    .bf16 = &avx2_fixed16_vnni,
    .int8 = &avx2_int8_vnni,
    TEMPLATE_KERNELS,
};
