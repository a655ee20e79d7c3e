/* What the processor can run, and the operating system allows. */
#ifndef THAW_KERNELS_CPU_H
#define THAW_KERNELS_CPU_H

typedef enum cpu_feature {
    CPU_AVX2 = 1 << 0, /* With FMA. */
    CPU_AVX512F = 1 << 1,
    CPU_NEON = 1 << 2
} cpu_feature;

/* A set of cpu_feature bits. */
unsigned cpu_features(void);

#endif
