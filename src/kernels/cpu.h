/* What the processor can run, and the operating system allows. */
#ifndef THAW_KERNELS_CPU_H
#define THAW_KERNELS_CPU_H

typedef enum cpu_feature {
    CPU_AVX2 = 1 << 0, /* With FMA. */
    CPU_AVX_VNNI = 1 << 1,
    CPU_AVX512 = 1 << 2, /* F and BW. */
    CPU_AVX512_VNNI = 1 << 3,
    CPU_AVX512_BF16 = 1 << 4,
    CPU_NEON = 1 << 5,
    CPU_NEON_DOT = 1 << 6
} cpu_feature;

/* A set of cpu_feature bits. */
unsigned cpu_features(void);

#endif
