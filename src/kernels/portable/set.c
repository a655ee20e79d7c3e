#include "kernels/portable/simd.h"

#include "kernels/templates/all.h"

const kernel_set kernel_set_portable = {
    .name = "portable",
    TEMPLATE_KERNELS,
};
