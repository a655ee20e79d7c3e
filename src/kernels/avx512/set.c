#include "kernels/avx512/simd.h"

#include "kernels/templates/all.h"

const kernel_set kernel_set_avx512 = {
    .name = "avx512",
    .needs = CPU_AVX512,
    .bf16 = &avx512_fixed16,
    .int8 = &avx512_int8,
    TEMPLATE_KERNELS,
};

const kernel_set kernel_set_avx512_vnni = {
    .name = "avx512-vnni",
    .needs = CPU_AVX512 | CPU_AVX512_VNNI,
    .bf16 = &avx512_fixed16_vnni,
    .int8 = &avx512_int8_vnni,
    TEMPLATE_KERNELS,
};

const kernel_set kernel_set_avx512_bf16 = {
    .name = "avx512-bf16",
    .needs = CPU_AVX512 | CPU_AVX512_VNNI | CPU_AVX512_BF16,
    .bf16 = &avx512_bf16,
    .int8 = &avx512_int8_vnni,
    TEMPLATE_KERNELS,
};
