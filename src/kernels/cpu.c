#include "kernels/cpu.h"

#if defined(__x86_64__)

#include <cpuid.h>
#include <stdbool.h>

/* Bits of XCR0, which says whose registers the operating system saves. */
enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xe6 };

/* In EAX of leaf 7's second page. Not every compiler's header has them right. */
enum { HAS_AVX_VNNI = 1 << 4, HAS_AVX512_BF16 = 1 << 5 };

static bool has_all(unsigned bits, unsigned wanted) {
    return (bits & wanted) == wanted;
}

static unsigned saved_registers(void) {
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}

unsigned cpu_features(void) {
    unsigned a, b, c, d;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !has_all(c, bit_OSXSAVE | bit_AVX | bit_FMA))
        return 0;
    if (!__get_cpuid_count(7, 0, &a, &b, &c, &d))
        return 0;
    unsigned saved = saved_registers(), features = 0;
    if (has_all(b, bit_AVX2) && has_all(saved, SAVES_YMM))
        features |= CPU_AVX2;
    if (has_all(b, bit_AVX512F | bit_AVX512BW) && has_all(saved, SAVES_ZMM))
        features |= CPU_AVX512;
    if (has_all(c, bit_AVX512VNNI))
        features |= CPU_AVX512_VNNI;
    bool has_second_page = a >= 1;
    if (!has_second_page || !__get_cpuid_count(7, 1, &a, &b, &c, &d))
        return features;
    if (has_all(a, HAS_AVX_VNNI))
        features |= CPU_AVX_VNNI;
    if (has_all(a, HAS_AVX512_BF16))
        features |= CPU_AVX512_BF16;
    return features;
}

#elif defined(__aarch64__)

#include "base/system.h"

/* Linux's calling convention for 64-bit ARM already needs NEON. */
unsigned cpu_features(void) {
    return CPU_NEON | (system_has_arm_dot_product() ? CPU_NEON_DOT : 0);
}

#else

unsigned cpu_features(void) {
    return 0;
}

#endif
