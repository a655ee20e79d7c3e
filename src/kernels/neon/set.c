#include "kernels/neon/simd.h"

#include "kernels/templates/all.h"

const kernel_set kernel_set_neon = {
    .name = "neon",
    .needs = CPU_NEON,
    .bf16 = &neon_bf16,
    .int8 = &neon_int8,
    TEMPLATE_KERNELS,
};

const kernel_set kernel_set_neon_dot = {
    .name = "neon-dot",
    .needs = CPU_NEON | CPU_NEON_DOT,
    .bf16 = &neon_bf16,
    .int8 = &neon_int8_dot,
    TEMPLATE_KERNELS,
};
