#include "ceiling.h"

#include <time.h>

#include "base/pool.h"
#include "kernels/scheme.h"

#define TURNS (1 << 20)

/* Defines a loop of `step`, which does `products` multiply-adds. It returns its operations.
 * SUMS independent sums hide the latency. Registers 12 and 13 hold the factors. */
#define SPIN(name, products, step)                                                                 \
    static double name(void) {                                                                     \
        long turns = TURNS;                                                                        \
        __asm__ volatile(CLEAR "1:\n" EACH_SUM(step) REPEAT : "+r"(turns) : : "cc", REGISTERS);    \
        return 2.0 * SUMS * (products)*TURNS;                                                      \
    }
#define NAMES(r)                                                                                   \
    r "0", r "1", r "2", r "3", r "4", r "5", r "6", r "7", r "8", r "9", r "10", r "11", r "12",  \
        r "13", r "14", r "15"

typedef struct spinner {
    const void *user; /* The scheme, or for float32 the set, whose instructions these are. */
    double (*spin)(void);
} spinner;

#if defined(__x86_64__)

#define SUMS 12
#define EACH_SUM(step) ".irp n,0,1,2,3,4,5,6,7,8,9,10,11\n" step "\n.endr\n"
#define REGISTERS NAMES("xmm")
#define CLEAR "vzeroall\n"
#define REPEAT "dec %0\n jnz 1b\n vzeroupper"
#define FUSED(op, r) op " %%" r "12, %%" r "13, %%" r "\\n"
#define SPLIT(multiply, add, r)                                                                    \
    multiply " %%" r "12, %%" r "13, %%" r "14\n" add " %%" r "14, %%" r "\\n, %%" r "\\n"

SPIN(fma_256, 8, FUSED("vfmadd231ps", "ymm"))
SPIN(madd16_256, 16, SPLIT("vpmaddwd", "vpaddd", "ymm"))
SPIN(madd8_256, 32, SPLIT("vpmaddubsw", "vpaddw", "ymm"))
SPIN(dot16_256, 16, FUSED("%{vex%} vpdpwssd", "ymm"))
SPIN(dot8_256, 32, FUSED("%{vex%} vpdpbusd", "ymm"))
SPIN(fma_512, 16, FUSED("vfmadd231ps", "zmm"))
SPIN(madd16_512, 32, SPLIT("vpmaddwd", "vpaddd", "zmm"))
SPIN(madd8_512, 64, SPLIT("vpmaddubsw", "vpaddw", "zmm"))
SPIN(dot16_512, 32, FUSED("vpdpwssd", "zmm"))
SPIN(dot8_512, 64, FUSED("vpdpbusd", "zmm"))
SPIN(bf16_512, 32, FUSED("vdpbf16ps", "zmm"))

static const spinner spinners[] = {
    {&kernel_set_avx2, fma_256},
    {&kernel_set_avx2_vnni, fma_256},
    {&kernel_set_avx512, fma_512},
    {&kernel_set_avx512_vnni, fma_512},
    {&kernel_set_avx512_bf16, fma_512},
    {&avx2_fixed16, madd16_256},
    {&avx2_int8, madd8_256},
    {&avx2_fixed16_vnni, dot16_256},
    {&avx2_int8_vnni, dot8_256},
    {&avx512_fixed16, madd16_512},
    {&avx512_int8, madd8_512},
    {&avx512_fixed16_vnni, dot16_512},
    {&avx512_int8_vnni, dot8_512},
    {&avx512_bf16, bf16_512},
};

#undef CLEAR
#undef REPEAT
#define CLEAR "xorps %%xmm12, %%xmm12\n" EACH_SUM("xorps %%xmm\\n, %%xmm\\n")
#define REPEAT "dec %0\n jnz 1b"
SPIN(baseline, 4, "movaps %%xmm12, %%xmm14\n mulps %%xmm12, %%xmm14\n addps %%xmm14, %%xmm\\n")

#else

#define SUMS 20
#define EACH_SUM(step) ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,14,15,16,17,18,19,20,21\n" step "\n.endr\n"
#define REGISTERS NAMES("v"), "v16", "v17", "v18", "v19", "v20", "v21"
#define CLEAR "movi v12.4s, 0\n movi v13.4s, 0\n" EACH_SUM("movi v\\n\\().4s, 0")
#define REPEAT "subs %0, %0, 1\n b.ne 1b"

SPIN(baseline, 4, "fmla v\\n\\().4s, v12.4s, v13.4s")
/* sdot vN.4s, v12.16b, v13.16b, which not every assembler takes outside a file built for it. */
SPIN(dot8, 16, ".inst 0x4e8d9580 + \\n")

static const spinner spinners[] = {{&neon_int8_dot, dot8}};

#endif

typedef struct trial {
    double (*spin)(void);
    double rates[POOL_MAX_THREADS];
} trial;

static double thread_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void spin_task(void *context, size_t index, int seat) {
    (void)seat;
    trial *t = context;
    double start = thread_seconds(), operations = t->spin();
    t->rates[index] = operations / (thread_seconds() - start);
}

double ceiling_rate(compute on, matrix_format format) {
    const void *scheme = scheme_for(on.kernels, format);
    trial t = {baseline};
    for (size_t i = 0; i < COUNT_OF(spinners); i++)
        if (spinners[i].user == (scheme ? scheme : on.kernels))
            t.spin = spinners[i].spin;
    int threads = threads_for(on, POOL_MAX_THREADS, 1);
    pool_run(threads, (size_t)threads, spin_task, &t);
    double rate = 0;
    for (int i = 0; i < threads; i++)
        rate += t.rates[i];
    return rate;
}
