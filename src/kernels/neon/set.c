#include "kernels/neon/simd.h"

#include "kernels/templates/all.h"

const kernel_set kernel_set_neon = {
    .name = "neon",
    .needs = CPU_NEON,
    TEMPLATE_KERNELS,
};
