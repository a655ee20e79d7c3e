#include "ceiling.h"

#include "kernels/set.h"
#include "kernels/templates/inline.h"

enum { TURNS = 1 << 20 };

#define EACH_CHAIN(chains) UNROLLED for (int i = 0; i < (chains); i++)

/* `chains` independent sums: enough to hide the latency, and few enough to fit the registers. */
#define SPIN(lanes, chains)                                                                        \
    typedef float vector __attribute__((vector_size((lanes) * sizeof(float))));                    \
    volatile vector memory = {0};                                                                  \
    vector factor = memory, term = memory, sums[chains];                                           \
    EACH_CHAIN(chains) {                                                                           \
        sums[i] = memory;                                                                          \
    }                                                                                              \
    for (int turn = 0; turn < TURNS; turn++) {                                                     \
        EACH_CHAIN(chains) {                                                                       \
            sums[i] = sums[i] * factor + term;                                                     \
        }                                                                                          \
    }                                                                                              \
    EACH_CHAIN(chains) {                                                                           \
        memory = sums[i];                                                                          \
    }                                                                                              \
    return 2.0 * TURNS * (chains) * (lanes)

#if defined(__x86_64__)

static double spin_sse2(void) {
    SPIN(4, 12);
}

__attribute__((target("avx2,fma"))) static double spin_avx2(void) {
    SPIN(8, 12);
}

__attribute__((target("avx512f"))) static double spin_avx512(void) {
    SPIN(16, 16);
}

double ceiling_spin(const kernel_set *kernels) {
    if (kernels == &kernel_set_avx512)
        return spin_avx512();
    return kernels == &kernel_set_avx2 ? spin_avx2() : spin_sse2();
}

#else

double ceiling_spin(const kernel_set *kernels) {
    (void)kernels;
    SPIN(4, 16);
}

#endif
