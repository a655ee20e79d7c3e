#include "kernels/portable/simd.h"

#include "kernels/templates/all.h"

const kernel_set kernel_set_portable = {
    .name = "portable",
    .bf16 = &portable_bf16,
    .int8 = &portable_int8,
    TEMPLATE_KERNELS,
};
